"""`rankwire serve` as a process: certificates, clients, logs, metrics and shutdown."""

import ssl
import subprocess
import sys
from datetime import timedelta

import httpx
import pytest

from tests.support.admission import apply_patch, build_review
from tests.support.api import ROOT, get_env, wait_until
from tests.support.manifests import build_bare_pod, build_job, set_owner
from tests.support.processes import (
    RANKWIRE,
    Process,
    build_environment,
    find_free_port,
    run_command,
    start_webhook,
    write_certificate,
)

POD = build_bare_pod("a-worker-1", plugins="pytorch", tasks="worker=2")
EXPIRY_METRIC = "rankwire_certificate_expiry_timestamp_seconds"


def fetch_rank(client):
    """Send `POD` to /mutate with `client`, and return the RANK that the patch sets."""
    pod = apply_patch(POD, client.post("/mutate", json=build_review(POD)))
    return get_env(pod["spec"]["containers"][0])["RANK"]


def read_review_records(server):
    return [record for record in server.read_log_records() if "outcome" in record]


def test_example_review_is_patched_with_generated_certificate(tmp_path):
    port = find_free_port()
    with Process([*RANKWIRE, "serve"], tmp_path / "log", build_environment(RANKWIRE_PORT=str(port)), cwd=tmp_path):
        wait_until(lambda: "serving" in (tmp_path / "log").read_text())
        ssl_context = ssl.create_default_context(cafile=tmp_path / "certs/ca.crt")
        body = (ROOT / "examples/review.json").read_bytes()
        response = httpx.post(f"https://localhost:{port}/mutate", content=body, verify=ssl_context, trust_env=False)
    output = subprocess.check_output([sys.executable, ROOT / "examples/show_patch.py"], input=response.text, text=True)
    assert '{"name": "RANK", "value": "2"}' in output
    assert (tmp_path / "certs/tls.key").stat().st_mode & 0o077 == 0


def test_certificate_reloads_only_when_files_are_valid(tmp_path):
    with start_webhook(tmp_path) as server:
        initial_expiry = server.get_metric(EXPIRY_METRIC)
        (tmp_path / "tls.key").write_text("truncated key")
        wait_until(lambda: "cannot use the certificate" in server.log.read_text())
        assert fetch_rank(server.create_client()) == "1"
        assert server.create_client().get("/readyz").status_code == 200
        write_certificate(tmp_path, lifetime=timedelta(days=2))
        assert wait_until(lambda: fetch_rank(server.create_client())) == "1"
        assert server.get_metric(EXPIRY_METRIC) > initial_expiry + 80_000


def test_readiness_fails_when_certificate_is_expired(tmp_path):
    write_certificate(tmp_path, lifetime=timedelta(seconds=-1))
    with start_webhook(tmp_path, ready=None) as server:
        client = server.create_client(ssl._create_unverified_context())
        wait_until(lambda: client.get("/healthz").is_success)
        assert client.get("/readyz").status_code == 503


def test_client_ca_restricts_reviews_but_not_probes(tmp_path):
    def create_client_with_certificate(name):
        context = server.create_ssl_context()
        context.load_cert_chain(tmp_path / f"{name}.crt", tmp_path / f"{name}.key")
        return server.create_client(context)

    for name in ("trusted", "untrusted"):
        command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN={0} -keyout {0}.key -out {0}.crt"
        subprocess.run(command.format(name).split(), cwd=tmp_path, check=True, capture_output=True)
    with start_webhook(tmp_path, f"--client-ca={tmp_path}/trusted.crt") as server:
        assert fetch_rank(create_client_with_certificate("trusted")) == "1"
        assert server.http.post("/mutate", json=build_review(POD)).status_code == 403
        assert server.http.post("/validate", json=build_review(POD)).status_code == 403
        with pytest.raises(httpx.TransportError):
            fetch_rank(create_client_with_certificate("untrusted"))


def test_server_drains_then_exits_zero_after_sigterm(tmp_path):
    with start_webhook(tmp_path, "--drain-seconds=3") as server:
        server.popen.terminate()
        wait_until(lambda: server.http.get("/healthz").headers.get("connection") == "close")
        assert fetch_rank(server.create_client()) == "1"
        assert server.popen.wait(20) == 0
    assert [record["outcome"] for record in read_review_records(server)] == ["patched"]


def test_each_review_is_logged_and_counted_without_env_values(tmp_path):
    spec_with_secret = {"containers": [{"name": "main", "env": [{"name": "RANK", "value": "s3cret"}]}]}
    owner = build_job() | {"metadata": {"name": "train", "uid": "1"}}
    pods = [
        POD,
        build_bare_pod("a-worker-1", spec_with_secret, plugins="pytorch", tasks="worker=2"),
        build_bare_pod("a", plugins='x\n{"level": "forged"}'),
        set_owner(build_bare_pod("train-0", plugins="pytorch"), owner),
    ]
    with start_webhook(tmp_path) as server:
        statuses = [server.http.post("/mutate", json=build_review(pod, namespace="lab")).status_code for pod in pods]
        assert statuses == [200, 200, 200, 500]
        wait_until(lambda: len(read_review_records(server)) >= len(pods))
        records = server.read_log_records()[-len(pods) :]
        assert [record["outcome"] for record in records] == ["patched", "refused", "refused", "error"]
        assert {"uid": "review-1", "namespace": "lab", "job": "a"}.items() <= records[0].items()
        assert "s3cret" not in server.log.read_text()
        assert server.get_metric("rankwire_reviews_total", outcome="refused") == 2
        assert server.get_metric("rankwire_reviews_total", plugin="pytorch") == 3
        assert server.get_metric("rankwire_review_duration_seconds_count") == 4


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["serve", "--tls-cert=x"], "must be used together"),
        (["serve", "--tls-cert=x", "--tls-key=x", "--host=no host"], "cannot start"),
        (["controller"], "not a kubeconfig with a current context"),
        (["status", "a"], "not a kubeconfig with a current context"),
    ],
)
def test_startup_failure_exits_2_with_message_and_no_traceback(arguments, expected_message):
    result = run_command(*arguments)
    assert result.returncode == 2
    assert expected_message in result.stderr
    assert "Traceback" not in result.stderr
