"""The scripts of docs/checkpoints.md, killed at random moments, and a slow save that a restart must not cut short."""

import contextlib
import os
import random
import signal
import time
import zipfile
from pathlib import Path

import pytest

from tests.e2e.cluster import wait_for_job_outcome
from tests.e2e.shared_job import SharedJob
from tests.supervisor.pods import find_pids_by_env
from tests.support.api import ROOT, wait_until

pytestmark = pytest.mark.slow

_POLL_SECONDS = 0.001
_PARTIAL_SAVE_CHECKS = frozendict(
    pytorch=lambda path: path.suffix == ".partial",
    transformers=lambda path: path.is_dir() and not (path / "complete").exists(),
    lightning=lambda path: path.suffix == ".ckpt" and not zipfile.is_zipfile(path),
)


class ExampleRun(SharedJob):
    """One job of a script in examples/checkpoints, of `length` steps or, with Lightning, epochs."""

    def __init__(self, api, directory, framework, length):
        script = ROOT / f"examples/checkpoints/train_{framework}.py"
        command = ["torchrun", f"/shared/{script.name}", "/shared", str(length)]
        flags = "--max-restarts=100, --backoff=0"
        super().__init__(api, directory, script, command, flags=flags, env={"TEST_DIRECTORY": str(directory)})
        self._is_partial = _PARTIAL_SAVE_CHECKS[framework]

    def list_saves(self, *, is_partial):
        """Return the name and modification time of each partial or each complete checkpoint."""
        saves = set()
        for path in self.directory.glob("checkpoint*"):
            with contextlib.suppress(FileNotFoundError):
                if self._is_partial(path) == is_partial:
                    saves.add((path.name, path.stat().st_mtime_ns))
        return saves

    def wait_for_new_save(self, *, is_partial):
        old_saves = self.list_saves(is_partial=is_partial)
        deadline = time.monotonic() + 300
        while not self.list_saves(is_partial=is_partial) - old_saves:
            assert time.monotonic() < deadline
            time.sleep(_POLL_SECONDS)

    def find_worker_pid(self, attempt, rank):
        """Return the worker's PID in the test's PID namespace, which contains those of the pods."""
        entries = (f"TEST_DIRECTORY={self.directory}", f"RANKWIRE_ATTEMPT={attempt}", "LOCAL_RANK=0", f"RANK={rank}")
        pids = set.intersection(*(set(find_pids_by_env(entry)) for entry in entries))
        assert pids
        return min(pids)

    def read_weights(self):
        assert wait_for_job_outcome(self._api, self.name, 600) == "Complete"
        return (self.directory / "weights").read_bytes()


@pytest.mark.parametrize(
    ("framework", "kill_count", "length"), [("transformers", 30, 800), ("pytorch", 6, 300), ("lightning", 3, 20)]
)
def test_killed_run_ends_with_weights_of_undisturbed_run(api, tmp_path, framework, kill_count, length):
    expected_weights = ExampleRun(api, tmp_path / "undisturbed", framework, length).read_weights()
    run = ExampleRun(api, tmp_path / "killed", framework, length)
    rng = random.Random(0)
    kills_during_save = 0
    for attempt in range(kill_count):
        rank = rng.randrange(2)
        pid = wait_until(lambda attempt=attempt, rank=rank: run.find_worker_pid(attempt, rank), 300, interval=0.5)
        # The test can miss a short save, so it aims at saves until a third of the kills have hit one.
        if 3 * kills_during_save <= attempt + 2 and framework != "lightning":
            run.wait_for_new_save(is_partial=True)
        elif rng.random() < 0.2:
            time.sleep(rng.uniform(0, 2))  # during the start
        else:
            run.wait_for_new_save(is_partial=False)
            time.sleep(rng.uniform(0, 0.2))
        was_saving = bool(run.list_saves(is_partial=True))
        os.kill(pid, signal.SIGKILL)
        kills_during_save += was_saving
    assert run.read_weights() == expected_weights
    assert run.read_status().history.total_restart_count == kill_count
    assert run.read_status().progress.discarded_step_count == 0
    assert framework == "lightning" or 3 * kills_during_save >= kill_count
    print(f"{framework}: {kill_count} kills, {kills_during_save} during a save")


@pytest.mark.parametrize("fault", ["worker is killed", "container is killed"])
def test_restart_waits_for_slow_save_of_healthy_rank(api, tmp_path, fault):
    script = Path(__file__).with_name("slow_save.py")
    job = SharedJob(api, tmp_path / "train", script, ["torchrun", "/shared/slow_save.py"], env={"FAULT": fault})
    assert wait_for_job_outcome(api, job.name, 400) == "Complete"
    assert (job.directory / "checkpoint-0" / "complete").exists()
    assert job.read_status().history.total_restart_count == 1
