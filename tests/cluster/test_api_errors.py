"""`ApiError` classifies a real API server's errors by `Status.details.causes`."""

import asyncio

import pytest

from rankwire.client.api import FORBIDDEN, ApiError
from rankwire.client.connection import connect
from rankwire.kube.pod import Json
from tests.support.api import wait_until


def capture_api_error(kubeconfig, send_request):
    """Return the `ApiError` that `send_request(cluster)` raises, or None if the request succeeds."""

    async def run_request():
        cluster = await connect(str(kubeconfig))
        try:
            await send_request(cluster)
        except ApiError as error:
            return error
        finally:
            await cluster.close()
        return None

    return asyncio.run(run_request())


def capture_create_error(kubeconfig, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    return capture_api_error(
        kubeconfig, lambda cluster: cluster.create(path, {"metadata": {"name": "a"}}, dry_run=True)
    )


@pytest.fixture
def terminating_namespace(plane):
    api = plane.api.with_namespace(None)
    metadata = {"generateName": "test-", "finalizers": ["example.com/test"]}
    name = api.create({"kind": "Namespace", "metadata": metadata})["metadata"]["name"]
    api.delete("Namespace", name)
    yield name
    api.patch("Namespace", name, {"metadata": {"finalizers": None}})


def test_create_reports_namespace_terminating_after_namespace_deletion(plane, terminating_namespace):
    error = wait_until(lambda: capture_create_error(plane.kubeconfig, terminating_namespace))
    assert error.is_namespace_terminating


def test_rbac_denial_is_not_namespace_terminating(plane):
    error = capture_create_error(plane.create_kubeconfig("default", "default"), "default")
    assert error.status == FORBIDDEN
    assert not error.is_namespace_terminating


def test_list_reports_unavailable_resource_version_when_ahead_of_server(plane):
    query = {"resourceVersion": str(2**60), "resourceVersionMatch": "NotOlderThan"}
    error = capture_api_error(plane.kubeconfig, lambda cluster: cluster.list_all("/api/v1/namespaces", Json, query))
    assert error.causes == ["ResourceVersionTooLarge"]
    assert error.is_resource_version_unavailable
