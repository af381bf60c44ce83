"""The report on a job. The encoded field names are the keys of `-o json`."""

from datetime import datetime

from msgspec import Struct, field

from rankwire.status.state import StateName


class PodRow(Struct, kw_only=True):
    """One stored pod of the job, finished or not."""

    name: str
    task: str
    index: int | None
    rank: int | None
    address: str
    state: str
    node: str
    restart_count: int = field(name="restarts")


class Problem(Struct):
    """A condition that blocks the job, or that keeps pods running after the job has finished."""

    cause: str
    message: str


class FirstFailure(Struct, kw_only=True):
    """The failure that caused the other pods' failures."""

    pod: str  # empty if no single pod is the cause, or if the pod was deleted and its name is unknown
    rank: int | None
    time: datetime
    description: str = field(name="what")  # such as "exited with code 1"
    exit_code: int | None = None
    reason: str = ""  # the Kubernetes reason, such as OOMKilled
    container: str = ""
    log_lines: list[str] = field(default_factory=list, name="log")
    uncertainty: str = field(default="", name="doubt")  # why another pod may have failed first


class FailureRow(FirstFailure, kw_only=True):
    """The root cause of one failed attempt of a supervised job."""

    attempt: int
    cause: str  # the name of a `FailureReason`, in lower case
    is_counted: bool = field(name="counted")  # toward --max-restarts


class ReplacementRow(Struct, kw_only=True):
    """One pod that the controller has deleted, so that its workload replaces it."""

    pod: str
    node: str
    reason: str
    time: datetime
    avoid_until: datetime | None  # until then, new pods of the job avoid `node`


class Restarts(Struct):
    """The job's `RestartCount`, and the time of the next restart."""

    count: int | None = field(name="used")  # None if the supervisor's count is unknown
    limit: int | None = None
    next_at: datetime | None = None
    # All restarts of a supervised job, including those that do not count toward `limit`.
    total_count: int | None = field(default=None, name="total")
    # The restarts of a supervised JobSet or Volcano Job by its own controller.
    workload_count: int | None = field(default=None, name="workload_used")
    workload_limit: int | None = None


class ProgressSummary(Struct, kw_only=True):
    """The training progress of all attempts of a job."""

    step_count: int = field(name="steps")  # including repeated steps
    step_seconds: float | None  # the median of the latest steps
    goodput: float | None  # from 0 to 1; None until the first step
    seconds_by_activity: dict[str, float] = field(name="seconds")
    discarded_step_count: int = field(name="discarded_steps")  # because the latest attempt loaded no checkpoint


class BlockingRankRow(Struct, kw_only=True):
    """A training process that its peers wait for."""

    rank: int  # PyTorch's global rank
    pod: str
    node: str
    location: str


class StallSummary(Struct, kw_only=True):
    """The data of the problem `stalled` or `straggler`."""

    kind: str
    since: datetime
    ranks: list[BlockingRankRow]
    rank_count: int  # the length of `ranks` before truncation
    is_idle: bool = field(name="idle")
    restart_timeout: float | None  # the seconds of idleness after which the job restarts; None if it will not


class JobSummary(Struct, kw_only=True):
    """One row of `rankwire list`."""

    job: str
    namespace: str
    state: StateName
    reason: str
    plugins: list[str]
    ready_pod_count: int = field(name="ready")
    pod_count: int = field(name="size")
    restarts: Restarts
    created: datetime | None
    progress: ProgressSummary | None = None  # None unless the job's stalls are watched


class JobReport(JobSummary, kw_only=True):
    """The output of `rankwire status`."""

    finished: datetime | None = None  # None if the job is unfinished, or if the time is unknown
    first_failure: FirstFailure | None
    pods: list[PodRow]
    problems: list[Problem]
    # The resources that the caller may not read. They were not searched for problems.
    unreadable_resources: list[str] = field(name="unreadable")
    # Set for a workload that runs one job per group. The other fields then aggregate all groups.
    groups: list[JobSummary] = []
    failures: list[FailureRow] = []  # oldest first
    replacements: list[ReplacementRow] = []  # oldest first
    stall: StallSummary | None = None
    # What the report cannot show, and why. A note does not affect the exit code.
    notes: list[str] = []

    @property
    def is_healthy(self) -> bool:
        """Whether the job has succeeded, or is unfinished and has no problems."""
        return self.state == "succeeded" or not (self.state == "failed" or self.problems)
