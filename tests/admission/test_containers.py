"""Main container selection, sidecars, shared memory, and the changes that mpi, ray and svc apply to a pod."""

import pytest
import yaml

from tests.admission.pods import (
    FAILURE_POLICY,
    admit_workload_pod,
    build_env,
    build_gpu_resources,
    get_command_words,
    get_main_container,
    get_warnings,
)
from tests.support.admission import admit_pod, build_pods, validate_workload
from tests.support.api import get_env
from tests.support.cli import run_cli
from tests.support.hook import add_default_commands
from tests.support.manifests import build_bare_pod, build_job, build_jobset

SIDECARS = [
    {"name": "istio-proxy"},
    {"name": "wait", "image": "quay.io/argoproj/argoexec:v3.6"},
    {"name": "ship", "image": "fluent/fluent-bit@sha256:00"},
]
TRAINER = {"name": "trainer", "image": "user-image"}


def get_mounts(pod):
    """Return the volume names in `pod`, by container name and mount path."""
    containers = pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    return {
        container["name"]: {mount["mountPath"]: mount["name"] for mount in container.get("volumeMounts", [])}
        for container in containers
    }


@pytest.mark.parametrize("sidecar", SIDECARS)
def test_known_sidecar_is_not_main_container_and_mounts_no_secret(sidecar):
    pod = admit_workload_pod(pod={"containers": [sidecar, TRAINER]}, index=0, plugins="mpi, ray")
    assert pod["spec"]["initContainers"][0]["image"] == "user-image"
    assert [get_command_words(container)[:2] for container in pod["spec"]["containers"]] == [[], ["ray", "start"]]
    mounts = get_mounts(pod)
    assert mounts["trainer"].keys() - mounts[sidecar["name"]].keys() == {"/root/.ssh", "/etc/rankwire/ray"}


def test_main_container_is_selected_by_annotation():
    pod_spec = {"containers": [{"name": "first"}, {"name": "log-shipper", "image": "user-image"}]}
    kubectl_annotated_pod = build_bare_pod("a-worker-0", pod_spec, plugins="mpi", tasks="worker=2")
    kubectl_annotated_pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = "log-shipper"
    rankwire_annotated_pod = admit_workload_pod(pod=pod_spec, index=0, plugins="mpi", containers="log-shipper")
    for pod in admit_pod(kubectl_annotated_pod), rankwire_annotated_pod:
        assert pod["spec"]["initContainers"][0]["image"] == "user-image"
        assert "/root/.ssh" in get_mounts(pod)["log-shipper"]


@pytest.mark.parametrize(
    ("init_containers", "expected_order"),
    [
        ([{"name": "fetch"}, {"name": "istio-init"}], ["fetch", "rankwire-wait", "istio-init"]),
        (
            [{"name": "istio-init"}, {"name": "istio-proxy", "restartPolicy": "Always"}],
            ["istio-init", "istio-proxy", "rankwire-wait"],
        ),
    ],
)
def test_mpi_init_container_has_network_access_under_service_mesh(init_containers, expected_order):
    pod = admit_workload_pod(pod={"initContainers": init_containers}, index=0, plugins="mpi")
    assert [container["name"] for container in pod["spec"]["initContainers"]] == expected_order


@pytest.mark.parametrize("plugin", ["pytorch", "ray", "vllm", "sglang"])
def test_all_containers_share_dev_shm_when_only_one_is_configured(plugin):
    pod_spec = {"containers": [TRAINER, {"name": "loader"}], "initContainers": [{"name": "fill"}]}
    pod = admit_workload_pod(pod=pod_spec, plugins=plugin, containers="trainer")
    assert {mounts["/dev/shm"] for mounts in get_mounts(pod).values()} == {"rankwire-shm"}
    assert {"name": "rankwire-shm", "emptyDir": {"medium": "Memory"}} in pod["spec"]["volumes"]
    assert not any(mount.get("readOnly") for mount in pod["spec"]["containers"][1]["volumeMounts"])


