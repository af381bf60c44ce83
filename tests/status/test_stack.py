"""`rankwire stack`."""

import json

import pytest

from rankwire.supervisor.codec import encode_json
from rankwire.supervisor.stacks import Frame, ProcessStack
from tests.status.workloads import build_supervised_job
from tests.support.cli import run_cli
from tests.support.manifests import build_job
from tests.support.stored_cluster import mark_node_unreachable

SUCCESS_MESSAGE = b'\x03{"status": "Success"}'
FAILURE_MESSAGE = b'\x03{"status": "Failure", "message": "command terminated with non-zero exit code"}'
WAITING_FRAMES = (Frame("/code/train.py", 30, "step"), Frame("/code/train.py", 50, "<module>"))


@pytest.fixture
def workload():
    return build_supervised_job()


@pytest.fixture
def exec_messages(cluster, pods):
    """Give each pod two ranks, of which rank 5 alone is in its data loader, and return the messages by pod."""
    stacks = [ProcessStack(rank, 40 + rank, WAITING_FRAMES) for rank in range(8)]
    stacks[5] = ProcessStack(5, 45, WAITING_FRAMES[1:], loader_frames=(Frame("/code/data.py", 9, "load"),))
    for index in range(4):
        cluster.exec_messages[f"train-{index}-a"] = build_messages(*stacks[2 * index : 2 * index + 2])
    return cluster.exec_messages


def build_messages(*stacks):
    output = b"".join(encode_json(stack) + b"\n" for stack in stacks)
    return [b"\x01", b"\x01" + output[:20], b"\x01" + output[20:], SUCCESS_MESSAGE]


def test_equal_stacks_are_grouped_with_minority_first(exec_messages):
    result = run_cli("stack", "train")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "Rank 5 (process 45 in train-2-a on node node)",
        "  /code/train.py:50 in <module>",
        "  in a data-loader worker:",
        "    /code/data.py:9 in load",
        "",
        "Ranks 0-4, 6-7 (7 processes in train-0-a, train-1-a, train-2-a, train-3-a)",
        "  /code/train.py:50 in <module>",
        "  /code/train.py:30 in step",
    ]


def test_rank_option_selects_global_rank_despite_failure_of_other_pod(exec_messages):
    exec_messages["train-0-a"] = 500
    result = run_cli("stack", "train", "--rank", "7", "-o", "json")
    [group] = json.loads(result.stdout)["stacks"]
    assert group["ranks"] == [{"rank": 7, "pod": "train-3-a", "node": "node", "pid": 47}]
    assert group["frames"][0] == {"path": "/code/train.py", "line": 30, "function": "step"}
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("rank", "expected_error"), [("8", "no process with rank 8; use one of 0, 1"), ("x", "--rank is 'x'")]
)
def test_invalid_rank_is_refused(exec_messages, rank, expected_error):
    result = run_cli("stack", "train", "--rank", rank)
    assert result.exit_code == 2
    assert expected_error in result.stderr


def test_control_characters_from_pod_are_escaped(exec_messages):
    exec_messages["train-0-a"] = build_messages(ProcessStack(0, 1, (Frame("\x1b]0;title\x07", 1, "a\nb"),)))
    exec_messages["train-1-a"] = [b"\x02\x1b[2J", FAILURE_MESSAGE]
    result = run_cli("stack", "train")
    assert "  \\x1b]0;title\\x07:1 in a\\nb" in result.stdout.splitlines()
    assert "train-1-a on node node: \\x1b[2J" in result.stderr


@pytest.mark.parametrize(
    ("messages", "expected_error"),
    [
        (500, "no route to the node"),
        ([FAILURE_MESSAGE], "command terminated with non-zero exit code"),
        ([b"\x01text", SUCCESS_MESSAGE], "the supervisor's output is invalid"),
        ([b"\x01"], "the connection was closed before the command had exited"),
        ([b"\x01" + bytes(1024 * 1024)] * 5, "the output exceeds the limit"),
    ],
    ids=["dead node", "exit code", "invalid output", "closed connection", "oversized output"],
)
def test_other_stacks_are_printed_when_one_pod_fails(exec_messages, messages, expected_error):
    exec_messages["train-1-a"] = messages
    result = run_cli("stack", "train")
    assert result.exit_code == 2
    assert "Rank 5 " in result.stdout
    assert f"cannot read the stacks of train-1-a on node node: {expected_error}" in result.stderr


def test_command_times_out_when_pod_does_not_respond(exec_messages, monkeypatch):
    monkeypatch.setattr("rankwire.reporting.stacks._COMMAND_TIMEOUT_SECONDS", 0.1)
    exec_messages["train-1-a"] = None
    assert "train-1-a on node node: the pod did not respond in 0.1 s" in run_cli("stack", "train").stderr


def test_no_command_runs_on_node_that_is_not_ready(cluster, pods, exec_messages):
    mark_node_unreachable(pods[1])
    assert "train-1-a on node node-b: the node is not ready" in run_cli("stack", "train").stderr
    assert [path for path in cluster.requests if "train-1-a/exec" in path] == []


def test_error_is_shown_when_no_process_trains(exec_messages):
    exec_messages.update(dict.fromkeys(exec_messages, (SUCCESS_MESSAGE,)))
    assert "no process of job train has created a process group" in run_cli("stack", "train").stderr


def test_old_supervisor_in_newly_admitted_pod_is_refused(exec_messages):
    traceback = b"Traceback:\njson.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)\n"
    exec_messages["train-1-a"] = [b"\x02" + traceback, FAILURE_MESSAGE]
    assert "from release 0.2.0 and has no stacks; delete and recreate the job" in run_cli("stack", "train").stderr


@pytest.mark.parametrize("workload", [build_supervised_job(job="train", task="worker", tasks="worker=4, board=1")])
def test_task_without_supervisor_is_skipped(cluster, exec_messages):
    cluster.start(build_job("board", 1, plugins="env", job="train", task="board", tasks="worker=4, board=1"))
    assert "board-0-a" in run_cli("status", "train").stdout
    result = run_cli("stack", "train")
    assert result.stderr == ""
    assert result.exit_code == 0


@pytest.mark.parametrize("workload", [build_supervised_job(plugins="pytorch")])
def test_unsupervised_job_is_refused(pods):
    assert "add restart to rankwire.io/plugins" in run_cli("stack", "train").stderr
