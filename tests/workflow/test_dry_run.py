"""A dry run writes nothing and needs no network."""

import json
import socket

import pytest
from plans import plan_in_process, snapshot_directory

from lingauge.cli.init import Preset, init_study
from lingauge.errors import InputError
from lingauge.jobs.download import FETCH


@pytest.mark.parametrize("preset", Preset)
def test_every_preset_plans_offline(study, hub, monkeypatch, preset):
    connection_attempts = []
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *address: connection_attempts.append(address))
    init_study(study.directory, preset)
    before = snapshot_directory(study.directory.parent)
    jobs = [job for job in plan_in_process(study).jobs if job.stage is not FETCH]
    assert jobs
    assert all(len(job.missing_cells) == len(job.cells) > 0 for job in jobs)
    assert (connection_attempts, snapshot_directory(study.directory.parent)) == ([], before)


def test_init_overwrites_nothing(study):
    study.write("config/config.yaml", "mine")
    with pytest.raises(InputError, match="exists already"):
        init_study(study.directory, Preset.paper)
    assert [file.read_text() for file in (study.directory / "config").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"store": "~nobody-here/store"}, "user nobody-here does not exist"),
        ({"store": "config/config.yaml"}, "is a file"),
        ({"models": {"m": {"path": "a/b", "evaluate": False}}}, "every model has `evaluate: false`"),
    ],
)
def test_study_that_cannot_run_raises_input_error(study, hub, sections, message):
    with pytest.raises(InputError, match=message):
        plan_in_process(study.configure(**{"models": {"m": "a/b"}, "corpora": ["flores200"]} | sections))


def test_lingauge_and_snakemake_both_plan_the_complete_paper_study(study, hub):
    study.call("init", ".", "--preset", "paper")
    before = snapshot_directory(study.directory.parent)

    stages = json.loads(study.call("plan", "--json").stdout)["stages"]
    # The paper's Table 5 has 259 corpus-languages, two of them English, and omits eight that exist.
    direction_count = 259 - 2 + 8
    assert stages["translate"]["cells"] == stages["translate"]["missing"] == 14 * direction_count
    assert stages["score"]["cells"] == 14 * direction_count * (7 + 4)
    assert stages["benchmark"]["cells"] == 14 * 290
    assert snapshot_directory(study.directory.parent) == before

    stdout = study.call("-n", program="snakemake").stdout
    assert "rule write_report:" in stdout
    assert stdout.count("\nrule translate_corpora:") == stages["translate"]["jobs"]
    created_paths = snapshot_directory(study.directory.parent).keys() - before.keys()
    # Snakemake creates .snakemake/ even in a dry run.
    assert all(".snakemake" in path.parts for path in created_paths)
    assert hub.requests == []
