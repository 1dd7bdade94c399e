"""SIGINT cancels the study's cluster jobs, and no other study's."""

import os
import signal
import subprocess

import pytest

pytestmark = [pytest.mark.external, pytest.mark.cluster, pytest.mark.timeout(900)]


@pytest.mark.parametrize("profile", ["slurm", "slurm-generic"])
@pytest.mark.parametrize("send_signal", [os.killpg, os.kill])
def test_sigint_cancels_jobs_and_keeps_finished_cells(study_factory, api, tmp_path, profile, send_signal):
    study = study_factory().configure_file_models("a", "b")
    hosted = api.build_model_config(
        base_url=api.url.replace("/v1", "/s3cr3t/v1"), extra_body={"token": "s3cr3t"}
    )
    study.configure(models=study.config["models"] | {"hosted": hosted})
    study.request_stall("a", "b")
    api.stall_after(0)
    sbatch = ["sbatch", "--parsable", "--hold", "--comment=rule_x_wildcards_y", "--wrap=true"]
    other_job = subprocess.check_output(sbatch, cwd=tmp_path, text=True).strip()
    try:
        run = study.start_run(profile, "translations")
        study.wait_until_stalled("a")
        study.wait_until_stalled("b")
        api.wait_until_stalled()
        send_signal(run.pid, signal.SIGINT)
        stderr = study.wait_for_exit(run, code=130)
        assert subprocess.check_output(["squeue", "-h", "-o%T", "-j", other_job], text=True) == "PENDING\n"
    finally:
        subprocess.run(["scancel", other_job], check=True)
    assert "Cancelled cluster jobs: 2." in stderr
    assert "Traceback" not in stderr
    assert [job["state"] in ("CANCELLED", "COMPLETING") for job in study.list_submissions()] == [True, True]

    api.release()
    study.wait_for_exit(study.start_run(profile, "translations"))
    assert len(study.list_published_keys()) == len(set(study.list_published_keys())) == 9
    files = [file for file in study.directory.rglob("*") if file.is_file()]
    assert [file.name for file in files if b"s3cr3t" in file.read_bytes()] == ["config.yaml"]
