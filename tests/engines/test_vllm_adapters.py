import peft
import pytest
from engines import tiny

from lingauge.engines.vllm_adapters import read_lora_rank
from lingauge.errors import InputError


def save_adapter(directory, use_safetensors=True, **settings):
    model = peft.get_peft_model(tiny.build_language_model(), peft.LoraConfig(**settings))
    model.save_pretrained(directory, safe_serialization=use_safetensors, save_embedding_layers=False)
    return tiny.build_checkpoint(directory)


@pytest.mark.parametrize("use_safetensors", [True, False])
def test_the_rank_is_rounded_up_to_one_that_vllm_supports(tmp_path, use_safetensors):
    assert read_lora_rank(save_adapter(tmp_path, use_safetensors, r=20, target_modules="all-linear")) == 32


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("use_safetensors", [True, False])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target_modules": ["q_proj", "lm_head"]}, "lm_head"),
        ({"target_modules": ["q_proj", "embed_tokens"]}, "embed_tokens"),
        ({"target_modules": ["q_proj"], "trainable_token_indices": [7]}, "trainable_tokens"),
        ({"target_modules": ["q_proj"], "r": 513}, "up to rank 512"),
    ],
)
def test_an_adapter_that_vllm_cannot_fully_apply_is_rejected(tmp_path, use_safetensors, settings, message):
    with pytest.raises(InputError, match=f"{message}.*Merge it"):
        read_lora_rank(save_adapter(tmp_path, use_safetensors, **settings))
