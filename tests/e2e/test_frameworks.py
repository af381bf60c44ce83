"""The files in examples/, in real pods. Tests assert the world size, because a misconfigured pod trains by itself."""

import re
import time
from typing import NamedTuple

import pytest

from tests.e2e.cluster import apply_manifests, read_pod_log, wait_for_job_logs
from tests.e2e.training import assert_recovers_from_leader_loss, wait_for_training_step
from tests.e2e.workloads import get_main_container, load_example
from tests.support.api import wait_until

slow = pytest.mark.slow


class TwoPodExample(NamedTuple):
    job_name: str
    expected_output: str  # a format string with the optional field `rank`


TWO_POD_EXAMPLES = frozendict(
    {
        "torchrun": TwoPodExample("torchrun", "rank={rank} world=2 sum=3"),
        "tensorflow-mirrored": TwoPodExample("mirrored", "world=2 weight=3.00"),
        "lightning": TwoPodExample("lightning", "rank={rank} world=2 steps=8"),
        "jax": TwoPodExample("jax", "rank={rank} world=2 gathered=[0, 1]"),
        "xgboost": TwoPodExample("xgboost", "rank={rank} world=2 trees=5"),
        "accelerate": TwoPodExample("accelerate", "rank={rank} world=2 steps=8"),
        "paddle": TwoPodExample("paddle", "rank={rank} world=2 sum=3"),
    }
)
CI_EXAMPLES = ("torchrun", "tensorflow-mirrored", "lightning", "accelerate")


def assert_example_trained(api, name):
    example = TWO_POD_EXAMPLES[name]
    leader_log, worker_log = wait_for_job_logs(api, example.job_name)
    assert example.expected_output.format(rank=0) in leader_log
    assert example.expected_output.format(rank=1) in worker_log


@pytest.mark.parametrize(
    "name", [name if name in CI_EXAMPLES else pytest.param(name, marks=slow) for name in TWO_POD_EXAMPLES]
)
def test_example_trains_with_two_pods(api, name):
    apply_manifests(api, load_example(name).values())
    assert_example_trained(api, name)


def test_pytorch_all_reduces_across_two_jobs_without_launcher(api):
    apply_manifests(api, load_example("pytorch").values())
    assert "rank=0 world=2 sum=3" in wait_for_job_logs(api, "pytorch-master")[0]
    assert "rank=1 world=2 sum=3" in wait_for_job_logs(api, "pytorch-worker")[0]


def test_tensorflow_chief_trains_with_parameter_server(api):
    apply_manifests(api, load_example("tensorflow-ps").values())
    assert "world=3 weight=3.00 on /job:ps" in wait_for_job_logs(api, "served-chief")[0]


@slow
def test_examples_train_with_host_network(api):
    for name in ("torchrun", "jax", "xgboost"):
        apply_manifests(api, load_example(name, hostNetwork=True).values())
        assert_example_trained(api, name)
    apply_manifests(api, load_example("elastic", hostNetwork=True).values())
    assert wait_for_training_step(api, "elastic-1", world_size=2) > 0


@slow
def test_examples_train_when_leader_starts_three_minutes_late(api):
    """Run all examples concurrently, so that the test sleeps for 180 seconds only once."""
    pytorch = load_example("pytorch")
    ray = load_example("ray")
    tensorflow = load_example("tensorflow-ps")
    leader_jobs = [pytorch.pop("pytorch-master"), ray.pop("ray-head"), tensorflow.pop("served-chief")]
    scheduling_gates = [{"name": "test/late"}]
    gated_examples = [load_example(name, schedulingGates=scheduling_gates) for name in (*TWO_POD_EXAMPLES, "elastic")]
    apply_manifests(api, [*objects.values() for objects in (pytorch, ray, tensorflow, *gated_examples)])
    pods = api.wait_for_pods(4 + 2 * len(gated_examples))

    def remove_scheduling_gates(index):
        for hostname, pod in pods.items():
            if hostname.endswith(f"-{index}"):
                api.patch("Pod", pod["metadata"]["name"], {"spec": {"schedulingGates": None}})

    remove_scheduling_gates(1)
    time.sleep(180)
    remove_scheduling_gates(0)
    apply_manifests(api, leader_jobs)
    assert "rank=1 world=2 sum=3" in wait_for_job_logs(api, "pytorch-worker")[0]
    for name in TWO_POD_EXAMPLES:
        assert_example_trained(api, name)
    assert "world=3 weight=3.00" in wait_for_job_logs(api, "served-chief")[0]
    wait_for_training_step(api, "elastic-1", world_size=2)
    assert "world=2 ran on ray-worker-0" in wait_for_job_logs(api, "ray-head")[0]
    assert not any(job["status"].get("failed") for job in api.list("Job"))


def test_elastic_job_keeps_training_when_scaled_up_and_down(api):
    apply_manifests(api, load_example("elastic").values())
    step = wait_for_training_step(api, "elastic-0", world_size=2)
    for size in (3, 2):
        api.patch("Job", "elastic", {"spec": {"completions": size, "parallelism": size}})
        step = wait_for_training_step(api, "elastic-0", world_size=size, after_step=step)
    leader = api.wait_for_pods(2)["elastic-0"]
    steps = [int(step) for step in re.findall(r"step=(\d+)", read_pod_log(api, leader))]
    assert steps == list(range(1, len(steps) + 1))
    assert not api.list_warning_events("WorldMismatch")


@slow
def test_elastic_job_resumes_after_leader_loss(api):
    apply_manifests(api, load_example("elastic").values())
    assert_recovers_from_leader_loss(api, "elastic-0", "elastic-1")


@slow
def test_ray_worker_runs_task_with_container_cpu_count(api):
    objects = load_example("ray")
    worker_job = objects.pop("ray-worker")
    get_main_container(worker_job)["resources"] = {"requests": {"cpu": "100m"}}
    objects["code"]["data"]["train.py"] += 'print("cpus", worker["Resources"]["CPU"])\n'
    apply_manifests(api, objects.values())

    def has_head_endpoint():
        endpoint_slices = api.list("EndpointSlice", labelSelector="kubernetes.io/service-name=ray-head-svc")
        return any(endpoint_slice["endpoints"] for endpoint_slice in endpoint_slices)

    wait_until(has_head_endpoint, 60)
    apply_manifests(api, [worker_job])
    assert "world=2 ran on ray-worker-0\ncpus 1.0" in wait_for_job_logs(api, "ray-head")[0]
