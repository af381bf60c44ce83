"""The pure functions that name the ranks for which a job waits, and the classification of stacks and usage."""

import pytest

from rankwire.supervisor import stacks
from rankwire.supervisor.stacks import Frame
from rankwire.supervisor.stall_diagnosis import diagnose_stall
from rankwire.supervisor.straggler_diagnosis import find_stragglers
from rankwire.supervisor.usage import IdleTimer, Usage
from tests.supervisor.ranks import build_sample, build_timeline_sample, list_step_counts

PACKAGES = "/opt/venv/lib/python3.12/site-packages"
GLOO_WAIT = frozendict(is_communicating=True)
NCCL_WAIT = frozendict(idle_seconds=0)  # spins in a later synchronization, such as `loss.item()`


def list_blocking_ranks(samples):
    return [sample.rank for sample in diagnose_stall(samples).blocking]


def build_waiting_samples(ranks, count=8, fields=GLOO_WAIT):
    return [build_sample(rank, {"0": count}, **fields) for rank in ranks]


@pytest.mark.parametrize("fields", [GLOO_WAIT, NCCL_WAIT])
def test_idle_rank_that_is_behind_is_named_and_stuck(fields):
    samples = [build_sample(0, {"0": 7}), *build_waiting_samples([1, 2], fields=fields)]
    assert list_blocking_ranks(samples) == [0]
    assert diagnose_stall(samples).stuck_seconds == 200


def test_rank_that_waits_in_another_group_is_not_named():
    samples = [
        build_sample(0, {"tensor-0": 7, "data-0": 3}),
        build_sample(1, {"tensor-0": 8, "data-1": 3}, **NCCL_WAIT),
        build_sample(2, {"tensor-1": 9, "data-0": 4}, **NCCL_WAIT),
        build_sample(3, {"tensor-1": 9, "data-1": 4}, **NCCL_WAIT),
    ]
    assert list_blocking_ranks(samples) == [0]


def test_gloo_pipeline_stage_is_named_although_its_sends_put_it_ahead():
    assert list_blocking_ranks([*build_waiting_samples([0, 2]), build_sample(1, {"0": 16})]) == [1]


def test_process_that_was_stopped_inside_collective_is_named():
    assert list_blocking_ranks(
        [build_sample(0, {"0": 8}, is_stopped=True, **GLOO_WAIT), *build_waiting_samples([1])]
    ) == [0]


def test_rank_that_skipped_collective_is_named_by_its_stack():
    samples = [*build_waiting_samples([0, 1, 2]), build_sample(3, {"0": 11}, stack_hash=1, **GLOO_WAIT)]
    assert list_blocking_ranks(samples) == [3]


@pytest.mark.parametrize(
    "other_sample",
    [
        build_sample(1, {"0": 7}, idle_seconds=0),
        build_sample(1, {"0": 16}, seconds=0),
        build_sample(1, {"0": 8}, is_saving=True, **GLOO_WAIT),
        build_sample(1, {"0": 8}, is_in_debugger=True, **GLOO_WAIT),
    ],
    ids=["busy", "ahead but working", "saving", "debugger"],
)
def test_idle_rank_is_not_stuck_while_another_may_be_working(other_sample):
    assert not diagnose_stall([build_sample(0, {"0": 7}), other_sample, *build_waiting_samples([2])]).stuck_seconds


def test_deadlock_is_not_stuck_while_any_rank_uses_cpu():
    samples = [*build_waiting_samples([0, 1], fields=GLOO_WAIT | NCCL_WAIT), build_sample(2, {"0": 7}, **GLOO_WAIT)]
    assert not diagnose_stall(samples).stuck_seconds


def test_ranks_that_wait_for_no_peer_are_never_stuck():
    assert diagnose_stall(build_waiting_samples([0, 1], fields={})).stuck_seconds is None


