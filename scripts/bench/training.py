"""SFT and GRPO of SmolLM2 through the workflow, scored on held-out tables beside a majority-answer baseline.

The tables are synthetic and tiny, so that a run takes minutes on one CPU core. The optional argument is a
directory in which to keep the study.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from safetensors.numpy import load_file

sys.path.insert(0, "tests")
from training_data import build_question_rows

TABLE_COUNT = 168
CONFIG = {
    "models": {
        "smol": {
            "path": "HuggingFaceTB/SmolLM2-135M-Instruct",
            "engine": "transformers",
            "sampling": {"max_tokens": 24},
        },
        "smol-sft": {
            "train": {"base": "smol", "data": "cities", "epochs": 1, "batch_size": 4}
            | {"learning_rate": 1e-3, "lora_rank": 8}
        },
        "smol-grpo": {
            "train": {"base": "smol-sft", "data": "cities", "method": "grpo", "steps": 3, "batch_size": 2}
            | {"samples": 4, "max_tokens": 16}
        },
    },
    "tablesets": {
        "cities": {"tables": "tables.json", "source": "en", "languages": ["en"], "model": "smol"}
        | {"questions": "questions.jsonl", "per_task": 0, "test_share": 60 / TABLE_COUNT}
    },
}


def write_study(directory):
    rows = build_question_rows(TABLE_COUNT, seed=0, tasks=("verification", "numerical", "open"))
    tables = [{"name": str(index), "table": row["table"]} for index, row in enumerate(rows)]
    questions = [json.dumps(row | {"table": str(index)}) for index, row in enumerate(rows)]
    (directory / "config").mkdir(parents=True, exist_ok=True)
    (directory / "config/config.yaml").write_text(json.dumps(CONFIG))
    (directory / "tables.json").write_text(json.dumps(tables))
    (directory / "questions.jsonl").write_text("\n".join(questions))


def main(directory):
    write_study(directory)
    subprocess.run(
        [Path(sys.executable).with_name("lingauge"), "run"], cwd=directory, check=True, stdout=sys.stderr
    )
    ablation, log, models = (
        pl.read_parquet(directory / f"results/tables/{name}.parquet")
        for name in ("training_ablation", "training_log", "trained_models")
    )
    with pl.Config(tbl_rows=-1, float_precision=3):
        display_rows = ablation.filter(pl.col("group").is_in(["overall", "task"]))
        print(display_rows.select("stage", "value", "score", "unparsed", "majority", "seen", "n"))
        print(log.filter(model="smol-grpo").select("step", "reward", "reward_std"))
    sft, grpo = (load_file(Path(path, "model.safetensors")) for path in models["folder"])
    changed_fraction = sum(int((sft[name] != grpo[name]).sum()) for name in sft) / sum(
        weights.size for weights in sft.values()
    )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"GRPO changed {changed_fraction:.1%} of the weights. "
        f"{usage.ru_utime + usage.ru_stime:.0f} CPU seconds in total."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else temporary_directory))
