"""Run lm-eval through its documented API, without lingauge: `standalone_lm_eval.py JOB OUTPUT`."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    import lm_eval
    from lm_eval.api.registry import get_model
    from lm_eval.tasks import TaskManager

    job = json.loads(Path(sys.argv[1]).read_bytes())
    model = get_model(job["backend"])(**job["model"])
    manager = TaskManager(include_path=job["include_path"], include_defaults=False)
    results = {}
    for name, run in job["runs"].items():
        samples = lm_eval.simple_evaluate(model, task_manager=manager, bootstrap_iters=0, **run)["samples"]
        results[name] = [sample | {"doc": None} for task in run["tasks"] for sample in samples[task]]
    Path(sys.argv[2]).write_text(json.dumps(results, default=float))
