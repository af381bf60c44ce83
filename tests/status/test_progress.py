"""Progress, stalls and their notes in `status`, `list` and `wait`."""

import copy
import time

import pytest

from rankwire.supervisor.notices import Failure, FailureReason
from rankwire.supervisor.progress import Activity, BlockingRank, Progress, Stall, StallKind
from rankwire.supervisor.status import LostPod, Phase
from tests.status.workloads import build_supervised_job
from tests.support.cli import run_cli
from tests.support.manifests import build_job
from tests.support.stored_cluster import NOW, format_time

# The report's time is in the future, so that no time is added to these totals.
PROGRESS = Progress(
    start_time=NOW + 80_000,
    time=NOW + 84_000,
    activity=Activity.TRAINING,
    training_seconds=3720,
    starting_seconds=100,
    stalled_seconds=150,
    step_count=12_400,
    step_seconds=0.3,
)
LOADER_RANK = BlockingRank(5, "train-2-a", "/code/train.py:41 in load")
STALL = Stall(StallKind.STALLED, NOW - 50, (LOADER_RANK,), 1, world_size=8, is_idle=True, restart_timeout=120)


@pytest.fixture
def workload():
    return build_supervised_job()


def build_past_progress(activity):
    return Progress(start_time=NOW - 1100, time=NOW - 1000, activity=activity, training_seconds=100, step_count=9)


def test_status_and_list_show_steps_step_time_and_goodput(store_status, fetch_report):
    store_status(progress=PROGRESS)
    lines = run_cli("status", "train").stdout.splitlines()
    assert "Steps: 12,400, at 300ms per step" in lines
    assert "Goodput: 93% (training 1h2m, waiting for pods 30s, starting 1m40s, stalled 2m30s)" in lines
    assert run_cli("list").stdout.split()[-4:-1] == ["12400", "300ms", "93%"]
    assert fetch_report()["progress"] == {
        "steps": 12_400,
        "step_seconds": 0.3,
        "goodput": 0.93,
        "seconds": {"waiting": 30, "starting": 100, "training": 3720, "stalled": 150},
        "discarded_steps": 0,
    }
    assert fetch_report()["notes"] == []


def test_goodput_is_omitted_until_first_step(store_status, fetch_report):
    store_status(progress=copy.replace(PROGRESS, step_count=0, step_seconds=0))
    assert fetch_report()["progress"]["goodput"] is None
    assert "Goodput" not in run_cli("status", "train").stdout
    assert run_cli("list").stdout.split()[-4:-1] == ["0", "-", "-"]


@pytest.mark.parametrize(
    ("activity", "fields", "expected_activity"),
    [
        (Activity.TRAINING, {}, "training"),
        (Activity.STALLED, {}, "stalled"),
        (Activity.STARTING, {}, "starting"),
        (Activity.TRAINING, {"pod": "train-0-deleted"}, "waiting"),
        (Activity.TRAINING, {"lost_pods": (LostPod("train-0.train", 0, "train-0-a", NOW, "train-1-a"),)}, "waiting"),
        (Activity.TRAINING, {"phase": Phase.SUCCEEDED}, None),
    ],
)
def test_time_since_report_is_charged_to_one_activity(store_status, fetch_report, activity, fields, expected_activity):
    store_status(progress=build_past_progress(activity), **fields)
    seconds_by_activity = fetch_report()["progress"]["seconds"]
    extended_activities = [name for name, seconds in seconds_by_activity.items() if seconds >= 1000]
    assert extended_activities == ([expected_activity] if expected_activity else [])


def test_progress_and_stall_end_when_workload_fails_without_final_report(
    workload, store_status, fetch_report, finish_workload
):
    store_status(progress=build_past_progress(Activity.TRAINING), stall=STALL)
    finish_workload(workload, "Failed")
    report = fetch_report()
    assert report["progress"]["goodput"] == 1
    assert report["stall"] is None
    assert report["finished"] == format_time(-100)


def test_note_is_shown_when_progress_is_outdated(store_status, fetch_report):
    store_status(progress=build_past_progress(Activity.TRAINING))
    assert "steps and stalls since then are unknown" in fetch_report()["notes"][0]
    store_status(progress=build_past_progress(Activity.STALLED))
    assert fetch_report()["notes"] == []


def test_note_is_shown_when_attempt_repeats_steps(store_status, fetch_report):
    store_status(1, progress=copy.replace(PROGRESS, discarded_step_count=1200))
    [note] = fetch_report()["notes"]
    assert "loaded no checkpoint, so it repeats 1,200 steps" in note
    assert "docs/checkpoints.md" in note