@pytest.mark.parametrize(
    "options",
    [
        {"main": {"volumeMounts": [{"name": "user-shm", "mountPath": "/dev/shm/"}]}},
        {"pod": {"hostIPC": True}},
        {"plugins": "{pytorch: [--shm=false]}"},
        {"plugins": "jax"},
    ],
)
def test_dev_shm_volume_is_omitted_when_provided_or_not_requested(options):
    assert "volumes" not in admit_workload_pod(**options)["spec"]


@pytest.mark.parametrize("launcher", ["mpirun", "/opt/ompi/bin/mpiexec", "horovodrun"])
def test_mpi_worker_runs_sshd_instead_of_launcher(launcher):
    leader_command = get_command_words(get_main_container([launcher, "./solve"], index=0, plugins="mpi"))
    worker_command = get_command_words(get_main_container([launcher, "./solve"], index=1, plugins="mpi"))
    assert "sshd beside" in leader_command[2]
    assert "sshd in place" in worker_command[2]
    assert ("--hostfile=/etc/rankwire/mpi/hostfile" in leader_command) == (launcher == "horovodrun")


def test_mpi_worker_script_keeps_commands_other_than_launcher():
    script = get_command_words(get_main_container(["sh", "-c", "pip install x\nmpirun ./solve"], plugins="mpi"))[2]
    assert script.startswith("pip install x\nsh -c '# rankwire: run sshd in place")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (["sh", "-c", "if [ $JOB_COMPLETION_INDEX = 0 ]; then mpirun x; else /usr/sbin/sshd -D; fi"], {}),
        (["mpirun", "x"], {"size": 1, "index": 0}),
        (["mpirun", "x"], {"plugins": "{mpi: [--master=worker]}"}),
        (["mpirun", "x"], {"plugins": "{mpi: [--launcher=none]}"}),
    ],
)
def test_mpirun_command_is_unchanged_when_no_sshd_is_injected(command, options):
    assert get_main_container(command, **{"plugins": "mpi"} | options)["command"] == command


@pytest.mark.parametrize(("plugins", "expected_content"), [("mpi", "slots=4\n"), ("{mpi: [--slots=2]}", None)])
def test_mpi_worker_has_slots_annotation_unless_slots_flag_is_set(plugins, expected_content):
    pod = admit_workload_pod(build_gpu_resources(4), plugins=plugins)
    assert pod["metadata"]["annotations"].get("files.rankwire.io/mpi-worker") == expected_content


def test_mpi_init_container_is_omitted_when_wait_timeout_is_zero():
    pod = admit_workload_pod(index=0, plugins="{mpi: [--wait-timeout=0]}")
    assert "initContainers" not in pod["spec"]
    assert get_mounts(pod)["main"]["/etc/rankwire/mpi"] == "rankwire-mpi"


def test_ray_uses_token_auth_and_container_cpu_limit():
    container = get_main_container({"resources": {"limits": {"cpu": 4}, "requests": {"cpu": 1}}}, plugins="ray")
    assert get_command_words(container) == ["ray", "start", "--num-cpus=4", "--block", "--address=a-0.a:6379"]
    assert get_env(container)["RAY_AUTH_MODE"] == "token"


def test_blocked_service_warns_unless_open_ports_lists_its_port():
    service = {"kind": "Service", "metadata": {}, "spec": {"selector": {"app": "a"}, "ports": [{"port": 9090}]}}

    def get_explain_stderr(plugins):
        manifests = [build_job("a", spec=FAILURE_POLICY, plugins=plugins), service]
        return run_cli("explain", "-", stdin=yaml.safe_dump_all(manifests)).stderr

    assert "--open-ports=9090" in get_explain_stderr("svc")
    assert get_explain_stderr("{svc: ['--open-ports=8000,9090']}") == ""
    assert get_explain_stderr("{svc: [--open-ports=8000, 9090]}") == ""


