"""A kubeconfig reader with kubectl's rules. The client library merges files in another order and ignores fields."""

import os
from pathlib import Path
from typing import NamedTuple

import yaml

from rankwire.kube.pod import Json

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class ClusterConfigError(Exception):
    """The cluster's address or credentials are missing or invalid."""


class Context(NamedTuple):
    """A kubeconfig context, with its cluster and user resolved and their file paths made absolute."""

    cluster: Json
    user: Json
    namespace: str | None


def read_context(kubeconfig: str | None, name: str | None) -> Context | None:
    """Read context `name`, or else the current context, from `kubeconfig`. Return None if neither is set.

    Without `kubeconfig`, merge the files in KUBECONFIG: the first file to define an entry takes precedence.
    """
    search_path = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube/config")
    paths = [kubeconfig] if kubeconfig else filter(os.path.exists, search_path.split(os.pathsep))
    entries: dict[tuple[str, str], Json] = {}
    for path in map(Path, paths):
        try:
            content = yaml.safe_load(path.read_bytes()) or {}
            name = name or content.get("current-context")
            for kind in ("cluster", "user", "context"):
                for named_entry in content.get(f"{kind}s") or ():
                    entry = _resolve_relative_paths(named_entry.get(kind) or {}, path.absolute().parent)
                    entries.setdefault((kind, named_entry["name"]), entry)
        except yaml.YAMLError, AttributeError, KeyError, TypeError:
            # The parser's message would quote the line, which may contain a token.
            raise ClusterConfigError(f"{path} is not a kubeconfig; check the file with `kubectl config view`") from None
    if not name:
        return None
    context = entries.get(("context", name))
    if context is None:
        raise ClusterConfigError(f"the kubeconfig has no context {name!r}; see `kubectl config get-contexts`")
    cluster = entries.get(("cluster", context.get("cluster", "")), {})
    if "server" not in cluster:
        raise ClusterConfigError(f"context {name!r} references no cluster with a server; see `kubectl config view`")
    # Like kubectl, send no credentials over plain HTTP.
    user = entries.get(("user", context.get("user", "")), {}) if cluster["server"].startswith("https:") else {}
    return Context(cluster, user, context.get("namespace"))


def _resolve_relative_paths(entry: Json, directory: Path) -> Json:
    """Return `entry` without its empty values, and with its file paths resolved against `directory`."""
    entry = {key: str(directory / value) if key in _PATH_KEYS else value for key, value in entry.items() if value}
    if os.sep in entry.get("exec", {}).get("command", ""):
        entry["exec"]["command"] = str(directory / entry["exec"]["command"])
    return entry
