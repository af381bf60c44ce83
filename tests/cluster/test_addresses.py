"""Address conflicts between jobs with different names."""

import time

import pytest

from tests.support.api import wait_until
from tests.support.manifests import build_bare_pod, build_job

pytestmark = pytest.mark.usefixtures("running_controller")


def test_older_job_keeps_address_until_its_pod_is_deleted(api):
    def list_selected_pods():
        """Return the hostname and job name of every pod that the Service `a` selects."""
        pods = api.list("Pod", labelSelector="rankwire.io/subdomain=a")
        return sorted((pod["spec"]["hostname"], pod["metadata"]["labels"]["rankwire.io/job"]) for pod in pods)

    api.create(build_bare_pod("a-worker-0", plugins="pytorch", tasks="worker=1"))
    time.sleep(1)  # creationTimestamp has one-second resolution.
    api.create(build_job("a-worker", 2, {"subdomain": "a"}))
    [event] = wait_until(lambda: api.list_warning_events("JobClash"))
    assert event["involvedObject"]["name"] == "a-worker"
    assert "a-worker-0.a belongs to a pod of the job a;" in event["message"]
    wait_until(lambda: list_selected_pods() == [("a-worker-0", "a"), ("a-worker-1", "a-worker")])
    api.delete("Pod", "a-worker-0")
    wait_until(lambda: list_selected_pods() == [("a-worker-0", "a-worker"), ("a-worker-1", "a-worker")])
