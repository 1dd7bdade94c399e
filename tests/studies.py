"""A study in a temporary directory, driven through the real commands in subprocesses."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
DEMO = ROOT / "config" / "demo"
DEMO_CORPUS = {"demo": {"format": "text", "path": str(DEMO / "texts" / "{language}.txt")}}
_TIMEOUT_SECONDS = 550


class Study:
    def __init__(self, directory, programs=PROGRAMS):
        self.directory, self.programs = directory, programs
        self.config = {}
        self.environment = {}
        """Added to the environment of each command."""
        (directory / "config").mkdir(parents=True, exist_ok=True)

    def configure(self, **sections):
        """Replace `sections` of the config; the value None removes a section."""
        self.config = {key: value for key, value in (self.config | sections).items() if value is not None}
        YAML().dump(
            json.loads(json.dumps(self.config, default=str)), self.directory / "config" / "config.yaml"
        )
        return self

    def write(self, name, text):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(text, encoding="utf-8")

    def start(self, *arguments, program="lingauge", **options):
        """Start `program` in a new process group, so that a test can kill it with its workers."""
        return subprocess.Popen(
            [self.programs / program, *map(str, arguments)],
            cwd=self.directory,
            env=os.environ | self.environment,
            text=True,
            start_new_session=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def call(self, *arguments, program="lingauge", code=0, timeout=_TIMEOUT_SECONDS):
        """Run `program` with `arguments`, and assert that it exits with `code`."""
        with self.start(*arguments, program=program) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        assert process.returncode == code, f"{stdout}\n{stderr}\n{self.read_logs()[-6000:]}"
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def run(self, *arguments, **options):
        return self.call("run", *arguments, **options)

    def plan(self):
        return json.loads(self.call("plan", "--json").stdout)

    def read_table(self, name):
        return pq.ParquetFile(self.directory / "results" / "tables" / f"{name}.parquet").read().to_pylist()

    def stat_shards(self, kind="*"):
        """Map each shard of `kind` to its inode and mtime, which change if it is rewritten."""
        files = (self.directory / "store").glob(f"v*/{kind}/*/*.parquet")
        return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}

    def read_logs(self):
        files = sorted((self.directory / "results" / "logs").glob("*.log"))
        return "".join(f"\n== {file.name}\n{file.read_text(errors='replace')}" for file in files)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")
