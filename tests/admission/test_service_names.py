"""A Service name may start with a digit only from Kubernetes 1.36."""

from functools import partial

import pytest
import yaml

from rankwire.kube.version import KubeVersion
from rankwire.webhook.app import create_app
from tests.support import admission
from tests.support.admission import RefusedError, admit_pod, build_pods, validate_workload
from tests.support.cli import run_cli
from tests.support.manifests import build_job

DIGIT_PREFIXED_SERVICES = [
    pytest.param({"name": "7b", "plugins": "pytorch"}, "7b", id="default subdomain"),
    pytest.param({"name": "a", "pod": {"subdomain": "7b"}, "plugins": "pytorch"}, "7b", id="explicit subdomain"),
    pytest.param({"name": "7b", "pod": {"subdomain": "peers"}, "plugins": "ray"}, "7b-head-svc", id="ray head"),
]


def set_webhook_kube_version(monkeypatch, kube_version):
    monkeypatch.setattr(admission, "create_app", partial(create_app, get_kube_version=lambda: kube_version))


def admit_first_pod(job):
    return admit_pod(next(build_pods(job)), job)


def run_explain(job, kube_version):
    return run_cli("explain", f"--kube-version={kube_version}", "-", stdin=yaml.safe_dump(job))


@pytest.mark.parametrize("send_review", [admit_first_pod, validate_workload])
@pytest.mark.parametrize(("job_options", "service_name"), DIGIT_PREFIXED_SERVICES)
def test_webhook_allows_digit_prefixed_service_only_from_1_36(monkeypatch, send_review, job_options, service_name):
    set_webhook_kube_version(monkeypatch, KubeVersion(1, 36))
    send_review(build_job(**job_options))
    # The job is now cached, and the cached entry must not bypass the version check.
    set_webhook_kube_version(monkeypatch, KubeVersion(1, 35))
    with pytest.raises(RefusedError, match=f"Service named '{service_name}'.*from Kubernetes 1.36"):
        send_review(build_job(**job_options))


@pytest.mark.parametrize(("job_options", "service_name"), DIGIT_PREFIXED_SERVICES)
def test_explain_allows_digit_prefixed_service_only_from_1_36(job_options, service_name):
    job = build_job(**job_options)
    assert run_explain(job, "1.36").exit_code == 0
    result = run_explain(job, "1.35")
    assert result.exit_code == 1
    assert f"Service named '{service_name}'" in result.stderr


def test_digit_prefixed_job_is_admitted_before_1_36_when_no_service_has_its_name(monkeypatch):
    set_webhook_kube_version(monkeypatch, KubeVersion(1, 35))
    pod = admit_first_pod(build_job("7b", pod={"subdomain": "peers"}, plugins="pytorch"))
    assert pod["metadata"]["labels"]["rankwire.io/job"] == "7b"
