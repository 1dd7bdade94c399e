"""The language tokens of each family of translation models, read from its config and tokenizer files.

These models produce output for any token, so a direction without valid tokens must be skipped.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from lingauge.engines.base import ModelSpec
from lingauge.engines.checks import read_checkpoint_json
from lingauge.errors import InputError
from lingauge.fetching.fetcher import Checkpoint, find_checkpoint_file
from lingauge.languages import Language, find_language, resolve_language

_VOCABULARY_FILES = (
    "special_tokens_map.json",
    "added_tokens.json",
    "tokenizer_config.json",
    "vocab.json",
    "tokenizer.json",
    "spiece.model",
    "sentencepiece.bpe.model",
)
_NLLB_PATTERN = r'"([a-z]{3}_[A-Z][a-z]{3})"'
_MBART_PATTERN = r'"([a-z]{2}_[A-Z]{2})"'
_MARIAN_PATTERN = r">>([A-Za-z_-]{2,20})<<"
_MADLAD_PATTERN = r"<2([A-Za-z_-]{2,20})>"
_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_SCRIPT = re.compile(r"[A-Z][a-z]{3}")

# M2M-100's tokenizer class hard-codes its languages, so a checkpoint need not list them.
_M2M_LANGUAGES = """
    af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi
    hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns
    oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh
    zu
"""
_M2M_CODES = {"m2m100": _M2M_LANGUAGES.split(), "wmt21": ["cs", "de", "en", "ha", "is", "ja", "ru", "zh"]}

# Codes that models use besides a language's standard ones. Marian's are those of the Tatoeba Challenge.
_CODE_ALIASES = {
    "als_Latn": ("sqi",),
    "arb_Arab": ("ara",),
    "azj_Latn": ("aze", "aze_Latn"),
    "fuv_Latn": ("ff",),
    "khk_Cyrl": ("mon",),
    "lvs_Latn": ("lav",),
    "nob_Latn": ("no",),
    "nso_Latn": ("ns",),
    "plt_Latn": ("mlg",),
    "sat_Olck": ("sat_Beng",),  # NLLB's checkpoints keep the label that FLORES later corrected.
    "swh_Latn": ("swa",),
    "tgl_Latn": ("fil",),
    "ydd_Hebr": ("yid",),
    "zho_Hans": ("cmn_Hans", "cmn"),
    "zho_Hant": ("cmn_Hant", "zh_TW"),
}


@dataclass(frozen=True)
class LanguageTokens:
    """The inputs that select a model's translation direction."""

    prefix: str = ""
    """Prepended to the source text."""
    source_code: str | None = None
    """The tokenizer's `src_lang`."""
    first_token: str | None = None
    """Forced as the first token of the translation."""


class UnsupportedDirectionError(InputError):
    """The model does not support the requested direction."""


def get_unsupported_reason(spec: ModelSpec, source: str, target: str) -> str | None:
    """Return why `spec` cannot translate `source` to `target`; None if it can or is not downloaded yet."""
    if spec.checkpoint is None or find_checkpoint_file(spec.checkpoint, "config.json") is None:
        return None
    try:
        resolve_language_tokens(spec, source, target)
    except UnsupportedDirectionError as reason:
        return str(reason)
    return None


def resolve_language_tokens(spec: ModelSpec, source: str, target: str) -> LanguageTokens:
    """Return the tokens that make the model of `spec` translate `source` to `target`.

    Raise `UnsupportedDirectionError` for an unsupported direction, and `InputError` for an unknown family.
    """
    assert spec.checkpoint is not None
    files = _load_model_files(spec.checkpoint)
    source_language, target_language = resolve_language(source), resolve_language(target)
    model_type = files.config.get("model_type")

    if spec.target_token is not None:
        return _resolve_template_tokens(files, spec.target_token, target_language)
    if model_type in ("m2m_100", "nllb-moe"):
        if codes := files.find_codes(_NLLB_PATTERN):
            return LanguageTokens(
                source_code=_require_code(source_language, codes),
                first_token=_require_code(target_language, codes),
            )
        # SMaLL-100 has M2M-100's config, but expects the target code at the position of the source code.
        if find_checkpoint_file(spec.checkpoint, "tokenization_small100.py") is None:
            m2m_codes = _M2M_CODES[files.tokenizer.get("language_codes", "m2m100")]
            return LanguageTokens(
                source_code=_require_code(source_language, m2m_codes),
                first_token=f"__{_require_code(target_language, m2m_codes)}__",
            )
    elif model_type == "mbart":
        if "MBart50" in files.tokenizer.get("tokenizer_class", "MBart50"):
            return _resolve_mbart50_tokens(files, spec.checkpoint.name, source_language, target_language)
    elif model_type == "marian":
        return _resolve_marian_tokens(files, source_language, target_language)
    elif codes := files.find_codes(_MADLAD_PATTERN):
        return LanguageTokens(prefix=f"<2{_require_code(target_language, codes)}> ")
    elif prefixes := _get_t5_prefixes(files):
        pairs = [
            pair
            for pair in prefixes
            if _match_code(source_language, [pair[0]]) and _match_code(target_language, [pair[1]])
        ]
        if not pairs:
            supported_directions = ", ".join(
                f"{source_code} to {target_code}" for source_code, target_code in prefixes
            )
            raise UnsupportedDirectionError(f"the model translates only {supported_directions}")
        return LanguageTokens(prefix=prefixes[pairs[0]])
    raise InputError(
        f"{spec.checkpoint.name} is not an NLLB, M2M-100, mBART-50, Marian, MADLAD or T5 translation model. "
        "Set `target_token` to the template of its target language token, such as '<{code}>'."
    )


