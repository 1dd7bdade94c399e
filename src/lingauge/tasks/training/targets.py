"""SFT labels and GRPO rewards, computed with the same prompt rendering and decoding as evaluation."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from lingauge.engines.base import Completion, ModelSpec, Request, Sampling
from lingauge.engines.chat import Chat, get_chat_template
from lingauge.tasks.tableqa.scoring import score_response
from lingauge.tasks.training.examples import Example

IGNORE_INDEX = -100
_PROBE_RESPONSE = "An answer from the model"


class TrainingTargets:
    def __init__(
        self, tokenizer: Any, spec: ModelSpec, context_length: int, end_tokens: Collection[int]
    ) -> None:
        self._tokenizer, self._is_thinking = tokenizer, spec.thinking
        self.chat = Chat(tokenizer, spec, context_length, end_tokens)
        self._empty_sequence = self.chat.create_sequence(Request("", "", "", 0), Sampling())
        turns = [{"role": "user", "content": "A question"}, {"role": "assistant", "content": _PROBE_RESPONSE}]
        text = tokenizer.apply_chat_template(
            turns, chat_template=get_chat_template(tokenizer, spec), tokenize=False
        )
        # Gemma, Llama and Phi end a turn with a token other than the tokenizer's EOS token.
        closing_tokens = [
            token for token in self._encode_text(text.partition(_PROBE_RESPONSE)[2]) if token in end_tokens
        ]
        self._end_token = closing_tokens[0] if closing_tokens else tokenizer.eos_token_id

    def encode_example(self, example: Example) -> dict[str, list[int]]:
        """Return the SFT tokens and labels of `example`. Only the completion contributes to the loss."""
        prompt, completion = self.chat.encode(example.prompt), []
        if self._is_thinking:
            completion += [] if self._decode_completion([]).in_reasoning else self._encode_text("<think>\n")
            completion += self._encode_text(example.thinking, split_special_tokens=True)
            completion += self._encode_text("\n</think>\n\n")
        completion += self._encode_text(f"<answer>{example.answer}</answer>", split_special_tokens=True)
        completion.append(self._end_token)
        return {"input_ids": prompt + completion, "labels": [IGNORE_INDEX] * len(prompt) + completion}

    def task_score(
        self,
        completion_ids: Sequence[list[int]],
        task: Sequence[str],
        answer: Sequence[str],
        language: Sequence[str],
        **_: object,
    ) -> list[float]:
        """Return GRPO's reward for each of `completion_ids`: its task score against the gold `answer`.

        TRL passes dataset columns by name, and writes this method's name into checkpoints' logs. Its decoded
        completions are unusable, since they lack reasoning tags that are special tokens.
        """
        return [
            score_response(
                task_name, gold, completion.text, language_code, in_reasoning=completion.in_reasoning
            ).score
            for completion, task_name, gold, language_code in zip(
                map(self._decode_completion, completion_ids), task, answer, language, strict=True
            )
        ]

    def _decode_completion(self, tokens: list[int]) -> Completion:
        sequence = replace(self._empty_sequence, output=tokens, finish="stop")
        return self.chat.build_completion(sequence, Sampling())[1]

    def _encode_text(self, text: str, **options: bool) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False, **options))
