"""A real etcd, API server and controller manager on loopback. With no node, pods are stored but never run."""

import base64
import contextlib
import os
import secrets
import ssl
from pathlib import Path

import httpx
import yaml

from tests.support.api import API_VERSIONS, Api, ApiRejectedError, load_manifests, wait_until
from tests.support.binaries import find_program
from tests.support.manifests import VOLCANO, build_bare_pod
from tests.support.processes import Process, find_free_port, start_webhook, write_certificate, write_kubeconfig

# A directory of upstream CustomResourceDefinitions, which this project does not redistribute.
REAL_CRDS = os.environ.get("RANKWIRE_TEST_CRDS")

_CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_CUSTOM_KINDS = {"JobSet": API_VERSIONS["JobSet"], "LeaderWorkerSet": API_VERSIONS["LeaderWorkerSet"], "Job": VOLCANO}


def load_install_manifests(*kinds):
    return [manifest for manifest in load_manifests("manifests/install.yaml") if manifest["kind"] in kinds]


def _get_rejection_message(api, manifest):
    """Return the API server's error message for a dry-run creation of `manifest`, or "" if the creation succeeds."""
    try:
        api.create(manifest, dryRun="All")
    except ApiRejectedError as error:
        return str(error)
    return ""


class ControlPlane(contextlib.ExitStack):
    def __init__(self, directory, *api_server_flags, without=(), version=None):
        """Store state in `directory`, and disable the built-in controllers in `without`, such as `job`."""
        super().__init__()
        self.directory = directory
        self._version = version
        self._api_server_flags = api_server_flags
        # With no node, the pod garbage collector would only delete the pods that tests bind to one.
        self._controllers = ",".join(["*", *(f"-{name}-controller" for name in ("pod-garbage-collector", *without))])

    def __enter__(self):
        try:
            self._start_components()
        except BaseException:
            self.close()
            raise
        return self

    def _start_process(self, name, *flags):
        command = [find_program(name, self._version), *flags]
        return self.enter_context(Process(command, self.directory / f"{name}.log"))

    def _start_components(self):
        directory = self.directory
        token = secrets.token_hex()
        write_certificate(directory)
        (directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        self._etcd_url = f"http://127.0.0.1:{find_free_port()}"
        self.port = find_free_port()
        self._start_process(
            "etcd",
            f"--data-dir={directory}/etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{find_free_port()}",
        )
        self.url = f"https://127.0.0.1:{self.port}"
        self.kubeconfig = self._write_kubeconfig("admin", token)
        self.api = self._create_api(token)
        self.start_api_server()
        self.controller_manager = self._start_process(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            f"--flex-volume-plugin-dir={directory}/volumes",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            f"--controllers={self._controllers}",
        )
        wait_until(lambda: self.api.with_namespace("default").get("ServiceAccount", "default"), 60)

    def _create_api(self, token):
        ssl_context = ssl.create_default_context(cafile=self.directory / "ca.crt")
        headers = {"Authorization": f"Bearer {token}"}
        http = httpx.Client(base_url=self.url, verify=ssl_context, headers=headers, timeout=60, trust_env=False)
        return Api(self.enter_context(http))

    def start_api_server(self):
        directory = self.directory
        self.api_server = self._start_process(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--tls-cert-file={directory}/tls.crt",
            f"--tls-private-key-file={directory}/tls.key",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={directory}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={directory}/tls.crt",
            f"--service-account-signing-key-file={directory}/tls.key",
            *self._api_server_flags,
        )
        wait_until(lambda: self.api.http.get("/readyz").is_success, 90)
        if not self.api.call("GET", f"/apis/{VOLCANO}"):
            self._define_custom_kinds()

    def _define_custom_kinds(self):
        """Create a schemaless CRD for each of `_CUSTOM_KINDS`. Tests create the objects of their controllers."""
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        for kind, api_version in _CUSTOM_KINDS.items():
            group, version = api_version.split("/")
            plural = f"{kind.lower()}s"
            versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
            spec = {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": versions,
            }
            definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
            self.api.call("POST", _CRDS_PATH, definition)
            wait_until(lambda path=f"/apis/{api_version}/{plural}": self.api.call("GET", path))

    @contextlib.contextmanager
    def use_real_schema(self, plural):
        """Apply the schema in `REAL_CRDS` to the resource `plural`, such as `jobsets`, until the context exits."""
        [file] = Path(REAL_CRDS).glob(f"*_{plural}.yaml")
        crd = yaml.load(file.read_bytes(), yaml.CSafeLoader)
        path = f"{_CRDS_PATH}/{crd['metadata']['name']}"
        stub_versions = self.api.call("GET", path)["spec"]["versions"]
        api_version = f"{crd['spec']['group']}/{stub_versions[0]['name']}"
        probe = {"apiVersion": api_version, "kind": crd["spec"]["names"]["kind"], "metadata": {"name": "a"}, "spec": 1}
        default_api = self.api.with_namespace("default")

        def set_versions(versions, is_validated):
            self.api.call("PATCH", path, {"spec": {"versions": versions}})
            wait_until(lambda: bool(_get_rejection_message(default_api, probe)) == is_validated)

        set_versions(crd["spec"]["versions"], is_validated=True)
        try:
            yield
        finally:
            set_versions(stub_versions, is_validated=False)

    def _write_kubeconfig(self, name, token):
        cluster = {"server": self.url, "certificate-authority": str(self.directory / "ca.crt")}
        return write_kubeconfig(self.directory / f"{name}.kubeconfig", cluster, token)

    def _request_token(self, namespace, account):
        request = {"spec": {"expirationSeconds": 7200}}
        response = self.api.call(
            "POST", self.api.with_namespace(namespace).build_path("ServiceAccount", account) + "/token", request
        )
        return response["status"]["token"]

    def create_kubeconfig(self, namespace, account):
        return self._write_kubeconfig(f"{namespace}-{account}", self._request_token(namespace, account))

    def connect_as(self, namespace, account):
        return self._create_api(self._request_token(namespace, account))

    def install_rbac(self):
        """Create the namespace, accounts, roles and policy of install.yaml, so processes get production permissions."""
        roles = ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
        policy = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
        for manifest in load_install_manifests("Namespace", "ServiceAccount", *roles, *policy):
            self.api.with_namespace(manifest["metadata"].get("namespace")).create(manifest)
        controller = self.connect_as("rankwire", "rankwire-controller").with_namespace("default")
        probe = {"kind": "ConfigMap", "metadata": {"name": "probe"}}
        wait_until(lambda: "managed-by" in _get_rejection_message(controller, probe))

    @contextlib.contextmanager
    def run_mutating_webhook(self):
        """Start the webhook as the ServiceAccount rankwire-webhook, and yield the server when it mutates pods."""
        kubeconfig = self.create_kubeconfig("rankwire", "rankwire-webhook")
        with start_webhook(self.directory / "webhook", kubeconfig=kubeconfig) as server:
            self.register_webhook(server)
            probe = build_bare_pod("a", plugins="env", tasks="a=1")
            wait_until(lambda: self.api.with_namespace("default").create(probe, dryRun="All")["spec"].get("subdomain"))
            yield server

    def register_webhook(self, server, kind="MutatingWebhookConfiguration", name="rankwire", path=None, **overrides):
        """Create the webhook configuration `kind` of install.yaml, with the URL and CA bundle of `server`."""
        [configuration] = load_install_manifests(kind)
        configuration["metadata"]["name"] = name
        for webhook in configuration["webhooks"]:
            ca_bundle = base64.b64encode((server.directory / "ca.crt").read_bytes()).decode()
            url = server.url + (path or webhook["clientConfig"]["service"]["path"])
            webhook.update(overrides, clientConfig={"url": url, "caBundle": ca_bundle})
        self.api.create(configuration)
