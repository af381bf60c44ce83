"""Resolution of owner chains in a set of manifests."""

import pytest

from rankwire.validation.manifest_index import ManifestIndex
from rankwire.workloads.registry import parse_workload
from rankwire.workloads.request import Owner, OwnerKey
from tests.support.manifests import build_job, build_jobset, set_owner

JOBSET = build_jobset("a", worker=(1, build_job()))
JOBSET["metadata"]["uid"] = "u"
CHILD_JOB = set_owner(build_job("a-worker-0"), JOBSET)


def find_jobset_of_child_job(manifests):
    index = ManifestIndex("default")
    for manifest in manifests:
        index.add_manifest(manifest)
    key = OwnerKey(
        kind=parse_workload(CHILD_JOB).kind,
        target_type=Owner,
        namespace="default",
        name="a-worker-0",
        uid="",
        parent_kind=parse_workload(JOBSET).kind,
    )
    return index.find_owner(key)


def test_find_owner_returns_parent_when_chain_is_indexed():
    assert find_jobset_of_child_job([CHILD_JOB, JOBSET]).metadata.name == "a"


@pytest.mark.parametrize("manifest", [CHILD_JOB, JOBSET], ids=["parent missing", "child missing"])
def test_find_owner_returns_none_when_chain_is_incomplete(manifest):
    assert find_jobset_of_child_job([manifest]) is None
