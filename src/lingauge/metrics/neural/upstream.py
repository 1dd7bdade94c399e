"""Each metric as its authors compute it. It shares no scoring code with lingauge's, which it verifies."""

from collections.abc import Sequence
from typing import Any

import torch

from lingauge.metrics.neural.base import ModelFiles, Triple, get_model_spec
from lingauge.plugins import import_object


class UpstreamComet:
    """unbabel-comet's `load_from_checkpoint` and `predict`, with their defaults."""

    def __init__(self, files: ModelFiles, device: torch.device) -> None:
        from comet import load_from_checkpoint

        from lingauge.metrics.neural.comet_checkpoint import get_weights_path

        self.model = load_from_checkpoint(str(get_weights_path(files.weights)))
        self.gpus = int(device.type == "cuda")

    def predict_segments(self, triples: Sequence[Triple]) -> Any:
        samples = [
            {key: text for key, text in zip(("src", "mt", "ref"), triple, strict=True) if text is not None}
            for triple in triples
        ]
        return self.model.predict(samples, gpus=self.gpus, progress_bar=False)

    def score_segments(self, triples: Sequence[Triple]) -> list[float]:
        return list(self.predict_segments(triples).scores)


class UpstreamMetricX:
    """Google's recipe on transformers' complete mT5 model, one segment at a time."""

    def __init__(self, files: ModelFiles, device: torch.device) -> None:
        from transformers import AutoTokenizer, MT5ForConditionalGeneration

        self.tokenizer = AutoTokenizer.from_pretrained(files.tokenizer)
        self.model = (
            MT5ForConditionalGeneration.from_pretrained(files.weights, dtype=torch.float32).to(device).eval()
        )

    def score_segments(self, triples: Sequence[Triple]) -> list[float]:
        with torch.inference_mode():
            return [self._score_segment(triple) for triple in triples]

    def _score_segment(self, triple: Triple) -> float:
        text = "source: " + triple.source + " candidate: " + triple.translation
        if triple.reference is not None:
            text += " reference: " + triple.reference
        ids = self.tokenizer(text, truncation=True, max_length=1536, return_tensors="pt").input_ids[:, :-1]
        ids = ids.to(self.model.device)
        logits = self.model(input_ids=ids, decoder_input_ids=ids.new_zeros(1, 1), use_cache=False).logits
        return float(logits[0, 0, 250089].clamp(0, 25))


def load_upstream_scorer(metric: str, files: ModelFiles, device: torch.device) -> Any:
    return import_object(get_model_spec(metric).upstream_scorer)(files, device)
