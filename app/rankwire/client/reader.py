"""Uncached reads of the objects in one namespace."""

from rankwire.client.api import Cluster
from rankwire.kube.kinds import Kind


class NamespaceReader:
    """A reader that sends one API request for each object."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster = cluster
        self._namespace = namespace

    async def get(self, kind: Kind, name: str) -> bytes | None:
        """Fetch the undecoded JSON of the `kind` object called `name`. Return None if the object does not exist."""
        return await self._cluster.get_json(kind.build_path(self._namespace, name))
