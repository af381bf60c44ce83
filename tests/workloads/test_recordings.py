"""Each adapter, tested against objects recorded from the real controller."""

import json
from typing import NamedTuple

import pytest
import yaml

from tests.support.admission import RefusedError, admit_pod
from tests.support.api import get_env
from tests.support.cli import run_cli
from tests.support.recordings import NAMES, load_recording

JOBSET_PREFIX = "jobset.sigs.k8s.io/"
LWS_PREFIX = "leaderworkerset.sigs.k8s.io/"
VOLCANO_PREFIX = "volcano.sh/"
POSITION_KEYS = ("job", "task", "index")

STEPS = [
    (name, step)
    for name in NAMES
    for step, recorded in load_recording(name).items()
    if any(manifest["kind"] == "Pod" for manifest in recorded["objects"])
]
# The controller created only some of the pods that the manifest specifies.
INCOMPLETE_STEPS = {
    ("jobset-defaults", "running"),
    ("jobset-restart", "failed"),
    ("volcano-aborted", "aborted"),
    ("volcano-completed-with-failed-pod", "completed"),
    ("kueue-converted-jobs", "other-has-ended"),
}
# A start order or a quota blocked pods permanently, so `explain` refuses the manifest.
DEADLOCKED_RECORDINGS = {
    "kueue-partial-tasks",
    "jobset-in-order-mpi",
    "jobset-depends-on-complete-deadlock",
    "lws-leader-ready-mpi",
}
# The live workload differed from the manifest: Kueue had scaled it down, or a partition had paused a rollout.
DIVERGENT_STEPS = {
    ("kueue-partial-equal", "partly-admitted"),
    *((name, step) for name, step in STEPS if name == "lws-size-change-partition"),
}
# Volcano's pytorch plugin overrides the port.
DIVERGENT_STEPS |= {("volcano-own-pytorch-port", "running")}


class Admission(NamedTuple):
    submitted_pod: dict
    admitted_pod: dict
    owners: list[dict]


def list_owners(child, objects):
    """List the transitive owners of `child` among `objects`, nearest first. A Pod ends the chain and is omitted."""
    uids = {reference["uid"] for reference in child["metadata"].get("ownerReferences", ())}
    parents = [manifest for manifest in objects if manifest["metadata"]["uid"] in uids and manifest["kind"] != "Pod"]
    return parents + [*list_owners(parent, objects) for parent in parents]


def admit_recorded_pods(name, step):
    """Yield an `Admission` for each pod with `rankwire.io/plugins` in `step` of recording `name`."""
    objects = load_recording(name)[step]["objects"]
    for manifest in objects:
        if manifest["kind"] == "Pod" and "rankwire.io/plugins" in manifest["metadata"]["annotations"]:
            owners = list_owners(manifest, objects)
            yield Admission(manifest, admit_pod(manifest, *reversed(owners)), owners)


def get_controller_position(pod, owners):
    """Return the job, task and index in the controller's labels on `pod`, with None for any that is not labelled."""
    labels = pod["metadata"]["labels"]
    name = pod["metadata"].get("name", "")
    completion_index = pod["metadata"]["annotations"].get("batch.kubernetes.io/job-completion-index")
    if JOBSET_PREFIX + "jobset-name" in labels:
        index = int(labels[JOBSET_PREFIX + "job-index"]) * owners[0]["spec"]["completions"] + int(completion_index)
        return labels[JOBSET_PREFIX + "jobset-name"], labels[JOBSET_PREFIX + "replicatedjob-name"], str(index)
    if LWS_PREFIX + "name" in labels:
        stem, _, ordinal = name.rpartition("-")
        is_leader = labels.get(LWS_PREFIX + "worker-index") == "0"
        return (name, "leader", "0") if is_leader else (stem, "worker", str(int(ordinal) - 1))
    if VOLCANO_PREFIX + "job-name" in labels:
        return tuple(labels[VOLCANO_PREFIX + key] for key in ("job-name", "task-spec", "task-index"))
    return None, None, completion_index or labels["apps.kubernetes.io/pod-index"]


