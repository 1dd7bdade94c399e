"""Questions about synthetic tables, and a model small enough to learn their answer format in seconds."""

import random

TEMPLATE = (
    "{{ bos_token }}{% for turn in messages %}<{{ turn.role }}>{{ turn.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
_CITIES = ["Oslo", "Lima", "Rome", "Cairo", "Delhi", "Paris", "Tokyo", "Quito", "Seoul", "Berlin", "Dublin"]


def build_question_rows(count, seed, tasks=("verification",)):
    """Return `count` questions, each about a different table. Half of the statements are true."""
    random_generator, rows = random.Random(seed), []
    for index in range(count):
        cities, areas = random_generator.sample(_CITIES, 2), random_generator.sample(range(10, 100), 2)
        row, task, is_true = (
            random_generator.randrange(2),
            tasks[index % len(tasks)],
            index // len(tasks) % 2 == 0,
        )
        question, answer = {
            "verification": (
                f"{cities[row]} has area {areas[row if is_true else 1 - row]}.",
                "T" if is_true else "F",
            ),
            "numerical": (f"What is the area of {cities[row]}?", f"[{areas[row]}]"),
            "open": (f"Which city has area {areas[row]}?", cities[row]),
        }[task]
        table = [["City", "Area"], *([city, str(area)] for city, area in zip(cities, areas, strict=True))]
        rows.append(
            {"language": "eng_Latn", "task": task, "table": table, "question": question, "answer": answer}
        )
    return rows


def build_tiny_tokenizer(template=TEMPLATE):
    """Return a tokenizer whose end-of-turn token is not EOS, and whose reasoning tags are special tokens."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    from lingauge.tasks.tableqa.prompts import render_prompt

    special_tokens = ["<s>", "</s>", "<end>", "<user>", "<assistant>", "<think>", "</think>"]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    texts = [render_prompt(row["task"], row["table"], row["question"]) for row in build_question_rows(20, 0)]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(
        texts,
        trainers.BpeTrainer(
            vocab_size=448, special_tokens=special_tokens, initial_alphabet=alphabet, show_progress=False
        ),
    )
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def save_tiny_model(directory):
    import torch
    import transformers

    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=448, bos_token_id=0, eos_token_id=[1, 2], **sizes)
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(directory)
    build_tiny_tokenizer().save_pretrained(directory)
    return directory
