"""Evictions and suspensions of jobs under `restart`, in real pods."""

import shutil
from pathlib import Path

import pytest

from tests.e2e.checkpointing_job import CheckpointingJob
from tests.e2e.cluster import (
    evict_pod,
    get_job_outcome,
    get_job_status,
    get_status,
    read_pod_log,
    wait_for_job_logs,
    wait_for_job_outcome,
)
from tests.e2e.workloads import build_supervised_shell_job, configure_pod_spec, get_pod_spec, mount_shared_directory
from tests.support.api import wait_until
from tests.support.manifests import build_job

slow = pytest.mark.slow


def suspend_job(api, job_name):
    """Suspend the Job `job_name`, and wait until it has no pods."""
    api.patch("Job", job_name, {"spec": {"suspend": True}})
    wait_until(lambda: not api.list("Pod"), 60, interval=0.25)


def resume_job(api, job_name):
    api.patch("Job", job_name, {"spec": {"suspend": False}})


def wait_for_text_in_all_logs(api, text):
    wait_until(lambda: all(text in read_pod_log(api, pod) for pod in api.wait_for_pods(2).values()), 120, interval=0.5)


@pytest.mark.parametrize("eviction_count", [2, pytest.param(20, marks=slow)])
def test_evictions_use_neither_backoff_limit_nor_max_restarts(api, tmp_path, eviction_count):
    spec = {"backoffLimit": 0, "podReplacementPolicy": None}
    job = CheckpointingJob(api, tmp_path / "train", flags="--max-restarts=1", spec=spec)
    attempt = job.wait_for_progress()
    for index in range(eviction_count):
        evict_pod(api, job.get_pods()[index % job.size])
        attempt = job.wait_for_progress(min_attempt=attempt + 1, timeout=60)
    assert attempt == eviction_count
    wait_until(lambda: get_status(api)["restarts"]["total"] == eviction_count)
    assert get_status(api)["restarts"]["used"] == 0
    job.assert_attempts_never_overlapped()
    job.assert_finishes_with_expected_weight()
    assert not get_job_status(api, "train").get("failed")


@slow
def test_attempts_do_not_overlap_when_replacement_starts_beside_terminating_pod(api, tmp_path):
    script = """
        trap 'remaining=20' TERM
        remaining=-1
        while [ $((remaining -= 1)) != 0 ]; do echo $RANKWIRE_ATTEMPT >>/shared/writes; sleep 0.3; done
    """
    manifest = build_supervised_shell_job(script)
    mount_shared_directory(get_pod_spec(manifest), tmp_path)["terminationGracePeriodSeconds"] = 30
    api.create(manifest)
    job = api.patch("Job", "train", {"spec": {"podReplacementPolicy": "TerminatingOrFailed"}})
    assert job["spec"]["podReplacementPolicy"] == "TerminatingOrFailed"
    writes_path = tmp_path / "writes"
    writes_path.touch()
    for attempt, hostname in enumerate(["train-1", "train-0"]):
        wait_until(lambda attempt=attempt: writes_path.read_text().count(str(attempt)) > 8, 90)
        evict_pod(api, api.wait_for_pods(2)[hostname])
    wait_until(lambda: writes_path.read_text().count("2") > 8, 90)
    attempts = writes_path.read_text().split()
    assert attempts == sorted(attempts)


@slow
@pytest.mark.parametrize("evicted_hostname", ["train-1", "train-0"])
def test_every_torchrun_rank_saves_for_40_seconds_on_eviction(api, tmp_path, evicted_hostname):
    shutil.copy(Path(__file__).with_name("slow_checkpoint.py"), tmp_path)
    command = ["bash", "-c", "torchrun /shared/slow_checkpoint.py 40 && echo uploading"]
    pod = mount_shared_directory(configure_pod_spec({"containers": [{"name": "main", "command": command}]}), tmp_path)
    pod["terminationGracePeriodSeconds"] = 60
    api.create(build_job(pod=pod, spec={"backoffLimit": 0}, plugins="pytorch, restart"))
    wait_for_text_in_all_logs(api, "step=3\n")
    evict_pod(api, api.wait_for_pods(2)[evicted_hostname])
    shard_paths = [tmp_path / "shard-0", tmp_path / "shard-1"]
    wait_until(lambda: all(path.exists() for path in shard_paths), 90)
    logs = wait_for_job_logs(api, "train")
    [saved_step] = {int(path.read_text()) for path in shard_paths}
    assert len(logs) == 2
    for log in logs:
        assert f"resumes after step {saved_step}\nstep={saved_step + 1}\n" in log
        assert "DataLoader worker" not in log


def test_suspended_job_does_not_complete_when_commands_exit_with_zero_on_sigterm(api, tmp_path):
    script = "trap 'exit 0' TERM; echo training; until [ -e /shared/finish ]; do sleep 0.1; done; echo finished"
    manifest = build_supervised_shell_job(script, spec={"backoffLimit": 0})
    mount_shared_directory(get_pod_spec(manifest), tmp_path)
    api.create(manifest)
    wait_for_text_in_all_logs(api, "training")
    suspend_job(api, "train")
    assert get_status(api)["state"] == "suspended"
    assert get_job_outcome(api.get("Job", "train")) is None
    (tmp_path / "finish").touch()
    resume_job(api, "train")
    assert ["finished" in log for log in wait_for_job_logs(api, "train")] == [True, True]


@slow
def test_restart_count_survives_suspension(api, tmp_path):
    job = CheckpointingJob(api, tmp_path / "train", flags="--max-restarts=1")
    job.wait_for_progress()
    job.create_trigger("crash-1")
    job.wait_for_progress(min_attempt=1)
    wait_until(lambda: get_status(api)["restarts"]["used"] == 1, 60)
    suspend_job(api, "train")
    resume_job(api, "train")
    job.wait_for_progress()
    assert get_status(api)["restarts"]["used"] == 1
    job.create_trigger("crash-0")
    assert wait_for_job_outcome(api, "train", timeout=60) == "Failed"
