"""The wait of a Ray driver for the job's nodes, in real pods."""

import pytest

from tests.e2e.cluster import apply_manifests, read_pod_log, wait_for_job_logs
from tests.e2e.workloads import get_main_container, get_pod_annotations, load_example
from tests.support.api import wait_until

pytestmark = pytest.mark.slow


def load_head_with_script(script):
    """Return the objects of the Ray example, with a head that runs `script` from a file."""
    objects = load_example("ray")
    objects["code"]["data"]["run.sh"] = f"set -e\nray start --head --port=6379\n{script}\n"
    get_main_container(objects["ray-head"])["command"] = ["sh", "/code/run.sh"]
    return objects


def wait_for_head_output(api, text):
    [head] = api.wait_for_pods(1).values()
    wait_until(lambda: text in read_pod_log(api, head), 150, interval=1)


def test_driver_in_script_file_waits_for_late_worker(api):
    objects = load_head_with_script("python -u /code/train.py")
    worker_job = objects.pop("ray-worker")
    apply_manifests(api, objects.values())
    wait_for_head_output(api, "ray.init() waits for 2 nodes; 1 joined")
    apply_manifests(api, [worker_job])
    assert "world=2 ran on ray-worker-0" in wait_for_job_logs(api, "ray-head")[0]


def test_driver_fails_when_worker_does_not_join(api):
    objects = load_head_with_script("python -u /code/train.py")
    get_pod_annotations(objects["ray-head"])["rankwire.io/plugins"] = "{ray: [--waitTimeout=1]}"
    apply_manifests(api, [objects["code"], objects["ray-head"]])
    wait_for_head_output(api, "TimeoutError: rankwire: 1 of 2 Ray nodes joined within 1 s")
