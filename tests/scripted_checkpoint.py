"""A real Llama checkpoint whose weights make it generate a fixed sequence of tokens after any prompt."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

_HIDDEN_SIZE = 64


def save_scripted_checkpoint(directory, pieces, *, special=(), loops=False, context_length=1024):
    """Save to `directory` a model that generates `pieces`, one token each; `special` lists special tokens.

    It then generates the end token or, with `loops`, repeats the last piece.
    """
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({character: index for index, character in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<eos>", *special])
    backend.add_tokens([piece for piece in pieces if piece not in special])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<eos>", chat_template="{{ messages[0].content }}"
    )
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=_HIDDEN_SIZE,
        intermediate_size=_HIDDEN_SIZE,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=context_length,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    model = transformers.LlamaForCausalLM(config)
    token_ids = tokenizer.convert_tokens_to_ids(list(pieces))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
        model.model.norm.weight.fill_(1)
        # Dimension i of the embedding selects the i-th token of the sequence.
        embeddings = model.model.embed_tokens.weight
        embeddings[:, 0] = 1
        for index, token in enumerate(token_ids, 1):
            embeddings[token, 0], embeddings[token, index] = 0, 1
        for index, token in enumerate([*token_ids, token_ids[-1] if loops else tokenizer.eos_token_id]):
            model.lm_head.weight[token, index] = 1
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory
