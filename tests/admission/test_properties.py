"""Property-based tests of admission."""

import contextlib
import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from rankwire.plugins.registry import REGISTRY
from tests.support.admission import RefusedError, admit_pod, build_pods
from tests.support.api import get_env
from tests.support.hook import remove_hook_wrapper
from tests.support.manifests import (
    build_annotations,
    build_bare_pod,
    build_job,
    build_jobset,
    build_manifest,
    set_owner,
)

job_names = st.from_regex(r"[a-z]([a-z0-9-]{0,8}[a-z0-9])?", fullmatch=True)
task_sizes = st.integers(1, 4)


def admit_jobset_pods(name, *, plugin, leader_task, worker_job_count, pods_per_job):
    """Admit every pod of a JobSet that has one `leader_task` pod and `worker_job_count` worker Jobs."""
    jobset = build_jobset(
        name, worker=(worker_job_count, build_job(size=pods_per_job)), **{leader_task: (1, build_job(size=1))}
    )
    jobset["metadata"]["uid"] = "u"
    child_jobs = [(leader_task, 0, 1)] + [("worker", job_index, pods_per_job) for job_index in range(worker_job_count)]
    pods = []
    for task, job_index, size in child_jobs:
        label_values = {"jobset-name": name, "replicatedjob-name": task, "job-index": str(job_index)}
        labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in label_values.items()}
        job = build_manifest(
            "Job", f"{name}-{task}-{job_index}", size, annotations=build_annotations(plugins=plugin), labels=labels
        )
        job = set_owner(job, jobset)
        pods += [admit_pod(pod, job, jobset) for pod in build_pods(job)]
    return pods


@st.composite
def draw_job_pods(draw, plugin, leader_task):
    """Draw the admitted pods of one job, whose peers come from a Job, a StatefulSet, a JobSet or `tasks`."""
    name = draw(job_names)
    worker_count = draw(task_sizes)
    source = draw(st.sampled_from(["Job", "StatefulSet", "declared", "JobSet"]))
    if source == "JobSet":
        return admit_jobset_pods(
            name, plugin=plugin, leader_task=leader_task, worker_job_count=draw(task_sizes), pods_per_job=worker_count
        )
    if source == "declared":
        tasks = dict(draw(st.permutations([("worker", worker_count), (leader_task, draw(st.integers(0, 1)))])))
        tasks_annotation = ",".join(f"{task}={size}" for task, size in tasks.items())
        workloads = [
            build_job(f"{name}-{task}", size, plugins=plugin, tasks=tasks_annotation) for task, size in tasks.items()
        ]
    else:
        spec = {"ordinals": {"start": draw(st.integers(0, 12))}} if source == "StatefulSet" else {}
        workloads = [
            build_manifest(source, name, worker_count, annotations=build_annotations(plugins=plugin), spec=spec)
        ]
    return [admit_pod(pod, workload) for workload in workloads for pod in build_pods(workload)]


def get_address(pod):
    return f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}"


@settings(max_examples=40)
@given(draw_job_pods("pytorch", "master"))
def test_pytorch_ranks_are_contiguous_and_pods_agree_on_leader(pods):
    envs = [get_env(pod["spec"]["containers"][0]) for pod in pods]
    assert sorted(int(env["RANK"]) for env in envs) == list(range(len(pods)))
    leader = next(pod for pod, env in zip(pods, envs, strict=True) if env["RANK"] == "0")
    assert {env["MASTER_ADDR"] for env in envs} == {get_address(leader)}
    assert {env["WORLD_SIZE"] for env in envs} == {str(len(pods))}


@settings(max_examples=40)
@given(draw_job_pods("tensorflow", "chief").filter(lambda pods: len(pods) > 1))
def test_tensorflow_cluster_is_identical_in_all_pods_and_lists_each_pod(pods):
    configs = [json.loads(get_env(pod["spec"]["containers"][0])["TF_CONFIG"]) for pod in pods]
    cluster = configs[0]["cluster"]
    assert sum(map(len, cluster.values())) == len(pods)
    for pod, config in zip(pods, configs, strict=True):
        assert config["cluster"] == cluster
        assert cluster[config["task"]["type"]][config["task"]["index"]] == f"{get_address(pod)}:2222"


