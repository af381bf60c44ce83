"""Jobs that an earlier release configured keep running through an upgrade. Each test leaves this checkout installed."""

import pytest

from tests.e2e.cluster import (
    apply_manifests,
    get_job_status,
    get_setting,
    install_rankwire,
    read_pod_log,
    run_kubectl,
    run_process,
    uninstall_rankwire,
    wait_for_job_outcome,
)
from tests.e2e.training import TRAINING_COMMANDS, TrainingJob, build_training_workload
from tests.e2e.workloads import get_examples_image
from tests.support.api import get_env, wait_until
from tests.support.manifests import build_annotations, build_job, build_manifest

# `.ci/cluster` builds an image from each commit, and tags it with the commit.
COMMIT_BY_RELEASE = frozendict({"0.1.0": "18e9ce3", "0.2.0": "2ff2811"})
# The image in the install.yaml of both releases.
RELEASE_MANIFEST_IMAGE = "rankwire:0.1.0"

# A stub framework: it polls the leader that the variable argv[1] names, and logs the leader's pod UID.
POLL_LEADER_SCRIPT = """
import json, os, re, signal, socket, socketserver, sys, threading, time

signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
value = os.environ[sys.argv[1]]
leader = re.sub(r":\\d+", "", json.loads(value)["cluster"]["worker"][0] if value[0] == "{" else value)
server = socketserver.TCPServer(("", 7000), lambda peer, *_: peer.sendall(os.environ["POD_UID"].encode()))
threading.Thread(target=server.serve_forever).start()
while True:
    try:
        with socket.create_connection((leader, 7000), 1) as connection:
            print("connected", connection.recv(99).decode(), flush=True)
    except OSError:
        pass
    time.sleep(0.5)
"""
SSHD_SCRIPT = "mkdir -p /run/sshd; /usr/sbin/sshd -o SetEnv=POD_UID=$POD_UID; trap 'exit 1' TERM; sleep infinity & wait"
POLL_SSH_SCRIPT = (
    "trap 'exit 1' TERM; while sleep 0.5; do ssh -o ConnectTimeout=1 $MPI_HOST 'echo connected $POD_UID'; done"
)
POD_COUNT = 10
SERVER_BY_CLIENT_HOSTNAME = frozendict(
    {
        "fixed-1": "fixed-0",
        "elastic-1": "elastic-0",
        "served-1": "served-0",
        "ray-worker-0": "ray-head-0",
        "mpi-master-0": "mpi-worker-0",
    }
)
TOPOLOGY_VARIABLES = (
    *("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT", "PET_NNODES", "PET_RDZV_ID", "PET_RDZV_BACKEND"),
    *("TF_CONFIG", "RAY_ADDRESS", "MPI_HOST", "JAX_PROCESS_ID", "JAX_COORDINATOR_ADDRESS", "VC_WORKER_HOSTS"),
)


