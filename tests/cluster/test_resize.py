"""Resizing of running workloads behind a real API server."""

import pytest

from tests.support.api import ApiRejectedError, wait_until
from tests.support.manifests import build_annotations, build_job, build_manifest

RESIZE_HINT = "suspend the workload or scale to zero first, or set rankwire.io/elastic"


def scale_stateful_set(api, name, replicas):
    """Set `replicas` through the `scale` subresource, as `kubectl scale` does."""
    return api.call("PATCH", api.build_path("StatefulSet", name) + "/scale", {"spec": {"replicas": replicas}})


def wait_for_pod_count(api, kind, *, status_field, expected_count):
    wait_until(lambda: api.get(kind, "train")["status"].get(status_field, 0) == expected_count)


def test_fixed_world_stateful_set_scales_only_to_or_from_zero(api):
    api.create(build_manifest("StatefulSet", "train", 2, annotations=build_annotations(plugins="pytorch")))
    wait_for_pod_count(api, "StatefulSet", status_field="replicas", expected_count=2)
    for replicas in (1, 3):
        with pytest.raises(ApiRejectedError, match=RESIZE_HINT):
            scale_stateful_set(api, "train", replicas)
    scale_stateful_set(api, "train", 0)
    wait_for_pod_count(api, "StatefulSet", status_field="replicas", expected_count=0)
    assert scale_stateful_set(api, "train", 3)["spec"]["replicas"] == 3


@pytest.mark.parametrize(
    "annotations",
    [build_annotations(elastic="1:4"), build_annotations(plugins="ray"), build_annotations(plugins="svc"), {}],
)
def test_stateful_set_scales_when_world_size_is_not_fixed(api, annotations):
    api.create(build_manifest("StatefulSet", "train", 2, annotations=annotations))
    wait_for_pod_count(api, "StatefulSet", status_field="replicas", expected_count=2)
    assert scale_stateful_set(api, "train", 3)["spec"]["replicas"] == 3


def test_fixed_size_job_resizes_only_while_suspended(api):
    api.create(build_job())
    wait_for_pod_count(api, "Job", status_field="active", expected_count=2)
    for change in ({"completions": 3, "parallelism": 3}, {"parallelism": 1}):
        with pytest.raises(ApiRejectedError, match=RESIZE_HINT):
            api.patch("Job", "train", {"spec": change})
    api.patch("Job", "train", {"spec": {"suspend": True}})
    api.patch("Job", "train", {"spec": {"suspend": False, "completions": 3, "parallelism": 3}})
    wait_for_pod_count(api, "Job", status_field="active", expected_count=3)
