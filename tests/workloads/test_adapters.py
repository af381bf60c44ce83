"""Invariants of every adapter, and errors that only validation of a whole workload detects."""

import copy
import json

import pytest
import yaml

from rankwire.validation.admitted import plan_workload_pod
from rankwire.workloads.registry import ADAPTERS, parse_workload
from tests.support.admission import RefusedError, admit_pod, validate_workload
from tests.support.api import get_env
from tests.support.cli import run_cli
from tests.support.hook import add_default_commands
from tests.support.manifests import (
    build_annotations,
    build_bare_pod,
    build_job,
    build_jobset,
    build_manifest,
    build_template,
    build_volcano_job,
    set_owner,
)
from tests.support.recordings import load_recording

PYTORCH = build_annotations(plugins="pytorch")
JOBSET = build_jobset("a", master=(1, build_job(size=1)), worker=(2, build_job(size=3)))
VOLCANO_JOB = build_volcano_job("a", master=(1, build_template(PYTORCH)), worker=(3, build_template(PYTORCH)))
MANIFEST_PER_KIND = [
    build_bare_pod("a-worker-0", plugins="pytorch", tasks="worker=1"),
    build_job(size=3),
    build_manifest("CronJob", "a", 3, PYTORCH),
    build_manifest("StatefulSet", "a", 3, PYTORCH, spec={"ordinals": {"start": 5}}),
    build_manifest("Deployment", "a", 1, PYTORCH),
    JOBSET,
    build_manifest("LeaderWorkerSet", "a", 4, PYTORCH),
    VOLCANO_JOB,
]


def load_recorded_manifests(name):
    return next(iter(load_recording(name).values()))["manifest"]


def run_explain(*documents, options=()):
    return run_cli("explain", *options, "-", stdin=yaml.safe_dump_all(documents))


def merge_metadata(workload, **metadata):
    return workload | {"metadata": workload["metadata"] | metadata}


@pytest.mark.parametrize("adapter", ADAPTERS, ids=lambda adapter: type(adapter).__name__)
def test_generated_pod_is_located_at_its_index(adapter):
    [workload] = [parsed for parsed in map(parse_workload, MANIFEST_PER_KIND) if parsed.kind == adapter.kind]
    for pod_set in workload.pod_sets:
        positions = [plan_workload_pod(workload, pod_set, index).position for index in range(pod_set.size)]
        assert [position.index for position in positions] == list(range(pod_set.size))
        assert {position.task.name for position in positions} == {pod_set.task or "worker"}


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("jobset-in-order-mpi", "with startupPolicy, task worker starts only once task master is Ready"),
        ("lws-leader-ready-mpi", "with startupPolicy, task worker starts only once task leader is Ready"),
        ("jobset-depends-on-complete-deadlock", "with dependsOn, task worker .* task master is Complete"),
        ("kueue-partial", 'add kueue.x-k8s.io/job-completions-equal-parallelism: "true"'),
        ("kueue-partial-tasks", "wait for all pods declared in rankwire.io/tasks"),
    ],
)
def test_workload_is_refused_when_its_recording_deadlocked(name, expected_message):
    with pytest.raises(RefusedError, match=expected_message):
        validate_workload(load_recorded_manifests(name)[0])


def test_start_order_is_refused_only_when_it_deadlocks_transitively():
    def build_ordered_jobset(*tasks, plugins="mpi: --launcher=none"):
        replicated_jobs = {
            task: (1, build_manifest("Job", "b") if task == "board" else build_job(size=1, plugins=plugins))
            for task in tasks
        }
        workload = build_jobset("a", **replicated_jobs)
        workload["spec"]["startupPolicy"] = {"startupPolicyOrder": "InOrder"}
        return add_default_commands(workload)

    with pytest.raises(RefusedError, match="task master waits for task worker"):
        validate_workload(build_ordered_jobset("master", "board", "worker"))
    assert validate_workload(build_ordered_jobset("worker", "master")) == []
    assert validate_workload(build_ordered_jobset("master", "worker", plugins="pytorch")) == []


