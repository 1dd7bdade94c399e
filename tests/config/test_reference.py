import json

import jsonschema
import pytest
from studies import ROOT

from lingauge.config.loading import read_yaml
from lingauge.config.reference import render_reference_files

CONFIG_DIRECTORY = ROOT / "config"


@pytest.fixture(scope="module")
def generated_files():
    return render_reference_files(CONFIG_DIRECTORY)


def test_the_schema_and_the_reference_match_the_model(generated_files):
    stale = [path.name for path, text in generated_files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run scripts/write_config_reference.py"


@pytest.mark.parametrize(
    "file",
    [CONFIG_DIRECTORY / "config.yaml", *sorted(CONFIG_DIRECTORY.glob("presets/*"))],
    ids=lambda file: file.stem,
)
def test_the_schema_accepts_each_preset_and_rejects_unknown_keys(generated_files, file):
    validator = jsonschema.Draft202012Validator(
        json.loads(generated_files[CONFIG_DIRECTORY / "config.schema.json"])
    )
    validator.validate(read_yaml(file))
    assert not validator.is_valid(read_yaml(file) | {"limt": 8})