def build_pod_spec(*command):
    uid_variable = {"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}
    return {"containers": [{"name": "main", "image": get_examples_image(), "command": command, "env": [uid_variable]}]}


def build_polling_pod_spec(address_variable):
    return build_pod_spec("python", "-c", POLL_LEADER_SCRIPT, address_variable)


def build_workloads():
    ray = {"plugins": "ray", "tasks": "head=1,worker=1"}
    mpi = {"plugins": "mpi", "tasks": "master=1,worker=1"}
    tensorflow = build_annotations(plugins="tensorflow")
    return [
        build_job("fixed", 2, build_polling_pod_spec("MASTER_ADDR"), plugins="pytorch, jax, svc, ssh"),
        build_job("elastic", 2, build_polling_pod_spec("PET_RDZV_ENDPOINT"), elastic="2:4"),
        build_manifest("StatefulSet", "served", 2, annotations=tensorflow, pod=build_polling_pod_spec("TF_CONFIG")),
        build_job("ray-head", 1, build_polling_pod_spec("RAY_ADDRESS"), **ray),
        build_job("ray-worker", 1, build_polling_pod_spec("RAY_ADDRESS"), **ray),
        build_job("mpi-master", 1, build_pod_spec("sh", "-c", POLL_SSH_SCRIPT), **mpi),
        build_job("mpi-worker", 1, build_pod_spec("sh", "-c", SSHD_SCRIPT), **mpi),
    ]


def wait_for_connected_pods(api):
    """Wait until each client has logged the UID of its server's current pod, and return all pods by hostname."""

    def get_connected_pods():
        pods = api.wait_for_pods(POD_COUNT)
        for client, server in SERVER_BY_CLIENT_HOSTNAME.items():
            expected_line = f"connected {pods[server]['metadata']['uid']}"
            assert expected_line in read_pod_log(api, pods[client]), f"{client} has not connected to {server}"
        return pods

    return wait_until(get_connected_pods, 120, interval=1)


def capture_persistent_state(api):
    """Return the certificate, the CA bundles, the UIDs of the jobs' objects, their keys, and the Service endpoints."""
    cluster_api = api.with_namespace(None)
    state = {"certificate": api.with_namespace("rankwire").get("Secret", "rankwire-tls")["data"]}
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        state[kind] = cluster_api.get(kind, "rankwire")["webhooks"][0]["clientConfig"]["caBundle"]
    for kind in ("Service", "Secret", "NetworkPolicy", "ConfigMap"):
        for resource in api.list(kind):
            state[kind, resource["metadata"]["name"]] = resource["metadata"]["uid"]
    for secret in api.list("Secret"):
        state["data", secret["metadata"]["name"]] = secret["data"]
    for endpoint_slice in api.list("EndpointSlice"):
        service_name = endpoint_slice["metadata"]["labels"]["kubernetes.io/service-name"]
        hostnames = state.setdefault(("endpoints", service_name), set())
        for endpoint in endpoint_slice["endpoints"] or ():
            hostnames.add(api.get("Pod", endpoint["targetRef"]["name"])["spec"]["hostname"])
    return state


def get_pod_topology(pod):
    env = get_env(pod["spec"]["containers"][0])
    labels = pod["metadata"]["labels"]
    return {
        "env": {name: env.get(name) for name in TOPOLOGY_VARIABLES},
        "labels": {key: labels.get(f"rankwire.io/{key}") for key in ("job", "task", "index", "subdomain")},
        "subdomain": pod["spec"]["subdomain"],
        "secrets": {volume["secret"]["secretName"] for volume in pod["spec"]["volumes"] if "secret" in volume},
    }


def get_pod_uids(pods):
    return {hostname: pod["metadata"]["uid"] for hostname, pod in pods.items()}


def list_rankwire_warnings(api):
    return [event["message"] for event in api.list("Event", fieldSelector="type=Warning,source=rankwire")]


def list_installed_images():
    jsonpath = "--output=jsonpath={..spec.containers[*].image}"
    return set(run_kubectl("get", "pods", jsonpath, namespace="rankwire").split())


def upgrade_rankwire(api):
    """Apply this checkout's manifests, and wait until no pod of the earlier release remains."""
    install_rankwire(api)
    wait_until(lambda: list_installed_images() == {get_setting("IMAGE")}, 90, interval=1)


@pytest.fixture
def installation(cluster, release):
    """Install `release` instead of this checkout for the duration of the test."""
    commit = COMMIT_BY_RELEASE[release]
    image = f"{get_setting('RELEASE_REPOSITORY')}:{commit}"
    manifests = run_process("git", "show", f"{commit}:manifests/install.yaml")
    uninstall_rankwire()
    install_rankwire(cluster, manifests.replace(RELEASE_MANIFEST_IMAGE, image))
    assert list_installed_images() == {image}
    yield
    install_rankwire(cluster)


@pytest.mark.parametrize("release", COMMIT_BY_RELEASE)
def test_jobs_keep_objects_and_ranks_when_pods_are_replaced_after_upgrade(api):
    apply_manifests(api, build_workloads())
    old_pods = wait_for_connected_pods(api)
    old_uids = get_pod_uids(old_pods)
    old_state = capture_persistent_state(api)
    assert {("Secret", "fixed-ssh"), ("Secret", "ray-ray"), ("Secret", "mpi-ssh")} <= old_state.keys()

    upgrade_rankwire(api)
    apply_manifests(api, build_workloads())
    assert get_pod_uids(api.wait_for_pods(POD_COUNT)) == old_uids

    # A new client connects to an old server in some jobs, and an old client to a new server in the others.
    replaced_hostnames = {"fixed-1", "elastic-1", "served-0", "ray-worker-0", "mpi-worker-0"}
    for hostname in replaced_hostnames:
        api.delete("Pod", old_pods[hostname]["metadata"]["name"])
    new_pods = wait_for_connected_pods(api)
    new_uids = get_pod_uids(new_pods)
    assert {hostname for hostname, uid in new_uids.items() if uid != old_uids[hostname]} == replaced_hostnames
    for hostname, pod in new_pods.items():
        assert get_pod_topology(pod) == get_pod_topology(old_pods[hostname])
    assert capture_persistent_state(api) == old_state
    assert list_rankwire_warnings(api) == []


@pytest.mark.parametrize("release", ["0.2.0"])
def test_job_under_restart_completes_when_pods_are_lost_after_upgrade(api):
    job = TrainingJob(api, build_training_workload(TRAINING_COMMANDS["pytorch"], 2, plugins="pytorch, restart"))
    old_uids = get_pod_uids(job.get_pods())

    upgrade_rankwire(api)
    assert get_pod_uids(job.get_pods()) == old_uids

    # The first replacement joins a leader that the earlier release admitted. The second replaces that leader.
    # The job keeps that release's supervisor, which counts a deletion as a restart.
    job.assert_recovers_from_pod_loss("train-1", is_counted=True)
    job.assert_recovers_from_pod_loss("train-0", is_counted=True)
    job.trigger_action("train-0", "finish")
    assert wait_for_job_outcome(api, "train") == "Complete"
    assert get_job_status(api, "train")["failed"] == 2
