"""The ports of a job's headless Service."""

import pytest

from tests.cluster.objects import get_owner_uids, wait_for_object
from tests.support.api import wait_until
from tests.support.manifests import build_job

pytestmark = pytest.mark.usefixtures("running_controller")

ANNOTATIONS = {"plugins": "mpi: --port=2222", "tasks": "master=1,worker=2"}


def test_new_service_declares_ports_of_tasks_that_have_no_pod_yet(api):
    api.create(build_job("a-master", 1, **ANNOTATIONS))
    [port] = wait_for_object(api, "Service", "a")["spec"]["ports"]
    assert port == {"name": "tcp-2222", "protocol": "TCP", "port": 2222, "targetPort": 2222}


def test_stored_service_without_ports_gets_none(api):
    api.create(build_job("a-master", 1, **ANNOTATIONS))
    wait_for_object(api, "Service", "a")
    api.patch("Service", "a", {"spec": {"ports": None}})
    api.create(build_job("a-worker", 2, **ANNOTATIONS))
    wait_until(lambda: len(get_owner_uids(api.get("Service", "a"))) == 2)
    assert "ports" not in api.get("Service", "a")["spec"]
