"""`rankwire wait` against a real API server and controller manager."""

import contextlib
import signal

from tests.support.api import ApiRejectedError, wait_until
from tests.support.kubelet import finish_pod
from tests.support.manifests import build_job
from tests.support.processes import RANKWIRE, Process, build_environment


def test_wait_exits_0_when_job_is_deleted_as_soon_as_it_succeeds(plane, api, tmp_path):
    api.create(build_job(size=1, spec={"ttlSecondsAfterFinished": 0}))
    (pod,) = api.wait_for_pods(1).values()
    watch_count = count_job_watches(plane)
    command = [*RANKWIRE, "wait", "train", "--namespace", api.namespace]
    environment = build_environment(plane.kubeconfig)
    with Process(command, tmp_path / "output", environment) as process:
        wait_until(lambda: count_job_watches(plane) > watch_count, timeout=60)
        process.popen.send_signal(signal.SIGSTOP)  # prevent a poll between the Job's success and its deletion
        finish_pod(api, pod)
        wait_until(lambda: not (job := api.get("Job", "train")) or job["status"].get("completionTime"))
        with contextlib.suppress(ApiRejectedError):  # the TTL controller may have deleted the Job
            api.delete("Job", "train")
        wait_until(lambda: not api.get("Job", "train") and not api.list("Pod"))
        process.popen.send_signal(signal.SIGCONT)
        assert process.popen.wait(60) == 0, process.log.read_text()


def count_job_watches(plane):
    lines = plane.api.http.get("/metrics").text.splitlines()
    gauges = (line for line in lines if line.startswith("apiserver_longrunning_requests") and 'resource="jobs"' in line)
    return sum(float(line.rpartition(" ")[2]) for line in gauges if 'scope="cluster"' not in line)
