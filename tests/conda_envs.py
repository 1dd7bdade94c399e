"""The environments of envs/, built by Snakemake once for all the tests that need them.

Snakemake names an environment after its prefix and its file's content, so a workflow that uses the same
`--conda-prefix` finds the one built here, and an edited file is rebuilt.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from studies import PROGRAMS, ROOT

from lingauge.storage.locks import acquire_lock

_SNAKEFILE = """
rule find_python:
    output: "python"
    conda: {file!r}
    shell: "command -v python > {{output}}"
"""


class CondaEnvs:
    def __init__(self, prefix):
        self.prefix = prefix.absolute()
        self._python_by_name = {}

    def get_python(self, name):
        """Return the interpreter of envs/`name`.yaml, building the environment if necessary."""
        if name not in self._python_by_name:
            # Snakemake deletes an environment that another process is still building, and conda's package
            # cache is not safe for two processes either.
            with acquire_lock(self.prefix / "lock"), tempfile.TemporaryDirectory() as directory:
                Path(directory, "Snakefile").write_text(
                    _SNAKEFILE.format(file=str(ROOT / "envs" / f"{name}.yaml"))
                )
                subprocess.run(
                    [PROGRAMS / "snakemake", "--cores", "1", *self._options], cwd=directory, check=True
                )
                self._python_by_name[name] = Path(Path(directory, "python").read_text().strip())
        return self._python_by_name[name]

    def build_options(self, *names):
        """Build the environments `names`, and return the Snakemake options that use them."""
        for name in names:
            self.get_python(name)
        return self._options

    @property
    def _options(self):
        return ["--sdm", "conda", "--conda-prefix", str(self.prefix)]


@pytest.fixture(scope="session")
def conda_envs():
    prefix = os.environ.get("LINGAUGE_TEST_CONDA_PREFIX")
    if not prefix:
        pytest.skip(
            "builds the environments of envs/: set LINGAUGE_TEST_CONDA_PREFIX to a directory for them"
        )
    assert shutil.which("conda"), "LINGAUGE_TEST_CONDA_PREFIX is set, but conda is not on the PATH"
    return CondaEnvs(Path(prefix))
