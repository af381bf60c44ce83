"""The first failure of a job whose pods were deleted after its supervisor gave up, as under `OnFailure`."""

import msgspec

from rankwire.kube.names import MANAGED_LABELS
from rankwire.status.termination import TERMINATION_KEY, Termination
from rankwire.supervisor.notices import Failure, FailureReason, RestartEvent
from tests.support.manifests import build_job
from tests.support.stored_cluster import NOW, format_time


def test_first_failure_comes_from_stored_termination_when_no_pod_remains(cluster, finish_workload, fetch_report):
    job = build_job(pod={"containers": [{"name": "main", "command": ["train"]}]}, plugins="restart")
    finish_workload(job, "Failed")
    cluster.add(job)
    event = RestartEvent(6, 6, Failure("train-1-a", 1, FailureReason.KILLED, NOW - 120, 9), is_final=True)
    termination = Termination(
        succeeded=False, message="failed", finished_at="", decided_at=format_time(-110), supervisor_message=str(event)
    )
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "uid-train"}
    metadata = {"name": "train-status", "labels": MANAGED_LABELS, "ownerReferences": [owner]}
    data = {TERMINATION_KEY: msgspec.json.encode(termination).decode()}
    cluster.add({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    report = fetch_report()
    assert report["first_failure"]["what"] == "was killed by signal 9"
    assert report["restarts"]["used"] == 6
