"""A discrete-event simulation: real state machines with a simulated clock, network and processes."""

import heapq
import itertools
import random
import signal
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from rankwire.supervisor.actions import LEADER_LINK, Close, Kill, Publish, Report, Resolve, Run, Save, Send, Terminate
from rankwire.supervisor.config import Config, Peers
from rankwire.supervisor.errors import CommandExit
from rankwire.supervisor.history import AttemptState
from rankwire.supervisor.machine import Machine
from rankwire.supervisor.member import OutputTimes
from rankwire.supervisor.messages import Welcome, decode, encode
from rankwire.supervisor.status import encode_status, merge_status, parse_status

EOF = None  # the end of a connection's message stream
REPORT_URL = "http://controller"


class Attempt(NamedTuple):
    leader_instance: str
    number: int


class Timer(NamedTuple):
    time: float
    sequence_number: int
    callback: Callable[[], object]


class Connection:
    """A TCP connection: delivery is ordered, delayed, and suspended while either pod is partitioned."""

    def __init__(self, job, member, leader):
        self.job = job
        self.member = member
        self.leader = leader
        self.link_id = next(job.ids)
        self.queues = {member: [], leader: []}
        self.closed_endpoints = set()

    def send_message(self, sender, message):
        """Queue `message` for the peer of `sender`. `EOF` closes the endpoint of `sender`."""
        receiver = self.leader if sender is self.member else self.member
        if sender not in self.closed_endpoints:
            self.queues[receiver].append(message and decode(encode(message)))
            self.job.call_later(self.job.rng.uniform(0.0001, 0.005), lambda: self.deliver_messages(receiver))
        if message is EOF:
            self.closed_endpoints.add(sender)

    def deliver_messages(self, receiver):
        if not self.member.can_reach(self.leader):
            if not receiver.has_exited and receiver not in self.closed_endpoints and self.queues[receiver]:
                self.job.call_later(1, lambda: self.deliver_messages(receiver))
            return
        while self.queues[receiver] and receiver not in self.closed_endpoints:
            message = self.queues[receiver].pop(0)
            if message is EOF:
                self.closed_endpoints.add(receiver)
            receiver.receive_message(self, message)


