"""Fault injection and progress checks for training jobs: resumable.py and examples/elastic.yaml."""

import re
from pathlib import Path
from typing import NamedTuple

from rankwire.supervisor.notices import parse_event
from tests.e2e.cluster import apply_manifests, read_pod_log, run_kubectl
from tests.e2e.workloads import MPI_ROOT_ENV, build_env, configure_pod_spec
from tests.support.api import wait_until
from tests.support.manifests import build_annotations, build_manifest

# Disables the frameworks' probes for cloud metadata and accelerators.
_OFFLINE_ENV = frozendict(NO_GCE_CHECK="true", JAX_PLATFORMS="cpu")
TRAINING_COMMANDS = frozendict(
    pytorch=["torchrun", "/code/train.py", "pytorch"],
    tensorflow=["python", "/code/train.py", "tensorflow"],
    jax=["python", "/code/train.py", "jax"],
    mpi=["mpirun", "-x", "RANKWIRE_ATTEMPT", "python", "-m", "mpi4py", "/code/train.py", "mpi"],
)


def build_training_workload(
    command, size, *, name="train", kind="Job", environment="frameworks", pod=None, **annotations
):
    """Build a workload of `size` pods that run `command`, with resumable.py mounted at /code/train.py."""
    container = {
        "name": "main",
        "command": command,
        "env": build_env(_OFFLINE_ENV | MPI_ROOT_ENV),
        "volumeMounts": [{"name": "code", "mountPath": "/code"}, {"name": "state", "mountPath": "/state"}],
    }
    volumes = [{"name": "code", "configMap": {"name": "code"}}, {"name": "state", "emptyDir": {}}]
    spec = {"backoffLimitPerIndex": 6, "maxFailedIndexes": 0} if kind == "Job" else {"serviceName": name}
    pod = configure_pod_spec({"containers": [container], "volumes": volumes, **(pod or {})}, environment)
    return build_manifest(kind, name, size, annotations=build_annotations(**annotations), pod=pod, spec=spec)


class _StartRecord(NamedTuple):
    """The line that each process of resumable.py logs at the start of an attempt."""

    hostname: str
    rank: int
    world_size: int
    step: int


class TrainingJob:
    """A running job of resumable.py. The constructor applies `workloads` and waits for attempt 0."""

    def __init__(self, api, *workloads, world_size=None):
        self._api = api
        specs = [workload["spec"] for workload in workloads]
        self._pod_count = sum(spec.get("completions") or spec["replicas"] for spec in specs)
        self._world_size = world_size or self._pod_count
        self._attempt = -1
        self._counted_restart_count = 0
        self._rank_assignments = None
        self._start_step = -1
        script = Path(__file__).with_name("resumable.py").read_text()
        api.create({"kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"train.py": script}})
        apply_manifests(api, workloads)
        self.wait_for_next_attempt()

    def get_pods(self):
        return self._api.wait_for_pods(self._pod_count, 120)

    def get_pod_name(self, hostname):
        return self.get_pods()[hostname]["metadata"]["name"]

    def trigger_action(self, hostname, action):
        """Make a process in the pod `hostname` perform `action`: "crash", "kill", "hang" or "finish"."""
        self._counted_restart_count += action != "finish"
        run_kubectl(
            "exec", self.get_pod_name(hostname), "--", "touch", f"/state/{action}", namespace=self._api.namespace
        )

    def wait_for_next_attempt(self):
        """Wait for the next attempt, and assert that it keeps the ranks and resumes from a later step."""
        self._attempt += 1
        records = wait_until(self._read_start_records, 240, interval=0.5)
        rank_assignments = {(record.rank, record.hostname) for record in records}
        assert {record.world_size for record in records} == {self._world_size}
        assert rank_assignments == (self._rank_assignments or rank_assignments)
        [start_step] = {record.step for record in records}
        assert start_step > self._start_step
        self._rank_assignments = rank_assignments
        self._start_step = start_step

    def _read_start_records(self):
        """Return the records of the current attempt, and assert that all ranks started and ran three steps."""
        logs = "".join(read_pod_log(self._api, pod) for pod in self.get_pods().values())
        matches = re.findall(rf"attempt={self._attempt} host=(\S+) rank=(\d+) world=(\d+) from=(\d+)", logs)
        records = [_StartRecord(hostname, *map(int, numbers)) for hostname, *numbers in matches]
        assert len(records) == self._world_size, logs[-6000:]
        assert f"step={records[0].step + 3}\n" in logs.rpartition(f"attempt={self._attempt} ")[2]
        return records

    def get_last_failure(self):
        """Return the failure that caused the last restart, and assert that all pods logged the same event."""
        [event] = {parse_event(read_pod_log(self._api, pod)) for pod in self.get_pods().values()}
        assert event.restart_count == self._counted_restart_count
        return event.failure

    def assert_recovers_from_pod_loss(self, hostname, *, is_counted=False):
        """Delete the pod `hostname`, and assert that the job resumes without replacing any other pod."""
        self._counted_restart_count += is_counted
        pod_names = {key: pod["metadata"]["name"] for key, pod in self.get_pods().items()}
        deleted_name = pod_names.pop(hostname)
        self._api.delete("Pod", deleted_name)
        self.wait_for_next_attempt()
        assert self.get_last_failure().pod == deleted_name
        assert {key: self.get_pod_name(key) for key in pod_names} == pod_names


def wait_for_training_step(api, hostname, *, world_size, after_step=0):
    """Wait until the last step that the pod `hostname` logged has `world_size` and exceeds `after_step`. Return it."""

    def get_last_step():
        running_pods = api.list("Pod", fieldSelector="status.phase=Running")
        pods = [pod for pod in running_pods if pod["spec"]["hostname"] == hostname]
        assert pods, f"no running pod has the hostname {hostname}"
        matches = re.findall(r"step=(\d+) world=(\d+)", read_pod_log(api, pods[0]))
        assert matches, f"pod {hostname} has logged no step"
        step, logged_world_size = map(int, matches[-1])
        assert logged_world_size == world_size
        assert step > after_step
        return step

    return wait_until(get_last_step, 300, interval=1)


def assert_recovers_from_leader_loss(api, leader_hostname, worker_hostname):
    """Delete the leader of an elastic job of two pods, and assert that its replacement trains."""
    wait_for_training_step(api, worker_hostname, world_size=2)
    leader_name = api.wait_for_pods(2)[leader_hostname]["metadata"]["name"]
    api.delete("Pod", leader_name, gracePeriodSeconds=1)
    wait_until(lambda: api.get("Pod", leader_name) is None, 60)
    assert wait_for_training_step(api, leader_hostname, world_size=2) > 0
