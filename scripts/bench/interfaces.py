"""CPU time and peak memory of each command that needs no model, on a small and a large input.

The texts are NTREX's Ukrainian.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from _process import measure_command
from _study import DATA, SYSTEMS, corrupt_segments, write_lines

from lingauge.examples import get_example_directory
from lingauge.io.text import read_lines

LINGAUGE = str(Path(sys.executable).with_name("lingauge"))
SCORE_IN_PYTHON = """
import sys, lingauge
references, *systems = (open(name, encoding="utf-8").read().split("\\n")[:-1] for name in sys.argv[1:])
lingauge.score(dict(zip(sys.argv[2:], systems)), references, "ukr_Cyrl")
"""
ANALYZE_IN_PYTHON = """
import sys, lingauge, polars
lingauge.analyze(*map(polars.read_csv, sys.argv[1:]))
"""


def time_scoring():
    references = read_lines(next(DATA.glob("ntrex/**/*ref.ukr.txt")))
    for line_count, system_count in ((10, 1), (len(references) * 10, SYSTEMS)):
        segments = [f"{row} {references[row % len(references)]}" for row in range(line_count)]
        write_lines(Path("ref"), segments)
        names = [f"hyp{seed}" for seed in range(system_count)]
        for seed, name in enumerate(names):
            write_lines(Path(name), corrupt_segments(segments, seed))
        size, files = f"{system_count} x {line_count:,} lines", [f"--hyp={name}" for name in names]
        measure_command(f"lingauge score, {size}", LINGAUGE, "score", *files, "--ref=ref", "--lang=uk")
        measure_command(f"lingauge.score, {size}", sys.executable, "-c", SCORE_IN_PYTHON, "ref", *names)
    for count in (10, 100_000):
        texts = (references[row % len(references)] for row in range(count))
        rows = (
            {"language": "uk", "task": "open", "answer": text, "response": f"<answer>{text[5:]}</answer>"}
            for text in texts
        )
        write_lines(Path("responses.jsonl"), map(json.dumps, rows))
        measure_command(
            f"lingauge tableqa score, {count:,} responses", LINGAUGE, "tableqa", "score", "responses.jsonl"
        )


def main():
    measure_command("lingauge --help", LINGAUGE, "--help")
    measure_command("lingauge init", LINGAUGE, "init", ".")
    for command in ("plan", "status"):
        measure_command(f"lingauge {command}, the demo", LINGAUGE, command)
    time_scoring()
    tables = [get_example_directory("phi4") / f"{name}_scores.csv" for name in ("translation", "benchmark")]
    measure_command(
        "lingauge analyze with its report, Phi-4", LINGAUGE, "analyze", "--example=phi4", "--out=out"
    )
    measure_command("lingauge.analyze, Phi-4", sys.executable, "-c", ANALYZE_IN_PYTHON, *tables)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
