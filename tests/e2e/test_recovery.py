"""The `restart` plugin in real pods."""

import re

import pytest

from rankwire.supervisor.notices import FailureReason, parse_event
from tests.e2e.cluster import (
    apply_manifests,
    drop_forwarded_packets,
    get_job_status,
    read_pod_log,
    run_kubectl,
    wait_for_job_logs,
    wait_for_job_outcome,
)
from tests.e2e.training import TRAINING_COMMANDS, TrainingJob, build_training_workload
from tests.e2e.workloads import (
    build_supervised_shell_job,
    get_main_container,
    get_pod_annotations,
    load_example,
    set_env_value,
)
from tests.support.api import wait_until
from tests.support.manifests import build_annotations

slow = pytest.mark.slow
SSHD_COMMAND = ["sh", "-c", 'mkdir -p /run/sshd && exec /usr/sbin/sshd -D -e -o "SetEnv=PATH=$PATH"']


def test_restart_example_reports_crashed_pod_and_completes(api):
    objects = load_example("restart")
    set_env_value(get_main_container(objects["restart"]), "STEPS", "24")
    apply_manifests(api, objects.values())
    crashing_pod = api.wait_for_pods(4)["restart-2"]
    wait_until(lambda: "step=2 " in read_pod_log(api, crashing_pod), 120)
    run_kubectl("exec", crashing_pod["metadata"]["name"], "--", "touch", "/state/crash", namespace=api.namespace)
    for rank, log in enumerate(wait_for_job_logs(api, "restart")):
        assert re.search(rf"attempt=1 rank={rank} resumes after step [1-9]", log)
        assert "step=24 world=4" in log
        event = parse_event(log)
        assert event.restart_count == 1
        assert event.failure.pod == crashing_pod["metadata"]["name"]
        assert event.failure.rank == 2


@slow
@pytest.mark.parametrize("framework", ["pytorch", "tensorflow", "jax"])
def test_framework_resumes_after_crash_and_pod_loss(api, framework):
    environment = "tensorflow-ray" if framework == "tensorflow" else "frameworks"
    job = TrainingJob(
        api,
        build_training_workload(
            TRAINING_COMMANDS[framework], 3, environment=environment, plugins=f"{framework}, restart"
        ),
    )
    job.trigger_action("train-1", "crash")
    job.wait_for_next_attempt()
    assert job.get_last_failure().pod == job.get_pod_name("train-1")
    job.assert_recovers_from_pod_loss("train-2")
    job.assert_recovers_from_pod_loss("train-0")
    job.trigger_action("train-0", "finish")
    assert wait_for_job_outcome(api, "train") == "Complete"
    assert not get_job_status(api, "train").get("failed")


def test_mpi_resumes_after_crash_and_pod_loss(api):
    options = {"kind": "StatefulSet", "environment": "openmpi5", "tasks": "master=1,worker=2"}
    master = build_training_workload(
        TRAINING_COMMANDS["mpi"], 1, name="train-master", plugins="mpi, restart", **options
    )
    workers = build_training_workload(SSHD_COMMAND, 2, name="train-worker", plugins="ssh, restart", **options)
    for stateful_set in (master, workers):
        stateful_set["spec"]["serviceName"] = "train"
    job = TrainingJob(api, master, workers, world_size=2)
    job.trigger_action("train-worker-1", "crash")
    job.wait_for_next_attempt()
    job.assert_recovers_from_pod_loss("train-worker-0")
    job.assert_recovers_from_pod_loss("train-master-0")


@slow
@pytest.mark.parametrize(("pod_count", "processes_per_pod"), [(4, 1), (2, 2)])
def test_first_failure_is_faulty_rank_under_torchrun(api, pod_count, processes_per_pod):
    plugins = f"{{pytorch: [--nproc-per-node={processes_per_pod}], restart: [--max-restarts=20, --backoff=0]}}"
    job = TrainingJob(
        api,
        build_training_workload(TRAINING_COMMANDS["pytorch"], pod_count, plugins=plugins),
        world_size=pod_count * processes_per_pod,
    )
    # A pod that fails first twice in a row is replaced, so the ranks alternate.
    for fault in ("crash", "kill"):
        for rank in range(pod_count):
            job.trigger_action(f"train-{rank}", fault)
            job.wait_for_next_attempt()
            failure = job.get_last_failure()
            assert failure.rank == rank, fault
            assert failure.reason is FailureReason.EXITED, fault


