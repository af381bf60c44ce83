"""`OwnerCache` follows owner chains, and isolates each namespace's reads from the others'."""

import asyncio
import json
from collections import Counter

import msgspec
import pytest

from rankwire.webhook import owners
from rankwire.webhook.mutate import OwnerUnavailableError
from rankwire.webhook.owners import OwnerCache
from rankwire.workloads.batch_job import JOB
from rankwire.workloads.jobset import JOBSET
from rankwire.workloads.request import Owner, OwnerKey


class FakeCluster:
    """A fake API server with a cache. Reads of `absent*` return None, reads of `hanging*` block, and others succeed."""

    def __init__(self):
        self.read_counts = Counter()
        self.result_counts = Counter()
        self.empty_namespaces = set()
        self.cache = OwnerCache(self, lambda result: self.result_counts.update([result]))

    async def get(self, path, _target_type):
        *_, namespace, _, name = path.split("/")
        self.read_counts[namespace] += 1
        await asyncio.sleep(60 if name.startswith("hanging") else 0)
        if name.startswith("absent") or namespace in self.empty_namespaces:
            return None
        parent = {
            "apiVersion": JOBSET.api_version,
            "kind": JOBSET.name,
            "name": "parent",
            "uid": "1",
            "controller": True,
        }
        return msgspec.Raw(json.dumps({"metadata": {"name": name, "uid": "1", "ownerReferences": [parent]}}))

    def get_owner(self, namespace, name):
        return self.cache.get(OwnerKey(JOB, Owner, namespace=namespace, name=name, uid="1"))

    def get_owners(self, namespace, name_prefix, count):
        return asyncio.gather(
            *(self.get_owner(namespace, f"{name_prefix}{index}") for index in range(count)), return_exceptions=True
        )


def test_owner_chain_is_cached_unless_fresh(monkeypatch):
    monkeypatch.setattr(owners, "MAX_AGE_SECONDS", 600)
    key = OwnerKey(JOB, Owner, namespace="team", name="child", uid="1", parent_kind=JOBSET)

    async def run_scenario():
        cluster = FakeCluster()
        assert (await cluster.cache.get(key)).metadata.name == "parent"
        await cluster.cache.get(key)
        assert cluster.read_counts == {"team": 2}
        await cluster.cache.get(key, fresh=True)
        assert cluster.read_counts == {"team": 4}

    asyncio.run(run_scenario())


def test_failed_reads_do_not_rate_limit_another_namespace():
    async def run_scenario():
        cluster = FakeCluster()
        for batch in range(10):
            await asyncio.gather(*(cluster.get_owners(f"busy{index}", f"absent{batch}-", 50) for index in range(10)))
        assert cluster.result_counts["shed"] > cluster.result_counts["missing"]
        assert (await cluster.get_owner("idle", "train")).metadata.uid == "1"

    asyncio.run(run_scenario())


def test_deleted_owners_do_not_rate_limit_another_namespace(monkeypatch):
    monkeypatch.setattr(owners, "MAX_AGE_SECONDS", 0)

    async def run_scenario():
        cluster = FakeCluster()
        await cluster.get_owners("busy", "job", 60)
        cluster.empty_namespaces.add("busy")
        await cluster.get_owners("busy", "job", 60)
        assert cluster.result_counts["missing"] == 60
        assert (await cluster.get_owner("idle", "train")).metadata.uid == "1"

    asyncio.run(run_scenario())


def test_slow_reads_do_not_block_another_namespace():
    async def run_scenario():
        cluster = FakeCluster()
        pending_reads = cluster.get_owners("busy", "hanging", 500)
        await asyncio.sleep(0.01)
        assert (await cluster.get_owner("idle", "train")).metadata.uid == "1"
        assert cluster.result_counts == {"found": 1, "shed": 500 - 64}
        with pytest.raises(OwnerUnavailableError, match="64 pending reads per namespace"):
            await cluster.get_owner("busy", "train")
        pending_reads.cancel()
        await asyncio.wait([pending_reads])
        pending_reads.exception()

    asyncio.run(run_scenario())


def test_full_cache_does_not_evict_entries_of_smaller_namespace(monkeypatch):
    monkeypatch.setattr(owners, "MAX_AGE_SECONDS", 600)

    async def run_scenario():
        cluster = FakeCluster()
        await cluster.get_owner("idle", "train")
        for batch in range(30):
            await cluster.get_owners("busy", f"job{batch}-", 50)
        await cluster.get_owner("idle", "train")
        await cluster.get_owner("busy", "job0-0")
        assert cluster.read_counts == {"idle": 1, "busy": 1501}

    asyncio.run(run_scenario())
