"""After any cluster failure, a run writes the tables of an undisturbed run and computes no cell twice."""

import json
import os
import signal
import subprocess

import pytest

pytestmark = [pytest.mark.external, pytest.mark.cluster, pytest.mark.timeout(900)]


def run_slurm_command(*arguments):
    subprocess.run(list(map(str, arguments)), check=True, timeout=60, capture_output=True)


def compute_expected_tables(study_factory, *models):
    study = study_factory("undisturbed").configure_file_models(*models)
    study.run("scores")
    return study.read_tables()


def assert_cells_published_once(study, model_count):
    assert len(study.list_published_keys()) == len(set(study.list_published_keys())) == 3 * model_count


def list_job_states(study, job):
    return [submission["state"] for submission in study.list_submissions() if submission["job"] == job]


def preempt_jobs():
    run_slurm_command(
        "sbatch", "--wait", "--partition=urgent", "--cpus-per-task=16", "--output=/dev/null", "--wrap=true"
    )


@pytest.mark.parametrize(("profile", "partition"), [("slurm", "cpu"), ("slurm-generic", "scavenge")])
def test_cancelled_timed_out_killed_and_preempted_jobs_resume(study_factory, profile, partition):
    models = ("cancelled", "timed_out", "killed", "preempted")
    study = study_factory().configure_file_models(*models, cluster={"cpu_partition": partition})
    study.request_stall(*models)
    run = study.start_run(profile, "scores")
    workers = {model: study.wait_until_stalled(model) for model in models}

    run_slurm_command("scontrol", "update", f"JobId={workers['timed_out'][1]}", "EndTime=now+1")
    study.wait_until(lambda: "TIMEOUT" in list_job_states(study, "translate-timed_out"))
    run_slurm_command("scancel", workers["cancelled"][1])
    os.kill(workers["killed"][0], signal.SIGKILL)
    study.wait_until(lambda: "FAILED" in list_job_states(study, "translate-killed"))
    preempt_jobs()
    for job in study.list_submissions():
        if job["state"] == "PENDING":  # SLURM delays a requeued job by two minutes
            run_slurm_command("scontrol", "update", f"JobId={job['number']}", "StartTime=now")
    study.wait_for_exit(run)

    assert list_job_states(study, "translate-cancelled")[0] == "CANCELLED"
    # Under requeueing the same SLURM job runs again; under cancelling, a new one.
    requeued = ["COMPLETED"] if partition == "cpu" else ["PREEMPTED", "COMPLETED"]
    assert list_job_states(study, "translate-preempted") == requeued
    first, retry, *_ = (job for job in study.list_submissions() if job["job"] == "translate-timed_out")
    assert (first["memory"], retry["memory"], retry["time"]) == ("4000M", "6000M", "23:00")
    assert_cells_published_once(study, len(models))
    assert study.read_tables() == compute_expected_tables(study_factory, *models)


@pytest.mark.parametrize("profile", ["slurm", "slurm-generic"])
def test_a_restart_after_sigkill_awaits_the_active_jobs(study_factory, profile):
    study = study_factory().configure_file_models("surviving", "cancelled")
    study.request_stall("surviving", "cancelled")
    run = study.start_run(profile, "scores")
    (_, surviving), (_, cancelled) = (
        study.wait_until_stalled("surviving"),
        study.wait_until_stalled("cancelled"),
    )
    assert "Another run holds" in study.call(*study.build_run_arguments(profile), code=2).stderr
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()

    status = json.loads(study.call("status", "--json").stdout)
    assert not status["running"]
    assert status["stages"]["translate"] == {"cells": 6, "missing": 4}
    assert {job["slurm_job"] for job in status["jobs"] if job["state"] == "running"} == {surviving, cancelled}

    run = study.start_run(profile, "scores")
    study.wait_until(lambda: len(list((study.directory / "results" / "logs").glob("await-*"))) == 2)
    run_slurm_command("scancel", cancelled)
    study.wait_until(lambda: list_job_states(study, "translate-cancelled") == ["CANCELLED"])
    study.release_workers()
    study.wait_for_exit(run)

    assert list_job_states(study, "translate-surviving") == ["COMPLETED"]
    assert list_job_states(study, "translate-cancelled") == ["CANCELLED", "COMPLETED"]
    assert_cells_published_once(study, 2)
    assert study.read_tables() == compute_expected_tables(study_factory, "surviving", "cancelled")