class Pod:
    """One supervisor process."""

    def __init__(self, job, rank, *, name=None, previous_container=None):
        self.job = job
        self.rank = rank
        self.saved_state = previous_container.saved_state if previous_container else AttemptState()
        self.instance = f"job-{rank}-{next(job.ids)}"
        self.name = name or self.instance
        config = replace(job.config, name=f"job-{rank}.job", rank=rank, **job.overrides.get(rank, {}))
        self.pod_id = previous_container.pod_id if previous_container else self.instance
        self.identity = Welcome(self.name, self.pod_id, self.instance)
        self.machine = Machine(config, self.identity, self.saved_state, now=job.now, epoch_offset=0.0)
        self.member = self.machine.member
        self.leader = self.machine.leader
        self.links = {}
        self.events = []
        self.signals = []
        self.has_exited = False
        self.is_partitioned = False
        self.isolated_peers = []  # the pods that are reachable during a partition
        self.can_reach_controller_in_partition = False
        self.ignores_sigterm = False
        self.is_unkillable = False
        self.pending_status = None
        self.is_dialing = False
        self.is_hung = False
        self.running_attempt = None
        self.exit_code = None
        self.wakeup_time = None
        self.last_output_time = job.now
        job.all_pods.append(self)
        self.advance_machine()

    def advance_machine(self):
        if self.has_exited:
            return
        if self.running_attempt and not self.is_hung:
            self.last_output_time = self.job.now
        for action in self.machine.advance(self.job.now, OutputTimes(progress=self.last_output_time)):
            self.perform_action(action)
        if self.machine.exit_code is not None:
            self.exit_container(self.machine.exit_code)
            return
        deadline = self.machine.deadline
        if self.wakeup_time is None or not self.job.now < self.wakeup_time <= deadline:
            assert deadline > self.job.now, f"deadline {deadline} is not after {self.job.now}, so the loop would spin"
            self.wakeup_time = deadline
            self.job.call_at(deadline, lambda: self.wakeup_time == deadline and self.advance_machine())
        if self.member.needs_connection and not self.is_dialing:
            self.is_dialing = True
            self.job.call_later(self.job.rng.uniform(0.05, 0.3), self.dial_leader)

    @property
    def is_reachable(self):
        return not self.has_exited and not self.is_partitioned

    def can_reach(self, peer):
        if self.is_partitioned and peer.is_partitioned:
            return peer in self.isolated_peers and self in peer.isolated_peers
        return not self.is_partitioned and not peer.is_partitioned

    def dial_leader(self):
        leaders = [pod for pod in self.job.all_pods if pod.leader and not pod.has_exited and self.can_reach(pod)]
        self.is_dialing = False
        if leaders and not self.has_exited and self.member.needs_connection:
            leader = self.job.rng.choice(leaders)
            welcome = leader.identity
            if self.member.can_accept_leader(welcome, self.job.now):
                connection = Connection(self.job, self, leader)
                self.links[LEADER_LINK] = connection
                leader.links[connection.link_id] = connection
                self.member.on_connection_opened(welcome, ip=self.name, leader_ip=leader.name, now=self.job.now)
        self.advance_machine()

    def receive_message(self, connection, message):
        if self.leader and message:
            self.leader.on_message(connection.link_id, message, self.job.now)
        elif self.leader:
            self.leader.on_connection_closed(connection.link_id, self.job.now)
        elif message:
            self.member.on_message(message, self.job.now)
        else:
            self.member.on_connection_closed(self.job.now)
        self.advance_machine()

    def perform_action(self, action):
        if isinstance(action, Send):
            for link in filter(None, map(self.links.get, action.link_ids)):
                link.send_message(self, action.message)
        elif isinstance(action, Close):
            self.links[action.link_id].send_message(self, EOF)
        elif isinstance(action, Resolve):
            self.ips = action.ips
            self.call_with_jitter(0.05, lambda: self.member.on_hostnames_resolved(action.attempt, self.job.now))
        elif isinstance(action, Run):
            self.start_command(Attempt(self.member.leader.instance, action.attempt))
        elif isinstance(action, Terminate):
            self.signal_command(action.signal_number)
        elif isinstance(action, Kill) and self.is_unkillable:
            self.call_with_jitter(0, lambda: self.member.on_unkillable_process(self.job.now))
        elif isinstance(action, Kill):
            self.signal_command(signal.SIGKILL)
        elif isinstance(action, Report):
            self.events.append(action.event)
        elif isinstance(action, Save):
            self.saved_state = action.state
        elif isinstance(action, Publish):
            self.pending_status = action.status
            self.send_report(action.status)

    def signal_command(self, signal_number):
        self.signals.append(signal_number)
        if signal_number == signal.SIGKILL or not (self.ignores_sigterm or self.is_unkillable):
            attempt = self.running_attempt
            self.call_with_jitter(0.05, lambda: self.running_attempt is attempt and self.exit_command(-signal_number))

    def send_report(self, report):
        """Store `report` as the controller does, or retry after a second while it is the latest status."""
        if report is not self.pending_status:
            return
        if (self.is_partitioned and not self.can_reach_controller_in_partition) or not self.job.is_controller_reachable:
            self.call_with_jitter(1, lambda: self.send_report(report))
            return
        merged = parse_status(encode_status(merge_status(self.job.stored_status, report)))
        self.job.write_count += merged != self.job.stored_status
        self.job.stored_status = merged
        self.call_with_jitter(0.01, lambda: self.machine.on_stored_status(merged, self.job.now))

    def call_with_jitter(self, max_delay, callback):
        """Run `callback` after a random delay of up to `max_delay` seconds, unless the container has exited."""

        def run_callback():
            if not self.has_exited:
                callback()
                self.advance_machine()

        self.job.call_later(self.job.rng.uniform(0, max_delay), run_callback)

    def start_command(self, attempt):
        for pod in self.job.all_pods:
            if pod.running_attempt:
                assert pod.running_attempt == attempt, f"{self.name} and {pod.name} run different attempts"
                assert pod.rank != self.rank, f"{self.name} and {pod.name} both run rank {self.rank}"
        self.running_attempt = attempt
        self.is_hung = False
        self.job.started_attempts.append(attempt.number)
        self.job.start_times.setdefault(attempt.number, self.job.now)
        self.job.on_command_start(self)

    def exit_command(self, return_code, **details):
        """Simulate the exit of the command and all its descendants with `return_code` and `CommandExit`'s `details`."""
        if self.running_attempt:
            self.running_attempt = None
            self.member.on_command_exit(CommandExit(return_code, **details), self.job.now)
            self.member.on_all_processes_exit()
            self.advance_machine()

    def terminate_container(self, grace_period=30):
        """Send SIGTERM, and kill the container after `grace_period` seconds."""
        if not self.has_exited:
            self.member.on_stop_signal(signal.SIGTERM, self.job.now)
            self.advance_machine()
            self.job.call_later(grace_period, self.exit_container)

    def reset_connections(self):
        """Simulate a reset by a proxy: both endpoints observe a close, and messages in flight are lost."""
        for link in self.links.values():
            link.queues = {endpoint: [EOF] for endpoint in link.queues}
            link.deliver_messages(link.member)
            link.deliver_messages(link.leader)

    def exit_container(self, exit_code=137):
        """Stop the container with `exit_code`, by default that of SIGKILL, and close its connections."""
        if not self.has_exited:
            self.has_exited = True
            self.running_attempt = None
            self.exit_code = exit_code
            for link in self.links.values():
                link.send_message(self, EOF)


