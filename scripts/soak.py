"""Kill a local run repeatedly at random times, and check that no shard is lost or corrupted.

    python scripts/soak.py [--kills 100] [--seed 0]

Each kill is a SIGKILL of the process group, of Snakemake alone, or of one worker. The same command then runs
again. When a study completes, its files must equal those of an uninterrupted run, and a new study begins.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from lingauge.interpreters import workflow_file
from lingauge.storage.store import Store

COMMAND = [str(Path(sys.executable).with_name("lingauge")), "run", "scores"]
MODELS = ("a", "b", "c", "d")
VICTIMS = ("the process group", "Snakemake", "a worker")


def create_study(directory: Path) -> Path:
    texts = workflow_file("config/demo/texts")
    for prefix_length, model in enumerate(MODELS, 1):
        (directory / model).mkdir(parents=True)
        for file in texts.iterdir():
            lines = file.read_text(encoding="utf-8").splitlines()
            (directory / model / file.name).write_text(
                "".join(f"{line[prefix_length:]}\n" for line in lines), "utf-8"
            )
    config = {
        "models": {model: {"engine": "files", "path": f"{model}/{{target}}.txt"} for model in MODELS},
        "corpora": {"demo": {"format": "text", "path": f"{texts}/{{language}}.txt"}},
    }
    (directory / "config").mkdir()
    (directory / "config" / "config.yaml").write_text(json.dumps(config))
    return directory


def stat_shards(directory: Path) -> dict[Path, int]:
    return {file: file.stat().st_ino for file in directory.glob("store/v*/*/*/*.parquet")}


def read_results(directory: Path) -> dict[Path, str]:
    files = [*directory.glob("results/tables/*.csv"), *directory.glob("results/translations/*/*/[!.]*")]
    return {file.relative_to(directory): file.read_text(encoding="utf-8") for file in files}


def run_and_kill(directory: Path, random_generator: random.Random) -> str | None:
    """Start a run in `directory` and kill it. Return the victim, or None if the run ended first."""
    victim = random_generator.choice(VICTIMS)
    extra_shard_count = random_generator.choice((0, 1, 3, 10, 30))
    delay = random_generator.expovariate(20)
    shard_threshold = len(stat_shards(directory)) + extra_shard_count
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(COMMAND, cwd=directory, start_new_session=True, text=True, **streams) as run:
        deadline = time.monotonic() + 10 * random_generator.random()
        while run.poll() is None:
            workers = list_worker_pids(run.pid)
            if workers and (len(stat_shards(directory)) >= shard_threshold or time.monotonic() > deadline):
                time.sleep(delay)
                with contextlib.suppress(ProcessLookupError):
                    pids = {"the process group": -run.pid, "Snakemake": run.pid, "a worker": workers[0]}
                    os.kill(pids[victim], signal.SIGKILL)
                    if victim == "a worker":
                        run.communicate()
                    return victim
            time.sleep(0.03)
        if run.returncode:
            sys.exit(f"A run failed without being killed:\n{run.communicate()[1]}")
    return None


def list_worker_pids(pid: int) -> list[int]:
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(pid).children(recursive=True)
        return [child.pid for child in children if "lingauge.worker" in child.cmdline()]
    return []


def check_shards(directory: Path, before: dict[Path, int]) -> None:
    after, store = stat_shards(directory), Store(directory / "store")
    if lost := before.items() - after.items():
        sys.exit(f"Shards lost or rewritten: {lost}")
    for file in after.keys() - before.keys():
        if not store.has_shard(file.parts[-3], file.stem):
            sys.exit(f"Corrupt shard: {file}")
        store.read_shard(file.parts[-3], file.stem)  # Verifies every page checksum.


def run_soak_test(root: Path, kills: int, random_generator: random.Random) -> None:
    subprocess.run(COMMAND, cwd=create_study(root / "uninterrupted"), check=True, capture_output=True)
    expected, killed, study_count = read_results(root / "uninterrupted"), Counter(), 0
    while killed.total() < kills:
        study_count += 1
        directory, victim = create_study(root / str(study_count)), "none yet"
        while victim and killed.total() < kills:
            before = stat_shards(directory)
            if victim := run_and_kill(directory, random_generator):
                killed[victim] += 1
            check_shards(directory, before)
        subprocess.run(COMMAND, cwd=directory, check=True, capture_output=True)
        if read_results(directory) != expected:
            sys.exit(f"Study {study_count} differs from the uninterrupted one.")
        print(f"study {study_count}: equal after {killed.total()} kills in all", file=sys.stderr)
    victims = ", ".join(f"{count} of {victim}" for victim, count in killed.items())
    print(
        f"{kills} kills ({victims}) in {study_count} studies: no shard lost or corrupted, all results equal."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        run_soak_test(Path(root), options.kills, random.Random(options.seed))


if __name__ == "__main__":
    main()
