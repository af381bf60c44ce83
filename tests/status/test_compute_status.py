"""`JobStatus` from a snapshot of pod summaries, as the controller computes it: without pod details or logs."""

import asyncio
import json

import msgspec
import pytest

from rankwire.kube import names
from rankwire.status.compute import compute_status
from rankwire.status.pods import LivePod, summarize_pod
from rankwire.status.restarts import RestartCount
from rankwire.status.snapshot_builder import build_snapshot
from rankwire.supervisor.status import Phase, RestartHistory, Role, SupervisorStatus, encode_status
from tests.support.manifests import build_job
from tests.support.stored_cluster import build_running_state, build_terminated_state, set_state


class ListReader:
    """An `ObjectReader` over a list of manifests."""

    def __init__(self, objects):
        self._objects = {(stored["kind"], stored["metadata"]["name"]): stored for stored in objects}

    async def get(self, kind, name):
        stored = self._objects.get((kind.name, name))
        return stored and json.dumps(stored).encode()


def compute_job_status(cluster):
    pods = [summarize_pod(msgspec.convert(stored, LivePod)) for stored in cluster.objects if stored["kind"] == "Pod"]
    snapshot = asyncio.run(build_snapshot(ListReader(cluster.objects), namespace="default", name="train", pods=pods))
    return compute_status(snapshot)


def start_supervised_job(cluster):
    pod_spec = {"containers": [{"name": "main", "command": ["torchrun", "train.py"]}]}
    job = build_job(pod=pod_spec, plugins="{pytorch: [], restart: [--max-restarts=3]}")
    cluster.start(job)
    return job


def store_supervisor_status(cluster, owner_uid, *, restart_count, **fields):
    history = RestartHistory(counted_restart_count=restart_count)
    data = {"supervisor": encode_status(SupervisorStatus(1, "train-0", history=history, **fields)).decode()}
    metadata = {"name": "train-status", "labels": dict(names.MANAGED_LABELS), "ownerReferences": [{"uid": owner_uid}]}
    cluster.objects.append({"kind": "ConfigMap", "metadata": metadata, "data": data})


def test_state_follows_main_container_when_sidecar_is_first(cluster):
    pods = cluster.start(build_job(pod={"containers": [{"name": "istio-proxy"}, {"name": "main"}]}))
    sidecar, main = pods[0]["status"]["containerStatuses"]
    sidecar |= {"state": {"waiting": {}}, "restartCount": 5}
    assert compute_job_status(cluster).state.name == "running"
    main |= {"state": {"waiting": {}}, "restartCount": 1}
    status = compute_job_status(cluster)
    assert status.state.name == "restarting"
    assert status.restarts == RestartCount(count=1, limit=6)


@pytest.mark.parametrize(
    ("fields", "expected_state"),
    [
        ({"phase": Phase.WAITING, "restart_count": 0}, "pending"),
        ({"phase": Phase.RUNNING, "attempt": 2, "restart_count": 1}, "running"),
        ({"phase": Phase.WAITING, "attempt": 0, "restart_count": 1}, "restarting"),
        ({"phase": Phase.WAITING, "attempt": 0, "restart_count": 0}, "restarting"),
        ({"phase": Phase.WAITING, "attempt": 0, "restart_count": 1, "role": Role.ELASTIC}, "running"),
    ],
)
def test_state_and_restart_count_follow_stored_supervisor_status(cluster, fields, expected_state):
    store_supervisor_status(cluster, start_supervised_job(cluster)["metadata"]["uid"], **fields)
    status = compute_job_status(cluster)
    assert status.state.name == expected_state
    assert status.restarts == RestartCount(count=fields["restart_count"], limit=3)


def test_stored_supervisor_status_of_previous_run_is_ignored(cluster):
    start_supervised_job(cluster)
    store_supervisor_status(cluster, "previous-run", phase=Phase.WAITING, attempt=1, restart_count=2)
    status = compute_job_status(cluster)
    assert status.state.name == "running"
    assert status.restarts == RestartCount(count=None, limit=3)


def test_outcome_terminates_nothing_when_only_workload_status_decides(cluster, finish_workload):
    annotations = {"plugins": "env", "tasks": "a=1,b=1"}
    failed_workload = build_job("train-a", 1, **annotations)
    set_state(cluster.start(failed_workload)[0], build_terminated_state(1, -100))
    set_state(cluster.start(build_job("train-b", 1, **annotations))[0], build_running_state())
    finish_workload(failed_workload, "Failed")
    status = compute_job_status(cluster)
    assert status.state.name == "failed"
    assert not status.outcome.succeeded
    assert status.outcome.workloads_to_terminate == ()
