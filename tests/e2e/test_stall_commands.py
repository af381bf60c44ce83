"""`status`, `stack`, `logs` and the Events on real pods that stall or draw a progress bar."""

import json
import re
from pathlib import Path

import pytest

from tests.e2e.cluster import get_setting, get_status, run_kubectl
from tests.e2e.workloads import build_env, build_supervised_shell_job, configure_pod_spec, get_main_container
from tests.support.api import wait_until
from tests.support.manifests import build_job
from tests.support.processes import RANKWIRE, Process, build_environment, run_command

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).with_name("stalling.py").read_text()
# These 40 KB exceed containerd's limit of 16 KiB for one log entry, and the line never ends.
PROGRESS_BAR_SCRIPT = 'sleep 5; for i in $(seq 400); do printf "\\r%3d it/s %090d" $i 0; done; sleep 600'


def run_in_namespace(api, *arguments):
    result = run_command(*arguments, "-n", api.namespace, kubeconfig=get_setting("KUBECONFIG"))
    assert result.stdout, result.stderr
    return result.stdout


def find_marked_line(action):
    return next(index for index, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith(f"# line: {action}"))


def test_stalled_rank_is_named_by_status_event_and_stack(api):
    job = build_supervised_shell_job(
        "printenv SCRIPT >/tmp/train.py; torchrun --nproc-per-node=2 /tmp/train.py", flags="--stall-timeout=60"
    )
    get_main_container(job)["env"] = [
        *get_main_container(job).get("env", ()),
        *build_env({"SCRIPT": SCRIPT, "CONTROL": "/tmp"}),
    ]
    api.create(job)
    progress = wait_until(lambda: (row := get_status(api)["progress"]) and row["step_seconds"] and row, 240, 5)
    assert 0 < progress["goodput"] < 1
    assert re.search(r"running +2/2 +0/6 +\d+ +[\d.]+m?s +\d+%", run_in_namespace(api, "list"))

    pod = api.wait_for_pods(2)["train-1"]
    pod_name = pod["metadata"]["name"]
    run_kubectl("exec", pod_name, "--", "sh", "-c", "echo 1 3 sleep-in-loader >/tmp/request", namespace=api.namespace)
    [problem] = wait_until(lambda: [row for row in get_status(api)["problems"] if row["cause"] == "stalled"], 120, 2)
    location = f"/tmp/train.py:{find_marked_line('sleep-in-loader')} in __getitem__"
    expected_text = f"rank 3 (pod {pod_name} on node {pod['spec']['nodeName']}) at {location}"
    assert expected_text in problem["message"]

    minority, *others = json.loads(run_in_namespace(api, "stack", "train", "-o", "json"))["stacks"]
    assert [process["rank"] for process in minority["ranks"]] == [3]
    assert "{path}:{line} in {function}".format(**minority["frames"][0]) == location
    assert [process["rank"] for group in others for process in group["ranks"]] == [0, 1, 2]

    [failure] = wait_until(lambda: get_status(api)["failures"], 180, 5)
    assert failure["cause"] == "stalled"
    assert location in failure["what"]
    [event] = api.list_warning_events("JobStalled")
    assert expected_text in event["message"]
    run_kubectl("exec", pod_name, "--", "rm", "/tmp/request", namespace=api.namespace)
    wait_until(lambda: any("loaded no checkpoint" in note for note in get_status(api)["notes"]), 180, 5)
    print(run_in_namespace(api, "status", "train"))


def test_logs_prints_progress_bar_before_its_line_ends(api, tmp_path):
    pod = configure_pod_spec({"containers": [{"name": "main", "command": ["sh", "-c", PROGRESS_BAR_SCRIPT]}]})
    api.create(build_job("train", 1, pod, plugins="pytorch"))
    command = [*RANKWIRE, "logs", "train", "-f", "-n", api.namespace]
    with Process(command, tmp_path / "output", build_environment(get_setting("KUBECONFIG"))) as process:
        wait_until(lambda: re.search(r"^\[rank 0\] +\d+ it/s", process.log.read_text(), re.MULTILINE), 90)