def test_flyte_rendezvous_host_connects_through_localhost():
    containers = [get_main_container({"args": ["pyflyte-execute"]}, index=index, elastic="1:2") for index in (0, 1)]
    endpoints = [get_env(container)["PET_RDZV_ENDPOINT"] for container in containers]
    assert endpoints == ["localhost:23456", "a-0.a:23456"]


HOST_NETWORK = {"hostNetwork": True}
TWO_TPU_CONTAINERS = {
    "containers": [{"name": name, **build_gpu_resources(2, "google.com/tpu")} for name in ("one", "two")]
}
EXTERNAL_RENDEZVOUS_POLICY = "{minReplicas: 1, maxReplicas: 2, rdzvHost: store%s}"


@pytest.mark.parametrize(
    ("expected_warning", "options", "fixed_options"),
    [
        ("one rank", {"pod": TWO_TPU_CONTAINERS, "plugins": "jax"}, {"containers": "one"}),
        ("one rank", {"pod": TWO_TPU_CONTAINERS, "plugins": "tensorflow"}, {"containers": "one"}),
        ("GLOO_SOCKET_IFNAME", {"pod": HOST_NETWORK, "plugins": "ray"}, {"main": build_env(GLOO_SOCKET_IFNAME="eth0")}),
        ("GLOO_SOCKET_IFNAME", {"pod": HOST_NETWORK}, {"main": build_env(NCCL_SOCKET_IFNAME="eth0")}),
        ("port 22", {"pod": HOST_NETWORK, "plugins": "mpi"}, {"plugins": "{mpi: [--port=2222]}"}),
        (
            "rdzvId",
            {"elastic": EXTERNAL_RENDEZVOUS_POLICY % ""},
            {"elastic": EXTERNAL_RENDEZVOUS_POLICY % ", rdzvId: run-2"},
        ),
        (
            "--slots",
            {"main": build_gpu_resources(2, "aws.amazon.com/neuron"), "plugins": "mpi"},
            {"plugins": "{mpi: [--slots=4]}"},
        ),
        ("run sshd", {"main": "./entry.sh mpirun x", "plugins": "mpi"}, {"main": "mpirun x"}),
    ],
)
def test_warning_is_cleared_when_suggested_fix_is_applied(expected_warning, options, fixed_options):
    assert expected_warning in get_warnings(**options)
    assert get_warnings(**options | fixed_options) == ""


def test_jobset_leader_without_accelerators_warns_unless_excluded():
    def build_leader_worker_jobset(leader_plugins, worker_plugins):
        workers = build_job(
            pod={"containers": [{"name": "main", **build_gpu_resources(4)}]},
            spec=FAILURE_POLICY,
            plugins=worker_plugins,
        )
        router = build_job(size=1, spec=FAILURE_POLICY, plugins=leader_plugins)
        if not leader_plugins:
            router["spec"]["template"]["metadata"]["annotations"] = {}
        return add_default_commands(build_jobset("a", leader=(1, router), worker=(1, workers)))

    [warning] = validate_workload(build_leader_worker_jobset("jax", "jax"))
    assert "task leader has no accelerators" in warning
    assert warning.endswith("--master=")
    assert validate_workload(build_leader_worker_jobset("", "{jax: [--master=]}")) == []


def test_master_without_accelerators_warns_once_across_separate_jobs():
    pod = {"containers": [{"name": "main", **build_gpu_resources(4)}]}
    jobs = [
        build_job(f"a-{task}", 1, pod=pod_spec, spec=FAILURE_POLICY, plugins="jax", tasks="master=1,worker=1")
        for task, pod_spec in (("master", None), ("worker", pod))
    ]
    assert run_cli("explain", "-", stdin=yaml.safe_dump_all(jobs)).stderr.count("task master has no accelerators") == 1


def test_container_injected_after_first_admission_shares_dev_shm():
    job = build_job()
    pod = admit_pod(next(build_pods(job)), job)
    pod["spec"]["containers"].append({"name": "istio-proxy", "image": "proxyv2"})
    assert get_mounts(admit_pod(pod, job))["istio-proxy"] == {"/dev/shm": "rankwire-shm"}
