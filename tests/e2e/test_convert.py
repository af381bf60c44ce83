"""Typical manifests of each operator, converted by `rankwire convert` and run to completion in real pods."""

import re

import pytest
import yaml

from tests.e2e.cluster import (
    apply_manifests,
    evict_pod,
    get_job_outcome,
    get_job_status,
    read_pod_log,
    run_kubectl,
    run_rankwire,
    wait_for_job_logs,
    wait_for_job_outcome,
)
from tests.e2e.training import assert_recovers_from_leader_loss
from tests.e2e.workloads import (
    MPI_ROOT_ENV,
    build_env,
    configure_pod_spec,
    get_pod_spec,
    load_example,
    mount_shared_directory,
)
from tests.support.api import wait_until

slow = pytest.mark.slow

MPI_SCRIPT = """
import os, socket
from mpi4py import MPI
world = MPI.COMM_WORLD
weight = 0.0
for _ in range(50):
    weight -= 0.2 * world.allreduce(weight - (world.rank + 1)) / world.size
hosts = world.gather(socket.gethostname())
if world.rank == 0:
    print(f"world={world.size} weight={weight:.2f} hosts={','.join(hosts)}")
    print(f"data={os.environ.get('DATA')}")
"""
TORCH_SCRIPT = """
import time
import torch
import torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
for _ in range(50):
    optimizer.zero_grad()
    ((model(torch.ones(1)) - (dist.get_rank() + 1)) ** 2).sum().backward()
    optimizer.step()
print(f"world={dist.get_world_size()} weight={model.module.weight.item():.2f}")
dist.destroy_process_group()
time.sleep(0.2)  # Gloo's threads can abort a process that exits immediately after a collective
"""
JAX_SCRIPT = """
import os
import jax
from jax.experimental.multihost_utils import process_allgather
jax.distributed.initialize(
    f"{os.environ['COORDINATOR_ADDRESS']}:{os.environ['COORDINATOR_PORT']}",
    int(os.environ["NUM_PROCESSES"]),
    int(os.environ["PROCESS_ID"]),
    cluster_detection_method="deactivate",
)
weight = 0.0
gradient = jax.grad(lambda w: (w - (jax.process_index() + 1)) ** 2)
for _ in range(20):
    weight -= 0.3 * float(process_allgather(gradient(weight)).mean())
print(f"world={jax.process_count()} weight={weight:.2f}")
"""
XGBOOST_SCRIPT = """
import os, socket, time
import numpy, xgboost
from xgboost.tracker import RabitTracker
rank = int(os.environ["RANK"])
port = int(os.environ["MASTER_PORT"])
if rank == 0:
    tracker = RabitTracker(int(os.environ["WORLD_SIZE"]), "0.0.0.0", port, sortby="task")
    tracker.start()
while True:
    try:
        master, _ = (socket.gethostbyname(os.environ[name]) for name in ("MASTER_ADDR", "WORKER_ADDRS"))
        break
    except OSError:
        time.sleep(1)
with xgboost.collective.CommunicatorContext(
    dmlc_tracker_uri=master, dmlc_tracker_port=port, dmlc_task_id=str(rank), dmlc_retry=10
):
    data = xgboost.DMatrix(numpy.ones((100, 1)), label=numpy.full(100, rank + 1))
    model = xgboost.train({"nthread": 1}, data, num_boost_round=20)
    print(f"world={xgboost.collective.get_world_size()} mean={model.predict(data)[0]:.2f}")
if rank == 0:
    tracker.wait_for()
"""


def build_pod_template(name, *command, environment="frameworks", env=None, **container):
    container |= {"name": name, "env": build_env(env or {})}
    if command:
        container["command"] = list(command)
    return {"spec": configure_pod_spec({"containers": [container]}, environment)}


def build_kubeflow_job(kind, version="v1", **spec):
    return {"apiVersion": f"kubeflow.org/{version}", "kind": kind, "metadata": {"name": "sample"}, "spec": spec}


