"""`status`, `wait` and `logs` with a real scheduler and kubelet. Tests with no node cover the other problem causes."""

import json

import pytest

from tests.e2e.cluster import get_setting, get_status, run_kubectl
from tests.e2e.training import TRAINING_COMMANDS, TrainingJob, build_training_workload
from tests.e2e.workloads import configure_pod_spec, get_main_container
from tests.support.api import wait_until
from tests.support.manifests import build_annotations, build_job, build_manifest
from tests.support.processes import RANKWIRE, Process, build_environment, run_command

STATE_MOUNT = {"name": "state", "mountPath": "/state"}


def create_stateful_set(api, pod=None, **container):
    spec = configure_pod_spec({"containers": [{"name": "main"}], **(pod or {})})
    spec["containers"][0] |= {"command": ["sleep", "600"], **container}
    api.create(build_manifest("StatefulSet", "train", 2, annotations=build_annotations(plugins="pytorch"), pod=spec))


def get_problems_text(api):
    return "\n".join(f"{problem['cause']}: {problem['message']}" for problem in get_status(api)["problems"])


def test_status_reports_no_problem_for_running_job(api):
    create_stateful_set(api)
    expected_states = [(0, "Running"), (1, "Running")]
    wait_until(lambda: [(pod["rank"], pod["state"]) for pod in get_status(api)["pods"]] == expected_states, 60)
    wait_until(lambda: not get_problems_text(api))


@pytest.mark.parametrize(
    ("container_fields", "expected_fragments"),
    [
        ({"resources": {"limits": {"example.com/gpu": "1"}}}, ("unscheduled: ", "Insufficient example.com/gpu")),
        ({"image": "localhost/absent", "imagePullPolicy": "Never"}, ("stuck: ", "ErrImageNeverPull")),
        (
            {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "a"}}}]},
            ("stuck: ", 'secret "absent" not found'),
        ),
        ({"command": ["false"]}, ("stuck: ", "container main exited with 1")),
    ],
    ids=["no GPU", "no image", "no Secret", "crashes"],
)
def test_status_reports_container_that_cannot_start(api, container_fields, expected_fragments):
    create_stateful_set(api, **container_fields)

    def is_reported():
        report = get_problems_text(api)
        return all(fragment in report for fragment in expected_fragments)

    wait_until(is_reported, 90)


def test_status_reports_volume_that_cannot_be_mounted(api):
    volumes = [{"name": "data", "configMap": {"name": "absent"}}]
    create_stateful_set(api, {"volumes": volumes}, volumeMounts=[{"name": "data", "mountPath": "/data"}])
    wait_until(lambda: 'configmap "absent" not found' in get_problems_text(api), 60)


def build_shell_job(script, *sidecars):
    pod = configure_pod_spec({"containers": [{"name": "main", "command": ["sh", "-c", script]}]})
    pod["containers"] += [pod["containers"][0] | sidecar for sidecar in sidecars]
    return build_job(pod=pod)


def test_status_reports_replacement_time_and_stranded_rank_after_peer_exits(api):
    api.create(build_shell_job("sleep $((RANK * 3)); exit $((RANK * 3))"))
    replacement_time = wait_until(lambda: get_status(api)["restarts"]["next_at"], 60)
    wait_until(lambda: len(api.list("Pod")) == 3, 60)
    assert max(pod["metadata"]["creationTimestamp"] for pod in api.list("Pod")) >= replacement_time
    assert "stranded: rank 0" in get_problems_text(api)
    failure = get_first_failure(api)
    assert failure["rank"] == 1
    assert failure["exit_code"] == 3


@pytest.mark.slow
def test_status_reports_sidecar_that_blocks_pod_completion(api):
    api.create(build_shell_job("true", {"name": "proxy", "command": ["sleep", "600"]}))
    wait_until(lambda: "proxy is still running" in get_problems_text(api), 90, interval=2)


