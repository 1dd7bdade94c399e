"""Loads unbabel-comet's models strictly, offline, and without running code from the checkpoint."""

import inspect
import logging
import pickle
import warnings
from pathlib import Path
from typing import Any

import torch
from transformers.modeling_utils import no_init_weights

from lingauge.errors import InputError
from lingauge.metrics.neural.base import Model, ModelFiles, NeuralScorerConfig
from lingauge.metrics.neural.batching import Batcher
from lingauge.metrics.neural.comet_regression import RegressionComet
from lingauge.metrics.neural.comet_unified import UnifiedComet
from lingauge.metrics.neural.precision import reduce_precision

# Buffers that no score depends on, and that only some releases of the library have.
TRAINING_ONLY_PREFIXES = ("wordloss.", "layerwise_attention.dropout_")
# Older transformers also saved these with the encoder.
UNUSED_PREFIXES = (*TRAINING_ONLY_PREFIXES, "encoder.model.embeddings.position_ids", "encoder.model.pooler.")


def get_weights_path(checkpoint: Path) -> Path:
    return checkpoint if checkpoint.is_file() else checkpoint / "checkpoints" / "model.ckpt"


def load_comet_model(
    config: NeuralScorerConfig, files: ModelFiles, batcher: Batcher, precision: str
) -> Model:
    architecture = config.architecture or {}
    model = _load_checkpoint(files, architecture)
    if model.requires_references() and not config.uses_reference:
        raise InputError(f"{files.weights} cannot score without references. Remove `reference: false`.")
    reduce_precision(model.encoder.model, precision, batcher.device)
    is_regression = architecture["class_identifier"].endswith("regression_metric")
    return (RegressionComet if is_regression else UnifiedComet)(model.to(batcher.device), batcher)


def _load_checkpoint(files: ModelFiles, architecture: dict[str, Any]) -> Any:
    warnings.filterwarnings("ignore", message="pkg_resources is deprecated")
    from comet.models import str2model

    path = get_weights_path(files.weights)
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        hparams, state = saved["hyper_parameters"], saved["state_dict"]
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} contains Python objects, which could run code when loaded. If you trust it, "
            "save it again with only state_dict and hyper_parameters."
        ) from error
    except (OSError, RuntimeError, KeyError) as error:
        raise InputError(
            f"{path} is not a complete COMET checkpoint ({error}). Download it again."
        ) from error

    model_class = str2model[architecture["class_identifier"]]
    arguments = {
        key: value for key, value in hparams.items() if key in inspect.signature(model_class).parameters
    }
    arguments |= {
        "pretrained_model": str(files.tokenizer),
        "load_pretrained_weights": False,
        "local_files_only": True,
    }
    # The library's mark for checkpoints that say sparsemax but were trained with softmax.
    if architecture["layer_transformation"] == "sparsemax_patch":
        arguments["layer_transformation"] = "softmax"
    logging.getLogger("comet").setLevel(logging.WARNING)
    with no_init_weights():
        model = model_class(**arguments)
    expected = model.state_dict()
    state = {
        key: value for key, value in state.items() if key in expected or not key.startswith(UNUSED_PREFIXES)
    }
    state |= {key: value for key, value in expected.items() if key.startswith(TRAINING_ONLY_PREFIXES)}
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(
            f"{path} does not match the model in its hparams.yaml. Download it again. {str(error)[:600]}"
        ) from error
    return model.eval()
