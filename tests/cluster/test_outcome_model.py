"""A model-based test of how jobs end: random suspensions, evictions, failures, completions and controller restarts.

The Job controller and the webhook are real. The simulated kubelet runs scripts that exit with code 0 on SIGTERM.
RANKWIRE_TEST_SEEDS sets the number of sequences (default 1).
"""

import contextlib
import functools
import os
import random
from dataclasses import dataclass

import pytest

from tests.cluster.job_status import fetch_job_status
from tests.cluster.objects import get_uid, wait_for_object
from tests.support.api import ApiRejectedError, wait_until
from tests.support.kubelet import finish_pod, set_status
from tests.support.manifests import build_job
from tests.support.processes import start_controller

ROUND_COUNT = 4
FATAL_EXIT_CODE = 42
GIVE_UP_MESSAGE = "rankwire: giving up after 6 of 6 restarts; first failure: pod a (rank 1) exited with code 3"
# The pods/status webhook is not called for a pod with this label, as if the webhook were unavailable.
NO_STATUS_WEBHOOK_LABEL = "example.com/no-status-webhook"


@dataclass(frozen=True)
class Layout:
    plugins: str
    task_sizes: dict  # one Job per task
    ending_pod_count: int  # the job's work is done when this many pods, in rank order, have exited by themselves


LAYOUTS = {
    "mpi": Layout("mpi", {"worker": 2}, ending_pod_count=1),
    "launcher": Layout("mpi", {"master": 1, "worker": 2}, ending_pod_count=1),
    "servers": Layout("tensorflow", {"chief": 1, "ps": 1}, ending_pod_count=1),
    "pytorch": Layout("pytorch", {"master": 1, "worker": 1}, ending_pod_count=2),
    "supervised": Layout("pytorch, restart", {"worker": 2}, ending_pod_count=2),
}


@dataclass
class JobModel:
    name: str
    layout: Layout
    has_status_webhook: bool
    is_suspended: bool = False
    has_evicted_pod: bool = False
    has_deleted_first_job: bool = False
    outcome: str | None = None  # "succeeded" or "failed"
    retained_pod_uids: frozenset = frozenset()

    @property
    def is_supervised(self):
        return "restart" in self.layout.plugins

    @property
    def workload_names(self):
        return [f"{self.name}-{task}" for task in self.layout.task_sizes][self.has_deleted_first_job :]

    @property
    def pod_count(self):
        return sum(self.layout.task_sizes.values())

    def build_manifests(self):
        tasks = ",".join(f"{task}={size}" for task, size in self.layout.task_sizes.items())
        # The node does not exist, so a deleted pod remains Terminating until the simulated kubelet removes it.
        pod_spec = {"nodeName": "absent", "containers": [{"name": "main", "command": ["python", "train.py"]}]}
        rule = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [FATAL_EXIT_CODE]}}
        spec = {"podFailurePolicy": {"rules": [rule]}}
        for task, size in self.layout.task_sizes.items():
            manifest = build_job(f"{self.name}-{task}", size, pod_spec, spec, plugins=self.layout.plugins, tasks=tasks)
            if not self.has_status_webhook:
                manifest["spec"]["template"]["metadata"]["labels"][NO_STATUS_WEBHOOK_LABEL] = ""
            yield manifest


def is_deleting(pod):
    return "deletionTimestamp" in pod["metadata"]


