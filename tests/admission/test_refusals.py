"""Invalid input is refused with a short message that names the invalid field."""

import json

import pytest

from rankwire.plugins.builtin.env import Env
from rankwire.plugins.config import PodConfig
from tests.admission.pods import build_env
from tests.support.admission import RefusedError, admit_pod, build_pods, validate_workload
from tests.support.api import get_env
from tests.support.manifests import (
    build_bare_pod,
    build_job,
    build_manifest,
    build_template,
    build_volcano_job,
    set_owner,
)

FLYTE_TEMPLATE = '{"type": "pytorch", "custom": %s}'

INVALID_ANNOTATIONS = [
    ({"plugins": ""}, "names no plugin"),
    ({"plugins": "[" * 100_000}, "nest"),
    ({"plugins": "{a: &x [1], b: *x}"}, "aliases"),
    ({"plugins": "!!python/object/apply:os.system [id]"}, "rankwire.io/plugins"),
    ({"plugins": "{pytorch: !!binary AA==}"}, "tags"),
    ({"plugins": "{pytorch: [], PyTorch: []}"}, "twice"),
    ({"plugins": "{pytorch: [--help]}"}, "'--help' is not a flag"),
    ({"plugins": "{pytorch: [--prot=1]}"}, "did you mean --port"),
    ({"plugins": "{pytorch: [--port]}"}, "no value"),
    ({"plugins": "{pytorch: [--port=1, --port=2]}"}, "twice"),
    ({"plugins": "{pytorch: [--port=%s]}" % ("9" * 5000)}, "65535"),
    ({"plugins": "{pytorch: [[--port=1]]}"}, "list of strings"),
    ({"plugins": "pytorch --port=1"}, "map of names to flags"),
    ({"plugins": "{pytorch: [--master=worker, --worker=worker]}"}, "one role"),
    ({"plugins": "{pytorch: [\x00]}"}, "character"),
    ({"plugins": "[" + "env," * 5000 + "]"}, "4,096 values"),
    ({"plugins": "x" * 300_000}, "limit"),
    ({"plugins": "{mpi: [--port=22], ssh: [--ssh-port=23]}"}, "contradicts"),
    ({"plugins": "{ssh: [--ssh-key-file-path=.ssh]}"}, "absolute"),
    ({"plugins": "{ray: [--port=8265]}"}, "are the same"),
    ({"plugins": "{ray: [--workerContainer=x, --headContainer=x]}"}, "not a configured container"),
    ({"plugins": "ray", "tasks": "head=2,worker=1"}, "one head"),
    ({"plugins": "tensorflow", "tasks": "worker=1,evaluator=2"}, "one evaluator"),
    ({"plugins": "{tensorflow: [--ps=worker]}"}, "chief or a worker"),
    ({"plugins": "{pytorch: [--master=bos]}", "tasks": "boss=1,worker=2"}, "not a task of the job"),
    ({"plugins": "svc", "tasks": "worker=9000"}, "--inject-hosts-env=false"),
    ({"plugins": "{svc: [--inject-hosts-env=false]}", "tasks": "worker=90000"}, "ConfigMap"),
    ({"tasks": "worker=2,worker=3"}, "twice"),
    ({"tasks": "worker=-1"}, "must be an integer"),
    ({"tasks": "worker=" + "9" * 5000}, "100,000"),
    ({"tasks": "worker=60000,ps=60000"}, "100,000"),
    ({"tasks": ",".join(f"t{index}=1" for index in range(257))}, "256"),
    ({"tasks": "master=1,ps=1"}, "rankwire.io/task"),
    ({"task": "ps"}, "missing from rankwire.io/tasks"),
    ({"job": "../secrets"}, "not a valid job name"),
    ({"job": "7up"}, "needs a Service named '7up'"),
    ({"index": "one"}, "not an index"),
    ({"containers": "mian"}, "did you mean main"),
    ({"elastic": "136"}, "MIN:MAX"),
    ({"elastic": "0:2"}, "minReplicas"),
    ({"elastic": "{maxReplica: 2}"}, "did you mean maxReplicas"),
    ({"elastic": "{maxReplicas: 2, maxReplicas: 3}"}, "twice"),
    ({"elastic": "{rdzvBackend: etcd}"}, "rdzvHost"),
    ({"elastic": "{rdzvBackend: static, rdzvHost: x}"}, "not elastic"),
    ({"elastic": "{rdzvHost: 'etcd:2379'}"}, "rdzvPort"),
    ({"elastic": "{rdzvHost: '::1'}"}, "connect only to itself"),
    ({"elastic": "{rdzvHost: 127.0.0.2}"}, "connect only to itself"),
    ({"elastic": "{standalone: true}"}, "train alone"),
    ({"elastic": "{rdzvConf: [{key: a, value: 'b,c'}]}"}, "comma"),
    ({"elastic": "{rdzvConf: [{key: a}]}"}, "value is missing"),
    ({"elastic": '{rdzvId: "a\\0b"}'}, "control"),
    ({"elastic": "{rdzvId: %s}" % ("é" * 70_000)}, "131,071"),
    ({"flyte_task": FLYTE_TEMPLATE % '{"workers": 2}'}, "remove one"),
    ({"flyte_task": "[" * 100_000, "tasks": None}, "not valid JSON"),
    ({"flyte_task": FLYTE_TEMPLATE % '{"workers": 1e999}', "tasks": None}, "must be an integer"),
    ({"flyte_task": FLYTE_TEMPLATE % '{"workers": 2.5}', "tasks": None}, "must be an integer"),
    (
        {"flyte_task": FLYTE_TEMPLATE % '{"workers": 2, "elasticConfig": {}, "elastic_config": {}}', "tasks": None},
        "twice",
    ),
    (
        {"flyte_task": FLYTE_TEMPLATE % '{"workers": 2, "elasticConfig": {"rdzvBackend": "\\ud800"}}', "tasks": None},
        "rdzvBackend",
    ),
]


