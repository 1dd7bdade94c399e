"""Workers run under Python 3.12, so ruff must hold every module that they import to that version."""

import re
import tomllib
from pathlib import PurePosixPath

import grimp
from studies import ROOT

from lingauge.engines.registry import ENGINES
from lingauge.metrics.registry import METRICS

WORKER_TASKS = ("translation", "scoring", "benchmarks", "tableqa", "tablesets", "training")


def list_worker_modules():
    graph = grimp.build_graph("lingauge", cache_dir=None)
    for public_module in graph.find_modules_directly_imported_by("lingauge"):  # imported on first use
        graph.remove_import(importer="lingauge", imported=public_module)
    references = [
        *(reference for spec in ENGINES.values() for reference in (spec.factory, spec.benchmark_backend)),
        *(reference for spec in METRICS.values() for reference in (spec.scorer, spec.aggregator)),
        *(spec.model.upstream_scorer for spec in METRICS.values() if spec.model),
        *(f"lingauge.tasks.{task}.run" for task in WORKER_TASKS),
        "lingauge.tasks.scoring.standalone_handlers",
        "lingauge.tasks.benchmarks.builtin",
        "lingauge.tasks.benchmarks.scorers",
        "lingauge.worker",
    ]
    entry_modules = {reference.partition(":")[0] for reference in references if reference}
    return entry_modules.union(*map(graph.find_upstream_modules, entry_modules))


def expand_braces(pattern):
    match = re.fullmatch(r"(.*)\{(.*)\}(.*)", pattern)
    return [match[1] + name + match[3] for name in match[2].split(",")] if match else [pattern]


def test_every_worker_module_targets_python_3_12():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["ruff"]
    patterns = [glob for pattern in settings["per-file-target-version"] for glob in expand_braces(pattern)]
    paths = [PurePosixPath("src", *module.split(".")) for module in list_worker_modules()]
    files = [path / "__init__.py" if (ROOT / path).is_dir() else path.with_suffix(".py") for path in paths]
    assert len(files) > len(WORKER_TASKS)
    assert sorted(str(file) for file in files if not any(map(file.full_match, patterns))) == []