def is_finished(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def get_condition_types(job):
    return {condition["type"] for condition in job["status"].get("conditions", ()) if condition["status"] == "True"}


class OutcomeModel(contextlib.ExitStack):
    """The expected outcomes, and operations that change both them and the cluster. `close` stops the controller."""

    def __init__(self, plane, api, seed, controller_factory):
        super().__init__()
        self.plane = plane
        self.api = api
        self.rng = random.Random(seed)
        self.controller = None
        self._controller_factory = controller_factory
        self.jobs = [
            JobModel(f"{name}{int(has_status_webhook)}", layout, has_status_webhook)
            for name, layout in LAYOUTS.items()
            for has_status_webhook in (False, True)
        ]

    def restart_controller(self):
        self.close()
        self.controller = self.enter_context(self._controller_factory())

    def list_pods(self, job):
        pods = self.api.list("Pod", labelSelector=f"rankwire.io/job={job.name}")
        return sorted(pods, key=lambda pod: pod["spec"]["hostname"])

    def list_running_pods(self, job):
        return [pod for pod in self.list_pods(job) if pod["status"]["phase"] == "Running" and not is_deleting(pod)]

    def run_kubelet(self):
        """Start new pods, and stop the containers of deleted pods. A supervisor exits with code 143 on SIGTERM."""
        for pod in self.api.list("Pod"):
            with contextlib.suppress(ApiRejectedError):  # the pod may have been removed
                if is_deleting(pod) and not is_finished(pod):
                    is_supervised = "restart" in pod["metadata"]["annotations"]["rankwire.io/plugins"]
                    finish_pod(self.api, pod, exit_code=143 if is_supervised else 0)
                elif pod["status"]["phase"] == "Pending":
                    state = {"running": {"startedAt": pod["metadata"]["creationTimestamp"]}}
                    set_status(self.api, pod, phase="Running", containerStatuses=[{"name": "main", "state": state}])

    def remove_stopped_pods(self):
        for pod in self.api.list("Pod"):
            if is_deleting(pod) and is_finished(pod):
                with contextlib.suppress(ApiRejectedError):
                    self.api.delete("Pod", pod["metadata"]["name"], gracePeriodSeconds=0)

    def set_suspension(self, job, is_suspended):
        for name in job.workload_names:
            self.api.patch("Job", name, {"spec": {"suspend": is_suspended}})
        job.is_suspended = is_suspended

    def suspend_job(self, job):
        self.set_suspension(job, True)

    def resume_job(self, job):
        self.set_suspension(job, False)

    def evict_pod(self, job):
        name = self.rng.choice(self.list_running_pods(job))["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        self.api.call("POST", self.api.build_path("Pod", name) + "/eviction", eviction)
        job.has_evicted_pod = True

    def fail_job(self, job):
        pods = self.list_running_pods(job)
        if job.is_supervised:
            finish_pod(self.api, pods[0], exit_code=3, message=GIVE_UP_MESSAGE)
            wait_until(lambda: self.api.get("Job", job.workload_names[0])["status"].get("failed"))
            for pod in pods[1:]:
                finish_pod(self.api, pod, exit_code=3, message=GIVE_UP_MESSAGE)
        else:
            pods = [self.rng.choice(pods)]
            finish_pod(self.api, pods[0], exit_code=FATAL_EXIT_CODE)
        job.retained_pod_uids = frozenset(map(get_uid, pods))
        job.outcome = "failed"

    def complete_job(self, job):
        for pod in self.list_running_pods(job)[: job.layout.ending_pod_count]:
            finish_pod(self.api, pod, seconds_ago=6)  # shortens the exit grace period
        job.outcome = "succeeded"

    def delete_first_job(self, job):
        """Delete the Job that completed `job`, as its TTL would, after the controller has stored the decision."""
        wait_for_object(self.api, "ConfigMap", f"{job.name}-status")
        self.api.delete("Job", job.workload_names[0])
        job.has_deleted_first_job = True

    def list_operations(self, job):
        """List the operations that apply to `job`. An operation's number of entries is its weight."""
        if job.outcome:
            has_leftover_job = len(job.workload_names) > 1 and job.layout.ending_pod_count == 1
            return [self.delete_first_job] if has_leftover_job and job.outcome == "succeeded" else []
        if job.is_suspended:
            return [self.resume_job]
        # A second eviction would double the Job controller's back-off, and with it the duration of the test.
        if job.has_evicted_pod:
            return [self.suspend_job]
        operations = [self.suspend_job] * 3 + [self.fail_job, self.complete_job]
        # Without the webhook, Kubernetes itself completes a Job whose evicted pods exit with code 0.
        return operations + [self.evict_pod] * 2 if job.has_status_webhook else operations

    def run_round(self):
        """Apply one operation to each job, restart the controller at a random point, and check the outcomes."""
        restart_job = self.rng.choice([*self.jobs, *[None] * len(self.jobs)])
        for job in self.jobs:
            if operations := self.list_operations(job):
                operation = self.rng.choice(operations)
                print(f"{operation.__name__}({job.name})")
                operation(job)
            if job is restart_job:
                print("restart_controller()")
                self.restart_controller()
        wait_until(self.have_operations_taken_effect, timeout=60)
        self.assert_no_false_outcome()  # the deleted pods that exited with code 0 still exist
        self.remove_stopped_pods()

    def have_operations_taken_effect(self):
        self.run_kubelet()
        for job in self.jobs:
            if job.is_suspended:
                assert all(map(is_finished, self.list_pods(job))), job
            elif not job.outcome and not job.has_evicted_pod:
                assert len(self.list_running_pods(job)) == job.pod_count, job
        return True

    def assert_no_false_outcome(self):
        for job in self.jobs:
            state = fetch_job_status(self.plane, self.api, job.name).state.name
            conditions = {*get_condition_types(self.api.get("Job", name)) for name in job.workload_names}
            if job.outcome != "succeeded":
                assert state != "succeeded", job
                assert "SuccessCriteriaMet" not in conditions, job
            if job.outcome != "failed":
                assert state != "failed", job
                assert "FailureTarget" not in conditions, job

    def have_all_jobs_ended(self):
        """Resume and complete the remaining jobs, and check that every job has its outcome and no running pod."""
        self.run_kubelet()
        self.remove_stopped_pods()
        for job in self.jobs:
            if job.is_suspended:
                self.resume_job(job)
            elif not job.outcome and len(self.list_running_pods(job)) == job.pod_count:
                self.complete_job(job)
        for job in self.jobs:
            assert job.outcome, job
            for name in job.workload_names:
                expected_condition = "Complete" if job.outcome == "succeeded" else "Failed"
                assert expected_condition in get_condition_types(self.api.get("Job", name)), job
            assert all(map(is_finished, self.list_pods(job))), job
        return True


@pytest.fixture
def optional_status_webhook(plane, webhook):
    """Exempt the pods that have `NO_STATUS_WEBHOOK_LABEL` from the pods/status webhook."""
    kind = "MutatingWebhookConfiguration"
    webhooks = plane.api.get(kind, "rankwire")["webhooks"]
    [index] = (index for index, entry in enumerate(webhooks) if "pods/status" in entry["rules"][0]["resources"])
    path = f"/webhooks/{index}/objectSelector"
    selector = webhooks[index]["objectSelector"]
    exemption = {"key": NO_STATUS_WEBHOOK_LABEL, "operator": "DoesNotExist"}
    narrowed_selector = selector | {"matchExpressions": [*selector.get("matchExpressions", ()), exemption]}
    plane.api.patch(kind, "rankwire", [{"op": "add", "path": path, "value": narrowed_selector}])
    yield
    plane.api.patch(kind, "rankwire", [{"op": "add", "path": path, "value": selector}])


@pytest.fixture
def controller_factory(plane, tmp_path):
    return functools.partial(start_controller, tmp_path, plane.create_kubeconfig("rankwire", "rankwire-controller"))


@pytest.mark.usefixtures("optional_status_webhook")
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANKWIRE_TEST_SEEDS", "1"))))
def test_jobs_succeed_only_by_their_own_work_and_leave_no_running_pods(plane, api, controller_factory, seed):
    with OutcomeModel(plane, api, seed, controller_factory) as model:
        model.restart_controller()
        for job in model.jobs:
            for manifest in job.build_manifests():
                api.create(manifest)
        wait_until(model.have_operations_taken_effect, timeout=60)
        for _ in range(ROUND_COUNT):
            model.run_round()
        wait_until(model.have_all_jobs_ended, timeout=120, interval=0.5)
        for job in model.jobs:
            assert fetch_job_status(plane, api, job.name).state.name == job.outcome, job
            assert job.retained_pod_uids <= set(map(get_uid, model.list_pods(job))), job
        assert [record for record in model.controller.read_log_records() if record["level"] == "error"] == []


def test_decided_termination_is_applied_after_controller_restart(api, controller_factory):
    annotations = {"plugins": "mpi", "tasks": "master=1,worker=2"}
    api.create(build_job("a-worker", 2, **annotations))
    api.create(build_job("a-master", 1, **annotations))
    with controller_factory():
        wait_for_object(api, "Secret", "a-ssh")
        finish_pod(api, api.wait_for_pods(3)["a-master-0"], seconds_ago=6)
        wait_for_object(api, "ConfigMap", "a-status")
    api.patch("Job", "a-master", {"spec": {"ttlSecondsAfterFinished": 0}})
    wait_until(lambda: api.get("Job", "a-master") is None)
    with controller_factory():
        wait_until(lambda: "Complete" in get_condition_types(api.get("Job", "a-worker")), timeout=60)