@pytest.mark.parametrize(("name", "step"), STEPS)
def test_pod_position_matches_controller_labels(name, step):
    for submitted_pod, pod, owners in admit_recorded_pods(name, step):
        for key, expected in zip(POSITION_KEYS, get_controller_position(submitted_pod, owners), strict=True):
            assert expected in (None, pod["metadata"]["labels"][f"rankwire.io/{key}"])
        assert pod["spec"]["hostname"] == (submitted_pod["spec"].get("hostname") or submitted_pod["metadata"]["name"])
        if "rankwire-first" not in name:
            assert submitted_pod["spec"].get("subdomain") in (None, pod["spec"]["subdomain"])
        env = get_env(pod["spec"]["containers"][0])
        if {"LWS_LEADER_ADDRESS", "RANK"} <= env.keys() and name != "lws-leader-excluded":
            assert env["LWS_LEADER_ADDRESS"] == f"{env['MASTER_ADDR']}.default"
            assert env["LWS_GROUP_SIZE"] == env["WORLD_SIZE"]
            assert env["LWS_WORKER_INDEX"] == env["RANK"]


@pytest.mark.parametrize(
    ("name", "step"),
    [(name, step) for name, step in STEPS if (name, step) not in DIVERGENT_STEPS and name not in DEADLOCKED_RECORDINGS],
)
def test_explain_output_matches_admitted_pods(name, step):
    manifests = yaml.safe_dump_all(load_recording(name)[step]["manifest"])
    output = run_cli("explain", "-o", "json", "-", stdin=manifests).stdout
    explained_pods = {pod["hostname"]: pod for pod in json.loads(output)["pods"]}
    admissions = {
        admission.admitted_pod["spec"]["hostname"]: admission for admission in admit_recorded_pods(name, step)
    }
    if (name, step) in INCOMPLETE_STEPS:
        assert admissions.keys() < explained_pods.keys()
    else:
        assert admissions.keys() == explained_pods.keys()
    for hostname, admission in admissions.items():
        expected = explained_pods[hostname]
        labels = admission.admitted_pod["metadata"]["labels"]
        for key in POSITION_KEYS:
            assert labels[f"rankwire.io/{key}"] == str(expected[key])
        _, _, expected_subdomain = expected["address"].partition(".")
        assert labels["rankwire.io/subdomain"] == expected_subdomain
        [submitted_container] = admission.submitted_pod["spec"]["containers"]
        [admitted_container] = admission.admitted_pod["spec"]["containers"]
        env = get_env(admitted_container)
        expected_env = expected["containers"][admitted_container["name"]]
        assert env.keys() - get_env(submitted_container).keys() <= expected_env.keys()
        assert expected_env.keys() <= env.keys()
        # The value of a `valueFrom` variable is not in the pod spec.
        literal_env = {key: value for key, value in env.items() if key in expected_env and isinstance(value, str)}
        assert literal_env == {key: expected_env[key] for key in literal_env}


@pytest.mark.parametrize(
    ("name", "step", "world_sizes"),
    [
        ("jobset-basic", "running", {"train-master-0-0.train": 5}),
        ("jobset-restart", "restarted", {"train-master-0-0.train": 3}),
        ("jobset-no-dns", "running", {"train-worker-0-0.train": 2}),
        ("lws-leader-excluded", "running", {"serve-0-1.serve": 4}),
        ("lws-rankwire-first-unique", "running", {"serve-0.serve-0": 4, "serve-1.serve-1": 4}),
        ("lws-size-change-partition", "half-rolled", {"serve-0.serve": 3, "serve-1.serve": 4}),
        ("volcano-restart-own-svc", "restarted-2", {"train-master-0.train": 3}),
        ("volcano-unnamed-task", "running", {"train-default0-0.train": 2}),
        ("kueue-partial-equal", "partly-admitted", {"train-0.train": 3}),
        ("kueue-partial-equal", "fully-admitted", {"train-0.train": 4}),
        ("kueue-statefulset", "admitted", {"train-0.train": 3}),
    ],
)
def test_ranks_cover_world_size_for_each_master_address(name, step, world_sizes):
    envs = [get_env(admission.admitted_pod["spec"]["containers"][0]) for admission in admit_recorded_pods(name, step)]
    assert sorted((env["MASTER_ADDR"], int(env["WORLD_SIZE"]), int(env["RANK"])) for env in envs) == [
        (address, size, rank) for address, size in world_sizes.items() for rank in range(size)
    ]


def test_pod_is_refused_when_kueue_partially_admits_its_job():
    recorded = load_recording("kueue-partial")["partly-admitted"]
    with pytest.raises(RefusedError, match="parallelism"):
        admit_pod(recorded["refused"][0], *recorded["objects"])
