"""Tests of the stored status, the termination message, log excerpts and training events."""

import json
import random
from dataclasses import replace

import pytest

from rankwire.supervisor import notices, status
from rankwire.supervisor.codec import DecodeError
from rankwire.supervisor.errors import ErrorTracker
from rankwire.supervisor.notices import Failure, FailureReason, RestartEvent
from rankwire.supervisor.status import LostPod, Phase, Role, merge_status, parse_status
from rankwire.supervisor.training_events import EventKind, TrainingEvent, TrainingTracker
from tests.fuzz.run import mutate_json
from tests.fuzz.supervisor import STATUS, fuzz_reports, generate_report_seeds

FAILURE = Failure("pod", 1, FailureReason.EXITED, time=1_800_000_000.25, code_or_signal=7)
STORED_STATUS = (
    '{"version":1,"pod":"leader","phase":"waiting","instance":"instance","sequence":3,"attempt":1,"max_restarts":6,'
    '"history":{"lineage":"lineage","total_restart_count":2,"counted_restart_count":1,'
    '"recent_failures":[{"time":1.5,"count":2}],"initial_failure":{"pod":"pod","rank":1,"reason":"exited","time":1.5,'
    '"code_or_signal":7,"log_lines":["Error"]}},'
    '"failures":[{"pod":"pod","rank":1,"reason":"exited","time":1.5,"code_or_signal":7,"log_lines":["Error"]}],'
    '"next_attempt_time":9.0,"waiting_for":["a-2.a"],"waiting_count":1,'
    '"lost_pods":[{"hostname":"a-2.a","rank":2,"pod":"lost","since":1.0,"reporter":"leader"}],'
    '"replacements":[{"pod":"pod","rank":1,"reason":"repeated_failure","time":2.0,"should_avoid_node":true}],'
    '"stopping_leader":{"instance":"instance","deadline":30.0},'
    '"progress":{"start_time":1.0,"time":9.0,"activity":"training","training_seconds":5.0,"step_count":10,'
    '"step_seconds":0.5},"stall":{"kind":"stalled","since":8.0,'
    '"ranks":[{"rank":1,"pod":"pod","location":"train.py:1 in main"}],"rank_count":1,"world_size":3}}'
)


def test_stored_status_is_readable_and_unknown_fields_are_ignored():
    assert parse_status(STORED_STATUS) == STATUS
    assert parse_status(STORED_STATUS.replace('"rank"', '"newer":[{}],"rank"')) == STATUS


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"version": 2}, "version is 2"),
        ({"attempt": True}, "type of attempt is bool"),
        ({"phase": "paused"}, "must be one of waiting"),
        ({"phase_time": float("nan")}, "phase_time must be at least 0"),
        ({"pod": "x" * 1025}, "length of pod is 1025"),
        ({"waiting_for": ["a"] * 65}, "length of waiting_for is 65"),
        ({"failures": [{}]}, "lacks a required field"),
        ({"padding": "x" * status.MAX_STATUS_BYTES}, "status size"),
    ],
)
def test_invalid_status_is_rejected(changes, expected_message):
    with pytest.raises(DecodeError, match=expected_message):
        parse_status(json.dumps(json.loads(STORED_STATUS) | changes))


def test_mutated_report_is_rejected_or_merges_idempotently():
    rng = random.Random(0)
    seeds = list(generate_report_seeds())
    for _ in range(500):
        fuzz_reports(mutate_json(rng, rng.choice(seeds), rng.choice(seeds)))


def test_delayed_report_does_not_overwrite_newer_status():
    assert merge_status(STATUS, replace(STATUS, sequence=2, phase=Phase.RUNNING)) == STATUS


def test_repeated_report_of_stopping_leader_does_not_overwrite_successor():
    successor_report = replace(STATUS, pod="successor", instance="successor", stopping_leader=None)
    final_report = replace(STATUS, sequence=4, stopping_leader=None)
    stored = STATUS
    for report in (successor_report, final_report, replace(successor_report, sequence=4), final_report):
        stored = merge_status(stored, report)
    assert stored.pod == "successor"
    assert stored.stopping_leader.deadline == 0


def test_member_report_changes_only_its_own_lost_pods():
    own_entry = LostPod("a-0.a", 0, "leader", 5.0, reporter="member")
    entries = (own_entry, replace(own_entry, reporter="other"))
    report = replace(STATUS, pod="member", role=Role.MEMBER, phase=Phase.FAILED, lost_pods=entries)
    assert merge_status(STATUS, report) == replace(STATUS, lost_pods=(own_entry, *STATUS.lost_pods))


def test_elastic_reports_keep_failures_and_requests_of_every_pod():
    first = replace(STATUS, role=Role.ELASTIC, pod="pod")
    request = replace(STATUS.replacements[0], pod="second")
    second = replace(first, pod="second", instance="second", failures=(FAILURE,), replacements=(request,))
    merged = merge_status(first, second)
    assert merged.failures == (*first.failures, FAILURE)
    assert set(merged.replacements) == {*first.replacements, request}


