"""The permissions that `rankwire stack` needs, as the real API server enforces them."""

import pytest

from tests.cluster.reporters import create_reporters
from tests.support.api import wait_until
from tests.support.cli import run_cli
from tests.support.kubelet import set_status

RBAC_VERSION = "rbac.authorization.k8s.io/v1"


@pytest.mark.parametrize(
    ("subresources", "expected_error"),
    [
        (["pods/exec"], "get on pods/log is forbidden"),
        (["pods/log"], "needs get and create on pods/exec"),
        (["pods/log", "pods/exec"], "does not have a host assigned"),  # the request is authorized
    ],
)
def test_stack_needs_access_to_logs_and_exec(plane, api, subresources, expected_error):
    [reporter] = create_reporters(api, 1)
    set_status(api, reporter.pod, phase="Running", containerStatuses=[{"name": "main", "state": {"running": {}}}])
    rules = [
        {"apiGroups": ["", "batch"], "resources": ["pods", "jobs"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": subresources, "verbs": ["get", "create"]},
    ]
    common_fields = {"apiVersion": RBAC_VERSION, "metadata": {"name": "user"}}
    api.create({"kind": "Role", **common_fields, "rules": rules})
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    api.create(
        {"kind": "RoleBinding", **common_fields, "roleRef": {"kind": "Role", "name": "user"}, "subjects": subjects}
    )
    kubeconfig = plane.create_kubeconfig(api.namespace, "default")

    def has_expected_error():
        assert expected_error in run_cli("stack", "train", "-n", api.namespace, "--kubeconfig", kubeconfig).stderr
        return True

    wait_until(has_expected_error)
