"""Real PyTorch gives the same results from a standby as from a cold start, under each launcher."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.cluster import read_pod_log
from tests.e2e.workloads import build_env, configure_pod_spec, mount_shared_directory
from tests.support.api import wait_until
from tests.support.manifests import build_job

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("command", "environment", "program_count"),
    [
        ("python /shared/train.py", "frameworks", 1),
        ("torchrun /shared/train.py 2>&1 | tee /tmp/log", "frameworks", 2),
        ("accelerate launch /shared/train.py", "frameworks", 2),
        ("deepspeed /shared/train.py", "launchers", 3),
    ],
)
def test_warm_start_equals_cold_start(api, tmp_path, command, environment, program_count):
    def read_results(attempt):
        paths = [tmp_path / f"result-{attempt}-{rank}" for rank in range(2)]
        wait_until(lambda: all(path.exists() and path.read_text() for path in paths), 400, interval=0.5)
        return [json.loads(path.read_text()) for path in paths]

    def count_log_lines(text):
        return [read_pod_log(api, pod).count(text) for pod in api.wait_for_pods(2).values()]

    shutil.copy(Path(__file__).with_name("standby_probe.py"), tmp_path / "train.py")
    env = build_env({"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"})
    container = {"name": "main", "command": ["sh", "-c", command], "env": env}
    pod = mount_shared_directory(configure_pod_spec({"containers": [container]}, environment), tmp_path)
    api.create(build_job("train", 2, pod, plugins="{pytorch: [], restart: [--standby=true, --stall-timeout=0]}"))
    cold_results = read_results(0)
    wait_until(lambda: count_log_lines("standby for") == [program_count] * 2, 600, interval=2)
    (tmp_path / "crash-0").touch()
    warm_results = read_results(1)
    assert count_log_lines("warm start of") == [program_count] * 2
    assert count_log_lines("cold start") == [0, 0]
    assert len({*result.pop("unseeded") for result in cold_results + warm_results}) == 12
    assert warm_results[0]["thread_count"] == 1
    assert warm_results == cold_results