def convert_and_apply(api, *documents):
    stdin = yaml.safe_dump_all(documents, sort_keys=False)
    apply_manifests(api, yaml.safe_load_all(run_rankwire("convert", "-", stdin=stdin)))


def wait_for_job_outcomes(api):
    """Wait until all Jobs are Complete or Failed, and return that condition type by Job name."""

    def get_outcomes():
        outcomes = {job["metadata"]["name"]: get_job_outcome(job) for job in api.list("Job")}
        return all(outcomes.values()) and outcomes

    return wait_until(get_outcomes, 120, interval=0.5)


def wait_for_leader_log(api, leader_task):
    """Assert that all Jobs complete, and return the log of the first pod of `leader_task`."""
    [log, *_] = wait_for_job_logs(api, f"sample-{leader_task}")
    assert set(wait_for_job_outcomes(api).values()) == {"Complete"}
    return log


def build_launcher_spec(mpirun_flags, environment):
    # The PATH of an SSH session lacks the mounted environment, so the script resolves absolute paths.
    script = f'exec "$(command -v mpirun)" {mpirun_flags} "$(command -v python)" -c "$TRAIN"'
    return {
        "template": build_pod_template(
            "main", "bash", "-c", script, environment=environment, env=MPI_ROOT_ENV | {"TRAIN": MPI_SCRIPT}
        )
    }


@pytest.mark.parametrize(
    ("environment", "spec", "mpirun_flags"),
    [
        ("openmpi4", {}, "--hostfile /etc/mpi/hostfile"),
        pytest.param("openmpi5", {}, "", marks=slow),
        pytest.param("mpich", {"mpiImplementation": "MPICH"}, "-f /etc/mpi/hostfile", marks=slow),
    ],
)
def test_mpi_job_trains_and_completes(api, environment, spec, mpirun_flags):
    worker = {"replicas": 2, "template": build_pod_template("main", environment=environment)}
    replicas = {"Launcher": build_launcher_spec(f"-n 2 {mpirun_flags}", environment), "Worker": worker}
    convert_and_apply(api, build_kubeflow_job("MPIJob", "v2beta1", mpiReplicaSpecs=replicas, **spec))
    assert "world=2 weight=1.50 hosts=sample-worker-0,sample-worker-1" in wait_for_leader_log(api, "launcher")


@slow
@pytest.mark.parametrize("command", [(), ("sleep", "infinity")])
def test_v1_mpi_job_passes_worker_env_to_ranks(api, command):
    hosts = "-H $(/etc/mpi/discover_hosts.sh | paste -sd,)"
    worker = build_pod_template("main", *command, environment="openmpi4", env={"DATA": "it's /data"})
    replicas = {"Launcher": build_launcher_spec(hosts, "openmpi4"), "Worker": {"replicas": 2, "template": worker}}
    convert_and_apply(api, build_kubeflow_job("MPIJob", mpiReplicaSpecs=replicas))
    log = wait_for_leader_log(api, "launcher")
    assert "world=2 weight=1.50 hosts=sample-worker-0,sample-worker-1\ndata=it's /data" in log


