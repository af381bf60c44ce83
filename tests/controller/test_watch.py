"""`list_and_watch` against a scripted API server."""

import asyncio
from urllib.parse import parse_qs, urlsplit

import pytest

from rankwire.client import watch
from rankwire.client.connection import connect
from rankwire.kube.pod import PartialObjectMetadata
from tests.support.failing_api import run_scripted_api


def build_object(name, resource_version):
    return {"metadata": {"name": name, "resourceVersion": resource_version}}


def get_resource_version(path):
    [resource_version] = parse_qs(urlsplit(path).query).get("resourceVersion", [None])
    return resource_version


ADDED_EVENT = {"type": "ADDED", "object": build_object("new", "2")}
LIST_RESPONSE = (200, [{"metadata": {"resourceVersion": "1"}, "items": [build_object("old", "1")]}])
FINAL_RESPONSE = (200, [{"type": "DELETED", "object": build_object("last", "9")}, None])
TOO_LARGE_STATUS = {"code": 504, "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}


@pytest.mark.parametrize(
    ("responses", "expected_callbacks", "expected_versions"),
    [
        pytest.param(
            [(200, [ADDED_EVENT, {"type": "ERROR", "object": {"code": 410}}]), LIST_RESPONSE],
            "relist old new relist old",
            [None, "1", None, "1"],
            id="410 event",
        ),
        pytest.param([(410, []), LIST_RESPONSE], "relist old relist old", [None, "1", None, "1"], id="410 response"),
        pytest.param(
            [(200, [{"type": "ERROR", "object": TOO_LARGE_STATUS}]), LIST_RESPONSE],
            "relist old relist old",
            [None, "1", None, "1"],
            id="ResourceVersionTooLarge event",
        ),
        pytest.param(
            [(504, [TOO_LARGE_STATUS]), LIST_RESPONSE],
            "relist old relist old",
            [None, "1", None, "1"],
            id="ResourceVersionTooLarge response",
        ),
        pytest.param(
            [(504, [{"message": "Too large resource version"}])], "relist old", [None, "1", "1"], id="504 without cause"
        ),
        pytest.param([(200, [ADDED_EVENT, None])], "relist old new", [None, "1", "2"], id="read timeout"),
        pytest.param(
            [(200, [{"type": "BOOKMARK", "object": build_object("", "7")}])],
            "relist old",
            [None, "1", "7"],
            id="bookmark",
        ),
        pytest.param(
            [(500, []), (429, []), (200, ["no event"])], "relist old", [None, "1", "1", "1", "1"], id="transient errors"
        ),
    ],
)
def test_watch_resumes_from_last_valid_resource_version(
    tmp_path, monkeypatch, responses, expected_callbacks, expected_versions
):
    monkeypatch.setattr(watch, "WATCH_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(watch, "_READ_TIMEOUT_MARGIN_SECONDS", 0)
    monkeypatch.setattr(watch, "_MIN_BACKOFF_SECONDS", 0.01)
    remaining_responses = iter([LIST_RESPONSE, *responses, FINAL_RESPONSE])

    async def record_callbacks(kubeconfig):
        cluster = await connect(str(kubeconfig))
        callbacks = []
        deleted = asyncio.Event()

        def on_change(event_type, pod):
            if event_type == "DELETED":
                deleted.set()
            else:
                callbacks.append(pod.metadata.name)

        handler = watch.WatchHandler(PartialObjectMetadata, on_change, on_relist=lambda: callbacks.append("relist"))
        watch_task = asyncio.create_task(watch.list_and_watch(cluster, "/api/v1/pods", {}, handler=handler))
        await asyncio.wait_for(deleted.wait(), 20)
        watch_task.cancel()
        await cluster.close()
        return callbacks

    with run_scripted_api(tmp_path, lambda _: next(remaining_responses)) as (kubeconfig, request_paths):
        assert asyncio.run(record_callbacks(kubeconfig)) == expected_callbacks.split()
    assert [get_resource_version(path) for path in request_paths] == expected_versions
