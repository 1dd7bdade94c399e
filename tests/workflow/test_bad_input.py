"""Bad input stops a run before any job starts, with exit code 2 and one message."""

import re

import pytest
from plans import CHECKPOINT, CORPUS, TEXTS, write_texts
from studies import ROOT

CASES = {
    "unknown language": (
        {"languages": ["de", "Frnch"]},
        r"config/config\.yaml: languages: Unknown language 'Frnch'\. Did you mean fra_Latn",
    ),
    "missing file": (
        {"corpora": {"mine": {"path": "txts/{language}.txt"}}},
        r"No file matches .*txts/\{language\}\.txt\. Check the path",
    ),
    "unequal line counts": (
        {"corpora": {"mine": {"path": "uneven/{language}.txt"}}},
        r"eng_Latn\.txt has 4 lines but .*uneven/rus_Cyrl\.txt has 3\. Both need the same segments",
    ),
    "short output file": (
        {"models": {"vendor": {"engine": "files", "path": "uneven/{target}.txt"}}},
        r"uneven/rus_Cyrl\.txt has 3 lines, but its corpus has 4\. Give one line for each segment",
    ),
    "gated model": (
        {"models": {"closed": {"engine": "transformers", "path": "owner/gated"}}},
        r"models\.closed: The model owner/gated is gated\. Accept its terms .* HF_TOKEN",
    ),
}


@pytest.mark.parametrize(
    ("case", "program"), [*((case, "lingauge") for case in CASES), ("unequal line counts", "snakemake")]
)
def test_invalid_input_exits_with_2_before_any_job(study, api, hub, case, program):
    sections, message = CASES[case]
    hub.add("owner/gated", {name: text.encode() for name, text in CHECKPOINT.items()})
    hub.gated.add("owner/gated")
    study.environment["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    write_texts(study)
    write_texts(study, "uneven/{language}.txt", rus_Cyrl=TEXTS["rus_Cyrl"][:3])
    models = {"valid": api.build_model_config()} | sections.get("models", {})
    study.configure(**{"corpora": CORPUS} | sections | {"models": models})

    arguments = ["run"] if program == "lingauge" else ["--snakefile", ROOT / "Snakefile"]
    result = study.call(*arguments, program=program, code=2)

    lines = result.stderr.splitlines()
    assert re.search(message, lines[-1])
    assert program == "snakemake" or len(lines) == 1, result.stderr
    assert "Traceback" not in result.stderr
    assert (result.stdout, api.pop_requests(), study.read_logs(), study.stat_shards("generation")) == (
        "",
        [],
        "",
        {},
    )