def build_train_job(policy, pod_templates, jobset=None, **trainer):
    common = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "metadata": {"name": "sample"}}
    jobs = [{"name": name, "template": {"spec": {"template": pod}}} for name, pod in pod_templates.items()]
    jobs[0]["template"]["metadata"] = {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}}
    runtime = {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": jobs, **(jobset or {})}}}
    return (
        common | {"kind": "ClusterTrainingRuntime", "spec": runtime},
        common | {"kind": "TrainJob", "spec": {"runtimeRef": {"name": "sample"}, "trainer": trainer}},
    )


def test_train_job_trains_and_completes(api):
    command = ["torchrun", "--no-python", "python", "-c", TORCH_SCRIPT]
    convert_and_apply(
        api, *build_train_job({"torch": {}}, {"node": build_pod_template("node")}, numNodes=2, command=command)
    )
    assert "world=2 weight=1.50" in wait_for_leader_log(api, "node")


@slow
def test_mpi_train_job_completes_with_launcher_as_node(api):
    launcher_template = build_launcher_spec("", "openmpi4")["template"]
    launcher_template["spec"]["containers"][0]["name"] = "node"
    sshd = build_pod_template("node", "sh", "-c", "mkdir -p /run/sshd; exec /usr/sbin/sshd -De", environment="openmpi4")
    pod_templates = {"launcher": launcher_template, "node": sshd}
    jobset = {"successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]}}
    convert_and_apply(api, *build_train_job({"mpi": {"runLauncherAsNode": True}}, pod_templates, jobset, numNodes=2))
    assert "world=2 weight=1.50 hosts=sample-launcher-0,sample-node-0" in wait_for_leader_log(api, "launcher")


def test_jax_job_trains_and_completes(api):
    pod = build_pod_template("jax", "python", "-c", JAX_SCRIPT, env={"JAX_PLATFORMS": "cpu"})
    convert_and_apply(api, build_kubeflow_job("JAXJob", jaxReplicaSpecs={"Worker": {"replicas": 2, "template": pod}}))
    assert "world=2 weight=1.50" in wait_for_leader_log(api, "worker")


def test_xgboost_job_trains_and_completes(api):
    pod = build_pod_template(
        "xgboost", "python", "-c", XGBOOST_SCRIPT, ports=[{"name": "xgboostjob-port", "containerPort": 9991}]
    )
    replicas = {"Master": {"template": pod}, "Worker": {"restartPolicy": "ExitCode", "template": pod}}
    convert_and_apply(api, build_kubeflow_job("XGBoostJob", xgbReplicaSpecs=replicas))
    assert "world=2 mean=1.50" in wait_for_leader_log(api, "master")


def build_pytorch_job(script):
    replica = {"restartPolicy": "Never", "template": build_pod_template("pytorch", "sh", "-c", script)}
    return build_kubeflow_job(
        "PyTorchJob", pytorchReplicaSpecs={"Master": replica, "Worker": replica | {"replicas": 2}}
    )


@slow
@pytest.mark.parametrize(("rank", "exit_code", "outcome"), [(0, 0, "Complete"), (2, 1, "Failed")])
def test_pytorch_job_completes_with_master_and_fails_with_any_pod(api, rank, exit_code, outcome):
    convert_and_apply(api, build_pytorch_job(f"[ $RANK = {rank} ] && sleep 3 && exit {exit_code}; sleep infinity"))
    assert wait_for_job_outcomes(api) == {"sample-master": outcome, "sample-worker": outcome}


@slow
def test_tf_job_completes_with_worker_0_when_chief_is_absent(api):
    pod = build_pod_template(
        "tensorflow", "sh", "-c", "[ $(cat /etc/hostname) = sample-worker-0 ] && sleep 3 || sleep infinity"
    )
    replicas = {"PS": {"template": pod}, "Worker": {"replicas": 2, "template": pod}}
    convert_and_apply(api, build_kubeflow_job("TFJob", tfReplicaSpecs=replicas))
    assert wait_for_job_outcomes(api) == {"sample-ps": "Complete", "sample-worker": "Complete"}


@slow
def test_deleted_pod_is_replaced_with_restart_policy_never(api):
    convert_and_apply(api, build_pytorch_job("sleep infinity"))
    run_kubectl(
        "wait", "--for=jsonpath={.status.ready}=2", "job/sample-worker", "--timeout=60s", namespace=api.namespace
    )
    deleted_name = api.wait_for_pods(3)["sample-worker-1"]["metadata"]["name"]
    api.delete("Pod", deleted_name)
    wait_until(
        lambda: api.get("Pod", deleted_name) is None and get_job_status(api, "sample-worker").get("ready") == 2, 60
    )
    assert not get_job_status(api, "sample-worker").get("conditions")


@slow
def test_kueue_job_converts_to_single_job_that_completes_with_master(api):
    job = build_pytorch_job("[ $RANK = 0 ] && sleep 3 && exit 0; sleep infinity")
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "research"}
    convert_and_apply(api, job)
    assert wait_for_job_outcomes(api) == {"sample": "Complete"}


@slow
def test_volcano_job_waits_for_mpi_workers_and_restarts_all_tasks(api):
    hosts = "-H $(paste -sd, /etc/volcano/compute.host)"
    launcher_template = build_launcher_spec(hosts, "openmpi4")["template"]
    command = launcher_template["spec"]["containers"][0]["command"]
    command[2] = f'[ "$RANKWIRE_ATTEMPT" = 0 ] && exit 1; {command[2]}'
    worker_template = build_pod_template(
        "main", "sh", "-c", "sleep 3; mkdir -p /run/sshd; /usr/sbin/sshd -D", environment="openmpi4"
    )
    completion_policies = [{"event": "TaskCompleted", "action": "CompleteJob"}]
    tasks = [
        {"name": "driver", "replicas": 1, "template": launcher_template, "policies": completion_policies},
        {"name": "compute", "replicas": 2, "template": worker_template},
    ]
    spec = {"plugins": {"ssh": [], "svc": []}, "policies": [{"event": "PodFailed", "action": "RestartJob"}]}
    job = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "sample"}}
    convert_and_apply(api, job | {"spec": spec | {"tasks": tasks}})
    assert "world=2 weight=1.50 hosts=sample-compute-0,sample-compute-1" in wait_for_leader_log(api, "driver")


