"""SIGINT stops a command with exit code 130, whether a terminal sends it to the process group or not."""

import os
import signal

import psutil
import pytest
from studies import DEMO_CORPUS

SEGMENT_COUNT = 6
TIMEOUT_SECONDS = 30


def interrupt_process(process, send_signal):
    descendants = psutil.Process(process.pid).children(recursive=True)
    send_signal(process.pid, signal.SIGINT)
    try:
        _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 130, stderr
    assert "Traceback" not in stderr
    assert not [child for child in descendants if child.is_running() and child.status() != "zombie"]


@pytest.mark.slow
@pytest.mark.parametrize("send_signal", [os.killpg, os.kill])
def test_run_starts_no_job_after_sigint_and_reuses_its_responses(study, api, send_signal):
    models = {name: api.build_model_config(name, batch_size=1, retries=8) for name in ("first", "second")}
    study.configure(models=models, corpora=DEMO_CORPUS, languages=["de", "fr"])
    api.stall_after(SEGMENT_COUNT + 3)
    with study.start("run", "translations", "--", "--cores", "1") as process:
        api.wait_until_stalled()
        interrupt_process(process, send_signal)
    assert (
        len(list((study.directory / "results/logs").iterdir())) == len(study.stat_shards("generation")) == 1
    )
    assert "it was interrupted" in study.call("status").stdout

    requests_before = api.pop_requests()
    api.release()
    study.run("translations")
    requests = requests_before + api.pop_requests()
    assert len(requests) == len(set(requests)) == 4 * SEGMENT_COUNT


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "plan",
        "status",
        "doctor",
        "fetch",
        "score --ref config/config.yaml --hyp config/config.yaml --lang de",
    ],
)
def test_command_exits_with_130_while_it_reads_its_input(study, command):
    fifo = study.directory / "config/config.yaml"
    os.mkfifo(fifo)
    with study.start(*command.split()) as process, fifo.open("w"):  # Opens once the command reads it.
        interrupt_process(process, os.killpg)
