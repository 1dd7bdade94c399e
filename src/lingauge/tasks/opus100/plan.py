"""Planning the OPUS-100 tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lingauge.jobs.context import Context
from lingauge.jobs.exports import plan_export
from lingauge.jobs.job import Job
from lingauge.tasks.opus100.payloads import EXPORT_OPUS100, Opus100ExportPayload
from lingauge.tasks.scoring.payloads import ScoreCells


def plan_opus100_exports(context: Context, cells: ScoreCells, upstream: Sequence[Job[Any]]) -> list[Job[Any]]:
    """Return the export of the OPUS-100 directions among `cells`, or no job if there are none."""
    directions = [direction for direction in cells.directions if direction.is_opus100]
    payload = Opus100ExportPayload(replace(cells, directions=directions), context.config.opus100.baseline)
    return [plan_export(context, EXPORT_OPUS100, payload, upstream)] if directions else []