@pytest.mark.parametrize(("annotations", "expected_pattern"), INVALID_ANNOTATIONS, ids=lambda value: str(value)[:50])
def test_invalid_annotation_is_refused_with_short_printable_message(annotations, expected_pattern):
    annotations = {"plugins": "pytorch", "tasks": "worker=2"} | annotations
    pod = build_bare_pod("a-worker-0", **{key: value for key, value in annotations.items() if value is not None})
    with pytest.raises(RefusedError, match=expected_pattern) as refusal:
        admit_pod(pod)
    assert len(str(refusal.value)) < 400
    assert str(refusal.value).isprintable()


def build_pod_spec_with_env(**variables):
    return {"containers": [{"name": "main", **build_env(**variables)}]}


def admit_all_pods(workload):
    return [admit_pod(pod, workload) for pod in build_pods(workload)]


@pytest.mark.parametrize(
    ("workload", "expected_pattern"),
    [
        (build_job(pod=build_pod_spec_with_env(PET_RDZV_CONF="timeout=5"), elastic="1:2"), "is_host"),
        (build_job("a-worker", plugins="pytorch", tasks="worker=2", index="0"), "controller gives"),
        (build_job("crew", plugins="pytorch", tasks="master=1,worker=2", task="worker"), "rankwire.io/job"),
        (build_job("a-worker", 1, spec={"completionMode": "NonIndexed"}, tasks="worker=1", elastic="1:4"), "Indexed"),
        (build_job(size=11, name="x" * 61), "63"),
        (build_job("a-worker", 4, plugins="jax", tasks="worker=2", elastic="2:4"), "0 <= index < 2"),
        (build_job("a-worker", 4, plugins="tensorflow", tasks="worker=2", elastic="2:4"), "0 <= index < 2"),
        (build_job(size=4, spec={"parallelism": 2}, plugins="xgboost", elastic="2:4"), "parallelism"),
        (build_bare_pod("a-worker-0", {"hostname": "other"}, plugins="pytorch", tasks="worker=2"), "hostname"),
        (
            build_bare_pod(
                "a-worker-0",
                {"containers": [{"name": f"c{index}"} for index in range(12)]},
                plugins="tensorflow",
                tasks="worker=5000",
            ),
            "1 MiB",
        ),
    ],
)
def test_pods_are_refused_when_workload_cannot_train(workload, expected_pattern):
    with pytest.raises(RefusedError, match=expected_pattern):
        admit_all_pods(workload)


def test_refusal_omits_env_values_and_private_keys():
    for workload in (
        build_job(pod=build_pod_spec_with_env(RANK="hunter2")),
        build_job(plugins='{ssh: ["--ssh-private-key=hunter2"]}'),
        build_job(plugins="ssh --ssh-private-key=hunter2"),
    ):
        with pytest.raises(RefusedError) as refusal:
            admit_all_pods(workload)
        assert "hunter2" not in str(refusal.value)


def test_pod_is_refused_when_kubeflow_job_owns_it():
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "a", "uid": "u"}}
    with pytest.raises(RefusedError, match="rankwire convert"):
        admit_pod(set_owner(build_bare_pod("a-worker-0", plugins="pytorch", tasks="worker=2"), owner))


def test_volcano_pod_is_refused_when_replicas_share_hostname():
    owner = build_volcano_job("vc", worker=(2, build_template(pod={"hostname": "same"})))
    owner["metadata"]["uid"] = "u"
    with pytest.raises(RefusedError, match="share one hostname"):
        admit_pod(set_owner(build_bare_pod("vc-worker-0", plugins="pytorch"), owner), owner)


def test_first_pod_of_rollout_is_refused_when_deployment_has_multiple_replicas():
    replica_set = build_manifest("Deployment", "pool-abc") | {"kind": "ReplicaSet"}
    replica_set["metadata"] |= {"uid": "u", "annotations": {"deployment.kubernetes.io/desired-replicas": "4"}}
    pod = set_owner(build_bare_pod("", plugins="pytorch"), replica_set)
    pod["metadata"]["labels"]["pod-template-hash"] = "abc"
    with pytest.raises(RefusedError, match="StatefulSet"):
        admit_pod(pod, replica_set)


def test_pod_is_refused_when_two_plugins_set_conflicting_values(monkeypatch):
    monkeypatch.setattr(Env, "configure_pod", lambda *_: PodConfig({"RANK": "9"}))
    with pytest.raises(RefusedError, match="RANK different values"):
        admit_all_pods(build_job(plugins="pytorch, env"))


def test_tf_config_limit_equals_linux_variable_size_limit():
    def measure_tf_config(worker_count):
        pod = admit_pod(
            build_bare_pod(f"abc-worker-{worker_count - 1}", plugins="tensorflow", tasks=f"worker={worker_count}")
        )
        config = get_env(pod["spec"]["containers"][0])["TF_CONFIG"]
        assert len(json.loads(config)["cluster"]["worker"]) == worker_count
        return len(f"TF_CONFIG={config}")

    assert 131_071 - len('"abc-worker-4892.abc:2222",') < measure_tf_config(4892) <= 131_071
    with pytest.raises(RefusedError, match="TF_CONFIG"):
        measure_tf_config(4893)


def test_undersized_fixed_world_job_is_refused_despite_elastic_policy():
    with pytest.raises(
        RefusedError, match=r"has 2 pods, but rankwire\.io/tasks declares worker=4; set both to the same value"
    ):
        validate_workload(build_job("a-worker", 2, plugins="jax", tasks="worker=4", elastic="2:4"))
