"""Validation of a whole workload when it is created or updated."""

import copy

import pytest

from tests.support.admission import RefusedError, admit_pod, build_pods, validate_workload
from tests.support.hook import add_default_commands
from tests.support.manifests import (
    build_annotations,
    build_job,
    build_jobset,
    build_manifest,
    build_template,
    build_volcano_job,
)

PYTORCH_ANNOTATIONS = build_annotations(plugins="pytorch")


def build_pod_spec(**fields):
    return {"containers": [{"name": "main", **fields}]}


def add_misplaced_annotations(workload, *path):
    """Annotate the object at `path` in `workload` instead of the pod template."""
    target = workload
    for key in path:
        target = target[key]
    target.setdefault("metadata", {})["annotations"] = PYTORCH_ANNOTATIONS
    return workload


@pytest.mark.parametrize(
    ("workload", "expected_pattern"),
    [
        (add_misplaced_annotations(build_manifest("Job", "a")), "not on its pod template"),
        (add_misplaced_annotations(build_manifest("CronJob", "a"), "spec", "jobTemplate"), "not on its pod template"),
        (build_manifest("CronJob", "x" * 52, 11, annotations=PYTORCH_ANNOTATIONS), "63"),
        (build_manifest("Deployment", "a", 2, annotations=PYTORCH_ANNOTATIONS), "StatefulSet"),
        (
            build_manifest("LeaderWorkerSet", "a", 2, annotations=PYTORCH_ANNOTATIONS, spec={"replicas": 2**63}),
            "malformed",
        ),
        (build_job("a-worker", 2**63, plugins="pytorch", tasks="worker=2"), "malformed"),
        (
            build_manifest(
                "Deployment", "a-ps", 2, annotations=build_annotations(plugins="tensorflow", tasks="ps=1,worker=1")
            ),
            "has 2 pods",
        ),
        (
            build_manifest(
                "LeaderWorkerSet", "a", 2, annotations=build_annotations(plugins="pytorch", tasks="worker=2")
            ),
            "describes its own",
        ),
        (
            build_manifest("LeaderWorkerSet", "a", 2, annotations=build_annotations(plugins="pytorch", task="worker")),
            "assigns the pod to task 'leader'",
        ),
        (build_job("a-worker", 2, plugins="pytorch", tasks="worker=3"), "has 2 pods"),
        (build_job("a-worker", 2, spec={"parallelism": 1}, plugins="pytorch", tasks="worker=2"), "parallelism"),
        (
            build_manifest(
                "StatefulSet",
                "a-worker",
                2,
                annotations=build_annotations(plugins="env", tasks="worker=3"),
                spec={"ordinals": {"start": 1}},
            ),
            "ordinals.start",
        ),
        (
            build_jobset("a", master=(1, build_job(plugins="{pytorch: [--port=1]}")), worker=(1, build_job())),
            "disagree on --port",
        ),
        (
            build_jobset("a", master=(1, build_job(size=1)), worker=(1, build_job(elastic="1:3"))),
            "disagree on the policy",
        ),
        (
            build_jobset("a", master=(1, build_manifest("Job", "m")), worker=(1, build_job())),
            "lacks the plugin pytorch",
        ),
        (
            build_volcano_job(
                "a",
                ps=(1, build_template(build_annotations(plugins="env"))),
                worker=(1, build_template(build_annotations(plugins="tensorflow"))),
            ),
            "lacks",
        ),
    ],
)
def test_workload_is_refused_when_error_spans_pods(workload, expected_pattern):
    with pytest.raises(RefusedError, match=expected_pattern):
        validate_workload(workload)


def test_workload_refusal_equals_refusal_of_first_refused_pod():
    workload = build_job("a-worker", 40, plugins="pytorch", tasks="worker=17")
    with pytest.raises(RefusedError) as workload_refusal:
        validate_workload(workload)
    with pytest.raises(RefusedError) as pod_refusal:
        [admit_pod(pod) for pod in build_pods(workload)]
    assert str(workload_refusal.value) == str(pod_refusal.value)


@pytest.mark.parametrize(
    ("workload", "expected_warning"),
    [
        (build_job(pod=build_pod_spec(env=[{"name": "WORLD_SIZE", "value": "16"}])), "sets WORLD_SIZE itself"),
        (
            build_job(pod=build_pod_spec(command=["sh", "-c", "torchrun --nnodes=1:4 --rdzv_conf a=b x.py"])),
            "--nnodes, --rdzv_conf",
        ),
        (build_job(elastic="3:4"), "fewer than minReplicas"),
        (
            build_manifest(
                "StatefulSet", "a", 2, annotations=PYTORCH_ANNOTATIONS, spec={"podManagementPolicy": "OrderedReady"}
            ),
            "Parallel",
        ),
        (build_job(spec={"podReplacementPolicy": "TerminatingOrFailed"}), "podReplacementPolicy"),
        (build_job(pod={"securityContext": {"runAsUser": 1000}}, plugins="ssh"), "--ssh-key-file-path"),
    ],
)
def test_workload_gets_one_warning_when_error_is_uncertain(workload, expected_warning):
    [warning] = validate_workload(add_default_commands(workload))
    assert expected_warning in warning


@pytest.mark.parametrize(
    "workload",
    [
        build_job(size=100_000, spec={"backoffLimitPerIndex": 6, "maxFailedIndexes": 0}),
        build_job(pod=build_pod_spec(command=["torchrun", "--nnodes=$(WORLD_SIZE)", "x.py", "--standalone"])),
        build_manifest("StatefulSet", "a", 0, annotations=PYTORCH_ANNOTATIONS),
        build_manifest("CronJob", "a", 2, annotations=PYTORCH_ANNOTATIONS),
        build_manifest("LeaderWorkerSet", "a", 1, annotations=PYTORCH_ANNOTATIONS),
        build_jobset(
            "a",
            master=(1, build_job(plugins="{pytorch: [--nproc-per-node=1, --worker=worker]}")),
            worker=(2, build_job()),
        ),
        build_jobset("a", board=(1, build_manifest("Job", "b")), worker=(2, build_job())),
        build_job("a-worker", 4, tasks="worker=2", elastic="1:4"),
    ],
)
def test_valid_workload_has_no_warnings(workload):
    assert validate_workload(add_default_commands(workload)) == []


def test_update_is_validated_only_when_rankwire_annotations_change():
    old_workload = build_manifest(
        "StatefulSet", "a-worker", 2, annotations=build_annotations(plugins="pytorch", tasks="worker=2")
    )
    new_workload = copy.deepcopy(old_workload)
    new_workload["spec"]["replicas"] = 5
    assert validate_workload(new_workload, old_workload) == []
    new_workload["spec"]["template"]["metadata"]["annotations"] |= build_annotations(tasks="worker=3")
    with pytest.raises(RefusedError, match="outside task"):
        validate_workload(new_workload, old_workload)
