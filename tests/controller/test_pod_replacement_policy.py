"""The decisions of the pod replacement policy. Pod `a-N` runs on `node-N`, and times are seconds after its creation."""

import copy
from datetime import timedelta

import msgspec
import pytest

from rankwire.controller.actions import ReplacePods, RequeueAfter
from rankwire.controller.manifests import build_metadata
from rankwire.controller.policies.pod_replacement import MAX_BATCH_SIZE, replace_pods
from rankwire.kube.pod import OwnerReference
from rankwire.status.compute import compute_status
from rankwire.status.replacements import Replacement, list_avoided_nodes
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
from tests.controller.fake_namespace import START_TIME, FakeNamespace, format_time
from tests.support.admission import admit_pod, build_pods
from tests.support.manifests import build_annotations, build_job, build_jobset, build_manifest, set_owner

PLUGINS = "pytorch,restart"
POD_SPEC = {"containers": [{"name": "main", "command": ["python", "train.py"]}]}


def convert_to_unix_time(seconds):
    return START_TIME.timestamp() + seconds


class SupervisedJob(FakeNamespace):
    def __init__(self, kind="Job", size=3):
        super().__init__()
        if kind == "JobSet":
            self.workload = self._apply_jobset(size)
        else:
            self.workload = build_manifest(kind, "a", size, build_annotations(plugins=PLUGINS), pod=POD_SPEC)
            self.apply_workload(self.workload)
        self.pods = self.list_pods()
        for index, pod in enumerate(self.pods):
            pod["spec"]["nodeName"] = f"node-{index}"
        owner = OwnerReference(self.workload["apiVersion"], kind, "a", self.workload["metadata"]["uid"])
        config_map = {"kind": "ConfigMap", "metadata": build_metadata("a-status", "a", [owner]), "data": {}}
        self.config_map = self.store_object(config_map)

    def _apply_jobset(self, size):
        child_job = build_job("a-worker-0", size, pod=POD_SPEC, plugins=PLUGINS)
        jobset = self.store_object(build_jobset("a", worker=(1, child_job)))
        self.store_object(set_owner(child_job, jobset))
        labels = {"jobset-name": "a", "jobset-uid": "JobSet-a-0", "replicatedjob-name": "worker", "job-index": "0"}
        for pod in build_pods(child_job):
            pod["metadata"]["name"] = pod["spec"]["hostname"]
            pod["metadata"]["labels"] |= {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
            self.store_object(admit_pod(pod, jobset))["status"] = {"phase": "Running"}
        return jobset

    def get_pod_name(self, rank):
        return self.pods[rank]["metadata"]["name"]

    def store_report(self, **fields):
        status = SupervisorStatus(STATUS_VERSION, self.get_pod_name(0), Phase.WAITING, **fields)
        self.config_map["data"]["supervisor"] = encode_status(status).decode()

    def report_lost_pod(self, rank=1, reporter_rank=0, since=100, is_named=True):
        spec = self.pods[rank]["spec"]
        entry = LostPod(
            hostname=f"{spec['hostname']}.{spec['subdomain']}",
            rank=rank,
            pod=self.get_pod_name(rank) if is_named else "",
            since=convert_to_unix_time(since),
            reporter=self.get_pod_name(reporter_rank),
        )
        self.store_report(lost_pods=(entry,))

    def request_replacement(self, should_avoid_node=False):
        reason = ReplacementReason.REPEATED_FAILURE
        request = ReplacementRequest(self.get_pod_name(1), 1, reason, convert_to_unix_time(100), should_avoid_node)
        self.store_report(replacements=(request,))

    def recreate_pod(self, rank, creation_time):
        self.pods[rank]["metadata"] |= {"uid": f"new-{rank}", "creationTimestamp": format_time(creation_time)}

    def delete_pod(self, rank):
        self.pods[rank]["metadata"]["deletionTimestamp"] = format_time(150)

    def store_decision(self, action):
        self.config_map["data"]["replacements"] = msgspec.json.encode(action.replacements).decode()

    def evaluate_policy(self, stale_nodes=("node-1",), now=200):
        snapshot = copy.replace(
            self.take_snapshot(self.summarize_pods()),
            now=START_TIME + timedelta(seconds=now),
            stale_nodes=frozenset(stale_nodes),
        )
        return list(replace_pods(snapshot, compute_status(snapshot)))

    def list_replaced_ranks(self, **options):
        actions = [action for action in self.evaluate_policy(**options) if isinstance(action, ReplacePods)]
        uids = {replacement.pod_uid for action in actions for replacement in action.replacements}
        return [rank for rank, pod in enumerate(self.pods) if pod["metadata"]["uid"] in uids]


@pytest.fixture
def job():
    return SupervisedJob()


@pytest.mark.parametrize("kind", ["Job", "JobSet", "StatefulSet"])
def test_pod_is_force_deleted_on_stale_lease_and_peer_report(kind):
    job = SupervisedJob(kind)
    job.report_lost_pod()
    [action] = job.evaluate_policy()
    [replacement] = action.replacements
    assert replacement.pod == job.get_pod_name(1)
    assert replacement.is_node_lost
    assert "node-1" in str(action.status_write)


def test_pod_without_controller_is_not_replaced(job):
    del job.pods[1]["metadata"]["ownerReferences"]
    job.report_lost_pod()
    assert job.evaluate_policy() == []


def test_stale_lease_alone_replaces_nothing_even_after_taint_eviction(job):
    job.store_report()
    job.delete_pod(1)
    assert job.evaluate_policy() == []


def test_peer_report_alone_replaces_nothing(job):
    job.report_lost_pod()
    assert job.evaluate_policy(stale_nodes=["node-2"]) == []


def test_pod_admitted_without_supervised_label_is_not_replaced(job):
    del job.pods[1]["metadata"]["labels"]["rankwire.io/supervised"]
    job.report_lost_pod()
    assert job.evaluate_policy() == []


def test_report_from_stale_node_is_ignored(job):
    job.report_lost_pod()
    assert job.evaluate_policy(stale_nodes=["node-0", "node-1"]) == []


def test_new_leader_can_report_pod_that_was_lost_with_its_predecessor(job):
    job.report_lost_pod(is_named=False)
    job.recreate_pod(0, creation_time=130)
    assert job.list_replaced_ranks(now=135) == [1]


def test_report_about_earlier_pod_of_same_name_is_ignored(job):
    job.report_lost_pod()
    job.recreate_pod(1, creation_time=101)
    state = {"running": {"startedAt": format_time(102)}}
    job.pods[1]["status"]["containerStatuses"] = [{"name": "main", "state": state}]
    assert job.evaluate_policy() == []


@pytest.mark.parametrize("kind", ["Job", "StatefulSet"])
def test_replacement_that_was_bound_to_dead_node_is_replaced_again(kind):
    job = SupervisedJob(kind)
    job.report_lost_pod(rank=0, reporter_rank=2)
    job.recreate_pod(0, creation_time=130)
    job.pods[0]["status"] = {"phase": "Pending"}
    assert job.list_replaced_ranks(stale_nodes=["node-0"], now=159) == []
    assert job.list_replaced_ranks(stale_nodes=["node-0"], now=160) == [0]


@pytest.mark.parametrize(("rank", "reporter_rank", "delay"), [(1, 0, 24), (0, 2, 30)])
def test_replacement_waits_for_short_partition_to_heal(job, rank, reporter_rank, delay):
    job.report_lost_pod(rank, reporter_rank)
    stale_nodes = [f"node-{rank}"]
    assert job.evaluate_policy(stale_nodes, now=120) == [RequeueAfter(timedelta(seconds=delay - 20))]
    assert job.list_replaced_ranks(stale_nodes=stale_nodes, now=100 + delay) == [rank]


def test_delay_of_pod_that_never_connected_counts_from_its_creation(job):
    job.report_lost_pod(is_named=False)
    job.recreate_pod(1, creation_time=150)
    assert job.list_replaced_ranks(now=173) == []
    assert job.list_replaced_ranks(now=174) == [1]


def test_all_pods_on_lost_node_are_replaced_in_batches():
    job = SupervisedJob(size=MAX_BATCH_SIZE + 3)
    for pod in job.pods[1:]:
        pod["spec"]["nodeName"] = "node-1"
    job.report_lost_pod()
    assert len(job.list_replaced_ranks()) == MAX_BATCH_SIZE


def test_avoidance_of_lost_node_expires(job):
    job.report_lost_pod()
    [action] = job.evaluate_policy()
    assert list_avoided_nodes(action.replacements, START_TIME + timedelta(minutes=5)) == ["node-1"]
    assert list_avoided_nodes(action.replacements, START_TIME + timedelta(hours=1)) == []


@pytest.mark.parametrize(("should_avoid_node", "expected_nodes"), [(False, []), (True, ["node-1"])])
def test_requested_replacement_is_graceful(job, should_avoid_node, expected_nodes):
    job.request_replacement(should_avoid_node)
    [action] = job.evaluate_policy(stale_nodes=[])
    assert [replacement.is_node_lost for replacement in action.replacements] == [False]
    assert list_avoided_nodes(action.replacements, START_TIME + timedelta(hours=1)) == expected_nodes


def test_request_does_not_apply_to_later_pod(job):
    job.request_replacement()
    job.recreate_pod(1, creation_time=101)
    assert job.evaluate_policy() == []


def test_request_is_served_once_if_reporter_clock_is_ahead():
    job = SupervisedJob("StatefulSet")
    job.request_replacement()
    job.store_decision(*job.evaluate_policy())
    job.recreate_pod(1, creation_time=90)
    assert job.evaluate_policy() == []


def test_stored_decision_is_applied_until_pod_is_terminating(job):
    job.request_replacement()
    job.store_decision(*job.evaluate_policy())
    job.store_report()
    assert job.list_replaced_ranks() == [1]
    job.delete_pod(1)
    assert job.list_replaced_ranks() == []


def test_pod_whose_graceful_replacement_hangs_on_dead_node_is_force_deleted(job):
    job.request_replacement()
    job.store_decision(*job.evaluate_policy())
    job.delete_pod(1)
    job.report_lost_pod()
    [action] = job.evaluate_policy()
    assert [replacement.is_node_lost for replacement in action.replacements] == [True]


def record_give_up(pod, state_key="state"):
    terminated = {"exitCode": 1, "message": FINAL_FAILURE_PREFIX, "finishedAt": format_time(140)}
    pod["status"]["containerStatuses"] = [{"name": "main", state_key: {"terminated": terminated}}]


@pytest.mark.parametrize("kind", ["Job", "JobSet"])
def test_terminating_pod_on_stale_node_is_force_deleted_after_supervisor_gave_up(kind):
    job = SupervisedJob(kind)
    record_give_up(job.pods[0])
    job.pods[0]["status"]["phase"] = "Failed"
    job.delete_pod(1)
    job.delete_pod(2)
    assert job.list_replaced_ranks() == [1]


def test_stateful_set_that_runs_again_after_giving_up_needs_both_signals():
    job = SupervisedJob("StatefulSet")
    record_give_up(job.pods[0], "lastState")
    job.delete_pod(1)
    assert job.list_replaced_ranks() == []
    job.report_lost_pod()
    assert job.list_replaced_ranks() == [1]


@pytest.mark.parametrize(
    ("creation_time", "node", "now", "is_replaced"),
    [(201, "", 269, False), (201, "", 270, True), (201, "node-3", 270, False), (270, "", 900, False)],
    ids=["not expired", "expired", "scheduled", "successor"],
)
def test_unscheduled_pod_is_replaced_once_when_its_exclusion_expires(creation_time, node, now, is_replaced):
    job = SupervisedJob()
    job.store_report()
    loss_time = START_TIME + timedelta(seconds=200)
    loss = Replacement(pod="old", pod_uid="old", node="node-1", reason="", time=loss_time, is_node_lost=True)
    job.config_map["data"]["replacements"] = msgspec.json.encode([loss]).decode()
    job.recreate_pod(1, creation_time)
    job.pods[1]["spec"]["nodeName"] = node
    assert job.list_replaced_ranks(stale_nodes=(), now=now) == ([1] if is_replaced else [])
