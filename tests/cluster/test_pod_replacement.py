"""Pod replacement with the real Job controller, whose handling of its finalizer is no API guarantee.

The tests run on the oldest supported Kubernetes and on the default one. They simulate kubelets and supervisors.
"""

import asyncio
import contextlib
import itertools
import json
import threading
import time
from datetime import UTC, datetime

import pytest

from rankwire.client.connection import connect
from rankwire.controller import node_leases, pod_replacer
from rankwire.controller.jobs import JobController
from rankwire.controller.node_leases import Lease, NodeLeases
from rankwire.supervisor.notices import FINAL_FAILURE_PREFIX
from rankwire.supervisor.status import (
    STATUS_VERSION,
    LostPod,
    Phase,
    ReplacementReason,
    ReplacementRequest,
    SupervisorStatus,
    encode_status,
)
from rankwire.webhook import avoided_nodes
from rankwire.workloads.batch_job import TRACKING_FINALIZER
from tests.cluster.objects import get_uid
from tests.support.api import wait_until
from tests.support.control_plane import ControlPlane
from tests.support.kubelet import finish_pod, set_status
from tests.support.manifests import build_annotations, build_manifest, set_owner

OLDEST_VERSION = "1.31"
LEASES_PATH = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
LIVE_NODES = ("live-0", "live-1")
DEAD_NODE = "dead"
_renewal_counter = itertools.count(1)


