import shutil

import pytest
import torch

from lingauge.errors import InputError

pytestmark = pytest.mark.external


@pytest.mark.parametrize(
    ("dropped", "added", "message"),
    [
        ("lm_head.weight", None, "no scoring head"),
        ("encoder.final_layer_norm.weight", None, "missing keys: encoder.final_layer_norm"),
        (None, "encoder.block.9.layer.0.layer_norm.weight", "unexpected keys"),
        (None, "decoder.final_layer_norm.weight", "not a complete MetricX checkpoint"),
    ],
)
def test_metricx_loads_strictly(metricx_checkpoint, tmp_path, dropped, added, message):
    from lingauge.metrics.neural.metricx import load_mt5

    directory = shutil.copytree(metricx_checkpoint, tmp_path / "corrupt")
    state = torch.load(directory / "pytorch_model.bin") | ({added: torch.ones(3)} if added else {})
    torch.save(
        {key: value for key, value in state.items() if key != dropped}, directory / "pytorch_model.bin"
    )
    with pytest.raises(InputError, match=message):
        load_mt5(directory)


def test_the_head_is_the_saved_one_although_transformers_forces_tying(metricx_checkpoint):
    from lingauge.metrics.neural.metricx import load_mt5

    saved, model = torch.load(metricx_checkpoint / "pytorch_model.bin"), load_mt5(metricx_checkpoint)
    assert torch.equal(model.lm_head.weight, saved["lm_head.weight"])
    assert torch.equal(model.encoder.embed_tokens.weight, saved["shared.weight"])


def test_only_a_text_beyond_the_limit_counts_as_truncated(metricx_checkpoint):
    from transformers import AutoTokenizer

    from lingauge.metrics.neural.tokens import tokenize_texts

    tokenizer, text = AutoTokenizer.from_pretrained(metricx_checkpoint), "The quick brown fox"
    length = len(tokenizer(text).input_ids)
    for limit in range(length - 2, length + 2):
        tokens = tokenize_texts(tokenizer, [text], limit)[text]
        assert tokens.ids == tokenizer(text, truncation=True, max_length=limit).input_ids
        assert tokens.is_truncated == (limit < length)
