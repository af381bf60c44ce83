"""Least privilege of the controller's and the webhook's service accounts."""

import pytest


@pytest.mark.parametrize(
    ("account", "verb", "resource", "namespace"),
    [
        *(("controller", verb, "secrets", "default") for verb in ("get", "list", "watch", "patch", "update", "delete")),
        ("controller", "list", "secrets", "rankwire"),
        ("controller", "create", "pods", "default"),
        *(("webhook", "get", "secrets", namespace) for namespace in ("default", "rankwire")),
        ("controller", "deletecollection", "pods", "default"),
        *(("controller", verb, "nodes", "") for verb in ("patch", "update", "delete")),
        *(("webhook", verb, "configmaps", "default") for verb in ("list", "watch", "patch")),
        ("webhook", "get", "pods", "default"),
        ("webhook", "create", "services", "default"),
    ],
)
def test_service_account_is_denied_unneeded_permission(plane, account, verb, resource, namespace):
    attributes = {"verb": verb, "resource": resource, "namespace": namespace}
    spec = {"user": f"system:serviceaccount:rankwire:rankwire-{account}", "resourceAttributes": attributes}
    review = plane.api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    assert review["status"]["allowed"] is False
