"""Config loading: accepted forms, and error messages that name the key and the fix."""

import pytest

from lingauge.config.loading import MAX_CHARACTERS, load_config
from lingauge.errors import InputError

MODELS = "models: {m: {path: owner/name}}\n"
CORPORA = "corpora: {flores200: {}}\n"
BASE = MODELS + CORPORA
SECRET = "fake-key-for-tests"


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "config.yaml")

    return write_and_load


@pytest.mark.parametrize("start", ["", "%YAML 1.1\n---\n"])
@pytest.mark.parametrize("line", ["languages: [no]", "languages: [NO]", "languages:\n  - no"])
def test_no_is_norwegian(load_text, start, line):
    assert load_text(start + BASE + line).languages == ("nob_Latn",)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("models: {m: owner/name}\n" + CORPORA, BASE),
        (MODELS + "corpora: [flores200]", BASE),
        (MODELS + "corpora:\n  flores200:\n", BASE),
        (BASE + "languages: de, French, GERMAN", BASE + "languages: [deu_Latn, fra_Latn]"),
        (BASE + "languages: no", BASE + "languages: [nob_Latn]"),
        (BASE + "languages: [Paper]", BASE + "languages: paper"),
        (BASE + "metrics: [BLEU, ROUGE-L, bleu]", BASE + "metrics: [bleu, rouge_l]"),
        (
            BASE + "directions:\n- into: no\n- [de, fr]\n- fr -> de",
            BASE + "directions: ['into:nob_Latn', deu_Latn>fra_Latn, fra_Latn>deu_Latn]",
        ),
        (
            CORPORA + "models: {a: &a {path: x/y, dtype: float32}, b: {<<: *a, path: x/z}}",
            CORPORA + "models: {a: {path: x/y, dtype: float32}, b: {path: x/z, dtype: float32}}",
        ),
    ],
)
def test_short_forms_equal_long_forms(load_text, short, long):
    assert load_text(short).model_dump() == load_text(long).model_dump()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_endings_are_accepted(load_text, encoding):
    text = BASE + "prompt: |-\n  Übersetze in {lang}:\n  {s}\n"
    assert load_text(text.replace("\n", "\r\n"), encoding).prompt == "Übersetze in {lang}:\n{s}"


@pytest.mark.parametrize(
    ("lines", "questions"),
    [("limit: 8", 8), ("limit: 8\nbenchmark_limit: 3", 3), ("limit: 8\nbenchmark_limit: null", None)],
)
def test_benchmark_limit_defaults_to_limit(load_text, lines, questions):
    assert load_text(BASE + lines).question_limit == questions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "limt: 3", "unknown key 'limt'. Did you mean 'limit'?"),
        (BASE + "Metrics: [bleu]", "Did you mean 'metrics'?"),
        (
            CORPORA + "models: {m: {path: a/b, sampling: {topp: 1}}}",
            "models.m.sampling: unknown key 'topp'. Did",
        ),
        (BASE + "sampling: {warmth: 1}", "Known: temperature, top_p"),
        (BASE + "limit: 1\nlimit: 2", 'line 4: found duplicate key "limit". Remove one.'),
        (CORPORA + "models:\n  m: a/b\n  m: c/d", 'line 4: found duplicate key "m"'),
        (CORPORA + "models: {Phi: a/b, phi: c/d}", "differ only in letter case"),
        (CORPORA + "models:\n\tm: a/b", "Indent with spaces."),
        (CORPORA + "models: {m: {path:a/b}}", "models.m: put a space after 'path:'."),
        (
            CORPORA + "models: {m: {engine: files, path: out/{target}.txt}}",
            "put quotes around text that contains {",
        ),
        (BASE + 'store: "C:\\users"', "Put single quotes around"),
        (BASE + "---\nlimit: 3", "Remove the `---`."),
        (BASE + "note: !!python/object/apply:os.getcwd []", "line 3: could not determine a constructor"),
        (CORPORA + "models: [a/b]", "models: expected a mapping"),
        (CORPORA + "models: {m: {engine: vllm}}", "models.m.path: this key is needed."),
        (CORPORA + "models: {m: {path: a/b, revision: 1234567}}", "revision: expected a string. Put quotes"),
        (CORPORA + "models: {m: {path: a/b, num_beams: 4}}", "'num_beams' has no effect with engine vllm"),
        (MODELS, "nothing to run"),
        (BASE + "languages: [Germn]", "languages: Unknown language 'Germn'. Did you mean deu_Latn"),
        (BASE + "languages: [Kurdish]", "Choose one of: ckb_Arab"),
        (BASE + "languages: [de fr]", "'de fr' is not one language."),
        (BASE + "languages: []", "the list is empty"),
        (BASE + "languages:", "languages: expected a list"),
        (BASE + "metrics: [blue]", "Did you mean 'bleu'?"),
        (BASE + "metrics: [off_target]", "which every run reports"),
        (BASE + "directions: [en-de]", "a pair such as de>fr"),
        (BASE + "directions: [de>German]", "is not a direction"),
        (BASE + "limit: 0", "limit: Input should be greater than 0"),
        (BASE + "limit: true", "limit: expected an integer"),
        (BASE + "sampling: {temperature: .nan}", "sampling.temperature:"),
        (BASE + "sampling:\n  temperature: 0,7", "expected a number, such as 0.7."),
        (BASE + "prompt: Translate {s}", "{lang} for the target language"),
        ("", "must be a mapping"),
        (BASE + 'store: "a\\0b"', "an escape sequence produces a NUL"),
        (
            CORPORA + "models: {m: {engine: openai, path: m, base_url: 'http://h:port/v1'}}",
            "port is malformed",
        ),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12)),
            "aliases expand past the limit",
            id="aliases",
        ),
        pytest.param("#" * (MAX_CHARACTERS + 1), "longer than the limit", id="too long"),
    ],
)
def test_one_line_names_the_file_the_cause_and_the_fix(load_text, text, message):
    with pytest.raises(InputError) as error:
        load_text(text)
    (line,) = str(error.value).splitlines()
    assert "config.yaml" in line
    assert message in line


@pytest.mark.parametrize(
    "entry",
    [
        f"api_key: {SECRET}",
        f"api_key:{SECRET}",
        f"api_key_env: {SECRET}",
        f"api_key_env: A, api_key_env: {SECRET}",
        f"base_url: 'http://user:{SECRET}@127.0.0.1/v1'",
        f"retries: {SECRET}",
    ],
)
def test_an_api_key_in_the_wrong_field_is_not_echoed(load_text, entry):
    with pytest.raises(InputError) as error:
        load_text(f"{CORPORA}models: {{m: {{engine: openai, path: m, {entry}}}}}")
    assert SECRET not in str(error.value)


def test_a_missing_config_suggests_init(tmp_path):
    with pytest.raises(InputError, match="lingauge init"):
        load_config(tmp_path / "config.yaml")