def build_job_from_example(name, kind, *, specs_field, roles, **spec):
    """Return the ConfigMap of the example `name`, and a Kubeflow `kind` that runs its pod spec in each of `roles`."""
    config_map, *jobs = load_example(name).values()
    pod = {"spec": get_pod_spec(jobs[0])}
    spec[specs_field] = {
        role: {"replicas": size, "restartPolicy": "Never", "template": pod} for role, size in roles.items()
    }
    return config_map, build_kubeflow_job(kind, **spec)


@slow
def test_elastic_pytorch_job_resumes_after_leader_loss(api):
    policy = {"minReplicas": 2, "maxReplicas": 2, "maxRestarts": 5}
    job = build_job_from_example(
        "elastic", "PyTorchJob", specs_field="pytorchReplicaSpecs", roles={"Worker": 2}, elasticPolicy=policy
    )
    convert_and_apply(api, *job)
    assert_recovers_from_leader_loss(api, "sample-worker-0", "sample-worker-1")


@slow
def test_tf_job_trains_and_completes(api):
    roles = {"Chief": 1, "PS": 1, "Worker": 1}
    convert_and_apply(api, *build_job_from_example("tensorflow-ps", "TFJob", specs_field="tfReplicaSpecs", roles=roles))
    assert "world=3 weight=3.00" in wait_for_leader_log(api, "chief")


@slow
def test_paddle_job_forms_process_group_and_completes(api):
    convert_and_apply(
        api, *build_job_from_example("paddle", "PaddleJob", specs_field="paddleReplicaSpecs", roles={"Worker": 2})
    )
    assert "world=2" in wait_for_leader_log(api, "worker")


RAY_DRIVER = """
import os, pathlib, sys
import ray
ray.init()
marker = pathlib.Path("/shared/failed-once")
if "--fail-once" in sys.argv and not marker.exists():
    marker.touch()
    sys.exit(3)
print(f"nodes={sum(node['Alive'] for node in ray.nodes())}", flush=True)
task = ray.remote(lambda: f"{os.environ['GREETING']} from {os.uname().nodename}")
print(ray.get(task.remote()))
"""


