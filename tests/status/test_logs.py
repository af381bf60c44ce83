"""`rankwire logs`."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.api import wait_until
from tests.support.cli import run_cli
from tests.support.manifests import build_annotations, build_job, build_manifest
from tests.support.stored_cluster import (
    build_running_state,
    build_terminated_state,
    format_log_line,
    format_time,
    set_state,
)


def read_logs(*arguments):
    result = run_cli("logs", "train", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


def test_options_select_ranks_tail_and_timestamps(running_pods):
    assert read_logs() == ["[rank 0] a", "[rank 1] b", "[rank 0] c", "[rank 1] d"]
    assert read_logs("--rank", "1") == ["[rank 1] b", "[rank 1] d"]
    assert read_logs("--tail", "1", "--rank", "0, 1") == ["[rank 0] c", "[rank 1] d"]
    assert read_logs("--tail", "0") == []
    assert read_logs("--timestamps")[0] == f"{format_time(-9)[:-1]}.000000000Z [rank 0] a"


def test_error_lists_valid_values_when_rank_or_container_is_unknown(running_pods):
    assert "no rank '2'; use one of 0, 1" in run_cli("logs", "train", "--rank", "2").stderr
    assert "no container 'mian'; use one of main" in run_cli("logs", "train", "-c", "mian").stderr


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 1, 50, 4000, 9000])), max_size=30))
def test_merge_prints_each_line_once_in_order(cluster, running_pods, ranks_and_lengths):
    cluster.logs = {"train-0-a": [], "train-1-a": []}
    for index, (rank, length) in enumerate(ranks_and_lengths):
        cluster.logs[f"train-{rank}-a"].append(format_log_line(index / 7, "x" * length))
    assert read_logs() == [f"[rank {rank}] {'x' * length}" for rank, length in ranks_and_lengths]


def test_merge_sorts_by_utc_when_nodes_have_different_time_zones(cluster, running_pods):
    cluster.logs["train-0-a"] = [b"2030-01-01T01:00:00.000000000Z first\n", b"2030-01-01T01:00:02.000000000Z third"]
    cluster.logs["train-1-a"] = [b"2030-01-01T09:00:01.000000000+08:00 second\n"]
    assert [line.split()[-1] for line in read_logs()] == ["first", "second", "third"]


def test_output_escapes_control_characters_and_invalid_utf8(cluster, running_pods):
    cluster.logs = {
        "train-0-a": [format_log_line(0, "\x1b]0;title\x07\ta\rb\x9b é\r"), format_log_line(1, b"\xff")],
        "train-1-a": [],
    }
    assert read_logs() == ["[rank 0] \\x1b]0;title\\x07\ta\\rb\\x9b é", "[rank 0] \\xff"]


def test_only_last_frame_of_progress_bar_is_printed(cluster, running_pods):
    cluster.logs = {"train-0-a": [format_log_line(0, "\r 10%|#\r 50%|##\r100%|###")], "train-1-a": []}
    assert read_logs() == ["[rank 0] 100%|###"]


def build_progress_bar(percentages):
    return "".join(f"\r{percentage:3}%|{'#' * 2000}|" for percentage in percentages).encode()


def test_long_progress_bar_is_not_split_into_lines(cluster, running_pods):
    cluster.logs = {"train-0-a": [format_log_line(0, build_progress_bar(range(101)))], "train-1-a": []}
    assert read_logs() == [f"[rank 0] 100%|{'#' * 2000}|"]


def test_follow_prints_progress_bar_before_its_line_ends(cluster, running_pods, spawn_cli):
    # As in containerd's log, a piece of a line has no newline, and only the first piece has a timestamp.
    lines = [format_log_line(0, build_progress_bar(range(8))).removesuffix(b"\n")]
    cluster.logs = {"train-0-a": lines, "train-1-a": []}
    process = spawn_cli("logs", "train", "-f")
    wait_until(lambda: any("follow=true" in path for path in cluster.requests), timeout=60)
    lines.append(build_progress_bar(range(8, 17))[:-1000])
    wait_until(lambda: " 15%" in process.log.read_text())
    lines.append(b"|\r100%|#| loss=0.1\n" + format_log_line(1, "done"))
    wait_until(lambda: "done" in process.log.read_text())
    output = process.log.read_text()
    assert output.splitlines()[-2:] == ["[rank 0] 100%|#| loss=0.1", "[rank 0] done"]
    assert "\\r" not in output


def test_read_times_out_when_kubelet_does_not_respond(cluster, running_pods, monkeypatch):
    class BlockedLog(list):
        def __len__(self):
            wait_until(lambda: cluster.is_closed, timeout=60)
            return 0

    monkeypatch.setattr("rankwire.logs.read._RESPONSE_TIMEOUT_SECONDS", 0.1)
    cluster.logs["train-1-a"] = BlockedLog()
    result = run_cli("logs", "train", "--rank", "1")
    assert "train-1-a on node node: the kubelet did not respond" in result.stderr


def test_oversized_line_is_split_without_loss(cluster, running_pods):
    cluster.logs = {"train-0-a": [format_log_line(0, "x" * 300_000)], "train-1-a": []}
    lines = read_logs()
    assert len(lines) > 1
    assert "".join(lines).count("x") == 300_000


def test_label_is_hostname_when_pod_has_no_rank(cluster):
    annotations = build_annotations(plugins="pytorch", elastic="{minReplicas: 1, maxReplicas: 2}")
    cluster.start(build_manifest("StatefulSet", "train", 2, annotations))
    cluster.logs = {"train-0": [format_log_line(0, "a")], "train-1": [format_log_line(1, "b")]}
    assert read_logs("--rank", "train-1") == ["[train-1] b"]


def test_other_logs_are_printed_when_one_node_is_unreachable(cluster, running_pods):
    cluster.logs["train-1-a"] = 500
    result = run_cli("logs", "train")
    assert result.exit_code == 2
    assert result.stdout == "[rank 0] a\n[rank 0] c\n"
    assert "cannot read the log of train-1-a on node node" in result.stderr


def test_follow_continues_across_restart_replacement_and_outage(
    cluster, workload, running_pods, spawn_cli, finish_workload
):
    process = spawn_cli("logs", "train", "-f")

    def wait_for_output(text):
        wait_until(lambda: text in process.log.read_text(), timeout=60)

    wait_for_output("[rank 1] d")
    cluster.logs["train-0-a"].append(format_log_line(-5, "live"))
    wait_for_output("live")
    # The container writes its last line while no stream is open, so only the previous log has that line.
    cluster.logs["train-0-a", "previous"] = [*cluster.logs["train-0-a"], format_log_line(-4.9, "exiting")]
    set_state(running_pods[0], build_running_state(-4), restartCount=1, lastState=build_terminated_state(1, -5))
    cluster.logs["train-0-a"] = 400
    wait_for_output("exiting")
    cluster.logs["train-0-a"] = [format_log_line(-4, "restarted")]
    wait_for_output("restarted")
    cluster.is_down = True
    wait_for_output("; retrying")
    cluster.objects.remove(running_pods[1])
    cluster.logs["train-1-ab"] = [format_log_line(-3, "replaced")]
    for pod in (running_pods[0], cluster.replace(running_pods[1], -3)):
        set_state(pod, build_terminated_state(0, 0))
    finish_workload(workload, "Complete", offset=0)
    cluster.is_down = False
    assert process.popen.wait(60) == 0
    lines = [line for line in process.log.read_text().splitlines() if line.startswith("[")]
    assert lines[4:] == ["[rank 0] live", "[rank 0] exiting", "[rank 0] restarted", "[rank 1] replaced"]


def test_follow_opens_one_stream_per_pod_in_large_job(cluster, spawn_cli):
    workload = build_job(size=1)
    [pod] = cluster.start(workload)
    workload["spec"] |= {"completions": 150, "parallelism": 150}
    for index in range(1, 150):
        pod = cluster.replace(pod, -500)
        pod["metadata"]["labels"]["rankwire.io/index"] = str(index)
    cluster.logs = {stored["metadata"]["name"]: [] for stored in cluster.objects if stored["kind"] == "Pod"}
    spawn_cli("logs", "train", "-f")
    wait_until(lambda: sum("follow=true" in path for path in cluster.requests) == 150, timeout=60)
