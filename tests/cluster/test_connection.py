"""The client selects the same cluster, user and namespace as the real kubectl, or raises `ClusterConfigError`."""

import asyncio
import base64
import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from typing import NamedTuple

import pytest
from kubernetes.aio.config import incluster_config

from rankwire.client.connection import ClusterConfigError, connect, connect_as_user, find_proxy
from tests.support.failing_api import run_scripted_api
from tests.support.processes import find_free_port

SELF_REVIEW_PATH = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
EXEC_API_VERSION = "client.authentication.k8s.io/v1"
SERVICE_ACCOUNT = "system:serviceaccount:default:default"


class Identity(NamedTuple):
    user_info: dict
    namespace: str

    @property
    def username(self):
        return self.user_info["username"]


async def fetch_identity(cluster):
    review = await cluster.create(SELF_REVIEW_PATH, {})
    return Identity(review["status"]["userInfo"], cluster.default_namespace)


@contextlib.asynccontextmanager
async def open_cluster(*arguments, connect_function=connect_as_user):
    cluster = await connect_function(*arguments)
    try:
        yield cluster
    finally:
        await cluster.close()


def get_rankwire_identity(*arguments, **options):
    async def connect_and_fetch_identity():
        async with open_cluster(*arguments, **options) as cluster:
            return await fetch_identity(cluster)

    return asyncio.run(connect_and_fetch_identity())


class HomeDirectory:
    """A directory of kubeconfig files, distinct from the working directory so that relative paths are tested."""

    def __init__(self, plane, directory, kubectl):
        self.plane = plane
        self.directory = directory
        self._kubectl = kubectl
        self.admin_user = json.loads(plane.kubeconfig.read_text())["users"][0]["user"]
        self.token = json.loads(plane.create_kubeconfig("default", "default").read_text())["users"][0]["user"]["token"]
        shutil.copy(plane.directory / "ca.crt", directory)

    def write_kubeconfig(
        self, filename, user, namespace="kube-public", *, name="test", current_context=None, **cluster
    ):
        cluster = {"server": self.plane.url, "certificate-authority": "ca.crt", **cluster}
        content = {
            "current-context": name if current_context is None else current_context,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
        }
        (self.directory / filename).write_text(json.dumps(content))
        return str(self.directory / filename)

    def write_plugin(self, script):
        (self.directory / "login").write_text(f"#!/bin/sh\n{script}\n")
        (self.directory / "login").chmod(0o755)
        return {"exec": {"apiVersion": EXEC_API_VERSION, "command": "./login", "interactiveMode": "Never"}}

    def get_kubectl_identity(self, *options):
        command = [self._kubectl, f"--cache-dir={self.plane.directory}/kubectl", *options]
        review = json.loads(subprocess.check_output([*command, "auth", "whoami", "-o", "json"]))
        result = subprocess.run([*command, "get", "configmap", "absent", "-v=6"], capture_output=True, text=True)
        namespace = re.search(r"/api/v1/namespaces/([^/]+)/", result.stderr)[1]
        return Identity(review["status"]["userInfo"], namespace)


def build_credential_script(**status):
    return f"echo '{json.dumps({'apiVersion': EXEC_API_VERSION, 'kind': 'ExecCredential', 'status': status})}'"


@pytest.fixture
def home(plane, require_program, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return HomeDirectory(plane, tmp_path, require_program("kubectl"))


def write_two_files(home):
    unreachable_server = f"https://127.0.0.1:{find_free_port()}"
    return [
        home.write_kubeconfig("a", {"token": home.token}),
        home.write_kubeconfig("b", home.admin_user, "default", name="other", server=unreachable_server),
    ]


def write_duplicate_names(home):
    return [home.write_kubeconfig("a", {"token": home.token}), home.write_kubeconfig("b", home.admin_user, "default")]


def write_context_in_later_file(home):
    first_path = home.write_kubeconfig("a", home.admin_user, "default", name="other", current_context="")
    return [
        "",
        str(home.directory / "absent"),
        os.devnull,
        first_path,
        home.write_kubeconfig("b", {"token": home.token}),
    ]


def write_default_file(home):
    (home.directory / ".kube").mkdir()
    home.write_kubeconfig(".kube/config", {"token": home.token}, "", **{"certificate-authority": "../ca.crt"})
    return []


def write_impersonating_user(home):
    impersonation = {"as-uid": "7", "as-groups": ["one", "two"], "as-user-extra": {"example.com/team": ["a", "b"]}}
    return [home.write_kubeconfig("a", {**home.admin_user, "as": SERVICE_ACCOUNT, **impersonation})]


def write_token_file_with_newline(home):
    (home.directory / "token").write_text(f"{home.token}\n")
    return [home.write_kubeconfig("a", {"tokenFile": "token"}, server=f"{home.plane.url}/")]


def write_relative_plugin_path(home):
    return [home.write_kubeconfig("a", home.write_plugin(build_credential_script(token=home.token)))]


def write_token_and_plugin(home):
    return [home.write_kubeconfig("a", {"token": home.token, **home.write_plugin("exit 1")})]


def write_netrc(home):
    (home.directory / ".netrc").write_text("default login someone password something\n")
    return [home.write_kubeconfig("a", {"token": home.token})]


@pytest.mark.parametrize(
    "write_files",
    [
        write_two_files,
        write_duplicate_names,
        write_context_in_later_file,
        write_default_file,
        write_impersonating_user,
        write_token_file_with_newline,
        write_relative_plugin_path,
        write_token_and_plugin,
        write_netrc,
    ],
)
def test_user_and_namespace_match_kubectl(home, monkeypatch, write_files):
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(write_files(home)))
    identity = get_rankwire_identity()
    assert identity == home.get_kubectl_identity()
    assert identity.username == SERVICE_ACCOUNT


