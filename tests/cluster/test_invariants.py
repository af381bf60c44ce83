"""Model-based tests: random sequences of operations on jobs, with the controller's invariants checked after each step.

RANKWIRE_TEST_SEEDS sets the number of sequences (default 1).
"""

import contextlib
import functools
import os
import random
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx
import pytest

from tests.cluster.objects import get_uid
from tests.support.api import ApiRejectedError, wait_until
from tests.support.manifests import build_annotations, build_bare_pod, build_job, build_manifest
from tests.support.processes import find_free_port, start_controller

JOB_NAMES = ("red", "blue")
STEP_COUNT = 30
OBJECT_KINDS = ("Service", "ConfigMap", "Secret", "NetworkPolicy")
SSH_OBJECTS = {("Secret", "-ssh"), ("ConfigMap", "-ssh")}
# Maps a plugins annotation to the kind and name suffix of every object that it requires, except the headless Service.
OBJECTS_BY_PLUGINS = {
    "pytorch": set(),
    "pytorch, ssh": SSH_OBJECTS,
    "{pytorch: [], ssh: [], svc: [--disable-network-policy]}": {*SSH_OBJECTS, ("ConfigMap", "-svc")},
    "pytorch, ssh, svc": {*SSH_OBJECTS, ("ConfigMap", "-svc"), ("NetworkPolicy", "")},
}


class ObjectKey(NamedTuple):
    kind: str
    name: str


@dataclass
class WorkloadModel:
    kind: str
    job_name: str
    size: int
    plugins: str
    is_elastic: bool
    uid: str = ""
    # The uids of the job's objects at the last check in which this workload was the job's member.
    object_uids: dict = field(default_factory=dict)

    @property
    def name(self):
        return f"{self.job_name}-worker-0" if self.kind == "Pod" else self.job_name

    @property
    def hostnames(self):
        return [self.name] if self.kind == "Pod" else [f"{self.job_name}-{index}" for index in range(self.size)]

    @property
    def expected_object_keys(self):
        objects = OBJECTS_BY_PLUGINS[self.plugins] | {("Service", "")}
        return {ObjectKey(kind, self.job_name + suffix) for kind, suffix in objects}

    def build_manifest(self):
        if self.kind == "Pod":
            return build_bare_pod(self.name, plugins=self.plugins, tasks="worker=1")
        annotations = {"plugins": self.plugins}
        if self.is_elastic:
            annotations["elastic"] = "1:4"
        if self.kind == "Job":
            # The node does not exist, so deleted pods remain Terminating until `finalize_deleted_pods`.
            return build_job(self.name, self.size, {"nodeName": "absent"}, **annotations)
        return build_manifest(
            self.kind,
            self.name,
            size=self.size,
            annotations=build_annotations(**annotations),
            spec={"updateStrategy": {"type": "OnDelete"}},
        )

    def is_owner_of(self, pod):
        metadata = pod["metadata"]
        return self.uid in (metadata["uid"], *(owner["uid"] for owner in metadata.get("ownerReferences", ())))


