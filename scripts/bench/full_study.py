"""The full workflow at the paper's size: each stage's CPU time and peak memory, for 2 models and for 14.

The models are text files, made by adding errors to the references of all of FLORES-200 and NTREX. The run
fails if its processes together exceed 4 GB. Processes are sampled at 5 Hz from Linux's /proc.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from _study import DATA, SYSTEMS, corrupt_segments, write_config, write_lines

from lingauge.config.corpora import CorpusSettings
from lingauge.corpora.base import ENGLISH
from lingauge.corpora.registry import open_corpus
from lingauge.fetching.fetcher import Fetcher

CORPORA = {name: DATA / name for name in ("flores200", "ntrex")}
MAX_MEMORY_BYTES = 4e9
SAMPLE_SECONDS = 0.2
STAGES = {
    "translate-": "import the files",
    "export_translations-": "write translations",
    "score-": "score",
    "diagnose-": "diagnostics",
    "export_scores-": "score tables",
    "export_benchmarks-": "benchmark tables",
    "export_analysis-": "analysis",
    "export_report-": "report",
}
MAIN_PROCESS = "planning, Snakemake"


def write_systems(directory, model_count, language_stride):
    """Write each model's outputs to `directory`. Return the target languages and segments per model."""
    corpora = {
        name: open_corpus(name, CorpusSettings(path=path), Fetcher.from_user_cache())
        for name, path in CORPORA.items()
    }
    all_languages = set().union(*(corpus.list_languages() for corpus in corpora.values()))
    languages = sorted(all_languages - {ENGLISH})[::language_stride]
    segment_count = 0
    for name, corpus in corpora.items():
        for language in corpus.list_languages().intersection(languages):
            reference = corpus.read_bitext(ENGLISH, language).reference
            segment_count += len(reference)
            for seed in range(model_count):
                write_lines(
                    directory / f"{seed}-{name}-{language}.txt", corrupt_segments(reference, seed, language)
                )
    return languages, segment_count


def get_stage(process):
    """Return the stage of `process`. A worker's last argument is its plan file, named after the stage."""
    plan = Path("".join(process.cmdline()[-1:])).name
    return next((stage for prefix, stage in STAGES.items() if plan.startswith(prefix)), MAIN_PROCESS)


def read_peak_bytes(process):
    """Return the VmHWM of `process`, which includes peaks between samples, or 0 if it has exited."""
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return 1024 * int(match[1]) if match else 0


def profile_study(study, cores):
    """Run `study`. Return each stage's CPU seconds and peak bytes per process, and the total peak bytes."""
    command = [Path(sys.executable).with_name("lingauge"), "run", "--", "--cores", str(cores)]
    seconds_by_process, peak_bytes_by_stage, total_peak_bytes = {}, Counter(), 0
    with (study / "run.log").open("w") as log:
        run = psutil.Popen(command, cwd=study, stdout=log, stderr=subprocess.STDOUT)
        while run.poll() is None:
            total_bytes = 0
            with contextlib.suppress(psutil.NoSuchProcess, OSError):
                for process in (run, *run.children(recursive=True)):
                    stage, memory = get_stage(process), read_peak_bytes(process)
                    # A process that has just started or ended shows its parent's memory, or no command line.
                    if stage != MAIN_PROCESS or process is run:
                        seconds_by_process[stage, process.pid] = sum(process.cpu_times()[:2])
                        peak_bytes_by_stage[stage] = max(peak_bytes_by_stage[stage], memory)
                        total_bytes += memory
            total_peak_bytes = max(total_peak_bytes, total_bytes)
            time.sleep(SAMPLE_SECONDS)
    if run.returncode:
        sys.exit((study / "run.log").read_text())
    seconds = Counter()
    for (stage, _), cpu_seconds in seconds_by_process.items():
        seconds[stage] += cpu_seconds
    return seconds, peak_bytes_by_stage, total_peak_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, nargs="+", default=[2, SYSTEMS], choices=range(1, SYSTEMS + 1))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth language")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument(
        "--keep", type=Path, metavar="DIRECTORY", help="a new directory in which to keep the studies"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (arguments.keep or Path(temporary_directory)).resolve()
        directory.mkdir(parents=True, exist_ok=not arguments.keep)
        languages, segment_count = write_systems(
            directory / "systems", max(arguments.models), arguments.every
        )
        for count in arguments.models:
            study, start_time = directory / f"{count}-models", time.monotonic()
            write_config(study, directory / "systems", count, CORPORA, languages)
            seconds, peak_bytes_by_stage, total_peak_bytes = profile_study(study, arguments.cores)
            print(f"{count} models x {segment_count:,} segments in {len(languages)} languages")
            for stage in (MAIN_PROCESS, *STAGES.values()):
                rate = count * segment_count / max(seconds[stage], SAMPLE_SECONDS)
                memory = peak_bytes_by_stage[stage] / 1e6
                print(f"  {stage:<20} {seconds[stage]:7.1f} CPU s {rate:11,.0f} segments/s {memory:6.0f} MB")
            print(
                f"  total: {seconds.total():.0f} CPU s, {time.monotonic() - start_time:.0f} s on "
                f"{arguments.cores} cores, at most {total_peak_bytes / 1e6:.0f} MB together (target 4,000)",
                flush=True,
            )
            if total_peak_bytes > MAX_MEMORY_BYTES:
                sys.exit(f"Peak memory was {total_peak_bytes / 1e9:.1f} GB; the limit is 4 GB.")


if __name__ == "__main__":
    main()
