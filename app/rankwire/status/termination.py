"""The stored decision to terminate a job's workloads, which outlives the pods and workloads that it follows from."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

# The key in the ConfigMap `<job>-status`.
TERMINATION_KEY = "termination"


class Termination(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """A job's outcome, and the batch Jobs to terminate. This is a stored format: add only fields with defaults."""

    succeeded: bool
    message: str
    finished_at: str  # empty if the time is unknown
    decided_at: Annotated[datetime, Meta(tz=True)]
    # The uids of the job's workloads at `decided_at`. The outcome does not apply to a job with any other workload.
    # Empty if only child Jobs are terminated, so that the failure policy of their JobSet decides the outcome.
    member_uids: tuple[str, ...] = ()
    target_uids: tuple[str, ...] = ()
    # The supervisor's complete termination message, for `parse_termination_message`, if the supervisor gave up.
    supervisor_message: str = ""
