"""The family of a configured model, which chooses its sampling and is thereby part of its keys."""

import json
from pathlib import Path

from lingauge.config.models import ModelSettings
from lingauge.engines.checks import read_checkpoint_json
from lingauge.engines.families import FAMILIES, get_family_sampling, infer_family, infer_local_family
from lingauge.engines.registry import ENGINES
from lingauge.engines.spec import Capability
from lingauge.fetching.fetcher import Checkpoint, find_checkpoint_file
from lingauge.io.text import read_text
from lingauge.jobs import model_sizes
from lingauge.jobs.context import Context

_FAMILY_FIELDS = ("temperature", "top_p", "top_k")


def resolve_family(
    context: Context,
    settings: ModelSettings,
    checkpoint: Checkpoint | None,
    trained: Checkpoint | None = None,
) -> str | None:
    """Return the family of `checkpoint`, or of the weights `trained` from it."""
    if settings.family or Capability.CHAT not in ENGINES[settings.engine].capabilities:
        return settings.family
    config = model_sizes.read_model_config(checkpoint)
    family_by_name = infer_family(settings.path, config)
    if not (checkpoint and checkpoint.local):
        return family_by_name
    family_by_content = infer_local_family(config, _read_tokenizer_settings(checkpoint))
    pins = context.fetcher.checkpoint_pins
    legacy_revisions = (pins and pins.legacy_revisions) or {}
    identities = (weights.fingerprint for weights in (trained, checkpoint) if weights)
    revision = next((identity for identity in identities if identity in legacy_revisions), None)
    if not (pins and revision):
        return family_by_content

    # Release 0.1.0 stored cells of this revision, under the family of the directory's name at that time.
    overrides = context.config.sampling.model_dump(exclude_none=True)
    overrides |= settings.sampling.model_dump(exclude_none=True)

    def has_stored_cells(family: str | None) -> bool:
        sampling = get_family_sampling(family).to_key_fields() | overrides
        return any(
            all(stored[name] == sampling[name] for name in _FAMILY_FIELDS)
            for stored in legacy_revisions[revision]
        )

    candidates = (family_by_name, family_by_content, *FAMILIES, None)
    family = next(filter(has_stored_cells, candidates), family_by_name)
    return pins.resolve_family(
        Path(checkpoint.name), revision, family, is_certain=has_stored_cells(family_by_name)
    )


def _read_tokenizer_settings(checkpoint: Checkpoint) -> str:
    template = find_checkpoint_file(checkpoint, "chat_template.jinja")
    tokenizer_config = json.dumps(
        read_checkpoint_json(checkpoint, "tokenizer_config.json"), ensure_ascii=False
    )
    return tokenizer_config + (read_text(template) if template else "")
