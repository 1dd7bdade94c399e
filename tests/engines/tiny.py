"""Tiny models with random weights, of the real architectures and with real tokenizer classes."""

import copy
import random
import string

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, processors

from lingauge.engines.base import ModelSpec, Request
from lingauge.fetching.fetcher import Checkpoint

SPECIAL = ["<pad>", "<s>", "</s>", "<end>", "<user>", "<bot>"]
PAD, START, END_OF_TEXT, END_OF_TURN = range(4)
VOCABULARY = {
    token: index for index, token in enumerate([*SPECIAL, *string.ascii_letters, *string.digits, *" \n<>/?"])
}
TEMPLATE = "{{ bos_token }}<user>{{ messages[0].content }}<end><bot>"

_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 16, "long_factor": [4.0] * 16, "rope_theta": 1e4}
ARCHITECTURES = {
    "llama": ("llama", {}),
    "qwen3": ("qwen3", {}),
    "gemma3": ("gemma3_text", {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]}),
    "mistral": ("mistral", {"sliding_window": 6}),
    "phi3": ("phi3", {}),
    "phi3_longrope": ("phi3", {"original_max_position_embeddings": 30, "rope_parameters": _ROPE}),
    "lfm2": ("lfm2", {"layer_types": ["conv", "full_attention"]}),
}


def build_tokenizer(template=TEMPLATE, *, adds_start=True, special=()):
    """Return a character-level tokenizer with the chat template `template`."""
    characters = Tokenizer(models.BPE(VOCABULARY, []))
    characters.decoder = decoders.Fuse()
    if adds_start:
        characters.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", START)])
    characters.add_special_tokens([*SPECIAL, *special])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=characters,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )


def build_language_model(architecture="llama", **overrides):
    model_type, architecture_settings = ARCHITECTURES[architecture]
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(VOCABULARY),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=32,
        max_position_embeddings=256,
        initializer_range=0.2,  # Large enough for a wrong mask or position to change the text.
        tie_word_embeddings=False,
        pad_token_id=PAD,
        bos_token_id=START,
        eos_token_id=END_OF_TEXT,
        **copy.deepcopy(architecture_settings) | overrides,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.generation_config.eos_token_id = [END_OF_TEXT, END_OF_TURN]
    return model


def save_checkpoint(directory, model, model_tokenizer):
    """Save `model` to `directory` with a generation config that changes every output if applied."""
    model.generation_config.update(
        do_sample=True,
        temperature=5.0,
        top_k=2,
        repetition_penalty=3.0,
        no_repeat_ngram_size=1,
        max_new_tokens=2,
    )
    model.save_pretrained(directory)
    model_tokenizer.save_pretrained(directory)
    return directory


def build_checkpoint(directory):
    return Checkpoint(str(directory), local=True, fingerprint=str(directory))


def build_spec(engine, directory, **settings):
    return ModelSpec(engine, build_checkpoint(directory), **settings)


def build_requests(count, cell="cell", source="eng_Latn", target="deu_Latn"):
    random_generator = random.Random(cell)
    prompts = (
        "".join(random_generator.choices("abcdefgh ", k=random_generator.randint(1, 30))) + "z"
        for _ in range(count)
    )
    return [
        Request(cell, str(index), prompt, random_generator.getrandbits(31), source, target)
        for index, prompt in enumerate(prompts)
    ]


def generate_completions(engine, requests, sampling):
    """Return the completions of `engine` in the order of `requests`."""
    completions = list(engine.generate(requests, sampling))
    assert len(completions) == len(requests)
    return [dict(completions)[request] for request in requests]


def generate_greedy(model, prompt, max_tokens):
    """Return the text and token count of transformers' greedy `generate` on `prompt`, unbatched."""
    ids = [START, VOCABULARY["<user>"], *map(VOCABULARY.get, prompt), END_OF_TURN, VOCABULARY["<bot>"]]
    ids = torch.tensor([ids], device=model.device)
    output = model.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=max_tokens, do_sample=False
    )
    tokens, names = output[0, ids.shape[1] :].tolist(), list(VOCABULARY)
    return "".join(names[token] for token in tokens if token >= len(SPECIAL)), len(tokens)


def save_adapter(directory):
    """Save a LoRA adapter for the default model to `directory`, and return the merged model."""
    import peft

    settings = peft.LoraConfig(r=4, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(build_language_model(), settings)
    adapted.save_pretrained(directory)
    return adapted.merge_and_unload()
