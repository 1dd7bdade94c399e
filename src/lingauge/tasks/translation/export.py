"""Writing one model's translations: as text with a line per segment, and as JSONL with the raw output."""

import json

from lingauge.jobs.generation_shards import read_completions
from lingauge.jobs.running import RunningJob
from lingauge.storage.atomic import write_text
from lingauge.storage.paths import TRANSLATIONS, escape_path_component
from lingauge.tasks.translation.payloads import TranslationsExportPayload

_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def write_translations(job: RunningJob[TranslationsExportPayload]) -> None:
    job.start_progress(len(job.payload.cells))
    for cell in job.payload.cells:
        if not job.store.has_shard("generation", cell.key):
            job.is_complete = False
            continue
        stored = read_completions(job.store, cell.key)
        directory = (
            TRANSLATIONS / escape_path_component(job.payload.model) / escape_path_component(cell.corpus)
        )
        lines_by_suffix = {
            "txt": (text.replace("\r", " ").replace("\n", " ") for text in stored.texts),
            "jsonl": map(
                _format_record, stored.ids, stored.texts, stored.statuses, stored.raw_texts, strict=True
            ),
        }
        for suffix, lines in lines_by_suffix.items():
            job.files.append(directory / f"{cell.source}-{cell.target}.{suffix}")
            write_text(job.files[-1], "\n".join(lines) + "\n")
        job.advance_progress(1)


def _format_record(segment_id: str, translation: str, status: str, raw_text: str) -> str:
    record = {"id": segment_id, "translation": translation, "status": status}
    return _encode_json(record if raw_text == translation else record | {"raw": raw_text})
