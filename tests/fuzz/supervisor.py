"""Invariants for arbitrary bytes on the supervisor's port, in a report and in a termination message."""

import contextlib
from dataclasses import replace

from rankwire.supervisor import messages, notices, status
from rankwire.supervisor.channel import Channel
from rankwire.supervisor.codec import DecodeError, encode_json
from rankwire.supervisor.config import Config, Peers
from rankwire.supervisor.history import AttemptState
from rankwire.supervisor.machine import Machine
from rankwire.supervisor.member import OutputTimes
from rankwire.supervisor.messages import InvalidMessageError, decode, encode
from rankwire.supervisor.notices import Failure, FailureReason, RestartEvent
from rankwire.supervisor.progress import Activity, BlockingRank, Progress, Stall, StallKind
from rankwire.supervisor.samples import CollectiveCount, RankSample, Timeline, TrainingState

_FAILURE = Failure(pod="pod", rank=1, reason=FailureReason.EXITED, time=1.5, code_or_signal=7, log_lines=("Error",))
_EVENT = RestartEvent(1, 6, _FAILURE)
_HISTORY = status.RestartHistory("lineage", 2, 1, (status.FailureCount(1.5, 2),), initial_failure=_FAILURE)
_REQUEST = status.ReplacementRequest("pod", 1, status.ReplacementReason.REPEATED_FAILURE, 2.0, should_avoid_node=True)
_PROGRESS = Progress(1.0, 9.0, Activity.TRAINING, training_seconds=5.0, step_count=10, step_seconds=0.5)
_STATE = TrainingState(1, 10, 0.5, 5.0, 0.1, (CollectiveCount("0/0", 12),), Timeline("0/0", 4, 1, (-1, 11, 12)))
HELLO = messages.Hello(
    name="a-1.a",
    pod="pod",
    pod_id="id",
    instance="instance",
    ip="10.0.0.2",
    leader_ip="10.0.0.1",
    age=1.0,
    state=AttemptState(0, _HISTORY, _FAILURE),
    lost_leader="",
    leader_fence=0.0,
    member_fence=2.0,
)
MESSAGES = [
    HELLO,
    messages.Ready(),
    messages.Welcome("pod", "id", "instance"),
    messages.Heartbeat(0.5),
    messages.Start(1, _HISTORY, _EVENT, {"a-0.a": "10.0.0.1"}),
    messages.Samples((RankSample(0, _STATE, "train.py:1 in main"),), 2.0),
    messages.Totals(_PROGRESS),
    messages.Failed(_FAILURE, 0.1),
    messages.Succeeded(),
    messages.Stop(_EVENT, _HISTORY),
    messages.Fence(True),
    messages.Replace(_REQUEST),
    messages.End(None),
    messages.Goodbye(),
]
STATUS = status.SupervisorStatus(
    version=status.STATUS_VERSION,
    pod="leader",
    phase=status.Phase.WAITING,
    instance="instance",
    sequence=3,
    attempt=1,
    max_restarts=6,
    history=_HISTORY,
    failures=(_FAILURE,),
    next_attempt_time=9.0,
    waiting_for=("a-2.a",),
    waiting_count=1,
    lost_pods=(status.LostPod("a-2.a", 2, "lost", 1.0, "leader"),),
    replacements=(_REQUEST,),
    stopping_leader=status.StoppingLeader("instance", 30.0),
    progress=_PROGRESS,
    stall=Stall(StallKind.STALLED, 8.0, (BlockingRank(1, "pod", "train.py:1 in main"),), 1, 3),
)


def open_channel_pair(token=b"token", leader_nonce=b"1" * 32):
    """Return the leader's and the member's channel, after the nonce exchange."""
    member_nonce = b"2" * 32
    leader = Channel(token, leader_nonce, is_leader=True)
    member = Channel(token, member_nonce, is_leader=False)
    leader.feed_bytes(member_nonce)
    member.feed_bytes(leader_nonce)
    return leader, member


def create_leader_machine():
    config = Config(name="a-0.a", rank=0, leader="a-0.a", peers=(Peers("a-{1}.a", 2),), report_url="http://controller")
    return Machine(config, messages.Welcome("pod", "leader", "leader"), AttemptState(), now=0.0, epoch_offset=0.0)


def fuzz_supervisor_messages(data):
    """Assert that unsigned `data` yields no message, and that the leader rejects or handles each signed line."""
    with contextlib.suppress(InvalidMessageError):
        assert Channel(b"token", b"1" * 32, is_leader=True).feed_bytes(data) == []
    notices.parse_event(data.decode(errors="replace"))
    leader, member = open_channel_pair()
    machine = create_leader_machine()
    for now, line in enumerate(data.split(b"\n")):
        try:
            [message] = leader.feed_bytes(member.sign_payload(line))
        except InvalidMessageError:
            return
        assert decode(encode(message)) == message
        machine.leader.on_message(1, message, now)
        machine.advance(now, OutputTimes())
        assert machine.member.leader or machine.member.end_message


def generate_supervisor_seeds():
    yield from map(encode, MESSAGES)
    yield b"\n".join(map(encode, MESSAGES))
    yield str(_EVENT).encode()


def fuzz_reports(data):
    """Assert that `data` is rejected, or is a report that merges idempotently into a readable status."""
    str(status.parse_termination_message(f"{_EVENT}\n{data.decode(errors='replace')}"))
    try:
        report = status.parse_status(data)
    except DecodeError:
        return
    assert status.parse_status(status.encode_status(report)) == report
    "".join(map(str, report.failures)).encode()
    for stored in (None, STATUS, replace(STATUS, instance="other", role=status.Role.ELASTIC)):
        merged = status.merge_status(stored, report)
        assert status.parse_status(status.encode_status(merged)) == merged
        assert status.merge_status(merged, report) == merged
    machine = create_leader_machine()
    machine.on_stored_status(report, 0.0)
    machine.advance(0.0, OutputTimes())


def generate_report_seeds():
    for role in status.Role:
        yield status.encode_status(replace(STATUS, role=role, instance="successor"))
    yield status.encode_status(replace(STATUS, phase=status.Phase.FAILED, sequence=4))
    yield encode_json(_EVENT)
