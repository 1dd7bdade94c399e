"""The exports that each target rule requests."""

from typing import Any

from lingauge.jobs.stage import Export
from lingauge.tasks.benchmarks.payloads import EXPORT_BENCHMARKS
from lingauge.tasks.opus100.payloads import EXPORT_OPUS100
from lingauge.tasks.reporting.payloads import EXPORT_ANALYSIS, EXPORT_REPORT
from lingauge.tasks.scoring.payloads import EXPORT_SCORES
from lingauge.tasks.tableqa.payloads import EXPORT_TABLEQA
from lingauge.tasks.tablesets.payloads import EXPORT_TABLE_SETS
from lingauge.tasks.training.payloads import EXPORT_TRAINED_MODELS
from lingauge.tasks.translation.payloads import EXPORT_TRANSLATIONS

EXPORTS_BY_TARGET: dict[str, tuple[Export[Any], ...]] = {
    "translations": (EXPORT_TRANSLATIONS,),
    "scores": (EXPORT_SCORES, EXPORT_TRANSLATIONS),
    "benchmarks": (EXPORT_BENCHMARKS,),
    "opus100": (EXPORT_OPUS100,),
    "m3tqa": (EXPORT_TABLEQA, EXPORT_BENCHMARKS),
    "tablesets": (EXPORT_TABLE_SETS,),
    "train": (EXPORT_TRAINED_MODELS,),
    "analysis": (EXPORT_ANALYSIS,),
    "report": (EXPORT_REPORT, EXPORT_TRANSLATIONS),
}
DEFAULT_TARGET = "report"
