"""The key under which the controller caches, queues and reconciles a job."""

from typing import NamedTuple


class JobKey(NamedTuple):
    """The namespace and name that identify a job in the cluster."""

    namespace: str
    name: str