def test_stall_names_rank_pod_node_line_and_restart_time(store_status, fetch_report):
    store_status(progress=PROGRESS, stall=STALL)
    report = fetch_report()
    assert report["state"] == "running"
    assert report["exit_code"] == 1
    assert report["problems"]["stalled"] == (
        f"since {format_time(-50)}, the other ranks wait for rank 5 (pod train-2-a on node node) at /code/train.py:41 "
        "in load; that rank is idle, and the job restarts after 120 s of idleness, "
        f"at {format_time(70)} at the earliest"
    )
    assert report["stall"]["ranks"] == [
        {"rank": 5, "pod": "train-2-a", "node": "node", "location": "/code/train.py:41 in load"}
    ]


@pytest.mark.parametrize(
    ("changes", "expected_text"),
    [
        ({"is_idle": False}, "is not idle, and the job restarts only after 120 s of idleness"),
        ({"restart_timeout": 0}, "the job will not restart for this stall"),
        ({"rank_count": 3}, "in load, and 2 more; those ranks are idle"),
        ({"rank_count": 8}, "stalled: no rank has advanced since"),
        ({"kind": StallKind.STRAGGLER}, "straggler: at every step since"),
        ({"ranks": (BlockingRank(5, "train-2-a", "\x1b[2J\n"),)}, "at \\x1b[2J\\n;"),
    ],
)
def test_problem_text_follows_stall(store_status, changes, expected_text):
    store_status(progress=PROGRESS, stall=copy.replace(STALL, **changes))
    assert expected_text in run_cli("status", "train").stdout


def test_stall_of_deleted_leader_is_not_a_problem(store_status, fetch_report):
    store_status(pod="train-0-deleted", progress=PROGRESS, stall=STALL)
    assert "stalled" not in fetch_report()["problems"]


def test_event_of_past_stall_is_not_a_problem(cluster, workload, pods, store_status, fetch_report):
    store_status(progress=PROGRESS)
    cluster.warn(workload, "JobStalled", "the other ranks wait")
    pods[1]["status"]["phase"] = "Pending"
    assert "controller" not in fetch_report()["problems"]


@pytest.mark.parametrize("kind", StallKind)
def test_wait_does_not_end_on_stall(store_status, kind):
    store_status(progress=PROGRESS, stall=copy.replace(STALL, kind=kind))
    assert run_cli("wait", "train", "--timeout", "100ms").exit_code == 3


def test_stalled_failure_names_its_ranks(store_status, fetch_report):
    failure = Failure("train-2-a", 2, FailureReason.STALLED, NOW - 5, message="rank 5 at /code/train.py:41 in load")
    store_status(1, progress=PROGRESS, failures=(failure,))
    [row] = fetch_report()["failures"]
    assert row["cause"] == "stalled"
    assert row["exit_code"] is None
    assert "rank 2 (pod train-2-a) stalled (rank 5 at /code/train.py:41 in load)" in run_cli("status", "train").stdout


@pytest.mark.parametrize(
    ("workload", "expected_reason"),
    [
        (build_supervised_job(plugins="pytorch"), "does not have the plugin restart"),
        (build_job(plugins="pytorch"), "neither the plugin restart nor a container command"),
        (build_supervised_job(plugins="jax, restart"), "does not have the plugin pytorch"),
        (build_supervised_job(elastic="1:4"), "the job is elastic"),
        (build_supervised_job(plugins="{pytorch: [--world-check=false, --launcher=none], restart: []}"), "no hook"),
    ],
)
def test_note_says_why_stalls_are_not_watched(pods, fetch_report, expected_reason):
    note = fetch_report()["notes"][-1]
    assert note.startswith("stalls are not watched, because")
    assert expected_reason in note


def test_stalls_are_not_watched_under_old_supervisor(pods, fetch_report):
    for pod in pods:
        del pod["metadata"]["labels"]["rankwire.io/supervised"]
    assert "stalls are not watched, because the job's supervisors are from release 0.2.0" in fetch_report()["notes"][-1]


def test_missing_samples_are_noted_only_well_into_attempt(store_status, fetch_report):
    store_status(phase_time=time.time())
    assert fetch_report()["notes"] == []
    store_status(phase_time=NOW - 500)
    assert "no training process has sent a sample" in fetch_report()["notes"][0]
