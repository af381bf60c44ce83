"""Fixtures for a real control plane with the RBAC rules and webhook configurations of the install manifests."""

import pytest

from tests.support.api import ApiRejectedError, wait_until
from tests.support.control_plane import ControlPlane
from tests.support.manifests import build_job
from tests.support.processes import start_controller


@pytest.fixture(scope="session")
def plane(require_program, tmp_path_factory):
    require_program("kube-apiserver")
    with ControlPlane(tmp_path_factory.mktemp("plane")) as control_plane:
        control_plane.install_rbac()
        yield control_plane


@pytest.fixture(scope="session")
def webhook(plane):
    with plane.run_mutating_webhook() as server:
        plane.register_webhook(server, "ValidatingWebhookConfiguration")
        api = plane.api.with_namespace("default")

        def is_validation_active():
            try:
                api.create(build_job(plugins="none"), dryRun="All")
            except ApiRejectedError:
                return True
            return False

        wait_until(is_validation_active)
        yield server


@pytest.fixture
def api(plane, webhook):
    """Yield a client for a new namespace, and delete the namespace's workloads afterwards."""
    namespaced_api = plane.api.create_namespace()
    yield namespaced_api
    for kind in ("Job", "StatefulSet", "Deployment", "Pod"):
        namespaced_api.delete(kind, gracePeriodSeconds=0)


@pytest.fixture(scope="module")
def running_controller(plane, tmp_path_factory):
    """Yield a controller process, and assert afterwards that it logged no errors."""
    kubeconfig = plane.create_kubeconfig("rankwire", "rankwire-controller")
    with start_controller(tmp_path_factory.mktemp("controller"), kubeconfig, "--log-level=debug") as process:
        wait_until(process.read_log_records)
        yield process
        assert [record for record in process.read_log_records() if record["level"] == "error"] == []