variable_names = st.lists(
    st.sampled_from(["A", "MASTER_PORT", "PET_MASTER_ADDR", "TF_CONFIG", "VC_WORKER_NUM"]), unique=True
)
container_fields = st.fixed_dictionaries(
    {"unknownField": st.just({"field": [1]}), "command": st.just(["run"])},
    optional={
        "env": variable_names.map(
            lambda names: [{"name": name, "value": "$(A)1", "unknownField": 1} for name in names]
        ),
        "ports": st.sampled_from([[], [{"containerPort": 80}]]),
        "volumeMounts": st.sampled_from([[], [{"name": "v", "mountPath": "/etc/volcano"}]]),
    },
)


COMMAND_PRESERVING_PLUGINS = [name for name in REGISTRY if name != "restart"]


@settings(max_examples=120)
@given(
    st.sets(st.sampled_from(COMMAND_PRESERVING_PLUGINS), min_size=1, max_size=4).filter(
        lambda plugins: len(plugins & {"pytorch", "vllm", "sglang"}) < 2  # these set MASTER_PORT to different values
    ),
    st.lists(container_fields, min_size=1, max_size=3),
    st.lists(container_fields, max_size=2),
    st.booleans(),
    st.integers(0, 1),
)
def test_patch_is_idempotent_and_changes_only_documented_fields(
    plugins, containers, init_containers, host_network, index
):
    spec = {
        "containers": [{"name": f"c{number}", **fields} for number, fields in enumerate(containers)],
        "initContainers": [{"name": f"i{number}", **fields} for number, fields in enumerate(init_containers)],
        "hostNetwork": host_network,
        "unknownField": "preserved",
    }
    original_pod = build_bare_pod(f"a-worker-{index}", spec, plugins=",".join(plugins), tasks="worker=2")
    patched_pod = copy.deepcopy(admit_pod(original_pod))
    assert patched_pod["spec"].pop("hostname") == f"a-worker-{index}"
    assert patched_pod["spec"].pop("subdomain") == "a"
    assert patched_pod["spec"].pop("dnsPolicy", None) == ("ClusterFirstWithHostNet" if host_network else None)
    assert all(volume["name"].startswith("rankwire-") for volume in patched_pod["spec"].pop("volumes", []))
    assert ("hccl/rankIndex" in patched_pod["metadata"]["annotations"]) == ("hcclrank" in plugins)
    patched_pod["metadata"]["annotations"].pop("hccl/rankIndex", None)
    assert patched_pod["metadata"]["annotations"].pop("kubectl.kubernetes.io/default-container") == "c0"
    del patched_pod["metadata"]["annotations"]["admission.rankwire.io/changes"]
    has_hook = not plugins.isdisjoint({"pytorch", "jax", "xgboost"}) or ("ray" in plugins and index == 0)
    assert bool(patched_pod["metadata"]["annotations"].pop("files.rankwire.io/hook", None)) == has_hook
    if has_hook:
        main_container = patched_pod["spec"]["containers"][0]
        main_container["command"] = remove_hook_wrapper(main_container["command"])
    for key in ("job", "task", "index", "subdomain"):
        del patched_pod["metadata"]["labels"][f"rankwire.io/{key}"]
    if "mpi" in plugins and index == 0:
        assert patched_pod["spec"]["initContainers"].pop()["name"] == "rankwire-wait"
    for field in ("containers", "initContainers"):
        for original, patched in zip(original_pod["spec"][field], patched_pod["spec"][field], strict=True):
            for key in ("env", "volumeMounts", *(["ports"] if host_network else [])):
                patched_items = patched.pop(key, [])
                if key in original:
                    patched[key] = [item for item in patched_items if item in original[key]]
    assert patched_pod == original_pod


annotation_tokens = st.sampled_from(
    [*"{}[]:,=-\"'\n\t &*!#%?|>\\$0", "pytorch", "worker", "--port", "minReplicas", "rdzvConf", "custom", "1e9", "null"]
)


@settings(max_examples=400)
@given(
    st.sampled_from(["plugins", "tasks", "task", "job", "index", "elastic", "flyte_task", "containers", "x"]),
    st.text() | st.lists(annotation_tokens, max_size=20).map("".join),
)
def test_arbitrary_annotation_text_is_admitted_or_refused_without_internal_error(key, text):
    annotations = {"plugins": "pytorch", **({} if key == "flyte_task" else {"tasks": "worker=2"}), key: text}
    with contextlib.suppress(RefusedError):
        assert admit_pod(build_bare_pod("a-worker-0", **annotations))["metadata"]["labels"]["rankwire.io/job"]