class Job:
    """A group of `size` ranks, of which the first `completion_count` must succeed. `limits` overrides `Config`."""

    def __init__(self, size=3, seed=0, *, completion_count=None, overrides=None, initial_pod_count=None, **limits):
        self.now = 1000.0
        self.rng = random.Random(seed)
        self.ids = itertools.count(1)
        self.timers = []
        self.all_pods = []
        self.started_attempts = []
        self.start_times = {}
        self.overrides = overrides or {}
        self.stored_status = None
        self.write_count = 0
        self.is_controller_reachable = True
        self.on_command_start = lambda pod: None
        completion_count = completion_count or size
        peers = (
            Peers("job-{1}.job", completion_count),
            Peers("job-{1}.job", size - completion_count, ending=0, first_ordinal=completion_count),
        )
        self.config = replace(Config(name="", rank=0, leader="job-0.job", peers=peers), **limits)
        self.pods = [Pod(self, rank) for rank in range(initial_pod_count or size)]

    @property
    def running_attempts(self):
        """The attempt number that the newest pod of each rank runs, or None for an idle pod."""
        return [pod.running_attempt and pod.running_attempt.number for pod in self.pods]

    @property
    def exit_codes(self):
        return [pod.exit_code for pod in self.pods]

    def call_at(self, time, callback):
        heapq.heappush(self.timers, Timer(time, next(self.ids), callback))

    def call_later(self, delay, callback):
        self.call_at(self.now + delay, callback)

    def advance_time(self, seconds):
        end_time = self.now + seconds
        while self.timers and self.timers[0].time <= end_time:
            timer = heapq.heappop(self.timers)
            self.now = timer.time
            timer.callback()
        self.now = end_time
        return self

    def isolate_pods(self, pods, can_reach_controller=False):
        """Partition `pods` from all other pods, but not from each other."""
        for pod in pods:
            pod.is_partitioned = True
            pod.isolated_peers = pods
            pod.can_reach_controller_in_partition = can_reach_controller

    def replace_pod(self, rank, same_name=False):
        """Start a new pod for `rank`. A Job's replacement has a new name, and a StatefulSet's has the `same_name`."""
        self.pods[rank] = Pod(self, rank, name=self.pods[rank].name if same_name else None)

    def restart_container(self, rank):
        """Start a new supervisor in the pod of `rank`, which keeps its state directory."""
        self.pods[rank] = Pod(self, rank, name=self.pods[rank].name, previous_container=self.pods[rank])

    def list_root_causes(self, rank=0):
        """Return the rank and reason of every failure that the newest pod of `rank` has reported."""
        return [(event.failure.rank, event.failure.reason) for event in self.pods[rank].events]


def start_job(size=3, **options):
    job = Job(size, **options).advance_time(1)
    assert job.running_attempts == [0] * size
    return job
