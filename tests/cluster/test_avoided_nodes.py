"""The node affinity of a replacement pod, behind a real API server."""

import asyncio
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from rankwire.client.api import ApiError
from rankwire.mutation.node_affinity import NodeAvoidance
from rankwire.status.replacements import Replacement
from rankwire.status.stored import REPLACEMENTS_KEY
from rankwire.webhook.avoided_nodes import AvoidedNodeReader
from tests.support.manifests import build_job

PREFERENCES = "preferredDuringSchedulingIgnoredDuringExecution"
CONTAINERS = [{"name": "main", "command": ["train"]}]


def encode_replacements(**remaining_minutes_by_node):
    now = datetime.now(UTC)
    replacements = [
        Replacement(pod="a", pod_uid=node, node=node, reason="", time=now, avoid_until=now + timedelta(minutes=minutes))
        for node, minutes in remaining_minutes_by_node.items()
    ]
    return msgspec.json.encode(replacements).decode()


def admit_affinity(api, stored_value, plugins="restart", **pod_fields):
    api.create({"kind": "ConfigMap", "metadata": {"name": "train-status"}, "data": {REPLACEMENTS_KEY: stored_value}})
    api.create(build_job(size=1, pod={"containers": CONTAINERS, **pod_fields}, plugins=plugins))
    return api.wait_for_pods(1)["train-0"]["spec"].get("affinity")


def test_pod_avoids_unexpired_nodes_and_keeps_its_own_affinity(api):
    selector = {"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}
    user_term = {"weight": 100, "preference": selector}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [selector]}}
    stored_value = encode_replacements(dead=10, faulty=60, repaired=-1)
    affinity = admit_affinity(api, stored_value, affinity={"nodeAffinity": required | {PREFERENCES: [user_term]}})
    requirements = [{"key": "metadata.name", "operator": "NotIn", "values": [node]} for node in ("dead", "faulty")]
    # One copy would only tie with `user_term`.
    expected_terms = [user_term, *[{"weight": 100, "preference": {"matchFields": requirements}}] * 3]
    assert affinity == {"nodeAffinity": required | {PREFERENCES: expected_terms}}


@pytest.mark.parametrize(
    "user_terms", [[], [{"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in "ab"]]
)
def test_every_required_term_excludes_only_recently_lost_nodes(api, user_terms):
    now = datetime.now(UTC)
    replacements = [
        Replacement(pod="a", pod_uid=node, node=node, reason="", time=now - timedelta(minutes=age), is_node_lost=True)
        for node, age in (("dead", 0), ("tainted", 2))
    ]
    field = "requiredDuringSchedulingIgnoredDuringExecution"
    user_affinity = {"nodeAffinity": {field: {"nodeSelectorTerms": user_terms}}} if user_terms else None
    affinity = admit_affinity(api, msgspec.json.encode(replacements).decode(), affinity=user_affinity)
    exclusion = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["dead"]}]}
    assert affinity["nodeAffinity"][field]["nodeSelectorTerms"] == [term | exclusion for term in user_terms or [{}]]


def test_unsupervised_pod_avoids_no_node(api):
    assert admit_affinity(api, encode_replacements(dead=10), plugins="env") is None


@pytest.mark.parametrize(
    "stored_value",
    ["{", encode_replacements(dead=600).replace('Z"', '"'), encode_replacements(**{"Not a node name": 600})],
    ids=["malformed", "no time zone", "invalid node name"],
)
def test_invalid_stored_value_does_not_block_pod(api, stored_value):
    assert admit_affinity(api, stored_value) is None


class FailingCluster:
    read_count = 0

    async def get(self, path, target_type):
        self.read_count += 1
        await asyncio.sleep(0)
        raise ApiError(503, "unavailable")


def test_concurrent_reviews_share_one_read_and_its_failure_yields_no_nodes():
    async def fetch_concurrently():
        reader = AvoidedNodeReader(cluster)
        return await asyncio.gather(*(reader.fetch_avoidance("default", "train") for _ in range(100)))

    cluster = FailingCluster()
    assert asyncio.run(fetch_concurrently()) == [NodeAvoidance()] * 100
    assert cluster.read_count == 1
