"""A job of checkpointing.py, which the test observes through shared storage, so that a lost node cannot block it."""

import json
import shutil
from itertools import groupby
from pathlib import Path

from tests.e2e.cluster import wait_for_job_outcome
from tests.e2e.workloads import configure_pod_spec, mount_shared_directory
from tests.support.api import wait_until
from tests.support.manifests import build_annotations, build_manifest

_COMMANDS = frozendict(
    torch=["torchrun", "/shared/checkpointing.py", "torch"],
    sockets=["python", "/shared/checkpointing.py", "sockets"],
)
_NODE_NAME_VARIABLE = {"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}


class CheckpointingJob:
    """Two pods under `restart`. The constructor creates the workload, which is named after `directory`."""

    size = 2

    def __init__(self, api, directory, *, kind="Job", backend="sockets", flags="", pod=None, spec=None):
        self._api = api
        self.directory = directory
        self.name = directory.name
        self.kind = kind
        directory.mkdir()
        shutil.copy(Path(__file__).with_name("checkpointing.py"), directory)
        (directory / "checkpoint").write_text(json.dumps({"step": 0, "weight": 0, "attempt": -1}))
        container = {"name": "main", "command": _COMMANDS[backend], "env": [_NODE_NAME_VARIABLE]}
        pod = mount_shared_directory(configure_pod_spec({"containers": [container], **(pod or {})}), directory)
        annotations = build_annotations(plugins=f"{{pytorch: [], restart: [{flags}]}}")
        default_spec = {"backoffLimit": 0} if kind == "Job" else {"serviceName": self.name}
        api.create(build_manifest(kind, self.name, self.size, annotations, pod=pod, spec=default_spec | (spec or {})))

    def get_pods(self):
        """Return the active pods in rank order."""
        pods = self._api.wait_for_pods(self.size, 120, labelSelector=f"app={self.name}")
        return [pods[f"{self.name}-{rank}"] for rank in range(self.size)]

    def get_pod_uids(self):
        return [pod["metadata"]["uid"] for pod in self.get_pods()]

    def read_checkpoint(self):
        return json.loads((self.directory / "checkpoint").read_text())

    def create_trigger(self, name):
        (self.directory / name).touch()

    def wait_for_progress(self, min_attempt=0, timeout=180):
        """Wait until attempt `min_attempt` or a later one has taken three more steps, and return its number."""

        def read_new_checkpoint(min_step):
            checkpoint = self.read_checkpoint()
            assert checkpoint["attempt"] >= min_attempt, self.name
            assert checkpoint["step"] >= min_step, self.name
            return checkpoint

        step = wait_until(lambda: read_new_checkpoint(0), timeout)["step"]
        return wait_until(lambda: read_new_checkpoint(step + 3), timeout)["attempt"]

    def assert_attempts_never_overlapped(self):
        attempts = [int(attempt) for attempt, _ in groupby((self.directory / "writes").read_text().split())]
        assert attempts == sorted(attempts)

    def assert_finishes_with_expected_weight(self):
        """Make the script finish, and assert that every rank applied every step of every rank exactly once."""
        min_step = self.read_checkpoint()["step"]
        self.create_trigger("finish")
        result_paths = [self.directory / f"result-{rank}" for rank in range(self.size)]
        wait_until(lambda: all(path.exists() for path in result_paths), 120)
        step = self.read_checkpoint()["step"]
        assert step >= min_step
        for path in result_paths:
            assert json.loads(path.read_text())["weight"] == step * (step + 1) / 2 * (self.size + 1) / 2
        if self.kind == "Job":
            assert wait_for_job_outcome(self._api, self.name) == "Complete"
