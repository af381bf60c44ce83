"""The suspension and eviction of an MPI job without the plugin restart, in real pods."""

import pytest

from tests.e2e.cluster import apply_manifests, get_job_outcome, read_pod_log, wait_for_job_outcome
from tests.e2e.workloads import get_main_container, load_example
from tests.support.api import wait_until

LAUNCHER_SCRIPT = """\
trap 'echo checkpoint saved; exit 0' TERM
mpirun sh -c 'echo rank started; sleep 3600' &
wait $!
"""


def start_job(api):
    objects = load_example("mpi-one-job", "openmpi4")
    get_main_container(objects["solve"])["command"] = ["sh", "-c", LAUNCHER_SCRIPT]
    apply_manifests(api, objects.values())


def wait_for_started_ranks(api):
    """Wait until the live launcher has started both ranks, and return the live pods by hostname."""

    def get_started_pods():
        pods = api.wait_for_pods(2)
        assert read_pod_log(api, pods["solve-0"]).count("rank started") == 2
        return pods

    return wait_until(get_started_pods, 120, interval=0.5)


def test_suspended_job_runs_again_when_launcher_exits_with_zero_on_sigterm(api):
    start_job(api)
    wait_for_started_ranks(api)
    api.patch("Job", "solve", {"spec": {"suspend": True}})
    wait_until(lambda: not api.list("Pod"), 60)
    api.patch("Job", "solve", {"spec": {"suspend": False}})
    wait_for_started_ranks(api)
    assert get_job_outcome(api.get("Job", "solve")) is None


@pytest.mark.slow
def test_evicted_worker_exits_143_and_is_replaced(api):
    objects = load_example("mpi-one-job", "openmpi4")
    script = "echo rank started; sleep 20"
    get_main_container(objects["solve"])["command"] = ["mpirun", "sh", "-c", script]
    apply_manifests(api, objects.values())
    pod_name = wait_for_started_ranks(api)["solve-1"]["metadata"]["name"]
    # The finalizer keeps the deleted pod, so that its exit code can be read.
    api.patch("Pod", pod_name, [{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/keep"}])
    try:
        api.delete("Pod", pod_name)
        terminated = wait_until(
            lambda: api.get("Pod", pod_name)["status"]["containerStatuses"][0]["state"].get("terminated"), 60
        )
    finally:
        # The test finalizer is the last one. The Job controller may have removed its own.
        api.patch("Pod", pod_name, [{"op": "remove", "path": "/metadata/finalizers/-1"}])
    assert terminated["exitCode"] == 143
    assert wait_for_job_outcome(api, "solve", timeout=180) == "Complete"
