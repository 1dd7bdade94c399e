"""The list of tasks, in the order of their sections in the report."""

from lingauge.jobs.task import Task
from lingauge.plugins import load_specs

TASKS = tuple(
    load_specs(
        Task,
        "lingauge.tasks.translation.payloads:TASK",
        "lingauge.tasks.scoring.payloads:TASK",
        "lingauge.tasks.benchmarks.payloads:TASK",
        "lingauge.tasks.opus100.payloads:TASK",
        "lingauge.tasks.tableqa.payloads:TASK",
        "lingauge.tasks.training.payloads:TASK",
        "lingauge.tasks.tablesets.payloads:TASK",
    ).values()
)
