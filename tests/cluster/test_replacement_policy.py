"""/mutate-job behind a real API server and Job controller."""

import pytest

from tests.support.kubelet import finish_pod
from tests.support.manifests import build_job

POD_SPEC = {"nodeName": "node", "containers": [{"name": "main", "command": ["torchrun", "train.py"]}]}


def build_default_policy_job(size=2, spec=None, **annotations):
    return build_job(size=size, pod=POD_SPEC, spec={"podReplacementPolicy": None} | (spec or {}), **annotations)


@pytest.mark.parametrize(
    ("job", "expected_policy"),
    [
        (build_default_policy_job(plugins="pytorch, restart"), "Failed"),
        (build_default_policy_job(1, {"backoffLimit": 0}, plugins="restart"), "Failed"),
        (build_default_policy_job(1, plugins="restart", tasks="master=1,worker=1", task="master", job="a"), "Failed"),
        (build_default_policy_job(plugins="pytorch"), "TerminatingOrFailed"),
        (build_default_policy_job(1, plugins="restart"), "TerminatingOrFailed"),
        (build_default_policy_job(plugins="restart", elastic="1:2"), "TerminatingOrFailed"),
    ],
    ids=["supervised", "zero limit", "several Jobs", "unsupervised", "single pod", "elastic"],
)
def test_replacement_policy_is_set_only_where_it_is_safe(api, job, expected_policy):
    assert api.create(job, dryRun="All")["spec"]["podReplacementPolicy"] == expected_policy


def test_eviction_does_not_fail_job_with_default_policy_and_zero_backoff_limit(api):
    api.create(build_default_policy_job(spec={"backoffLimit": 0}, plugins="pytorch, restart"))
    evicted_pod = api.wait_for_pods(2)["train-1"]
    api.delete("Pod", evicted_pod["metadata"]["name"])
    api.wait_for_pods(1)
    finish_pod(api, evicted_pod, exit_code=143)
    assert api.wait_for_pods(2)["train-1"]["metadata"]["uid"] != evicted_pod["metadata"]["uid"]
    assert "failed" not in api.get("Job", "train")["status"]
