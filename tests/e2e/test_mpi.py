"""The MPI examples in real pods, with Open MPI, MPICH and Intel MPI."""

import json
import time

import pytest

from tests.e2e.cluster import (
    apply_manifests,
    get_setting,
    read_pod_log,
    run_kubectl,
    wait_for_job_logs,
    wait_for_job_outcome,
)
from tests.e2e.workloads import get_main_container, get_pod_annotations, get_pod_spec, load_example
from tests.support.api import wait_until

slow = pytest.mark.slow


@pytest.fixture
def gpu_resources(installation):
    """Advertise 8 fake GPUs on the first node, and yield container resources that request 2."""
    node = run_kubectl("get", "nodes", "--output=jsonpath={.items[0].metadata.name}")

    def set_capacity(gpu_count):
        patch = json.dumps({"status": {"capacity": {"example.com/gpu": gpu_count}}})
        run_kubectl("patch", "node", node, "--subresource=status", "--type=merge", "-p", patch)

    set_capacity("8")
    jsonpath = "--output=jsonpath={.status.allocatable}"
    wait_until(lambda: "example.com/gpu" in run_kubectl("get", "node", node, jsonpath), 30)
    yield {"limits": {"example.com/gpu": 2}}
    set_capacity(None)


def wait_for_launcher_log(api, job_name):
    """Wait until the Job `job_name` completes, and return the log of its pod with index 0."""

    def read_final_log():
        pods = api.list("Pod", labelSelector=f"job-name={job_name},rankwire.io/index=0")
        return pods and pods[0]["status"]["phase"] in ("Succeeded", "Failed") and read_pod_log(api, pods[0])

    log = wait_until(read_final_log, 120, interval=0.5)
    print(log)
    assert wait_for_job_outcome(api, job_name, timeout=60) == "Complete", log
    return log


def is_master_init_container_running(api):
    statuses = api.wait_for_pods(1)["mpi-master-0"]["status"].get("initContainerStatuses")
    return bool(statuses) and "running" in statuses[0].get("state", {})


@pytest.mark.parametrize(
    ("environment", "library"),
    [
        ("openmpi4", "('Open MPI', (4,"),
        pytest.param("openmpi5", "('Open MPI', (5,", marks=slow),
        pytest.param("mpich", "('MPICH'", marks=slow),
        pytest.param("intelmpi", "('Intel MPI'", marks=slow),
    ],
)
def test_mpirun_all_reduces_when_workers_start_late(api, environment, library):
    if environment != "openmpi4":
        get_setting("ENVIRONMENTS")
    objects = load_example("mpi", environment)
    worker_job = objects.pop("mpi-worker")
    apply_manifests(api, objects.values())
    wait_until(lambda: is_master_init_container_running(api), 60)
    time.sleep(3)
    apply_manifests(api, [worker_job])
    assert f"world=2 sum=3 hosts=mpi-worker-0,mpi-worker-1 library={library}" in wait_for_job_logs(api, "mpi-master")[0]


@slow
@pytest.mark.parametrize(
    ("example_name", "job_name", "pod_fields"),
    [("mpi-nonroot", "nonroot", {}), ("mpi", "mpi", {"securityContext": {"fsGroup": 2000}})],
)
def test_ssh_connects_as_non_root_user_or_with_fs_group(api, example_name, job_name, pod_fields):
    objects = load_example(example_name, "openmpi5", **pod_fields)
    master = get_main_container(objects[f"{job_name}-master"])
    ssh_command = f"ssh {job_name}-worker-0 ssh {job_name}-worker-1 hostname"
    master["command"] = ["sh", "-ec", f"{ssh_command}; {' '.join(master['command'])}"]
    apply_manifests(api, objects.values())
    log = wait_for_job_logs(api, f"{job_name}-master")[0]
    assert log.startswith(f"{job_name}-worker-1\n")
    assert f"world=2 sum=3 hosts={job_name}-worker-0,{job_name}-worker-1" in log


@slow
def test_recreated_job_does_not_reuse_previous_ssh_key(api):
    objects = load_example("mpi", "openmpi5")
    apply_manifests(api, [objects["code"], objects["mpi-worker"]])
    wait_until(lambda: api.get("Secret", "mpi-ssh"))
    # The finalizer simulates a garbage collector with a backlog of pods.
    api.patch("Secret", "mpi-ssh", {"metadata": {"finalizers": ["test/slow"]}})
    api.delete("Job", "mpi-worker")
    apply_manifests(api, [objects["mpi-worker"]])
    wait_until(lambda: api.list_warning_events("SecretInTheWay"), 60)
    api.patch("Secret", "mpi-ssh", {"metadata": {"finalizers": None}})
    wait_until(lambda: api.get("ConfigMap", "mpi-ssh"), 60)
    apply_manifests(api, [objects["mpi-master"]])
    assert "world=2 sum=3" in wait_for_job_logs(api, "mpi-master")[0]