class ClusterModel(contextlib.ExitStack):
    """The expected state, and operations that change both that state and the cluster.

    An operation returns False if it does not apply to the job in its current state. `close` stops all controllers.
    """

    def __init__(self, api, seed, controller_factory):
        super().__init__()
        self.api = api
        self.rng = random.Random(seed)
        self._controller_factory = controller_factory
        # Maps a job name to its member workload, followed by at most one conflicting workload.
        self.workloads_by_job = {job_name: [] for job_name in JOB_NAMES}
        # The names of jobs that had a workload deleted with propagationPolicy=Orphan.
        self.orphaned_jobs = set()
        self.workload_uid_by_private_key = {}
        self.start_controller()

    def start_controller(self):
        self.metrics_port = find_free_port()
        self.controller = self.enter_context(self._controller_factory(f"--metrics-port={self.metrics_port}"))

    def find_member(self, job_name):
        return next(iter(self.workloads_by_job[job_name]), None)

    def list_members(self):
        return [member for job_name in JOB_NAMES if (member := self.find_member(job_name))]

    def create_workload(self, job_name):
        workloads = self.workloads_by_job[job_name]
        if len(workloads) == 2:
            return False
        used_kinds = {workload.kind for workload in workloads}
        workload = WorkloadModel(
            kind=self.rng.choice([kind for kind in ("Job", "Job", "StatefulSet", "Pod") if kind not in used_kinds]),
            job_name=job_name,
            size=self.rng.randint(1, 3),
            plugins=self.rng.choice(list(OBJECTS_BY_PLUGINS)),
            is_elastic=self.rng.random() < 0.5,
        )
        try:
            workload.uid = get_uid(self.api.create(workload.build_manifest()))
            workloads.append(workload)
        except ApiRejectedError:
            assert workloads, f"{workload.kind} {workload.name} was rejected, but job {job_name} has no other workload"
        return True

    def delete_workload(self, job_name):
        workloads = self.workloads_by_job[job_name]
        if not workloads:
            return False
        workload = workloads.pop(self.rng.randrange(len(workloads)))
        is_orphaning = workload.kind == "Job" and self.rng.random() < 0.3
        path = self.api.build_path(workload.kind, workload.name)
        self.api.call("DELETE", path, propagationPolicy="Orphan" if is_orphaning else "Background")
        wait_until(lambda: self.api.get(workload.kind, workload.name) is None, interval=0.02)
        if is_orphaning:
            self.orphaned_jobs.add(job_name)
            print("orphaned the pods of", job_name)
        return True

    def recreate_workload(self, job_name):
        if len(self.workloads_by_job[job_name]) != 1:
            return False
        return self.delete_workload(job_name) and self.create_workload(job_name)

    def resize_workload(self, job_name):
        member = self.find_member(job_name)
        if not member or member.kind == "Pod":
            return False
        new_size = self.rng.choice([size for size in (1, 2, 3, 4) if size != member.size])
        spec = {"completions": new_size, "parallelism": new_size} if member.kind == "Job" else {"replicas": new_size}
        if member.is_elastic:
            self.api.patch(member.kind, member.name, {"spec": spec})
            member.size = new_size
            self.finalize_deleted_pods(job_name)
        else:
            pod_count_field = "active" if member.kind == "Job" else "replicas"
            wait_until(lambda: self.api.get(member.kind, member.name)["status"].get(pod_count_field))
            with pytest.raises(ApiRejectedError, match="elastic"):
                self.api.patch(member.kind, member.name, {"spec": spec})
        return True

    def change_plugins(self, job_name):
        member = self.find_member(job_name)
        if not member or member.kind != "StatefulSet":
            return False
        member.plugins = self.rng.choice([plugins for plugins in OBJECTS_BY_PLUGINS if plugins != member.plugins])
        template = member.build_manifest()["spec"]["template"]
        generation = self.api.patch(member.kind, member.name, {"spec": {"template": template}})["metadata"][
            "generation"
        ]
        wait_until(lambda: self.api.get(member.kind, member.name)["status"]["observedGeneration"] == generation)
        for hostname in member.hostnames:
            self.api.delete("Pod", hostname)
        return True

    def replace_pod(self, job_name):
        member = self.find_member(job_name)
        if not member or member.kind != "StatefulSet":
            return False
        self.api.delete("Pod", self.rng.choice(member.hostnames))
        return True

    def finalize_deleted_pods(self, job_name):
        """Force-delete the job's Terminating pods, as the kubelet does at the end of the grace period."""
        pods = self.api.list("Pod", labelSelector=f"app={job_name}")
        pod_names = [pod["metadata"]["name"] for pod in pods if "deletionTimestamp" in pod["metadata"]]
        for pod_name in pod_names:
            with contextlib.suppress(ApiRejectedError):
                self.api.delete("Pod", pod_name, gracePeriodSeconds=0)
        return bool(pod_names)

    def run_random_step(self):
        """Run one applicable operation, sometimes with the controller stopped or with an additional controller."""
        [fault] = self.rng.choices(["none", "controller stopped", "additional controller"], weights=[10, 2, 1])
        if fault == "controller stopped":
            self.close()
        elif fault == "additional controller":
            self.start_controller()
        # An operation's number of entries is its weight.
        operations = [self.create_workload] * 3
        operations += [self.resize_workload, self.change_plugins, self.recreate_workload] * 2
        operations += [self.delete_workload, self.replace_pod, self.finalize_deleted_pods]
        while True:
            operation = self.rng.choice(operations)
            job_name = self.rng.choice(JOB_NAMES)
            if operation(job_name):
                break
        if fault == "controller stopped":
            self.start_controller()
        print(f"{operation.__name__}({job_name}), fault: {fault}, workloads: {self.workloads_by_job[job_name]}")

    def list_managed_objects(self):
        return {
            ObjectKey(kind, stored["metadata"]["name"]): stored
            for kind in OBJECT_KINDS
            for stored in self.api.list(kind, labelSelector="app.kubernetes.io/managed-by=rankwire")
        }

    def assert_invariants(self):
        """Wait until objects and addresses converge, then check the identity of the objects."""
        objects = {}

        def assert_converged():
            nonlocal objects
            pods = self.api.list("Pod")
            objects = self.list_managed_objects()
            for job_name in JOB_NAMES:
                job_objects = {key: stored for key, stored in objects.items() if key.name.startswith(job_name)}
                self.assert_objects_match_model(job_name, job_objects)
                if self.find_member(job_name):
                    self.assert_addresses_belong_to_member(job_name, pods, job_objects["Service", job_name])
            return True

        wait_until(assert_converged, timeout=30)
        for member in self.list_members():
            self.assert_private_key_is_not_reused(member, objects)
            self.assert_objects_are_not_recreated(member, objects)

    def assert_objects_match_model(self, job_name, objects):
        if job_name in self.orphaned_jobs:
            objects = {key: stored for key, stored in objects.items() if not is_orphaned(key, objects)}
        member = self.find_member(job_name)
        if not member:
            assert list(objects) == []
            return
        assert objects.keys() == member.expected_object_keys
        for key, stored in objects.items():
            expected_uid = get_uid(objects["ConfigMap", key.name]) if key.kind == "Secret" else member.uid
            assert [owner["uid"] for owner in stored["metadata"].get("ownerReferences", ())] == [expected_uid]
        if host_files := objects.get(("ConfigMap", f"{job_name}-svc")):
            expected_addresses = [f"{hostname}.{job_name}" for hostname in member.hostnames]
            assert host_files["data"]["worker.host"].split() == expected_addresses

    def assert_addresses_belong_to_member(self, job_name, pods, service):
        member, *conflicting_workloads = self.workloads_by_job[job_name]
        selector = service["spec"]["selector"]
        selected_pods = [pod for pod in pods if selector.items() <= pod["metadata"]["labels"].items()]
        if any("deletionTimestamp" in pod["metadata"] and member.is_owner_of(pod) for pod in pods):
            self.finalize_deleted_pods(job_name)
        assert sorted(pod["spec"]["hostname"] for pod in selected_pods) == member.hostnames
        for pod in selected_pods:
            assert member.is_owner_of(pod)
            assert pod["metadata"]["annotations"]["rankwire.io/plugins"] == member.plugins
        for workload in conflicting_workloads:
            excluded_pods = [pod for pod in pods if workload.is_owner_of(pod)]
            assert len(excluded_pods) == len(workload.hostnames)
            assert not any("rankwire.io/job" in pod["metadata"]["labels"] for pod in excluded_pods)
            events = self.api.list_warning_events("JobClash")
            assert workload.uid in {event["involvedObject"]["uid"] for event in events}

    def assert_private_key_is_not_reused(self, member, objects):
        if "ssh" in member.plugins and (secret := objects.get(("Secret", f"{member.job_name}-ssh"))):
            first_uid = self.workload_uid_by_private_key.setdefault(secret["data"]["id_rsa"], member.uid)
            assert first_uid == member.uid, f"{member.kind} {member.name} reuses the SSH key of workload {first_uid}"

    def assert_objects_are_not_recreated(self, member, objects):
        current_uids = {key: get_uid(objects[key]) for key in member.expected_object_keys}
        for key in current_uids.keys() & member.object_uids.keys():
            assert current_uids[key] == member.object_uids[key], f"{key.kind} {key.name} was recreated"
        member.object_uids = current_uids

    def fetch_reconcile_count(self):
        response = httpx.get(f"http://127.0.0.1:{self.metrics_port}/metrics", trust_env=False)
        samples = (line for line in response.text.splitlines() if line.startswith("rankwire_controller_passes_total"))
        return sum(float(sample.split()[-1]) for sample in samples)


