import pytest
from engines import tiny

from lingauge.engines.base import ModelSpec, Sampling
from lingauge.engines.checks import check_can_generate
from lingauge.errors import InputError


def test_the_architecture_must_match_the_engine(chat_directory, translator):
    for engine, supported_directory, unsupported_directory in (
        ("vllm", chat_directory, translator("nllb")[0]),
        ("seq2seq", translator("t5")[0], chat_directory),
    ):
        check_can_generate(tiny.build_spec(engine, supported_directory), Sampling())
        with pytest.raises(InputError, match="Set `engine: "):
            check_can_generate(tiny.build_spec(engine, unsupported_directory), Sampling())


def test_a_chat_model_needs_a_template(tmp_path):
    directory = tiny.save_checkpoint(tmp_path, tiny.build_language_model(), tiny.build_tokenizer(None))
    check_can_generate(tiny.build_spec("vllm", directory, chat_template=tiny.TEMPLATE), Sampling())
    with pytest.raises(InputError, match="no chat template"):
        check_can_generate(tiny.build_spec("vllm", directory), Sampling())


@pytest.mark.parametrize(
    ("spec", "sampling", "message"),
    [
        (ModelSpec("openai", base_url="http://127.0.0.1/v1"), Sampling(stop_loops=True), "stop_loops"),
        (
            ModelSpec("openai", base_url="http://127.0.0.1/v1", api_key_env="UNSET_KEY"),
            Sampling(),
            "UNSET_KEY",
        ),
        (ModelSpec("seq2seq", num_beams=4), Sampling(temperature=1), "num_beams"),
    ],
)
def test_incompatible_settings_are_rejected(spec, sampling, message):
    with pytest.raises(InputError, match=message):
        check_can_generate(spec, sampling)
