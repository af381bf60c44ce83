"""The Job in README.md, in real pods."""

import re

import yaml

from tests.e2e.cluster import apply_manifests, wait_for_job_logs
from tests.e2e.workloads import configure_pod_spec, get_main_container, get_pod_annotations, get_pod_spec
from tests.support.api import ROOT

# Rank r has the target r + 1, so the weight converges to their mean only if all ranks average their gradients.
TRAINING_SCRIPT = """
import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
weight = torch.zeros(1, requires_grad=True)
for _ in range(20):
    [gradient] = torch.autograd.grad((weight - (dist.get_rank() + 1)).square().sum(), weight)
    dist.all_reduce(gradient)
    weight.data -= 0.3 * gradient / dist.get_world_size()
attempt = os.environ["RANKWIRE_ATTEMPT"]
print(f"attempt={attempt} rank={dist.get_rank()} world={dist.get_world_size()} weight={weight.item():.2f}")
dist.destroy_process_group()
"""


def test_readme_job_trains_with_all_ranks(api):
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1])
    container = get_main_container(job)
    assert get_pod_annotations(job) == {"rankwire.io/plugins": "pytorch, restart"}
    assert container["command"] == ["torchrun", "train.py"]

    # A ConfigMap provides train.py, which a user's image would have in its working directory.
    config_map = {"kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"train.py": TRAINING_SCRIPT}}
    container |= {"workingDir": "/code", "volumeMounts": [{"name": "code", "mountPath": "/code"}]}
    get_pod_spec(job)["volumes"] = [{"name": "code", "configMap": {"name": "code"}}]
    configure_pod_spec(get_pod_spec(job))
    api.create(config_map)
    apply_manifests(api, [job])

    world_size = job["spec"]["completions"]
    logs = wait_for_job_logs(api, job["metadata"]["name"], timeout=400)
    assert len(logs) == world_size
    for rank, log in enumerate(logs):
        assert f"attempt=0 rank={rank} world={world_size} weight={(world_size + 1) / 2:.2f}" in log
