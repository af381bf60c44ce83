"""The configuration that the webhook passes to one pod's supervisor, as JSON in the first argument.

This is a stored format: a newer webhook admits replacement pods for a job that still runs an older supervisor.
Add fields with defaults, and never rename a field or change its meaning. Unknown fields are ignored.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from typing import Any

SOURCE_DIRECTORY = "/etc/rankwire/restart"
POD_DIRECTORY = "/etc/rankwire/restart-pod"
STATE_DIRECTORY = "/etc/rankwire/restart-state"
TOKEN_FILE_NAME = "token"
POD_NAME_FILE_NAME = "name"


@dataclass(frozen=True)
class Peers:
    """The pods of one task."""

    pattern: str  # hostname template: {0} is the index of a JobSet's Job, and {1} is the pod's ordinal
    size: int
    ending: int | None = None  # number of pods, from index 0, that must succeed to complete the job; None for all
    first_ordinal: int = 0
    pods_per_job: int = 0

    def list_hostnames(self) -> list[str]:
        """Return the hostnames of the task's pods in index order."""
        indexes = (divmod(index, self.pods_per_job or self.size) for index in range(self.size))
        return [self.pattern.format(job_index, self.first_ordinal + pod_index) for job_index, pod_index in indexes]


@dataclass(frozen=True)
class Config:
    """One pod's identity in its group, and the job's limits. Timeouts are in seconds."""

    name: str  # this pod's hostname
    rank: int
    leader: str = ""  # the leader's hostname; empty in an elastic job, where each pod is a separate group
    peers: tuple[Peers, ...] = ()  # in rank order; set only for the leader
    port: int = 23400
    max_restarts: int = 6
    start_timeout: float = 1800
    hang_timeout: float = 0  # 0 disables hang detection
    stop_timeout: float = 5  # from SIGTERM to SIGKILL
    silence_timeout: float = 15  # heartbeat timeout
    left_to_finish: bool = False  # if true, the job's success does not stop this pod's command
    termination_log: str = "/dev/termination-log"
    in_batch_job: bool = False
    token_file: str = f"{SOURCE_DIRECTORY}/{TOKEN_FILE_NAME}"
    pod_name_file: str = f"{POD_DIRECTORY}/{POD_NAME_FILE_NAME}"
    state_directory: str = STATE_DIRECTORY
    listen: str = ""  # the IP address to bind; empty for all interfaces
    restart_window: float = 86400  # 0 counts failures for the job's whole life
    backoff: float = 5  # the first delay after a restarted attempt fails within 60 s; 0 disables the delays
    fail_on: tuple[int, ...] = ()  # exit codes that end the job at once; a signal is 128 plus its number
    replace_on: tuple[int, ...] = ()  # exit codes that request a new pod; `fail_on` takes precedence
    report_url: str = ""  # the controller's base URL, such as http://HOST:PORT; empty disables reports
    report_token_file: str = ""  # a projected service account token, which is read again for each report
    grace_period: float = 30  # the pod's terminationGracePeriodSeconds
    shared_memory_directory: str = ""  # the mount path of rankwire's /dev/shm volume; empty if the user provides it
    should_replace_failing_pods: bool = True  # false disables all replacement requests except those of `replace_on`
    replacement_timeout: float = 30  # from a replacement request until the pod stops waiting to be deleted
    # False if one failed pod fails the workload, as with `backoffLimit: 0`. After `replacement_timeout`, such a pod
    # restarts its command in place, where any other pod exits with a nonzero code.
    can_tolerate_pod_failure: bool = True
    checkpoint_timeout: float = 600  # how long a command that is writing a checkpoint may go on after a stop request
    stall_timeout: float = 120  # how long the ranks that others wait for may be idle; 0 only reports a stall
    progress_pattern: str = ""  # a regular expression; if set, only matching lines reset `hang_timeout`
    has_standbys: bool = False

    @property
    def is_leader(self) -> bool:
        """Whether this pod runs the leader in addition to a member."""
        return self.leader in ("", self.name)

    @property
    def heartbeat_interval(self) -> float:
        """Seconds between heartbeats."""
        return self.silence_timeout / 10

    @property
    def fence_timeout(self) -> float:
        """Maximum seconds from the last renewal of a partitioned pod's lease until that pod has killed its command."""
        return self.silence_timeout + self.stop_timeout + self.heartbeat_interval

    @property
    def reconnect_timeout(self) -> float:
        """Maximum seconds from a connection reset until the pod has either reconnected or killed its command."""
        return self.stop_timeout + self.heartbeat_interval

    def to_json(self) -> str:
        """Serialize the fields that differ from their defaults. The defaults are therefore part of the format."""
        values = _omit_defaults(self)
        if self.peers:
            values["peers"] = [_omit_defaults(task) for task in self.peers]
        return json.dumps(values, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Config:
        """Parse `text`, the output of `to_json`, and ignore unknown keys."""
        values = _omit_unknown_keys(cls, json.loads(text))
        values["peers"] = tuple(Peers(**_omit_unknown_keys(Peers, task)) for task in values.get("peers", ()))
        for key in ("fail_on", "replace_on"):
            values[key] = tuple(values.get(key, ()))
        return cls(**values)


def _omit_defaults(instance: Config | Peers) -> dict[str, Any]:
    values = asdict(instance)
    return {field.name: values[field.name] for field in fields(instance) if values[field.name] != field.default}


def _omit_unknown_keys(target_type: type[Config | Peers], values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in fields(target_type) if field.name in values}