def test_elastic_job_stays_running_when_one_pod_is_deleted():
    running = replace(STATUS, role=Role.ELASTIC, phase=Phase.RUNNING)
    assert merge_status(running, replace(running, sequence=4, phase=Phase.WAITING)).phase is Phase.RUNNING


def test_termination_message_is_readable_by_text_parser_when_log_quotes_an_event():
    event = RestartEvent(6, 6, FAILURE, is_final=True)
    quoted_line = str(RestartEvent(1, 2, replace(FAILURE, pod="other")))
    detailed_event = replace(event, failure=replace(FAILURE, log_lines=(quoted_line,)), initial_failure=FAILURE)
    text = status.format_termination_message(detailed_event)
    assert text.startswith("rankwire: giving up")
    assert notices.parse_event(text) == event
    assert status.parse_termination_message(text) == detailed_event
    assert status.parse_termination_message(text[:-5]) == event


def test_long_termination_message_keeps_last_log_lines():
    lines = tuple(f"{index} " + "\u00e9" * 99 for index in range(12))
    text = status.format_termination_message(RestartEvent(1, 6, replace(FAILURE, log_lines=lines)))
    assert len(text.encode()) <= status.MAX_TERMINATION_MESSAGE_BYTES
    assert status.parse_termination_message(text).failure.log_lines[-1] == lines[-1]


def describe_output(output, return_code=1):
    tracker = ErrorTracker(has_failed_descendant=lambda: False)
    for line in output.encode().split(b"\n"):
        tracker.scan_output(line, 0.0)
    return tracker.describe_exit(return_code, 1.0)


def test_excerpt_of_data_loader_error_has_original_message_and_user_frame():
    library_frames = '[rank1]:   File "/env/site-packages/torch/utils/data/x.py", line 1, in f\n[rank1]:     g()\n' * 4
    output = (
        f"step 1\n[rank1]: Traceback (most recent call last):\n{library_frames}"
        "[rank1]: ValueError: Caught ValueError in DataLoader worker process 0.\n"
        f"[rank1]: Original Traceback (most recent call last):\n{library_frames}"
        '[rank1]:   File "/code/loop.py", line 9, in __getitem__\n[rank1]:     check(row)\n[rank1]:     ^^^^^^^^^^\n'
        "[rank1]: ValueError: row has 5 columns; expected 4\n\n"
        f"Traceback (most recent call last):\n{library_frames}torch.distributed.ChildFailedError: \n"
    )
    assert describe_output(output).log_lines[-3:] == (
        '[rank1]:   File "/code/loop.py", line 9, in __getitem__',
        "[rank1]:     check(row)",
        "[rank1]: ValueError: row has 5 columns; expected 4",
    )


def test_excerpt_without_error_has_last_visible_lines():
    result = describe_output("line\n" * 100 + "10%\r\x1b[32m20%\x1b[0m\r\nKilled", -9)
    assert result.log_lines == (*["line"] * 10, "20%", "Killed")
    assert result.error_signature == ""


def test_error_signature_depends_on_line_but_not_on_rank_or_values():
    template = '[rank{0}]:   File "train.py", line {1}, in step\n[rank{0}]: ValueError: loss is nan at step {2}'
    signature = describe_output(template.format(0, 12, 100)).error_signature
    assert describe_output(template.format(1, 12, 2500)).error_signature == signature
    assert describe_output(template.format(0, 13, 100)).error_signature != signature


def test_error_is_found_after_many_lines_that_contain_the_word_error():
    tracker = ErrorTracker(has_failed_descendant=lambda: False)
    tracker.scan_output(b"Error rate 0.1\n" * 4000 + b"ValueError: no", 0.0)
    assert tracker.describe_exit(1, 1.0).failure_age == 1.0


@pytest.mark.parametrize(
    ("events", "expected_pid"),
    [
        ("started 1, failed 1", 1),
        ("started 1, failed 1, started 2, succeeded 2", None),
        ("started 1, started 2, failed 1, succeeded 2", 1),
        ("started 1, succeeded 1, failed 2", 2),
        ("started 9", 9),
        ("started 9, started 2, succeeded 2", None),
        ("started 1", None),
    ],
)
def test_training_failure_is_cleared_only_by_later_process(events, expected_pid):
    kinds = {kind.name.lower().partition("_")[2]: kind for kind in EventKind}
    tracker = TrainingTracker(is_process_alive=lambda pid: pid != 9)
    for kind, pid in map(str.split, events.split(", ")):
        tracker.record_event(TrainingEvent(kinds[kind], int(pid), reports_exit=True))
    failure = tracker.find_failure()
    assert (failure and failure.pid) == expected_pid