@slow
def test_torchrun_resumes_after_hang_and_network_partition(api):
    job = TrainingJob(
        api,
        build_training_workload(TRAINING_COMMANDS["pytorch"], 2, plugins="{pytorch: [], restart: [--hang-timeout=30]}"),
    )
    job.trigger_action("train-1", "hang")
    job.wait_for_next_attempt()
    assert job.get_last_failure().reason is FailureReason.HUNG
    pods = job.get_pods()
    ip = pods["train-1"]["status"]["podIP"]
    with drop_forwarded_packets(f"ip saddr {ip}", f"ip daddr {ip}"):
        wait_until(lambda: "went silent" in read_pod_log(api, pods["train-0"]), 60)
        wait_until(lambda: "lost contact" in read_pod_log(api, pods["train-1"]), 60)
    job.wait_for_next_attempt()
    failure = job.get_last_failure()
    assert failure.rank == 1
    assert failure.reason is FailureReason.SILENT


@slow
def test_non_root_job_resumes_through_dns_after_leader_loss(api):
    pod = {"securityContext": {"runAsUser": 1000}}
    job = TrainingJob(
        api,
        build_training_workload(
            TRAINING_COMMANDS["pytorch"], 2, kind="StatefulSet", pod=pod, plugins="pytorch, restart"
        ),
    )
    job.assert_recovers_from_pod_loss("train-0")


@slow
def test_elastic_job_replaces_only_leader_after_leader_loss(api):
    objects = load_example("elastic")
    get_pod_annotations(objects["elastic"]).update(build_annotations(plugins="pytorch, restart"))
    apply_manifests(api, objects.values())
    pods = api.wait_for_pods(2)
    wait_until(lambda: "step=4 world=2" in read_pod_log(api, pods["elastic-1"]), 120, interval=0.5)
    api.delete("Pod", pods["elastic-0"]["metadata"]["name"])
    replacement = api.wait_for_pods(2, 120)["elastic-0"]
    step = wait_until(lambda: re.search(r"step=(\d+) world=2", read_pod_log(api, replacement)), 240, interval=0.5)
    assert int(step[1]) > 4
    assert api.wait_for_pods(2)["elastic-1"]["metadata"]["name"] == pods["elastic-1"]["metadata"]["name"]
    assert not get_job_status(api, "elastic").get("failed")


def test_all_ranks_restart_when_one_fails_after_another_succeeds(api):
    script = 'echo attempt=$RANKWIRE_ATTEMPT; [ "$RANKWIRE_ATTEMPT $RANK" != "0 1" ] || { sleep 1; exit 3; }'
    apply_manifests(api, [build_supervised_shell_job(script, 3)])
    for log in wait_for_job_logs(api, "train"):
        assert re.findall(r"attempt=(\d)", log) == ["0", "1"]


@pytest.mark.parametrize(
    ("name", "environment", "leader_job", "expected_output"),
    [
        ("mpi", "openmpi5", "mpi-master", "world=2 sum=3"),
        pytest.param("tensorflow-ps", "tensorflow-ray", "served-chief", "world=3 weight=3.00", marks=slow),
        pytest.param("ray", "tensorflow-ray", "ray-head", "world=2 ran on ray-worker-0", marks=slow),
    ],
)
def test_servers_and_workers_exit_when_leader_task_completes(api, name, environment, leader_job, expected_output):
    objects = load_example(name, environment)
    jobs = {job_name: manifest for job_name, manifest in objects.items() if manifest["kind"] == "Job"}
    for manifest in jobs.values():
        get_pod_annotations(manifest)["rankwire.io/plugins"] += ", restart"
    apply_manifests(api, objects.values())
    logs = {job_name: "".join(wait_for_job_logs(api, job_name)) for job_name in jobs}
    assert expected_output in logs[leader_job]
    assert not any(map(parse_event, logs.values()))
    assert {pod["status"]["phase"] for pod in api.list("Pod")} == {"Succeeded"}
