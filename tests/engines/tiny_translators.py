"""Tiny random translation models, saved in the layout of the upstream checkpoints."""

import json
import string

import sentencepiece
import torch
import transformers
from engines import tiny

_LETTERS = ["▁", *string.ascii_letters, ":"]
_BART_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def _build_vocabulary(tokens):
    return {token: index for index, token in enumerate(tokens)}


def _write_sentencepiece_files(directory, tokens):
    with (directory / "letters.spm").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([" ".join(_LETTERS[1:])]),
            model_writer=file,
            model_type="char",
            minloglevel=2,
        )
    (directory / "letters.json").write_text(json.dumps(_build_vocabulary(tokens)))
    return str(directory / "letters.spm"), str(directory / "letters.json")


def _build_bart_variant(model_type, tokenizer, vocabulary, start_token_id, **settings):
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    return tokenizer, transformers.AutoConfig.for_model(
        model_type,
        vocab_size=vocabulary,
        d_model=32,
        max_position_embeddings=128,
        init_std=0.6,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=start_token_id,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **settings,
    )


def _build_nllb(directory):
    codes = ["eng_Latn", "deu_Latn", "fra_Latn", "por_Latn", "zho_Hans", "sat_Beng"]
    vocabulary = _build_vocabulary([*_BART_SPECIAL, *_LETTERS])
    tokenizer = transformers.NllbTokenizer(vocab=vocabulary, merges=[], extra_special_tokens=codes)
    return _build_bart_variant("m2m_100", tokenizer, len(tokenizer), 2)


def _build_m2m100(directory):
    model, vocabulary = _write_sentencepiece_files(directory, [*_BART_SPECIAL, *_LETTERS])
    tokenizer = transformers.M2M100Tokenizer(vocabulary, model)
    return _build_bart_variant("m2m_100", tokenizer, max(tokenizer.lang_token_to_id.values()) + 1, 2)


def _build_mbart50(directory):
    tokenizer = transformers.MBart50Tokenizer(
        vocab=[(token, -1.0) for token in ["<unk>", "<s>", "</s>", *_LETTERS]]
    )
    return _build_bart_variant("mbart", tokenizer, len(tokenizer), 2)


def _build_marian(directory, target="de", tokens=()):
    model, vocabulary = _write_sentencepiece_files(directory, ["</s>", "<unk>", *_LETTERS, *tokens, "<pad>"])
    tokenizer = transformers.MarianTokenizer(model, model, vocabulary, source_lang="en", target_lang=target)
    return _build_bart_variant(
        "marian", tokenizer, len(tokenizer), tokenizer.pad_token_id, forced_eos_token_id=0
    )


def _build_t5(tokens=()):
    vocabulary = [(token, -1.0) for token in ["<pad>", "</s>", "<unk>", *_LETTERS, *tokens]]
    tokenizer = transformers.T5Tokenizer(vocab=vocabulary, extra_ids=0)
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    return tokenizer, transformers.T5Config(
        vocab_size=len(tokenizer), decoder_start_token_id=0, initializer_factor=4.0, **sizes
    )


def _build_prefixed_t5(directory):
    tokenizer, config = _build_t5()
    config.task_specific_params = {
        "summarization": {"prefix": "summarize: "},
        "translation_en_to_de": {"prefix": "translate English to German: "},
    }
    return tokenizer, config


_BUILDERS = {
    "nllb": _build_nllb,
    "m2m100": _build_m2m100,
    "mbart50": _build_mbart50,
    "marian": _build_marian,
    "marian_multi": lambda directory: _build_marian(directory, "mul", [">>deu<<", ">>fra<<", ">>cmn_Hant<<"]),
    "madlad": lambda directory: _build_t5(["<2de>", "<2fr>", "<2fr_CA>", "<2zh>", "<2zh_Hant>", "<2fil>"]),
    "t5": _build_prefixed_t5,
    "tokens": lambda directory: _build_t5(["<de>", "<fr>"]),
}


def save_translator(family, directory):
    """Save a model of `family` to `directory`. Return a copy with default settings, and its tokenizer."""
    tokenizer, config = _BUILDERS[family](directory)

    def build_model():
        torch.manual_seed(0)
        return transformers.AutoModelForSeq2SeqLM.from_config(config).eval()

    tiny.save_checkpoint(directory, build_model(), tokenizer)
    return build_model(), tokenizer