def test_options_override_kubeconfig_variable(home, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", home.write_kubeconfig("a", home.admin_user))
    path = home.write_kubeconfig("b", {"token": home.token}, name="other", current_context="absent")
    assert get_rankwire_identity(path, "other") == home.get_kubectl_identity(f"--kubeconfig={path}", "--context=other")


@pytest.fixture
def pod_environment(home, monkeypatch):
    (home.directory / "token").write_text(home.token)
    (home.directory / "namespace").write_text("team")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(home.directory / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(home.directory / "ca.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(home.plane.port))


@pytest.mark.usefixtures("pod_environment")
def test_kubeconfig_overrides_service_account_for_commands_but_not_servers(home, monkeypatch):
    def assert_identity(expected_username, expected_namespace, **options):
        identity = get_rankwire_identity(**options)
        assert identity.username == expected_username
        assert identity.namespace == expected_namespace

    assert_identity(SERVICE_ACCOUNT, "team")
    monkeypatch.setenv("KUBECONFIG", home.write_kubeconfig("a", home.admin_user))
    assert_identity("admin", "kube-public")
    assert_identity(SERVICE_ACCOUNT, "team", connect_function=connect)
    home.write_kubeconfig("a", home.admin_user, namespace="")
    assert_identity("admin", "team")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 3", "failed with exit code 3"),
        ("echo hello", "printed no ExecCredential"),
        (build_credential_script(), "printed no ExecCredential"),
    ],
)
def test_failing_credential_plugin_raises_and_keeps_its_stderr(home, capfd, script, message):
    with pytest.raises(ClusterConfigError, match=message):
        get_rankwire_identity(home.write_kubeconfig("a", home.write_plugin(f"echo 'Open this page' >&2; {script}")))
    assert "Open this page" in capfd.readouterr().err


def test_credential_plugin_reruns_only_after_token_expiry(home):
    print_expired_token = build_credential_script(
        token=home.admin_user["token"], expirationTimestamp="2000-01-01T00:00:00Z"
    )
    print_valid_token = build_credential_script(token=home.token)
    script = f"echo >>$0.runs; if [ $(wc -l <$0.runs) = 1 ]; then {print_expired_token}; else {print_valid_token}; fi"

    async def fetch_username_twice():
        async with open_cluster(home.write_kubeconfig("a", home.write_plugin(script))) as cluster:
            return [(await fetch_identity(cluster)).username for _ in range(2)]

    assert asyncio.run(fetch_username_twice()) == [SERVICE_ACCOUNT, SERVICE_ACCOUNT]
    assert (home.directory / "login.runs").read_text() == "\n\n"


@pytest.mark.parametrize(
    ("user", "overrides", "message"),
    [
        (
            {"exec": {"apiVersion": EXEC_API_VERSION, "command": "./absent", "installHint": "install hint"}},
            {},
            "absent.*install hint",
        ),
        ({"tokenFile": "absent"}, {}, "No such file.*absent"),
        ({"token": "two\nlines"}, {}, "line break"),
        ({"auth-provider": {"name": "azure"}}, {}, "credential plugin"),
        ({}, {"current_context": "absent"}, "no context 'absent'"),
        ({}, {"current_context": ""}, "current context"),
        ({}, {"insecure-skip-tls-verify": True}, "which kubectl refuses"),
        ({}, {"server": ""}, "no cluster with a server"),
        ({}, {"certificate-authority": "absent"}, "absent"),
        ({}, {"proxy-url": "socks5://127.0.0.1:1"}, "only HTTP and HTTPS proxies"),
    ],
)
def test_invalid_kubeconfig_error_names_the_cause(home, user, overrides, message):
    with pytest.raises(ClusterConfigError, match=message):
        get_rankwire_identity(home.write_kubeconfig("a", user, **overrides))


@pytest.mark.parametrize("text", ["users: [{token: hidden", "a list\n", "- 1", "users: [{user: {}}]", "\x00"])
def test_malformed_kubeconfig_error_has_path_but_no_content(tmp_path, text):
    (tmp_path / "config").write_text(text)
    with pytest.raises(
        ClusterConfigError, match=r"config is not a kubeconfig; check the file with `kubectl config view`$"
    ):
        get_rankwire_identity(str(tmp_path / "config"))


def test_inline_certificate_raises_when_temporary_directory_is_missing(home, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(home.directory / "absent"))
    with pytest.raises(ClusterConfigError, match=r"credentials.*absent"):
        get_rankwire_identity(home.write_kubeconfig("a", {}, **{"certificate-authority-data": "YQ=="}))


@pytest.mark.parametrize(
    ("server", "no_proxy", "is_proxied"),
    [
        ("10.96.0.1:443", "", True),
        ("10.96.0.1:443", ".svc, 10.96.0.0/12", False),
        ("10.96.0.1:443", "10.0.0.0/16,fd00::/8", True),
        ("10.96.0.1:443", "10.96.0.1", False),
        ("10.96.0.1:443", "10.96.0.1:443", False),
        ("10.96.0.1:443", "10.96.0.1:80", True),
        ("[fd00::1]:443", "10.0.0.0/8,fd00::/108", False),
        ("[fd00::1]:443", "fd00::1", False),
        ("[fd00::1]:443", "fd01::/108", True),
        ("api.example.test", "a,*", False),
        ("api.example.test", "*.example.test", False),
        ("api.example.test:6443", "EXAMPLE.test", False),
        ("api.example.test", "ample.test", True),
        ("localhost:6443", "", False),
        ("127.0.0.1:6443", "", False),
    ],
)
def test_no_proxy_matches_hostnames_addresses_and_cidr_ranges(monkeypatch, server, no_proxy, is_proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.delenv("no_proxy", raising=False)
    assert find_proxy(f"https://{server}") == ("http://proxy.test:3128" if is_proxied else None)


def test_requests_use_proxy_unless_host_is_excluded(home, monkeypatch):
    async def capture_proxy_request_line():
        request_lines = asyncio.Queue()

        async def record_request_line(reader, writer):
            request_lines.put_nowait(await reader.readline())
            writer.close()

        async with await asyncio.start_server(record_request_line, "127.0.0.1", 0) as proxy:
            monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            async with open_cluster(home.write_kubeconfig("a", home.admin_user)) as direct_cluster:
                assert (await fetch_identity(direct_cluster)).username == "admin"
            async with open_cluster(
                home.write_kubeconfig("b", home.admin_user, server="https://api.example.test")
            ) as proxied_cluster:
                await asyncio.gather(fetch_identity(proxied_cluster), return_exceptions=True)
            return request_lines.get_nowait()

    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert asyncio.run(capture_proxy_request_line()).startswith(b"CONNECT api.example.test:443")


def build_oidc_user(id_token, issuer_url):
    config = {"id-token": id_token, "refresh-token": "secret", "client-id": "a", "idp-issuer-url": issuer_url}
    return {"auth-provider": {"name": "oidc", "config": config}}


def test_unexpired_oidc_token_is_used_without_provider(home):
    path = home.write_kubeconfig("a", build_oidc_user(home.token, f"https://127.0.0.1:{find_free_port()}"))
    assert get_rankwire_identity(path) == home.get_kubectl_identity(f"--kubeconfig={path}")


def test_expired_oidc_token_is_not_renewed(home, tmp_path):
    expired_token = f"a.{base64.urlsafe_b64encode(b'{"exp": 1}').decode().rstrip('=')}.a"
    with run_scripted_api(tmp_path, lambda _: (404, [])) as (provider_config, requested_paths):
        issuer_url = json.loads(provider_config.read_text())["clusters"][0]["cluster"]["server"]
        with pytest.raises(ClusterConfigError, match="credential plugin such as kubelogin"):
            get_rankwire_identity(home.write_kubeconfig("a", build_oidc_user(expired_token, issuer_url)))
    assert requested_paths == []


def test_command_retries_throttled_request(tmp_path):
    responses = [(429, []), (200, [{"kind": "Namespace"}])]

    async def fetch_namespace(kubeconfig):
        async with open_cluster(str(kubeconfig)) as cluster:
            return await cluster.get("/api/v1/namespaces/a", dict)

    with run_scripted_api(tmp_path, lambda _: responses.pop(0)) as (kubeconfig, _):
        assert asyncio.run(fetch_namespace(kubeconfig)) == {"kind": "Namespace"}
