"""The node affinity with which a replacement pod avoids dead and faulty nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rankwire.kube.decode import get_nested_map
from rankwire.kube.pod import PodSpec
from rankwire.mutation.patch import Add

_PREFERRED_FIELD = "preferredDuringSchedulingIgnoredDuringExecution"
_REQUIRED_FIELD = "requiredDuringSchedulingIgnoredDuringExecution"
_MAX_WEIGHT = 100


class NodeAvoidance(NamedTuple):
    """The names of the nodes that a new pod avoids by preference, and of those on which it must not run."""

    avoided_nodes: Sequence[str] = ()
    excluded_nodes: Sequence[str] = ()


def build_avoidance_patch(spec: PodSpec, avoidance: NodeAvoidance) -> list[Add]:
    """Build the operations that add `avoidance` to the node affinity of `spec`.

    A preference is not enough for a dead node, because the scheduler's other scores favour a node without pods. The
    affinity is immutable, so the controller replaces a pod that is still unscheduled when its exclusion has expired.
    """
    affinity = spec.affinity or {}
    node_affinity = get_nested_map(affinity, "nodeAffinity")
    new_node_affinity = dict(node_affinity)
    if avoidance.avoided_nodes:
        terms = node_affinity.get(_PREFERRED_FIELD) or []
        new_node_affinity[_PREFERRED_FIELD] = _add_preference(terms, avoidance.avoided_nodes)
    if avoidance.excluded_nodes:
        terms = get_nested_map(node_affinity, _REQUIRED_FIELD).get("nodeSelectorTerms") or [{}]
        new_terms = [_add_exclusion(term, avoidance.excluded_nodes) for term in terms]
        new_node_affinity[_REQUIRED_FIELD] = {"nodeSelectorTerms": new_terms}
    if new_node_affinity == node_affinity:
        return []
    return [Add("/spec/affinity", affinity | {"nodeAffinity": new_node_affinity})]


def _add_preference(terms: list[Any], node_names: Sequence[str]) -> list[Any]:
    term = {"weight": _MAX_WEIGHT, "preference": {"matchFields": _build_requirements(node_names)}}
    # The scheduler adds the weights of all matching terms, so these copies outweigh all of the user's preferences.
    return terms if term in terms else [*terms, *[term] * (2 * len(terms) + 1)]


def _add_exclusion(term: dict[str, Any], node_names: Sequence[str]) -> dict[str, Any]:
    """Return the required `term` with requirements that exclude `node_names`. Terms are ORed, so each needs them."""
    requirements = term.get("matchFields") or []
    added_requirements = [entry for entry in _build_requirements(node_names) if entry not in requirements]
    return term | {"matchFields": [*requirements, *added_requirements]}


def _build_requirements(node_names: Sequence[str]) -> list[dict[str, Any]]:
    # A `matchFields` requirement accepts exactly one value.
    return [{"key": "metadata.name", "operator": "NotIn", "values": [name]} for name in node_names]