def build_ray_job(entrypoint, directory, **spec):
    """Return a RayJob whose tasks can run only on its worker, and a ConfigMap with its driver."""
    objects = load_example("ray", "ray-jobs")
    objects["code"]["data"]["train.py"] = RAY_DRIVER
    pod_spec = mount_shared_directory(get_pod_spec(objects["ray-worker"]), directory)
    # By default Ray gives up on a raylet after 30 s, which a busy node exceeds.
    pod_spec["containers"][0]["env"] += build_env({"RAY_raylet_start_wait_time_s": "300"})
    group = {"template": {"spec": pod_spec}, "rayStartParams": {"object-store-memory": "100000000", "num-cpus": "1"}}
    spec["entrypoint"] = entrypoint
    spec["runtimeEnvYAML"] = 'env_vars: {GREETING: "it\'s $(PATH)"}'
    spec["rayClusterSpec"] = {
        "headGroupSpec": group | {"rayStartParams": group["rayStartParams"] | {"num-cpus": "0"}},
        "workerGroupSpecs": [group | {"groupName": "cpu", "replicas": 1}],
    }
    return objects["code"], {"apiVersion": "ray.io/v1", "kind": "RayJob", "metadata": {"name": "sample"}, "spec": spec}


@slow
def test_ray_job_starts_driver_after_late_worker_and_completes(api, tmp_path):
    config_map, ray_job = build_ray_job("python /code/train.py", tmp_path)
    head, worker = yaml.safe_load_all(run_rankwire("convert", "-", stdin=yaml.safe_dump(ray_job)))
    apply_manifests(api, [config_map, head])
    head_pod = api.wait_for_pods(1)["sample-head-0"]
    wait_until(lambda: "waits for 2 nodes" in read_pod_log(api, head_pod), 180, interval=1)
    assert "submitted" not in read_pod_log(api, head_pod)
    apply_manifests(api, [worker])
    assert "nodes=2\nit's $(PATH) from sample-cpu-0" in wait_for_leader_log(api, "head")


@slow
@pytest.mark.parametrize(("backoff_limit", "outcome"), [(0, "Failed"), (1, "Complete")])
def test_ray_job_retries_failed_entrypoint_up_to_backoff_limit(api, tmp_path, backoff_limit, outcome):
    convert_and_apply(api, *build_ray_job("python /code/train.py --fail-once", tmp_path, backoffLimit=backoff_limit))
    wait_for_job_outcome(api, "sample-head", timeout=400)
    assert wait_for_job_outcomes(api) == {"sample-head": outcome, "sample-cpu": outcome}
    assert get_job_status(api, "sample-head")["failed"] == 1
    assert (tmp_path / "failed-once").exists()


@slow
def test_volcano_job_restarts_on_eviction_and_ends_on_crash(api):
    script = 'echo attempt=$RANKWIRE_ATTEMPT; [ "$RANKWIRE_ATTEMPT" = 0 ] && exec sleep infinity; exit 1'
    template = build_pod_template("main", "sh", "-c", script)
    template["spec"]["restartPolicy"] = "Never"
    policies = [{"event": "PodEvicted", "action": "RestartJob"}, {"event": "PodFailed", "action": "TerminateJob"}]
    spec = {"policies": policies, "tasks": [{"name": "worker", "replicas": 2, "template": template}]}
    job = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "sample"}, "spec": spec}
    convert_and_apply(api, job)
    pods = api.wait_for_pods(2)
    wait_until(lambda: "attempt=0" in read_pod_log(api, pods["sample-worker-1"]), 60)
    evict_pod(api, pods["sample-worker-1"])
    assert wait_for_job_outcomes(api) == {"sample-worker": "Failed"}
    assert re.findall(r"attempt=(\d)", read_pod_log(api, pods["sample-worker-0"])) == ["0", "1"]
