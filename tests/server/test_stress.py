"""Under load, invalid input and API server failures, the webhook serves reviews within the chart's memory limit."""

import asyncio
import contextlib
import json
import socket
import sys
import time
from collections import Counter

import aiohttp
import pytest

from rankwire.server.connections import MAX_CONNECTIONS
from tests.support.admission import build_review
from tests.support.api import load_manifests
from tests.support.failing_api import run_scripted_api
from tests.support.manifests import build_bare_pod, build_job, set_owner
from tests.support.processes import start_webhook

MIB = 1024 * 1024
POD = build_bare_pod("a-worker-1", plugins="pytorch", tasks="worker=2")
REVIEW_BODY = json.dumps(build_review(POD)).encode()
MEMORY_LIMIT_MIB = int(
    load_manifests("manifests/chart/values.yaml")[0]["webhook"]["resources"]["limits"]["memory"].removesuffix("Mi")
)


def assert_healthy(server):
    client = server.create_client()
    assert client.get("/readyz").is_success
    assert "patch" in client.post("/mutate", content=REVIEW_BODY).json()["response"]
    if sys.platform == "linux":
        assert server.get_memory_mib("VmHWM") < MEMORY_LIMIT_MIB


def post_concurrently(server, bodies, path="/mutate"):
    """Post `bodies` over 256 connections while checking health. Count the status codes, with 0 for a client error."""

    async def post_body(session, body):
        try:
            async with session.post(server.url + path, data=body) as response:
                await response.read()
                return response.status
        except aiohttp.ClientError:
            return 0

    async def post_all():
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=256, ssl=server.create_ssl_context())
        ) as session:
            *statuses, _ = await asyncio.gather(
                *(post_body(session, body) for body in bodies), asyncio.to_thread(assert_healthy, server)
            )
        return Counter(statuses)

    status_counts = asyncio.run(post_all())
    assert_healthy(server)
    return status_counts


def open_tls_connection(server, initial_data=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection = server.create_ssl_context().wrap_socket(connection, server_hostname="127.0.0.1")
    with contextlib.suppress(OSError):
        connection.sendall(initial_data)
    return connection


def build_request_headers(content_length):
    return b"POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % content_length


def test_all_reviews_succeed_over_256_connections(tmp_path):
    with start_webhook(tmp_path) as server:
        assert post_concurrently(server, [REVIEW_BODY] * 2000) == {200: 2000}


def test_body_limit_is_exactly_7_mib(tmp_path):
    with start_webhook(tmp_path) as server:
        assert server.http.post("/mutate", content=REVIEW_BODY.ljust(7 * MIB)).status_code == 200
        assert server.http.post("/mutate", content=REVIEW_BODY.ljust(7 * MIB + 1)).status_code == 413
        assert server.http.post("/mutate", content=iter([b" " * MIB] * 8)).status_code == 413


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_concurrent_maximum_size_bodies_get_200_or_503(tmp_path):
    with start_webhook(tmp_path) as server:
        assert post_concurrently(server, [REVIEW_BODY.ljust(7 * MIB)] * 64).keys() <= {200, 503}
        assert server.http.post("/mutate", content=REVIEW_BODY.ljust(7 * MIB)).status_code == 200


@pytest.mark.parametrize("path", ["/mutate", "/validate"])
@pytest.mark.parametrize("filler", ["{}", "[]", '{"":{}}'])
def test_memory_stays_within_limit_when_body_expands_on_decoding(tmp_path, path, filler):
    pod = {"containers": [{"name": "main", "securityContext": {"x": "FILL"}}]}
    manifest = (
        build_job(pod=pod)
        if path == "/validate"
        else build_bare_pod("a-worker-0", pod, plugins="mpi", tasks="worker=2")
    )
    elements = ",".join([filler] * ((7 * MIB - 2000) // (len(filler) + 1)))
    body = json.dumps(build_review(manifest)).replace('"FILL"', f"[{elements}]")
    with start_webhook(tmp_path) as server:
        assert server.http.post(path, content=body).status_code < 500
        assert_healthy(server)


@pytest.mark.parametrize(
    "initial_data",
    [
        b"",
        b"POST /mutate HT",
        build_request_headers(100_000) + b" " * 99_000,
        build_request_headers(7 * MIB) + b" " * 300_000,
    ],
    ids=["idle", "partial headers", "partial small body", "partial large body"],
)
def test_server_stays_healthy_when_clients_stall(tmp_path, initial_data):
    with start_webhook(tmp_path) as server, contextlib.ExitStack() as open_connections:
        for _ in range(MAX_CONNECTIONS + 50):
            open_connections.enter_context(open_tls_connection(server, initial_data))
        assert_healthy(server)


def test_server_stays_healthy_when_clients_skip_tls_handshake(tmp_path):
    with start_webhook(tmp_path) as server, contextlib.ExitStack() as open_connections:
        for _ in range(800):
            open_connections.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert_healthy(server)


def test_server_supports_100_continue_and_pipelining(tmp_path):
    headers = build_request_headers(len(REVIEW_BODY)).replace(b"Host", b"Expect: 100-continue\r\nHost")
    with start_webhook(tmp_path) as server, open_tls_connection(server, headers) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(REVIEW_BODY + b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        assert connection.makefile("rb").read().count(b"HTTP/1.1 200") == 2


def test_stalled_request_is_aborted_after_timeout(tmp_path):
    short_timeout_script = (
        "import rankwire.server.connections as module; module.REQUEST_TIMEOUT_SECONDS = 1; import rankwire.__main__"
    )
    with (
        start_webhook(tmp_path, program=[sys.executable, "-c", short_timeout_script]) as server,
        open_tls_connection(server, build_request_headers(9)) as connection,
    ):
        assert connection.recv(100) == b""


def test_connection_is_aborted_when_headers_exceed_limit(tmp_path):
    with start_webhook(tmp_path) as server, open_tls_connection(server, b"POST /mutate HTTP/1.1\r\n") as connection:
        with pytest.raises(OSError):
            for _ in range(200):
                connection.sendall(b"a: b\r\n" * 100_000)
        assert_healthy(server)


def build_owned_pod_review(owner_index):
    owner = build_job() | {"metadata": {"name": f"job{owner_index}", "uid": "1"}}
    return json.dumps(
        build_review(set_owner(build_bare_pod("a", plugins="pytorch"), owner), namespace=f"team{owner_index % 50}")
    )


@pytest.mark.parametrize(
    "api_response",
    [(200, [None]), (429, [{"message": "slow down"}]), (503, []), (200, ["not an object", "nor JSON"]), (404, [])],
    ids=["timeout", "throttled", "unavailable", "invalid JSON", "nonexistent owners"],
)
def test_owner_reads_are_rate_limited_when_they_fail(tmp_path, api_response):
    with (
        run_scripted_api(tmp_path, lambda _: api_response) as (kubeconfig, request_paths),
        start_webhook(tmp_path, kubeconfig=kubeconfig) as server,
    ):
        start_time = time.monotonic()
        status_counts = post_concurrently(server, map(build_owned_pod_review, range(500)))
        api_status, _ = api_response
        assert status_counts.keys() <= ({200, 500} if api_status == 404 else {500})
        assert 0 < len(request_paths) < 50 + 20 * (time.monotonic() - start_time)
        assert server.get_metric("rankwire_reviews_total", outcome="error", plugin="") == 0
