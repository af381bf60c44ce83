"""Handling of AdmissionReview requests: filtering, HTTP errors, annotation syntax and caching."""

import json
from unittest.mock import Mock

import pytest

from rankwire.mutation import configured
from rankwire.plugins.builtin.pytorch import PyTorch
from tests.support.admission import admit_pod, build_pods, build_review, parse_response, post_review
from tests.support.api import get_env
from tests.support.cases import CASES, create_case_objects
from tests.support.manifests import build_bare_pod, build_job, build_manifest

POD = build_bare_pod("a-worker-0", plugins="pytorch", tasks="worker=2")


@pytest.mark.parametrize(
    "body",
    [
        build_review(build_manifest("Pod", "plain")),
        build_review(POD, "UPDATE", POD),
        build_review(POD, "DELETE") | {"request": {"uid": "review-1", "operation": "DELETE", "object": None}},
        build_review({**POD, "kind": "ConfigMap", "spec": 7}),
        build_review({**POD, "apiVersion": "other.io/v1"}),
    ],
)
def test_review_is_allowed_without_patch_unless_it_creates_opted_in_pod(body):
    assert parse_response(post_review("/mutate", body)) == {"uid": "review-1", "allowed": True}


@pytest.mark.parametrize("path", ["/mutate", "/validate"])
@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{}", b'"\xff"', b'{"x":' * 100_000, json.dumps(build_review(POD) | {"apiVersion": "v1"}).encode()],
    ids=range(6),
)
def test_malformed_review_returns_400(path, body):
    assert post_review(path, body).status_code == 400


def test_review_returns_413_above_seven_mebibytes():
    body = json.dumps(build_review(POD)).encode().ljust(7 * 1024 * 1024)
    assert "patch" in parse_response(post_review("/mutate", body))
    assert post_review("/mutate", body + b" ").status_code == 413


def test_internal_error_returns_500_without_exception_text(monkeypatch):
    def raise_key_error(*_):
        raise KeyError("hunter2")

    monkeypatch.setattr(PyTorch, "configure_pod", raise_key_error)
    response = post_review("/mutate", build_review(POD))
    assert response.status_code == 500
    assert response.text == "internal error"


def test_elastic_policy_metrics_are_accepted_with_warning():
    pod = build_bare_pod("a-worker-0", tasks="worker=2", elastic="{maxReplicas: 2, metrics: [{type: Resource}]}")
    assert "HorizontalPodAutoscaler" in parse_response(post_review("/mutate", build_review(pod)))["warnings"][0]


@pytest.mark.parametrize(
    "variant",
    [
        {"plugins": '  plugins:\r\n    PYTORCH: ["--port", "4000"]\r\n'},
        {"plugins": '{\n\t"pytorch": ["-port=4000"]\n},\n'},
        {"plugins": "- pytorch: --port = 4000"},
        {"tasks": '\ufeff{"master":1,"worker":2}'},
        {"tasks": "Master: 1\nWorker: 2\n"},
        {"tasks": "master=1\r\nworker=2", "task": " worker,\n", "index": " 1 ", "job": "a\n"},
    ],
)
def test_annotation_syntax_variant_gives_same_spec_as_canonical_form(variant):
    canonical = {"plugins": '{pytorch: ["--port=4000"]}', "tasks": "master=1,worker=2"}
    expected_spec = admit_pod(build_bare_pod("a-worker-1", **canonical))["spec"]
    assert admit_pod(build_bare_pod("a-worker-1", **canonical | variant))["spec"] == expected_spec


@pytest.mark.parametrize(
    ("resources", "expected_process_count"),
    [
        ({"requests": {"amd.com/gpu": "2"}}, "2"),
        ({"claims": [{"name": "gpu"}]}, "auto"),
        ({"limits": {"cpu": "8"}}, "1"),
    ],
)
def test_process_count_is_derived_from_container_devices(resources, expected_process_count):
    workload = build_job(size=1, pod={"containers": [{"name": "main", "resources": resources}]})
    [pod] = build_pods(workload)
    assert get_env(admit_pod(pod, workload)["spec"]["containers"][0])["PET_NPROC_PER_NODE"] == expected_process_count


def test_volumes_are_not_duplicated_when_volcano_already_mounts_them():
    [case] = [case for case in CASES if "already configured by Volcano's plugins" in case["case"]]
    owner, pod = create_case_objects(case, lambda body: body | {"metadata": {"uid": "u", **body["metadata"]}})
    spec = admit_pod(pod, owner)["spec"]
    assert spec["volumes"] == pod["spec"]["volumes"]
    assert spec["containers"][0]["volumeMounts"] == pod["spec"]["containers"][0]["volumeMounts"]


def test_job_is_configured_once_and_cache_size_is_bounded(monkeypatch):
    constructor_spy = Mock(wraps=configured.ConfiguredJob)
    monkeypatch.setattr(configured, "ConfiguredJob", constructor_spy)
    for number in range(100):
        admit_pod(build_bare_pod(f"big{number}-worker-0", plugins="tensorflow", tasks="worker=4000"))
    assert constructor_spy.call_count == 100
    assert 0 < len(configured._jobs) < 100