class _ModelFiles:
    """A checkpoint's config and tokenizer files, cached because planning queries each direction."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.config = read_checkpoint_json(checkpoint, "config.json")
        self.tokenizer = read_checkpoint_json(checkpoint, "tokenizer_config.json")
        self._paths = [path for name in _VOCABULARY_FILES if (path := find_checkpoint_file(checkpoint, name))]
        self._codes_by_pattern: dict[str, frozenset[str]] = {}

    def find_codes(self, pattern: str) -> frozenset[str]:
        """Return the strings that `pattern` captures in the tokenizer's files."""
        if pattern not in self._codes_by_pattern:
            matches = (
                code for path in self._paths for code in re.findall(pattern.encode(), path.read_bytes())
            )
            self._codes_by_pattern[pattern] = frozenset(code.decode() for code in matches)
        return self._codes_by_pattern[pattern]


_model_files_cache: dict[tuple[str, str | None], _ModelFiles] = {}


def _load_model_files(checkpoint: Checkpoint) -> _ModelFiles:
    key = checkpoint.name, checkpoint.fingerprint
    if key not in _model_files_cache:
        _model_files_cache[key] = _ModelFiles(checkpoint)
    return _model_files_cache[key]


def _match_code(language: Language, codes: Collection[str]) -> str | None:
    """Return the member of `codes` that denotes `language`, or None.

    A regional variant may fall back on its language (pt-BR on pt); a script never does (zh-Hant on zh).
    """
    regionless_code = language.code[:8]
    regionless = resolve_language(regionless_code)
    base, *subtags = regionless.tag.split("-")
    candidates = [language.code, language.tag, language.tag.replace("-", "_"), regionless_code]
    if any(_SCRIPT.fullmatch(subtag) for subtag in subtags):
        candidates += [f"{base}_{language.script}", f"{base}-{language.script}"]
    else:
        candidates += [base, language.iso]
    candidates += _CODE_ALIASES.get(regionless_code, ())
    # mBART's codes always have a region: the main one (de_DE) or a placeholder (ar_AR, en_XX).
    locale_codes = (
        code
        for code in sorted(codes)
        if re.fullmatch(f"{base}_[A-Z]{{2}}", code) and find_language(code) == regionless
    )
    return next((code for code in candidates if code in codes), None) or next(locale_codes, None)


def _require_code(language: Language, codes: Collection[str]) -> str:
    if code := _match_code(language, codes):
        return code
    raise UnsupportedDirectionError(f"the model has no code for {language.name} ({language.code})")


def _resolve_mbart50_tokens(
    files: _ModelFiles, name: str, source: Language, target: Language
) -> LanguageTokens:
    # These two checkpoints have every language's token, but were trained with English on one side.
    if "many-to-one" in name and target.iso != "eng":
        raise UnsupportedDirectionError("the model translates only into English")
    if "one-to-many" in name and source.iso != "eng":
        raise UnsupportedDirectionError("the model translates only from English")
    codes = {code[:2]: code for code in files.find_codes(_MBART_PATTERN)}
    return LanguageTokens(
        source_code=codes[_require_code(source, codes)], first_token=codes[_require_code(target, codes)]
    )


def _resolve_marian_tokens(files: _ModelFiles, source: Language, target: Language) -> LanguageTokens:
    settings = files.tokenizer
    sources, targets = (str(settings.get(side) or "").split("+") for side in ("source_lang", "target_lang"))
    # A group of source languages (mul, ROMANCE) does not list its members, so any source is accepted.
    if all(map(_is_single_language, sources)) and not _match_code(source, sources):
        raise UnsupportedDirectionError(f"the model translates only from {', '.join(sources)}")
    if codes := files.find_codes(_MARIAN_PATTERN):
        return LanguageTokens(prefix=f">>{_require_code(target, codes)}<< ")
    if len(targets) > 1 or not targets[0]:
        raise InputError(
            "This Marian model declares no single target language. Set `target_lang` in its "
            "tokenizer_config.json."
        )
    if not _match_code(target, targets):
        raise UnsupportedDirectionError(f"the model translates only into {targets[0]}")
    return LanguageTokens()


def _is_single_language(code: str) -> bool:
    if not re.fullmatch("[a-z]{2,3}", code):
        return False
    try:
        resolve_language(code)
    except InputError:
        return False
    return True


def _get_t5_prefixes(files: _ModelFiles) -> dict[tuple[str, str], str]:
    tasks = files.config.get("task_specific_params") or {}
    pairs = {name: re.fullmatch(r"translation_(\w+)_to_(\w+)", name) for name in tasks}
    return {(pair[1], pair[2]): tasks[name].get("prefix", "") for name, pair in pairs.items() if pair}


def _resolve_template_tokens(files: _ModelFiles, template: str, target: Language) -> LanguageTokens:
    """Expand `template` for `target`: `{code}` to a code that forms a token, `{name}` to the English name."""
    placeholders = _PLACEHOLDER.findall(template)
    if placeholders == ["name"]:
        return LanguageTokens(prefix=f"{template.replace('{name}', target.name).rstrip()} ")
    if placeholders != ["code"]:
        raise InputError(
            f"`target_token: {template}` needs one {{code}} or one {{name}}, as in '<{{code}}>'."
        )
    before, after = template.strip().split("{code}")
    # A token without delimiters is distinguished from a subword by its quotes in the JSON files.
    opening, closing = (
        (re.escape(before), re.escape(after))
        if before and after
        else (f'"{re.escape(before)}', f'{re.escape(after)}"')
    )
    codes = files.find_codes(f"{opening}([A-Za-z_-]{{2,20}}){closing}")
    if not codes:
        raise InputError(f"No token of the model has the form `target_token: {template}`. Correct it.")
    return LanguageTokens(prefix=f"{before}{_require_code(target, codes)}{after} ")