def test_queued_jobs_keep_their_plan_when_the_config_and_texts_are_edited(study_factory):
    study = study_factory().configure_file_models("a", cluster={"cpu_partition": "gpu"})
    run_slurm_command("scontrol", "update", "PartitionName=gpu", "State=DOWN")
    try:
        run = study.start_run("slurm", "scores")
        study.wait_until(study.list_submissions)
        assert "translate a: queued" in study.call("status").stdout
        study.write("config/config.yaml", "models: [half an edit")
    finally:
        run_slurm_command("scontrol", "update", "PartitionName=gpu", "State=UP")
    study.wait_for_exit(run)
    assert_cells_published_once(study, 1)
    assert study.read_tables() == compute_expected_tables(study_factory, "a")


def test_a_new_config_waits_for_the_active_job_that_shares_its_cells(study_factory):
    study = study_factory().configure_file_models("a").configure(languages=["de", "fr"])
    study.request_stall("a")
    run = study.start_run("slurm-generic", "translations")
    study.wait_until_stalled("a")
    os.killpg(run.pid, signal.SIGKILL)
    run = study.configure_file_models("a").start_run("slurm-generic", "translations")
    study.wait_until(lambda: list((study.directory / "results" / "logs").glob("await-*")))
    assert list_job_states(study, "translate-a") == ["RUNNING"]
    study.release_workers()
    assert "from an earlier config" in study.wait_for_exit(run)
    assert_cells_published_once(study, 1)


def test_two_writers_racing_for_each_shard_leave_one_valid_shard(study_factory, tmp_path):
    first, second = (
        study_factory(name).configure_file_models("a", store=tmp_path / "store") for name in "12"
    )
    second.configure(models={"b": second.config["models"]["a"]})
    second.environment = first.environment
    (first.control_directory / "race").touch()
    runs = first.start_run("slurm-generic", "scores"), second.start_run("slurm-generic", "scores")
    first.wait_for_exit(runs[0])
    second.wait_for_exit(runs[1])

    assert len(first.list_published_keys()) == 6
    assert len(list((tmp_path / "store").glob("v*/generation/*/*"))) == 3
    assert first.read_tables() == compute_expected_tables(study_factory, "a")
    assert [row | {"model": "a"} for row in second.read_table("translation_scores")] == first.read_table(
        "translation_scores"
    )


@pytest.fixture
def small_disk(tmp_path):
    directory = tmp_path / "disk"
    directory.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", directory], check=False).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


@pytest.mark.parametrize("disk_contents", ["the store", "the study"])
def test_a_full_disk_gives_a_clear_error_and_then_a_clean_resume(small_disk, study_factory, disk_contents):
    if disk_contents == "the store":
        study = study_factory().configure_file_models("a", store=small_disk / "store")
    else:
        study = study_factory(parent=small_disk).configure_file_models("a")
    study.request_stall("a")
    run = study.start_run("slurm-generic", "scores")
    study.wait_until_stalled("a")
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(21 << 20))
    study.release_workers()
    stderr = study.wait_for_exit(run, code=1)
    assert "The disk is full" in stderr
    assert "Traceback" not in stderr

    (small_disk / "filler").unlink()
    study.wait_for_exit(study.start_run("slurm-generic", "scores"))
    assert_cells_published_once(study, 1)
    assert study.read_tables() == compute_expected_tables(study_factory, "a")