def test_volcano_job_is_refused_when_worker_depends_on_launcher():
    template = build_template(build_annotations(plugins="mpi"))
    workload = build_volcano_job("a", master=(1, template), worker=(2, template))
    workload["spec"]["tasks"][1]["dependsOn"] = {"name": ["master"]}
    with pytest.raises(RefusedError, match="remove dependsOn"):
        validate_workload(workload)


def test_kueue_partial_admission_is_allowed_when_job_can_run_at_minimum_size():
    partial_admission = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    assert validate_workload(add_default_commands(load_recorded_manifests("kueue-partial-equal")[0])) == []
    assert (
        validate_workload(
            merge_metadata(add_default_commands(build_job(size=4, elastic="2:4")), annotations=partial_admission)
        )
        == []
    )
    with pytest.raises(RefusedError, match="too few for minReplicas=3; set the annotation to at least 3"):
        validate_workload(merge_metadata(build_job(size=4, elastic="3:4"), annotations=partial_admission))


def test_kueue_queue_warns_when_job_spans_several_workloads():
    queue_labels = {"kueue.x-k8s.io/queue-name": "q"}
    [warning] = validate_workload(
        merge_metadata(
            add_default_commands(build_job("a-worker", plugins="pytorch", tasks="master=1,worker=2")),
            labels=queue_labels,
        )
    )
    assert "use one Indexed Job, a JobSet or a pod group" in warning
    assert (
        validate_workload(
            merge_metadata(
                add_default_commands(build_job("a-worker", plugins="pytorch", tasks="worker=2")), labels=queue_labels
            )
        )
        == []
    )


@pytest.mark.parametrize(
    ("workload", "expects_warning"),
    [
        (build_job(size=6), False),
        (build_job(size=7), True),
        (build_job(size=2, spec={"backoffLimit": 0}), True),
        (build_job(size=8, spec={"backoffLimitPerIndex": 0}), True),
        (build_job(size=8, spec={"backoffLimitPerIndex": 1}), False),
        (build_job(size=8, elastic="2:8"), False),
        (build_job(size=8, plugins="env"), False),
    ],
)
def test_backoff_limit_warns_when_one_pod_failure_exhausts_it(workload, expects_warning):
    assert (
        any("backoffLimitPerIndex" in text and "restart" in text for text in validate_workload(workload))
        == expects_warning
    )


def test_leader_worker_set_is_refused_with_hash_group_identity():
    with pytest.raises(RefusedError, match="remove groupIdentity"):
        validate_workload(build_manifest("LeaderWorkerSet", "a", 3, PYTORCH, spec={"groupIdentity": "Hash"}))


def test_job_name_may_start_with_digit_from_kubernetes_1_36():
    assert "from Kubernetes 1.36" in run_explain(build_job("7b-tune"), options=["--kube-version=1.35"]).stderr
    assert "7b-tune-1.7b-tune" in run_explain(build_job("7b-tune"), options=["--kube-version=v1.36.2"]).stdout
    assert run_explain(build_job("8b-tune")).exit_code == 1


def test_argo_pod_name_hash_is_not_parsed_as_index():
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "run", "uid": "u"}}
    annotations = {"plugins": "pytorch", "tasks": "master=1,worker=2"}
    master = admit_pod(set_owner(build_bare_pod("run-master-2983741650", **annotations), workflow))
    assert get_env(master["spec"]["containers"][0])["RANK"] == "0"
    with pytest.raises(RefusedError, match=r"set rankwire\.io/index"):
        admit_pod(set_owner(build_bare_pod("run-worker-2983741650", **annotations), workflow))


def test_cron_job_warns_when_job_name_is_fixed():
    fixed_name = build_annotations(plugins="pytorch", tasks="master=1,worker=2", job="a")
    assert (
        "all runs have one name"
        in validate_workload(add_default_commands(build_manifest("CronJob", "a-worker", 2, fixed_name)))[0]
    )
    derived_name = build_annotations(plugins="pytorch", tasks="master=1,worker=2")
    assert validate_workload(add_default_commands(build_manifest("CronJob", "a-worker", 2, derived_name))) == []


