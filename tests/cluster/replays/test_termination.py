"""The outcome and termination of jobs under the recorded JobSet and Volcano controllers."""

import json

import pytest

from rankwire.status.restarts import RestartCount
from tests.cluster.job_status import fetch_job_status
from tests.cluster.objects import wait_for_reconcile
from tests.support.api import wait_until
from tests.support.kubelet import finish_pod
from tests.support.recordings import Replay

GIVE_UP_MESSAGE = "rankwire: giving up after 1 of 1 restarts; first failure: pod a (rank 1) exited with code 3"


def load_replay(api, name, annotations):
    """Load the recording `name`, with `annotations` and a command on every pod and pod template."""

    def edit_object(value):
        if "rankwire.io/plugins" in value:
            return value | {f"rankwire.io/{key}": text for key, text in annotations.items()}
        return value | {"command": ["python", "train.py"]} if "image" in value else value

    replay = Replay(api, name)
    replay.steps = json.loads(json.dumps(replay.steps), object_hook=edit_object)
    return replay


def list_failing_jobs(api):
    return [
        job["metadata"]["name"]
        for job in api.list("Job")
        if any(condition["type"] == "FailureTarget" for condition in job["status"].get("conditions", ()))
    ]


@pytest.mark.parametrize("recording", ["jobset-basic", "volcano-plain"])
def test_job_succeeds_only_when_its_workload_reports_success(plane, api, recording):
    replay = load_replay(api, recording, {"ends-with": "master"}).advance_to("running")
    [master_pod] = api.list("Pod", labelSelector="rankwire.io/task=master")
    finish_pod(api, master_pod)
    status = fetch_job_status(plane, api, "train")
    assert status.state.name == "running"
    assert status.unconfirmed_success is not None
    replay.advance_to("completed")
    assert fetch_job_status(plane, api, "train").state.name == "succeeded"


def test_restart_count_of_supervised_job_includes_jobset_restarts(plane, api):
    load_replay(api, "jobset-restart", {"plugins": "pytorch, restart"}).advance_to("restarted")
    expected = RestartCount(count=None, limit=6, workload_count=1, workload_limit=1)
    assert fetch_job_status(plane, api, "train").restarts == expected


@pytest.mark.usefixtures("running_controller")
def test_giving_up_fails_child_jobs_and_leaves_outcome_to_jobset(plane, api):
    replay = load_replay(api, "jobset-restart", {"plugins": "pytorch, restart"}).advance_to("running")
    for pod in api.list("Pod"):
        finish_pod(api, pod, exit_code=3, message=GIVE_UP_MESSAGE)
    wait_until(lambda: list_failing_jobs(api) == ["train-master-0", "train-worker-0"])
    assert fetch_job_status(plane, api, "train").outcome is None
    replay.advance_to("restarted")
    wait_for_reconcile(api, api.list("Pod")[0]["metadata"]["name"])
    assert list_failing_jobs(api) == []
    assert fetch_job_status(plane, api, "train").state.name == "running"
