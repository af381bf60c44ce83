"""/mutate-status behind a real API server and Job controller. The tests write the kubelet's status updates."""

from datetime import UTC, datetime

import pytest

from rankwire.inprocess.settings import FAILED_CHECK_PREFIX
from rankwire.supervisor.notices import FINAL_FAILURE_PREFIX
from rankwire.webhook.settings import WebhookSettings
from rankwire.workloads.batch_job import TRACKING_FINALIZER
from tests.support.admission import apply_patch, build_review, post_review
from tests.support.api import wait_until
from tests.support.kubelet import finish_pod, set_status
from tests.support.manifests import build_job

RETAINING_FINALIZER = "example.com/retain"
EVICTION_COUNT = 20


def create_job(api, plugins="restart", **spec):
    """Create a Job of one pod. The pod has a node, so that its deletion is graceful."""
    pod = {"nodeName": "node", "containers": [{"name": "main", "command": ["train"]}]}
    job = build_job(size=1, pod=pod, spec={"backoffLimit": 0} | spec, plugins=plugins)
    job["spec"]["template"]["metadata"]["finalizers"] = [RETAINING_FINALIZER]
    api.create(job)
    return api.wait_for_pods(1)["train-0"]


def delete_pod(api, pod):
    return api.delete("Pod", pod["metadata"]["name"])


def get_stored_pod(api, pod):
    return api.get("Pod", pod["metadata"]["name"])


def wait_for_outcome(api):
    def get_outcome():
        conditions = api.get("Job", "train")["status"].get("conditions", ())
        return next((entry["type"] for entry in conditions if entry["type"] in ("Complete", "Failed")), None)

    return wait_until(get_outcome)


@pytest.mark.parametrize(
    ("spec", "eviction_count"), [({}, EVICTION_COUNT), ({"backoffLimit": None, "backoffLimitPerIndex": 0}, 2)]
)
def test_evictions_of_supervised_pods_cost_no_retry_and_no_backoff(api, spec, eviction_count):
    pod = create_job(api, **spec)
    for eviction_index in range(eviction_count):  # a back-off would exceed the timeout of `wait_for_pods`
        delete_pod(api, pod)
        finish_pod(api, pod, exit_code=143 if eviction_index % 2 else 0)
        assert get_stored_pod(api, pod)["metadata"]["finalizers"] == [RETAINING_FINALIZER]
        pod = api.wait_for_pods(1)["train-0"]
    finish_pod(api, pod)
    assert wait_for_outcome(api) == "Complete"
    assert "failed" not in api.get("Job", "train")["status"]


def test_supervised_pod_that_kubelet_evicts_is_replaced(api):
    pod = create_job(api)
    set_status(api, pod, conditions=[{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}])
    finish_pod(api, pod)
    assert get_stored_pod(api, pod)["status"]["phase"] == "Failed"
    assert api.wait_for_pods(1)["train-0"]["metadata"]["uid"] != pod["metadata"]["uid"]


def test_supervised_pod_that_fails_without_deletion_fails_job(api):
    finish_pod(api, create_job(api), exit_code=1)
    assert wait_for_outcome(api) == "Failed"


@pytest.mark.parametrize(("message", "expected_outcome"), [(FAILED_CHECK_PREFIX, "Failed"), ("loss=1", "Complete")])
def test_pod_that_exits_0_after_failed_world_check_counts_as_failed(api, message, expected_outcome):
    finish_pod(api, create_job(api, "pytorch"), message=message)
    assert wait_for_outcome(api) == expected_outcome


def test_final_failure_during_deletion_fails_job(api):
    pod = create_job(api)
    delete_pod(api, pod)
    finish_pod(api, pod, exit_code=1, message=f"{FINAL_FAILURE_PREFIX} after 6 restarts")
    assert wait_for_outcome(api) == "Failed"


def test_unsupervised_pod_that_exits_0_on_deletion_counts_as_failed(api):
    pod = create_job(api, "env")
    delete_pod(api, pod)
    finish_pod(api, pod)
    assert wait_for_outcome(api) == "Failed"
    finish_pod(api, pod)  # the kubelet resends a status that differs from the stored one
    assert get_stored_pod(api, pod)["status"]["phase"] == "Failed"


@pytest.mark.parametrize("plugins", ["env", "restart"])
@pytest.mark.parametrize(("exit_code", "expected_outcome"), [(0, "Complete"), (1, "Failed")])
def test_work_that_ended_before_deletion_counts(api, plugins, exit_code, expected_outcome):
    pod = create_job(api, plugins)
    delete_pod(api, pod)
    finish_pod(api, pod, exit_code, seconds_ago=60)
    assert wait_for_outcome(api) == expected_outcome


@pytest.mark.parametrize(
    ("settings", "expected_phase", "expected_is_tracked"),
    [
        (WebhookSettings(should_replace_evicted_pods=False), "Failed", True),
        (WebhookSettings(should_fail_interrupted_pods=False), "Succeeded", False),
    ],
)
def test_each_correction_can_be_disabled(api, settings, expected_phase, expected_is_tracked):
    old_pod = delete_pod(api, create_job(api))
    state = {"terminated": {"exitCode": 0, "finishedAt": datetime.now(UTC).isoformat()}}
    pod = old_pod | {"status": {"phase": "Succeeded", "containerStatuses": [{"name": "main", "state": state}]}}
    review = build_review(pod, "UPDATE", old_pod)
    review["request"]["subResource"] = "status"
    patched_pod = apply_patch(pod, post_review("/mutate-status", review, settings=settings))
    assert patched_pod["status"]["phase"] == expected_phase
    assert (TRACKING_FINALIZER in patched_pod["metadata"]["finalizers"]) is expected_is_tracked
