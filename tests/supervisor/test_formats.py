"""Tests of log lines, the JSON configuration, the wire protocol and error classification."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwire.supervisor import notices
from rankwire.supervisor.channel import MAX_LINE_BYTES
from rankwire.supervisor.config import Config, Peers
from rankwire.supervisor.errors import ErrorTracker
from rankwire.supervisor.messages import InvalidMessageError, encode
from rankwire.supervisor.notices import Failure, FailureReason, RestartEvent
from tests.fuzz.supervisor import HELLO, MESSAGES, fuzz_supervisor_messages, open_channel_pair

FAILURE_TIME = 1_800_000_000.25
STORED_EVENTS = {
    "rankwire: restart 1 of 6; first failure: pod a-2-x7 (rank 2) exited with code 7 at 2027-01-15T08:00:00.250Z": (
        RestartEvent(
            1, 6, Failure(pod="a-2-x7", rank=2, reason=FailureReason.EXITED, time=FAILURE_TIME, code_or_signal=7)
        )
    ),
    "rankwire: giving up after 6 of 6 restarts; first failure: no pod wrote any output within the hang timeout "
    "at 2027-01-15T08:00:00.250Z": RestartEvent(
        6, 6, Failure(pod="", rank=-1, reason=FailureReason.HUNG, time=FAILURE_TIME), is_final=True
    ),
}


@pytest.mark.parametrize("line", STORED_EVENTS)
def test_stored_event_text_round_trips(line):
    assert str(STORED_EVENTS[line]) == line
    assert notices.parse_event(line) == STORED_EVENTS[line]


@pytest.mark.parametrize("reason", FailureReason)
def test_parse_event_returns_last_valid_event(reason):
    number = 9 if reason in (FailureReason.EXITED, FailureReason.KILLED) else 0
    event = RestartEvent(3, 9, Failure(pod="a.b-0", rank=0, reason=reason, time=FAILURE_TIME, code_or_signal=number))
    invalid_date_line = str(event).replace("-01-", "-13-")
    log = f"{min(STORED_EVENTS)}\nstep 4 {event}\n{invalid_date_line}\nrankwire: waiting for a"
    assert notices.parse_event(log) == event
    assert notices.parse_event("rankwire: giving up hope") is None


def test_config_json_is_backward_and_forward_compatible():
    stored = '{"name":"a-0.a","rank":0,"leader":"a-0.a","peers":[{"pattern":"a-{1}.a","size":2}]}'
    config = Config(
        name="a-0.a",
        rank=0,
        leader="a-0.a",
        peers=(Peers("a-{1}.a", 2),),
        port=23400,
        max_restarts=6,
        start_timeout=1800,
        hang_timeout=0,
        stop_timeout=5,
        silence_timeout=15,
    )
    assert config.to_json() == stored
    assert Config.from_json(stored) == config
    newer_config = json.loads(stored) | {"new": 1}
    newer_config["peers"][0]["newer"] = [2]
    assert Config.from_json(json.dumps(newer_config)) == config


@given(st.integers(1, 300))
def test_channel_reassembles_messages_for_any_chunk_size(chunk_size):
    leader, member = open_channel_pair()
    data = b"".join(member.sign_payload(encode(message)) for message in MESSAGES)
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    assert [*leader.feed_bytes(chunk) for chunk in chunks] == MESSAGES


@pytest.mark.parametrize("defect", ["token", "connection", "direction", "replayed", "modified", "oversized"])
def test_channel_rejects_forged_replayed_or_oversized_line(defect):
    leader, member = open_channel_pair()
    payload = encode(HELLO)
    line = member.sign_payload(payload)
    _, other_job_member = open_channel_pair(token=b"other")
    _, other_connection_member = open_channel_pair(leader_nonce=b"3" * 32)
    data = {
        "token": other_job_member.sign_payload(payload),
        "connection": other_connection_member.sign_payload(payload),
        "direction": leader.sign_payload(payload),
        "replayed": line + line,
        "modified": line.replace(b"pod", b"pad"),
        "oversized": b"x" * (MAX_LINE_BYTES + 1),
    }[defect]
    with pytest.raises(InvalidMessageError):
        leader.feed_bytes(data)


@given(st.sampled_from(MESSAGES), st.integers(0, 400), st.integers(0, 9), st.sampled_from([b"", b"[]", b"NaN", b'""']))
def test_corrupted_message_is_rejected_or_handled(message, start, length, replacement):
    data = encode(message)
    fuzz_supervisor_messages(data[:start] + replacement + data[start + length :])


def test_member_is_rejected_when_it_claims_leader_rank():
    fuzz_supervisor_messages(encode(HELLO).replace(b"a-1.a", b"a-0.a"))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({1: b"step 1, Error rate 0.1"}, (0, False)),
        ({8: b"[rank2]: ValueError: no", 9: b"RuntimeError: Connection reset by peer"}, (2, False)),
        ({8: b"[rank1]: RuntimeError: [pair.cc] Connection closed by peer", 9: b"a.b.ChildFailedError: "}, (2, True)),
        ({-9: b"RuntimeError: Connection closed by peer", 1: b"a.b.ChildFailedError: "}, (19, True)),
        ({-290: b"ValueError: no", 9: b"... another task died ... Shutdown barrier has failed"}, (300, False)),
        ({1: b"OSError: retrying", 9: b"BrokenPipeError: [Errno 32] Broken pipe"}, (1, True)),
        ({9: b"F0104 client.h:80] ... another task died ... Shutdown barrier has failed"}, (1, True)),
        ({9: b"F0104 ... another task died ... Failed to disconnect from coordination service"}, (1, False)),
        ({1: b"Connection reset by peer; retrying"}, (0, False)),
    ],
)
def test_failure_is_classified_by_first_related_error(output, expected):
    tracker = ErrorTracker(has_failed_descendant=lambda: False)
    for now, lines in output.items():
        tracker.scan_output(lines, now)
    assert tracker.classify_failure(10) == expected
