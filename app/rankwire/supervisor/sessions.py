"""The leader's record of which supervisor holds each rank, and of which commands may still run. It does no I/O."""

from __future__ import annotations

from dataclasses import dataclass

from .actions import LEADER_LINK
from .config import Config
from .messages import Hello
from .status import MAX_LISTED_PODS, LostPod

# A live member connects to a new leader within this time.
_CONNECT_SECONDS = 3.0


@dataclass
class Session:
    """The supervisor that holds a rank. A lost supervisor keeps the rank until its command is guaranteed to be dead."""

    link_id: int
    hello: Hello
    start_time: float
    last_received_time: float
    expiry_time: float | None = None  # when the rank of a lost member is released; None unless the member is lost
    is_idle: bool = False  # the member has reported that it has no running process
    is_exiting: bool = False  # the member has announced its exit, and so cannot join another leader


class SessionTable:
    """The sessions of one leader, by hostname."""

    def __init__(self, config: Config, now: float) -> None:
        hostnames = [hostname for task in config.peers for hostname in task.list_hostnames()] or [config.name]
        self.ranks = {hostname: config.rank + index for index, hostname in enumerate(hostnames)}
        self.by_hostname: dict[str, Session] = {}
        self.by_link: dict[int, Session] = {}
        # The lost members of the current attempt, by pod ID. Each may be connected to another leader.
        self.disconnected: dict[str, Session] = {}
        self.silent: dict[str, Session] = {}  # the members that timed out and whose rank has no successor
        self._config = config
        self._vacancy_times = dict.fromkeys(hostnames, now)  # when each rank without a session became vacant
        self._start_time = now
        self._is_backdated = False

    @property
    def live_link_ids(self) -> tuple[int, ...]:
        """The links of the members that are not lost."""
        return tuple(link_id for link_id, session in self.by_link.items() if session.expiry_time is None)

    def can_admit(self, link_id: int, hello: Hello) -> bool:
        """Return whether `hello` may take its rank now. A rejected replacement retries until the rank is released."""
        if hello.name not in self.ranks or (hello.name == self._config.name) != (link_id == LEADER_LINK):
            return False
        previous = self.by_hostname.get(hello.name)
        if previous is None or previous.hello.instance == hello.instance:
            return True
        # The kubelet runs one container at a time in a pod. The name proves nothing: after a forced deletion, a
        # StatefulSet runs two pods of the same name.
        return previous.link_id not in self.by_link and previous.hello.pod_id == hello.pod_id

    def add_session(self, link_id: int, hello: Hello, now: float) -> None:
        """Give the rank of `hello` to the member on `link_id`."""
        session = Session(link_id, hello, start_time=now - hello.age, last_received_time=now)
        self.by_hostname[hello.name] = session
        self.by_link[link_id] = session
        self.disconnected.pop(hello.pod_id, None)
        self.silent.pop(hello.name, None)
        self._vacancy_times.pop(hello.name, None)

    def release_rank(self, hostname: str, now: float) -> None:
        """Remove the session of `hostname`, whose link is closed."""
        if self.by_hostname.pop(hostname, None):
            self._vacancy_times[hostname] = now

    def backdate_vacancies(self, loss_time: float) -> None:
        """Treat the ranks that have never connected as lost since `loss_time`, together with the previous leader."""
        if not self._is_backdated:
            self._is_backdated = True
            for hostname, since in self._vacancy_times.items():
                self._vacancy_times[hostname] = loss_time if since == self._start_time else since

    def has_overdue_heartbeat(self, now: float) -> bool:
        """Return whether a member has missed two heartbeats but has not yet timed out."""
        min_received_time = now - 2 * self._config.heartbeat_interval
        sessions = self.by_hostname.values()
        return any(not session.expiry_time and session.last_received_time < min_received_time for session in sessions)

    def list_lost_pods(self, reporter: str, now: float, epoch_offset: float) -> tuple[LostPod, ...]:
        """Return the members that timed out, then the ranks that have been vacant for `silence_timeout` seconds."""
        entries = [(name, session.hello.pod, session.last_received_time) for name, session in self.silent.items()]
        max_time = now - self._config.silence_timeout
        if now >= self._start_time + _CONNECT_SECONDS:
            entries += [(name, "", since) for name, since in self._vacancy_times.items() if since < max_time]
        return tuple(
            LostPod(hostname, self.ranks[hostname], pod, since=since + epoch_offset, reporter=reporter)
            for hostname, pod, since in entries[:MAX_LISTED_PODS]
        )