@pytest.mark.parametrize(("partition", "is_refused"), [(0, False), (1, True)])
def test_leader_worker_set_resize_is_allowed_only_when_every_group_is_replaced(partition, is_refused):
    old = build_manifest("LeaderWorkerSet", "a", 3, PYTORCH, spec={"replicas": 2}) | {"status": {"replicas": 2}}
    assert validate_workload(old | {"spec": old["spec"] | {"replicas": 5}}, old) == []
    new = copy.deepcopy(old)
    new["spec"]["leaderWorkerTemplate"]["size"] = 4
    new["spec"]["rolloutStrategy"] = {"rollingUpdateConfiguration": {"partition": partition}}
    if is_refused:
        with pytest.raises(RefusedError, match="task worker cannot be resized from 2 to 3 pods"):
            validate_workload(new, old)
    else:
        assert validate_workload(new, old) == []


def test_running_volcano_job_resize_is_refused_only_for_tasks_with_plugins():
    def build_running_job(board_count, worker_count):
        tasks = {"board": (board_count, build_template()), "worker": (worker_count, build_template(PYTORCH))}
        return build_volcano_job("a", **tasks) | {"status": {"running": 3}}

    assert validate_workload(build_running_job(2, 2), build_running_job(1, 2)) == []
    with pytest.raises(RefusedError, match="task worker cannot be resized from 2 to 3 pods"):
        validate_workload(build_running_job(1, 3), build_running_job(1, 2))


def test_explain_uses_port_of_volcano_pytorch_plugin():
    pods = json.loads(run_explain(*load_recorded_manifests("volcano-own-pytorch-port"), options=["-o", "json"]).stdout)[
        "pods"
    ]
    assert {pod["containers"]["main"]["PET_MASTER_PORT"] for pod in pods} == {"5000"}


@pytest.mark.parametrize(
    ("arguments", "expected_port"),
    [
        (None, "23456"),
        (["--port=5000"], "5000"),
        (["-port", "5000"], "5000"),
        (["--port=5000", "positional"], "5000"),
        (["--port"], "23456"),
        (["--port="], "23456"),
        (["port=5000"], "23456"),
        (["---", ""], "23456"),
    ],
)
def test_volcano_pytorch_plugin_flags_are_parsed_without_refusal(arguments, expected_port):
    manifest = VOLCANO_JOB | {"spec": VOLCANO_JOB["spec"] | {"plugins": {"pytorch": arguments}}}
    [container] = parse_workload(manifest).pod_sets[0].build_pod(0).spec.containers
    assert {env_var.name: env_var.value for env_var in container.env}["MASTER_PORT"] == expected_port
    validate_workload(manifest)  # raises RefusedError on a refusal


@pytest.mark.parametrize(
    "workload",
    [
        build_manifest("Deployment", "a", 2, PYTORCH) | {"kind": "DaemonSet"},
        build_manifest("Deployment", "a", 2, PYTORCH) | {"kind": "ReplicaSet"},
        {
            "apiVersion": "trainer.kubeflow.org/v1alpha1",
            "kind": "TrainingRuntime",
            "spec": {"template": JOBSET},
        },
        VOLCANO_JOB | {"spec": VOLCANO_JOB["spec"] | {"plugins": {"tensorflow": []}}},
    ],
    ids=["DaemonSet", "ReplicaSet", "runtime", "Volcano's plugin"],
)
def test_explain_reports_unchecked_input_and_fails_only_when_strict(workload):
    assert run_explain(workload).exit_code == 0
    assert run_explain(workload, options=["--strict"]).exit_code == 1
    assert "not checked: standard input" in run_explain(workload).stderr


def test_strict_fails_on_empty_input_but_not_on_files_without_a_job():
    assert run_explain(options=["--strict"]).exit_code == 1
    assert run_explain(build_manifest("Job", "a"), options=["--strict"]).exit_code == 0


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [("mastr", "did you mean master"), ("none, master", "keep one"), ("", "at least one task")],
)
def test_ends_with_is_refused_unless_it_lists_declared_tasks(value, expected_message):
    with pytest.raises(RefusedError, match=expected_message):
        validate_workload(build_job("a-worker", plugins="pytorch", tasks="master=1,worker=2", ends_with=value))
