import subprocess
import sys

import pytest
from pydantic import ValidationError

from lingauge.config.models import ModelSettings
from lingauge.engines.registry import ENGINES


def test_the_config_accepts_exactly_the_registered_engines():
    assert ModelSettings.model_json_schema()["properties"]["engine"]["enum"] == list(ENGINES)


@pytest.mark.parametrize("name", ENGINES)
def test_config_fields_are_model_settings(name):
    assert ENGINES[name].config_fields <= ModelSettings.model_fields.keys()


def test_an_inapplicable_setting_names_the_engines_that_apply_it():
    with pytest.raises(ValidationError, match="engine openai; it is for vllm, transformers, seq2seq"):
        ModelSettings(path="model", engine="openai", dtype="float32")


def test_an_engine_module_can_import_base_without_importing_the_registry():
    script = "import sys, lingauge.engines.base; assert 'lingauge.engines.registry' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