@pytest.mark.slow
@pytest.mark.parametrize("plugins", ["pytorch", "pytorch, restart"])
def test_status_reports_evicted_pod(api, plugins):
    manifest = build_shell_job("[ $RANK = 0 ] || head -c 5000000 /dev/zero >/state/data; exec sleep 600")
    template = manifest["spec"]["template"]
    template["metadata"]["annotations"] = build_annotations(plugins=plugins)
    template["spec"].setdefault("volumes", []).append({"name": "state", "emptyDir": {"sizeLimit": "1Mi"}})
    template["spec"]["containers"][0].setdefault("volumeMounts", []).append(STATE_MOUNT)
    api.create(manifest)
    wait_until(lambda: (get_first_failure(api) or {}).get("reason") == "Evicted", 240, interval=2)
    failure = get_first_failure(api)
    assert failure["rank"] == 1
    assert "exceeds the limit" in failure["what"]


def get_first_failure(api):
    return get_status(api)["first_failure"]


def build_fault_schedule(fault_count):
    """Return `fault_count` pairs of rank and fault. Ranks cycle from 2, and the fault alternates after every four."""
    return [((index + 2) % 4, ("crash", "kill")[index // 4 % 2]) for index in range(fault_count)]


def assert_failure_matches(failure, rank, fault):
    print(f"injected {fault} in rank {rank}: {failure}")
    assert failure["rank"] == rank
    # A failed Job deletes its running pods, so the pod and its log may no longer exist.
    if failure["pod"]:
        expected_error = "ValueError: injected fault" if fault == "crash" else "exitcode: -9"
        assert expected_error in "".join(failure["log"][-1:])


@pytest.mark.parametrize("fault_count", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_status_and_wait_report_first_failed_rank(api, fault_count):
    for rank, fault in build_fault_schedule(fault_count):
        manifest = build_training_workload(TRAINING_COMMANDS["pytorch"], 4, plugins="pytorch")
        manifest["spec"]["backoffLimitPerIndex"] = 0
        get_main_container(manifest)["env"].append({"name": "RANKWIRE_ATTEMPT", "value": "0"})
        TrainingJob(api, manifest).trigger_action(f"train-{rank}", fault)
        result = run_command("wait", "train", "-n", api.namespace, "-o", "json", kubeconfig=get_setting("KUBECONFIG"))
        assert result.returncode == 1, result.stderr
        assert_failure_matches(json.loads(result.stdout)["first_failure"], rank, fault)
        assert_failure_matches(get_first_failure(api), rank, fault)
        run_kubectl("delete", "--cascade=foreground", "job/train", "configmap/code", namespace=api.namespace)


@pytest.mark.slow
def test_status_reports_first_failed_rank_under_restart(api):
    job = TrainingJob(
        api,
        build_training_workload(
            TRAINING_COMMANDS["pytorch"], 4, plugins="{pytorch: [], restart: [--max-restarts=20, --backoff=0]}"
        ),
    )
    for restart_count, (rank, fault) in enumerate(build_fault_schedule(20), 1):
        job.trigger_action(f"train-{rank}", fault)
        job.wait_for_next_attempt()
        wait_until(lambda count=restart_count: get_status(api)["restarts"]["used"] == count)
        wait_until(lambda: get_status(api)["state"] == "running")
        assert_failure_matches(get_first_failure(api), rank, fault)


def test_logs_follow_container_restart_and_pod_replacement(api, tmp_path):
    script = "n=$(ls /state | wc -l); touch /state/$n; echo run $n of $RANK; [ $n$RANK != 00 ] && exec sleep 600"
    create_stateful_set(
        api, {"volumes": [{"name": "state", "emptyDir": {}}]}, command=["sh", "-c", script], volumeMounts=[STATE_MOUNT]
    )
    command = [*RANKWIRE, "logs", "train", "-f", "-n", api.namespace]
    with Process(command, tmp_path / "output", build_environment(get_setting("KUBECONFIG"))) as process:

        def read_rank_lines():
            return sorted(line for line in process.log.read_text().splitlines() if line.startswith("["))

        expected = ["[rank 0] run 0 of 0", "[rank 0] run 1 of 0", "[rank 1] run 0 of 1"]
        wait_until(lambda: read_rank_lines() == expected, 90)
        api.delete("Pod", "train-1")
        wait_until(lambda: read_rank_lines() == [*expected, expected[-1]], 60)
        failure = get_first_failure(api)
        assert failure["rank"] == 0
        assert failure["log"] == ["run 0 of 0"]
        api.delete("StatefulSet", "train")
        assert process.popen.wait(60) == 0
