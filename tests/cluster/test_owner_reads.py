"""Isolation of the webhook's owner reads between namespaces, against a real API server."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankwire.webhook.owners import MAX_AGE_SECONDS
from tests.support.api import ApiRejectedError
from tests.support.manifests import build_job, set_owner


def test_new_job_is_admitted_when_another_namespace_has_deleted_owners(plane, api):
    other_api = plane.api.create_namespace()

    def create_owned_pod(owner):
        pod = {"kind": "Pod", **build_job()["spec"]["template"]}
        pod["metadata"]["name"] = "a"
        pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"] = "0"
        other_api.create(set_owner(pod, owner), dryRun="All")

    def assert_pod_rejected(owner):
        with pytest.raises(ApiRejectedError):
            create_owned_pod(owner)

    jobs = [build_job(f"job{index}", spec={"suspend": True}) for index in range(120)]
    with ThreadPoolExecutor(8) as pool:
        owners = list(pool.map(other_api.create, jobs))
        list(pool.map(create_owned_pod, owners))
        other_api.delete("Job")
        time.sleep(MAX_AGE_SECONDS)
        list(pool.map(assert_pod_rejected, owners))
    api.create(build_job())
    api.wait_for_pods(2)
    assert api.list_warning_events("FailedCreate") == []
