"""Languages, scripts and regions outside the registry, for users' corpora. langcodes names them."""

from dataclasses import replace

import langcodes

from lingauge.languages.regions import get_implied_script
from lingauge.languages.registry import Language

UNKNOWN_FAMILY = "unknown"
_NOT_LANGUAGES = frozenset({"und", "mul", "mis", "zxx"})


def _describe_tag(tag: str) -> dict[str, str] | None:
    if not langcodes.tag_is_valid(tag):
        return None
    names = langcodes.Language.get(tag, normalize=False).describe()
    return None if any(name.startswith("Unknown") for name in names.values()) else names


def build_script_variant(language_subtag: str, script: str, base: Language | None) -> Language | None:
    """Build the language in `script`. `base` is its registry entry in another script, if it has one."""
    if language_subtag in _NOT_LANGUAGES or not langcodes.tag_is_valid(language_subtag):
        return None
    short_tag = (base.tag if base else langcodes.standardize_tag(language_subtag)).partition("-")[0]
    tag = f"{short_tag}-{script}"
    names = _describe_tag(tag)
    if names is None:
        return None
    name = f"{base.name.partition(' (')[0] if base else names['language']} ({names['script']} script)"
    if base:
        return replace(base, code=f"{base.iso}_{script}", name=name, tag=tag)
    if langcodes.Language.get(short_tag).maximize().script == script:
        name, tag = names["language"], short_tag
    iso = (
        language_subtag if len(language_subtag) == 3 else langcodes.Language.get(language_subtag).to_alpha3()
    )
    return Language(f"{iso}_{script}", name, tag, UNKNOWN_FAMILY, None)


def build_region_variant(language: Language, region: str) -> Language | None:
    """Return `language` itself if `region` is its default (es-ES), or else a regional variant (de-AT)."""
    names = _describe_tag(f"en-{region}")
    if names is None:
        return None
    if langcodes.Language.get(language.tag).maximize().territory == region:
        return language
    # Without the script subtag, the tag of zho_Hans_TW would be zh-TW, which means Traditional Chinese.
    script_subtag = f"-{language.script}" if get_implied_script(language, region) else ""
    return replace(
        language,
        code=f"{language.code}_{region}",
        name=f"{language.name} ({names['territory']})",
        tag=f"{language.tag}{script_subtag}-{region}",
    )