@slow
def test_launcher_waits_in_its_command_when_pod_has_mesh_init_container(api):
    objects = load_example("mpi", "openmpi5")
    image = get_main_container(objects["mpi-master"])["image"]
    get_pod_spec(objects["mpi-master"])["initContainers"] = [
        {"name": "istio-validation", "image": image, "command": ["true"]}
    ]
    worker_job = objects.pop("mpi-worker")
    apply_manifests(api, objects.values())
    wait_until(lambda: api.wait_for_pods(1)["mpi-master-0"]["status"]["phase"] == "Running", 60)
    apply_manifests(api, [worker_job])
    assert "world=2 sum=3" in wait_for_job_logs(api, "mpi-master")[0]


@slow
def test_first_worker_runs_mpirun_when_job_has_no_master(api):
    objects = load_example("mpi", "openmpi5")
    master_job = objects.pop("mpi-master")
    worker_job = objects["mpi-worker"]
    del get_pod_annotations(worker_job)["rankwire.io/tasks"]
    get_main_container(worker_job)["env"] = get_main_container(master_job)["env"]
    apply_manifests(api, objects.values())
    pod_name = api.wait_for_pods(2)["mpi-worker-0"]["metadata"]["name"]
    run_kubectl("wait", "--for=condition=Ready", f"pod/{pod_name}", "--timeout=120s", namespace=api.namespace)
    command = ("mpirun", "python", "/code/train.py")
    output = run_kubectl("exec", pod_name, "--container=main", "--", *command, namespace=api.namespace)
    assert "world=2 sum=3 hosts=mpi-worker-0,mpi-worker-1" in output


@pytest.mark.parametrize(
    "environment", ["openmpi4", *(pytest.param(name, marks=slow) for name in ("openmpi5", "mpich", "intelmpi"))]
)
def test_mpirun_all_reduces_in_single_indexed_job(api, environment):
    apply_manifests(api, load_example("mpi-one-job", environment).values())
    assert "world=2 sum=3 hosts=solve-0,solve-1" in wait_for_launcher_log(api, "solve")


@slow
@pytest.mark.parametrize("environment", ["openmpi4", "openmpi5", "mpich", "intelmpi"])
def test_mpirun_starts_one_process_per_accelerator(api, gpu_resources, environment):
    objects = load_example("mpi-one-job", environment)
    container = get_main_container(objects["solve"])
    container["resources"] = gpu_resources
    container["command"] = ["sh", "-c", "touch /tmp/ready\nmpirun python /code/train.py"]
    container["env"].append({"name": "USER_VALUE", "value": "a 'b' $c"})
    objects["code"]["data"]["train.py"] += (
        "import os\nassert os.environ['USER_VALUE'] == \"a 'b' $c\"\nassert os.path.exists('/tmp/ready')\n"
    )
    apply_manifests(api, objects.values())
    assert "world=4 sum=10 hosts=solve-0,solve-0,solve-1,solve-1" in wait_for_launcher_log(api, "solve")


@slow
@pytest.mark.parametrize("environment", ["openmpi5", "intelmpi"])
def test_master_discovers_slot_counts_when_workers_are_created_later(api, gpu_resources, environment):
    objects = load_example("mpi", environment)
    worker_job = objects.pop("mpi-worker")
    get_main_container(worker_job).update(resources=gpu_resources, command=["mpirun", "x"])
    apply_manifests(api, objects.values())
    wait_until(lambda: is_master_init_container_running(api), 60)
    apply_manifests(api, [worker_job])
    assert "world=4 sum=10" in wait_for_job_logs(api, "mpi-master")[0]


@slow
def test_intel_mpi_discovers_slot_counts_under_restart(api, gpu_resources):
    objects = load_example("mpi", "intelmpi")
    for name in ("mpi-master", "mpi-worker"):
        get_pod_annotations(objects[name])["rankwire.io/plugins"] = "mpi, restart"
    worker_job = objects.pop("mpi-worker")
    get_main_container(worker_job).update(resources=gpu_resources, command=["mpirun", "x"])
    apply_manifests(api, objects.values())
    wait_until(lambda: api.wait_for_pods(1)["mpi-master-0"]["status"]["phase"] == "Running", 60)
    apply_manifests(api, [worker_job])
    assert "world=4 sum=10" in wait_for_job_logs(api, "mpi-master")[0]


@slow
@pytest.mark.parametrize(
    ("security_context", "plugins"),
    [
        ({"fsGroup": 2000}, "mpi"),
        ({"runAsUser": 1000}, "{mpi: [--port=2222], ssh: [--ssh-key-file-path=/home/trainer/.ssh]}"),
    ],
    ids=["fsGroup", "runAsUser"],
)
def test_injected_sshd_runs_with_security_context(api, security_context, plugins):
    objects = load_example("mpi-one-job", "openmpi5", securityContext=security_context)
    get_pod_annotations(objects["solve"])["rankwire.io/plugins"] = plugins
    apply_manifests(api, objects.values())
    assert "world=2 sum=3 hosts=solve-0,solve-1" in wait_for_launcher_log(api, "solve")
