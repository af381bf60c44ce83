"""A Job that is recreated while the pods of its previous run are still terminating."""

import pytest

from tests.e2e.cluster import read_pod_log, wait_for_job_logs
from tests.e2e.workloads import configure_pod_spec, get_pod_spec
from tests.support.api import wait_until
from tests.support.manifests import build_job

# The first run's pods keep their TCPStore open for the whole grace period, like pods that save a checkpoint.
TRAINING_SCRIPT = """
import os, signal, sys, time

signal.signal(signal.SIGTERM, signal.SIG_IGN)
import torch, torch.distributed as dist

run_number = int(sys.argv[1])
if run_number == 2 and os.environ["RANK"] == "0":
    time.sleep(5)
dist.init_process_group("gloo")
total = torch.tensor(run_number)
dist.all_reduce(total)
print(f"run={run_number} world={dist.get_world_size()} sum={total.item()}", flush=True)
if run_number == 1:
    time.sleep(600)
dist.destroy_process_group()
"""
REPETITION_COUNT = 20
CI_REPETITION_COUNT = 2


def build_training_job(run_number):
    workload = build_job(
        pod={"containers": [{"name": "main", "command": ["python", "-c", TRAINING_SCRIPT, str(run_number)]}]}
    )
    configure_pod_spec(get_pod_spec(workload))["terminationGracePeriodSeconds"] = 120
    return workload


@pytest.mark.parametrize(
    "repetition",
    [
        index if index < CI_REPETITION_COUNT else pytest.param(index, marks=pytest.mark.slow)
        for index in range(REPETITION_COUNT)
    ],
)
def test_new_worker_joins_new_leader_while_old_pods_terminate(api, repetition):
    api.create(build_training_job(1))
    old_pods = api.wait_for_pods(2).values()
    wait_until(lambda: all("run=1 world=2 sum=2" in read_pod_log(api, pod) for pod in old_pods), 120, interval=0.5)
    api.delete("Job", "train")
    api.create(build_training_job(2))
    try:
        assert sum("run=2 world=2 sum=4" in log for log in wait_for_job_logs(api, "train", 110)) == 2
        assert all(api.get("Pod", pod["metadata"]["name"]) for pod in old_pods), (
            "an old pod was deleted before the new Job completed; increase terminationGracePeriodSeconds"
        )
    finally:
        for pod in old_pods:
            api.delete("Pod", pod["metadata"]["name"], gracePeriodSeconds=1)
