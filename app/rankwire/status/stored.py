"""The format of the ConfigMap `<job>-status`: one JSON value per key, valid only for the run that owns the ConfigMap.

The controller writes a key with `policies.status_config_map.store_status_value`.
"""

from collections.abc import Mapping, Set

import msgspec

from rankwire.kube import names
from rankwire.kube.pod import Json
from rankwire.status.replacements import Replacement
from rankwire.status.termination import TERMINATION_KEY, Termination
from rankwire.supervisor.status import SupervisorStatus, parse_status

STATUS_NAME_SUFFIX = "-status"
SUPERVISOR_KEY = "supervisor"
REPLACEMENTS_KEY = "replacements"
# The reason of the Event for each restart in the supervisors' status.
RESTART_EVENT_REASON = "JobRestarted"


def get_run_data(config_map: Json | None, workload_uids: Set[str]) -> Mapping[str, str]:
    """Return the `data` of `config_map` if it is managed and has an owner in `workload_uids`, and otherwise `{}`."""
    if not config_map:
        return {}
    metadata = config_map["metadata"]
    is_managed = names.MANAGED_LABELS.items() <= (metadata.get("labels") or {}).items()
    if not is_managed or workload_uids.isdisjoint(owner["uid"] for owner in metadata.get("ownerReferences") or ()):
        return {}
    return config_map.get("data") or {}


def parse_supervisor_status(data: Mapping[str, str]) -> SupervisorStatus | None:
    """Parse the supervisors' status in `data`. Return None if it is absent or invalid."""
    try:
        return parse_status(data.get(SUPERVISOR_KEY, ""))
    except ValueError:
        return None


def parse_termination(data: Mapping[str, str]) -> Termination | None:
    """Parse the decided termination in `data`. Return None if it is absent or invalid."""
    try:
        return msgspec.json.decode(data.get(TERMINATION_KEY, ""), type=Termination)
    except msgspec.DecodeError:
        return None


def parse_replacements(data: Mapping[str, str]) -> tuple[Replacement, ...]:
    """Parse the replaced pods in `data`, oldest first. Return `()` if they are absent or invalid."""
    try:
        return msgspec.json.decode(data.get(REPLACEMENTS_KEY, ""), type=tuple[Replacement, ...])
    except msgspec.DecodeError:
        return ()
