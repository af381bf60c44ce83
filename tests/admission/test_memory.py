"""The webhook rarely runs the cyclic garbage collector, so cached objects must have no reference cycles."""

import weakref

import pytest

from rankwire.mutation.configured import ConfiguredJob, PluginSelection
from rankwire.plugins.registry import REGISTRY
from rankwire.workloads.job import Job, Task
from tests.support.manifests import build_annotations


@pytest.mark.parametrize("annotations", [*({"plugins": name} for name in REGISTRY), {"elastic": "1:4"}], ids=str)
def test_plugins_are_freed_without_garbage_collection_when_job_is_released(annotations):
    job = Job("default", "a", (Task("worker", 4, "a", "a"),))
    configured = ConfiguredJob(PluginSelection(build_annotations(**annotations)), job)
    references = [weakref.ref(plugin) for plugin in configured.plugins]
    del configured
    assert all(reference() is None for reference in references)
