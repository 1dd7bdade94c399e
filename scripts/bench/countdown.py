"""A random-weight model whose prompt sets its completion's length, and prompts with skewed lengths.

The model is a standard Llama, so a step has a realistic cost. Its embeddings dominate its layers' outputs and
its head is the embedding matrix shifted by one row, so it counts down from the prompt's last number to the
end token, 0.
"""

import random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from lingauge.engines.base import Request

# hidden size, feed-forward size, layers, heads, key-value heads, vocabulary
SHAPES = {
    "4m": (256, 768, 3, 4, 2, 4096),
    "135m": (576, 1536, 30, 9, 3, 49152),  # SmolLM2-135M
    "1b": (2048, 8192, 16, 32, 8, 128256),  # Llama-3.2-1B
    "8b": (4096, 14336, 32, 32, 8, 128256),  # Llama-3.1-8B
}
LOOPING_FRACTION = 0.02


def build_countdown_model(shape: str, device: str = "cpu"):
    hidden, feed_forward, layers, heads, key_value_heads, vocabulary = SHAPES[shape]
    config = LlamaConfig(
        hidden_size=hidden,
        intermediate_size=feed_forward,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_value_heads,
        vocab_size=vocabulary,
        max_position_embeddings=4096,
        bos_token_id=None,
        eos_token_id=0,
        tie_word_embeddings=False,
    )
    torch.manual_seed(0)
    with torch.device(device), torch.no_grad():
        model = LlamaForCausalLM(config)
        embeddings = model.model.embed_tokens.weight.normal_(std=100)
        model.lm_head.weight.copy_(embeddings.roll(-1, dims=0) / 1000)
    words = Tokenizer(models.WordLevel({str(number): number for number in range(vocabulary)}, unk_token="1"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, chat_template="{{ messages[0].content }}")
    return model.to(torch.float32 if device == "cpu" else torch.bfloat16).eval(), tokenizer


def build_skewed_cells(cell_count: int, segment_count: int, limit: int, seed: int) -> list[list[Request]]:
    """Return cells whose completions have about 50 tokens, like translated sentences; 2% exceed `limit`."""
    random_generator = random.Random(seed)
    looping_indices = set(
        random_generator.sample(
            range(cell_count * segment_count), round(LOOPING_FRACTION * cell_count * segment_count)
        )
    )
    requests = []
    for index in range(cell_count * segment_count):
        source_length = round(random_generator.lognormvariate(3.3, 0.35))
        output_length = (
            limit + 1
            if index in looping_indices
            else min(limit, round(source_length * random_generator.uniform(1.2, 2.2)))
        )
        prompt = " ".join(
            map(str, [*random_generator.choices(range(1, 4096), k=30 + source_length), output_length])
        )
        requests.append(Request(f"cell{index // segment_count}", str(index), prompt, seed=index))
    return [requests[start : start + segment_count] for start in range(0, len(requests), segment_count)]


def check_lengths(cells: list[list[Request]], lengths: list[int], limit: int) -> None:
    """Exit unless `lengths` are the completion lengths that the prompts of `cells` specify."""
    expected_lengths = [min(limit, int(request.prompt.split()[-1])) for cell in cells for request in cell]
    if lengths != expected_lengths:
        raise SystemExit("The completion lengths differ from those that the prompts specify.")
