"""Workloads for the commands' tests."""

from tests.support.manifests import build_job


def build_supervised_job(size=4, plugins="{pytorch: [], restart: [--max-restarts=3]}", **annotations):
    pod_spec = {"containers": [{"name": "main", "command": ["torchrun", "train.py"]}]}
    return build_job(size=size, pod=pod_spec, plugins=plugins, **annotations)