def test_ranks_that_all_work_have_no_stall():
    assert diagnose_stall(build_waiting_samples([0, 1], fields={"seconds": 0})) is None


def list_straggler_ranks(counts, *, clock_offset=0.0, step_seconds=1.3):
    """Return the stragglers among three punctual ranks and rank 3, which has `counts`."""
    samples = [build_timeline_sample(rank, list_step_counts(0), step_seconds) for rank in range(3)]
    samples.append(build_timeline_sample(3, counts, step_seconds))
    return [sample.rank for sample in find_stragglers(samples, {0: 0, 1: 0, 2: 0, 3: clock_offset})]


@pytest.mark.parametrize(("late_share", "expected_ranks"), [(0.8, [3]), (0.3, []), (0, [])])
def test_straggler_is_late_for_most_of_each_step(late_share, expected_ranks):
    assert list_straggler_ranks(list_step_counts(late_share)) == expected_ranks


@pytest.mark.parametrize("options", [{"clock_offset": 1.0}, {"step_seconds": 0.01}])
def test_lag_that_clocks_could_explain_is_no_straggler(options):
    assert list_straggler_ranks(list_step_counts(0.8), **options) == []


def test_single_pause_is_no_straggler():
    ahead = [*range(6), *[6] * 20, *range(7, 13)]
    behind = [*range(6), *[5] * 20, *range(7, 13)]
    samples = [build_timeline_sample(0, ahead), build_timeline_sample(1, behind)]
    assert find_stragglers(samples, {0: 0, 1: 0}) == []


def test_pipeline_stage_with_fewer_operations_is_no_straggler():
    assert list_straggler_ranks([count // 2 for count in list_step_counts(0)]) == []


@pytest.mark.parametrize(
    ("paths", "expected_path"),
    [
        (["/usr/lib/python3.12/queue.py", f"{PACKAGES}/torch/a.py", "/code/data.py", "/code/t.py"], "/code/data.py"),
        (
            ["<frozen os>", f"{PACKAGES}/torch/a.py", f"{PACKAGES}/trl/b.py", "/opt/venv/bin/trl"],
            f"{PACKAGES}/trl/b.py",
        ),
    ],
)
def test_location_is_innermost_frame_of_users_code(paths, expected_path):
    assert stacks.find_location([Frame(path, 1, "run") for path in paths]) == f"{expected_path}:1 in run"


def test_truncated_stack_keeps_outer_frame_of_users_code():
    frames = [*[Frame(f"{PACKAGES}/torch/a.py", 1, "forward")] * 100, Frame("/code/t.py", 2, "main")]
    assert stacks.find_location(stacks.truncate_stack(frames)) == "/code/t.py:2 in main"


@pytest.mark.parametrize(
    ("function", "is_expected"),
    [
        ("save", True),
        ("_save_checkpoint", True),
        ("write_ckpt", True),
        ("save_for_backward", False),
        ("checkpoint", False),
    ],
)
def test_save_is_recognized_by_function_name(function, is_expected):
    assert stacks.is_saving([Frame("a.py", 1, function)]) == is_expected


@pytest.mark.parametrize(
    ("build_usage", "is_idle"),
    [
        (lambda time: Usage(0.02 * time, {"log": 100 * time}, is_runnable=time % 20 == 0), True),
        (lambda time: Usage(0.1 * time, {}, is_runnable=False), False),
        (lambda time: Usage(0, {"socket": 10_000 * time}, is_runnable=False), False),
        (lambda _: Usage(0, {}, is_runnable=True), False),
        (lambda _: Usage(0, None, is_runnable=False), False),
    ],
    ids=["polling", "throttled", "slow download", "starved", "unreadable"],
)
def test_only_background_usage_is_idle(build_usage, is_idle):
    timer = IdleTimer(0)
    for time in range(120):
        timer.record_usage({1: build_usage(time)}, time)
    assert (timer.last_active_time == 0) if is_idle else (timer.last_active_time > 100)