def renew_lease(api, node):
    renew_time = datetime.fromtimestamp(next(_renewal_counter), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    api.call("PATCH", f"{LEASES_PATH}/{node}", {"spec": {"renewTime": renew_time}})


@contextlib.contextmanager
def run_controllers(plane):
    """Run two controller replicas and the Lease renewals of `LIVE_NODES` in a thread."""
    kubeconfig = str(plane.create_kubeconfig("rankwire", "rankwire-controller"))
    stop_requested = threading.Event()

    async def run_until_stopped():
        async with contextlib.AsyncExitStack() as stack:
            cluster = await connect(kubeconfig)
            stack.push_async_callback(cluster.close)
            async with asyncio.TaskGroup() as task_group:
                tasks = [task_group.create_task(JobController(cluster).run()) for _ in range(2)]
                while not await asyncio.to_thread(stop_requested.wait, 0.25):
                    for node in LIVE_NODES:
                        await asyncio.to_thread(renew_lease, plane.api, node)
                for task in tasks:
                    task.cancel()

    thread = threading.Thread(target=lambda: asyncio.run(run_until_stopped()))
    thread.start()
    try:
        yield
    finally:
        stop_requested.set()
        thread.join()


@pytest.fixture(scope="module", params=["default", OLDEST_VERSION])
def versioned_plane(request, require_program, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        if request.param == "default":
            request.getfixturevalue("webhook")
            plane = request.getfixturevalue("plane")
        else:
            require_program("kube-apiserver")
            plane = stack.enter_context(ControlPlane(tmp_path_factory.mktemp("plane"), version=request.param))
            assert plane.api.call("GET", "/version")["gitVersion"].startswith(f"v{request.param}.")
            plane.install_rbac()
            stack.enter_context(plane.run_mutating_webhook())
        monkeypatch = stack.enter_context(pytest.MonkeyPatch.context())
        monkeypatch.setattr(node_leases, "STALE_SECONDS", 2)
        monkeypatch.setattr(node_leases, "OUTAGE_HOLD_SECONDS", 0.5)
        for node in (*LIVE_NODES, DEAD_NODE):
            plane.api.call("POST", LEASES_PATH, {"metadata": {"name": node}})
            stack.callback(plane.api.call, "DELETE", f"{LEASES_PATH}/{node}")
        stack.enter_context(run_controllers(plane))
        yield plane


class SupervisedJob:
    """A workload with the leader `train-0` on a live node and `train-1` on `worker_node`."""

    def __init__(self, api, kind="Job", worker_node=DEAD_NODE, **spec):
        self.api = api
        pod_spec = {"containers": [{"name": "main", "command": ["train"]}]}
        annotations = build_annotations(plugins="restart")
        spec = {"backoffLimit": 0} | spec if kind == "Job" else spec
        self.workload = api.create(build_manifest(kind, "train", 2, annotations, pod=pod_spec, spec=spec))
        self.leader = self.start_pod("train-0", LIVE_NODES[0])
        self.worker = self.start_pod("train-1", worker_node)

    def start_pod(self, hostname, node):
        pod = self.api.wait_for_pods(2)[hostname]
        name = pod["metadata"]["name"]
        binding = {"kind": "Binding", "metadata": {"name": name}, "target": {"name": node}}
        self.api.call("POST", f"{self.api.build_path('Pod', name)}/binding", binding)
        set_status(self.api, pod, phase="Running")
        return pod

    def store_report(self, **fields):
        status = SupervisorStatus(STATUS_VERSION, self.leader["metadata"]["name"], Phase.WAITING, **fields)
        labels = {"app.kubernetes.io/managed-by": "rankwire", "rankwire.io/job": "train"}
        config_map = {
            "kind": "ConfigMap",
            "metadata": {"name": "train-status", "labels": labels},
            "data": {"supervisor": encode_status(status).decode()},
        }
        self.api.create(set_owner(config_map, self.workload))

    def report_lost_worker(self):
        worker_name = self.worker["metadata"]["name"]
        reporter = self.leader["metadata"]["name"]
        self.store_report(lost_pods=(LostPod("train-1.train", 1, worker_name, time.time(), reporter),))

    def get_worker(self):
        return self.api.get("Pod", self.worker["metadata"]["name"])

    def wait_for_new_worker(self):
        wait_until(lambda: get_uid(self.api.wait_for_pods(2)["train-1"]) != get_uid(self.worker))
        return self.api.wait_for_pods(2)["train-1"]

    def wait_for_outcome(self):
        def get_outcome():
            conditions = self.get_job_status().get("conditions", ())
            return next((entry["type"] for entry in conditions if entry["type"] in ("Complete", "Failed")), None)

        return wait_until(get_outcome, timeout=30)

    def get_job_status(self):
        return self.api.get("Job", "train")["status"]

    def assert_completes_without_failure(self):
        for pod in self.api.wait_for_pods(2).values():
            finish_pod(self.api, pod)
        assert self.wait_for_outcome() == "Complete"
        assert "failed" not in self.get_job_status()


@pytest.fixture
def api(versioned_plane, monkeypatch):
    monkeypatch.setattr("rankwire.supervisor.status.LOST_WORKER_DELAY_SECONDS", 0)
    namespaced_api = versioned_plane.api.create_namespace()
    yield namespaced_api
    for kind in ("Job", "StatefulSet", "Pod"):
        namespaced_api.delete(kind, gracePeriodSeconds=0)


@pytest.mark.parametrize("spec", [{}, {"backoffLimit": None, "backoffLimitPerIndex": 0}])
def test_lost_pod_is_replaced_without_counting_as_failure(api, spec):
    job = SupervisedJob(api, **spec)
    job.report_lost_worker()
    job.wait_for_new_worker()
    wait_until(lambda: job.get_worker() is None)
    job.assert_completes_without_failure()


def test_two_replicas_record_one_replacement_of_stateful_set_pod(api):
    job = SupervisedJob(api, "StatefulSet")
    # The report is backdated. A real one comes at least 24 s after the webhook cached the ConfigMap's absence.
    time.sleep(avoided_nodes.ABSENCE_TTL_SECONDS)
    job.report_lost_worker()
    new_worker = job.wait_for_new_worker()
    [event] = wait_until(lambda: api.list_warning_events("PodReplaced"))
    [record] = json.loads(api.get("ConfigMap", "train-status")["data"]["replacements"])
    assert event["message"].startswith("deleted the pod train-1 on the node dead: the node's Lease is stale")
    assert record["podUid"] == get_uid(job.worker)
    assert DEAD_NODE in json.dumps(new_worker["spec"]["affinity"]["nodeAffinity"])


def test_requested_replacement_is_graceful_and_counts_as_no_failure(api):
    # Under this policy, a pod that still has its finalizer counts as failed as soon as it is terminating.
    job = SupervisedJob(api, worker_node=LIVE_NODES[1], backoffLimit=1)
    api.patch("Job", "train", {"spec": {"podReplacementPolicy": "TerminatingOrFailed"}})
    request = ReplacementRequest(job.worker["metadata"]["name"], 1, ReplacementReason.RERUN_FAILED, time.time())
    job.store_report(replacements=(request,))
    assert wait_until(lambda: job.get_worker()["metadata"].get("deletionGracePeriodSeconds")) == 30
    finish_pod(api, job.worker, exit_code=143)
    job.wait_for_new_worker()
    job.assert_completes_without_failure()


def test_evictions_count_as_no_failure(api):
    job = SupervisedJob(api, worker_node=LIVE_NODES[1])
    for _ in range(2):
        api.delete("Pod", job.worker["metadata"]["name"])
        finish_pod(api, job.worker, exit_code=143)
        job.worker = job.start_pod("train-1", LIVE_NODES[1])
    job.assert_completes_without_failure()


def test_job_that_gave_up_becomes_failed_despite_pod_on_dead_node(api):
    job = SupervisedJob(api, backoffLimit=6)
    finish_pod(api, job.leader, exit_code=1, message=f"{FINAL_FAILURE_PREFIX}: timeout", seconds_ago=60)
    assert job.wait_for_outcome() == "Failed"


def test_pod_keeps_finalizer_while_rate_limit_delays_its_deletion(api, monkeypatch):
    denied_scopes = []
    with monkeypatch.context() as patch:
        patch.setattr(pod_replacer.DeletionLimiter, "try_acquire", lambda _, scope, _count: denied_scopes.append(scope))
        job = SupervisedJob(api)
        job.report_lost_worker()
        wait_until(lambda: len(denied_scopes) > 4)
        assert job.get_worker()["metadata"]["finalizers"] == [TRACKING_FINALIZER]
    job.wait_for_new_worker()


def test_renewal_that_watch_has_not_delivered_prevents_deletion(versioned_plane):
    now = 0
    leases = NodeLeases(on_change=lambda _nodes: None, clock=lambda: now)

    async def confirm_nodes():
        nonlocal now
        cluster = await connect(str(versioned_plane.create_kubeconfig("rankwire", "rankwire-controller")))
        try:
            await leases.confirm_stale(cluster, DEAD_NODE)
            now = 60
            leases.handler.on_change("ADDED", Lease())  # a live node, so that no majority is stale
            is_stale_before = await leases.confirm_stale(cluster, DEAD_NODE)
            renew_lease(versioned_plane.api, DEAD_NODE)
            return is_stale_before, await leases.confirm_stale(cluster, DEAD_NODE)
        finally:
            await cluster.close()

    assert asyncio.run(confirm_nodes()) == (True, False)
