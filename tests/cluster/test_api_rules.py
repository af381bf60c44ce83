"""`find_api_errors` reports a Job exactly if a real API server rejects it."""

import pytest

from rankwire.validation.api_rules import find_api_errors
from tests.support.api import ApiRejectedError
from tests.support.manifests import build_manifest

GPU = "nvidia.com/gpu"
VOLUMES = [{"name": "data", "emptyDir": {}}]
MOUNT = {"name": "data", "mountPath": "/data"}
FAILURE_POLICY = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}


def build_job(*, pod=(), labels=None, spec=None, **container):
    pod_spec = {"containers": [{"name": "main", **container}], **dict(pod)}
    return build_manifest("Job", "a", labels=labels, pod=pod_spec, spec=spec)


@pytest.mark.parametrize(
    "fields",
    [
        {"volumeMounts": [MOUNT]},
        {"volumeMounts": [MOUNT, MOUNT], "pod": {"volumes": VOLUMES}},
        {"pod": {"volumes": VOLUMES * 2}},
        {"pod": {"volumes": [{"name": "my_data"}]}},
        {"pod": {"volumes": [VOLUMES[0] | {"hostPath": {"path": "/a"}}]}},
        {"pod": {"initContainers": [{"name": "main"}]}},
        {"pod": {"restartPolicy": "OnFailure"}, "spec": {"podFailurePolicy": FAILURE_POLICY}},
        {"pod": {"priorityClass": "high"}},
        {"nodeSelector": {"a": "b"}},
        {"name": "Main"},
        {"image": ""},
        {"imagePullPolicy": "always"},
        {"env": [{"name": "A", "value": "a", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]},
        {"ports": [{"containerPort": 0}]},
        {"ports": [{"containerPort": 1, "name": "a-very-long-port-name"}]},
        {"ports": [{"containerPort": 1, "name": "a"}, {"containerPort": 2, "name": "a"}]},
        {"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "1G"}}},
        {"resources": {"limits": {"memory": "1GB"}}},
        {"resources": {"limits": {"gpu": 1}}},
        {"resources": {"requests": {GPU: 1}}},
        {"resources": {"requests": {GPU: 1}, "limits": {GPU: 2}}},
        {"resources": {"limits": {GPU: "500m"}}},
        {"labels": {"team": "a b"}},
    ],
    ids=str,
)
def test_rejected_job_has_error(api, fields):
    with pytest.raises(ApiRejectedError):
        api.create(build_job(**fields), dryRun="All", fieldValidation="Strict")
    assert len(find_api_errors(build_job(**fields))) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"volumeMounts": [MOUNT], "pod": {"volumes": [{"name": "data"}]}},
        {"resources": {"requests": {"cpu": 0.5, "memory": "1e9", GPU: "1"}, "limits": {"memory": "1Gi", GPU: 1}}},
        {"ports": [{"containerPort": 1, "name": "tfjob-port"}, {"containerPort": 2}], "labels": {"a": "", "b": "B_1"}},
    ],
    ids=str,
)
def test_accepted_job_has_no_error(api, fields):
    api.create(build_job(**fields), dryRun="All")
    assert find_api_errors(build_job(**fields)) == []