def is_orphaned(key, objects):
    """Return whether the object `key` has no owner. For a Secret, check the ConfigMap of the same name instead."""
    stored = objects.get(("ConfigMap", key.name)) if key.kind == "Secret" else objects[key]
    return stored is not None and "ownerReferences" not in stored["metadata"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANKWIRE_TEST_SEEDS", "1"))))
def test_invariants_hold_after_every_random_step(plane, api, tmp_path, seed):
    kubeconfig = plane.create_kubeconfig("rankwire", "rankwire-controller")

    def get_resource_versions():
        pods = {ObjectKey("Pod", pod["metadata"]["name"]): pod for pod in api.list("Pod")}
        objects = model.list_managed_objects() | pods
        return {key: stored["metadata"]["resourceVersion"] for key, stored in objects.items()}

    def is_unchanged_by_controller_restart():
        initial_versions = get_resource_versions()
        model.close()
        model.start_controller()
        wait_until(lambda: model.fetch_reconcile_count() >= len(model.list_members()))
        return get_resource_versions() == initial_versions

    with ClusterModel(api, seed, functools.partial(start_controller, tmp_path, kubeconfig)) as model:
        for _ in range(STEP_COUNT):
            model.run_random_step()
            model.assert_invariants()
        # Two attempts, because writes caused by the last step may still be in flight during the first.
        assert any(is_unchanged_by_controller_restart() for _ in range(2)), (
            "a resourceVersion changed after a controller restart, although the cluster had converged"
        )
        assert [record for record in model.controller.read_log_records() if record["level"] == "error"] == []
