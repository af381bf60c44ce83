"""Issuance, repair and rotation of the webhook's certificate."""

import asyncio
import base64
from datetime import timedelta

import pytest

from rankwire import pki
from rankwire.client.api import CONFLICT, ApiError, Cluster
from rankwire.client.connection import connect
from rankwire.controller import certificates
from rankwire.controller.certificates import CertificateController, CertificateNames
from tests.support.control_plane import load_install_manifests

CONFIGURATION_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


class Installation:
    """A namespace and two webhook configurations with the same name. The configurations match no requests."""

    def __init__(self, plane):
        self.plane = plane
        self.api = plane.api.create_namespace()
        self.name = self.api.namespace
        self.host = f"rankwire-webhook.{self.name}.svc"
        for configuration in load_install_manifests(*CONFIGURATION_KINDS):
            configuration["metadata"]["name"] = self.name
            for webhook in configuration["webhooks"]:
                webhook["rules"] = []
            plane.api.create(configuration)

    def reconcile_certificate(self, replica_count=1):
        """Run one reconciliation in each of `replica_count` concurrent replicas, and return the Secret's files."""
        names = CertificateNames(namespace=self.name, secret="tls", service="rankwire-webhook", configuration=self.name)

        async def reconcile_once():
            cluster = await connect(str(self.plane.kubeconfig))
            try:
                await CertificateController(cluster, names).reconcile_certificate()
            except ApiError as error:
                if error.status != CONFLICT or replica_count == 1:
                    raise
            finally:
                await cluster.close()

        async def run_replicas():
            await asyncio.gather(*(reconcile_once() for _ in range(replica_count)))

        asyncio.run(run_replicas())
        return {name: base64.b64decode(content) for name, content in self.api.get("Secret", "tls")["data"].items()}

    def get_ca_bundles(self):
        webhooks = (self.plane.api.get(kind, self.name)["webhooks"][0] for kind in CONFIGURATION_KINDS)
        return {base64.b64decode(webhook["clientConfig"]["caBundle"]) for webhook in webhooks}

    def patch_secret(self, files):
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        self.api.patch("Secret", "tls", {"data": data})

    def assert_valid(self, files):
        serving_pair = pki.CertificatePair.load(files["tls.crt"], files["tls.key"])
        assert serving_pair.is_valid_for([self.host], load_authority(files))
        assert not serving_pair.needs_renewal
        assert self.get_ca_bundles() == {files["ca.crt"]}


def load_authority(files):
    return pki.CertificatePair.load(files["ca.crt"], files["ca.key"])


@pytest.fixture
def installation(plane, monkeypatch):
    monkeypatch.setattr(certificates, "_BUNDLE_PROPAGATION_SECONDS", 0)
    return Installation(plane)


def test_reconcile_issues_certificate_and_is_idempotent(installation):
    files = installation.reconcile_certificate()
    installation.assert_valid(files)
    assert installation.reconcile_certificate() == files


def test_ca_bundle_is_restored_after_removal(installation):
    files = installation.reconcile_certificate()
    webhooks = installation.plane.api.get("MutatingWebhookConfiguration", installation.name)["webhooks"]
    del webhooks[0]["clientConfig"]["caBundle"]
    installation.plane.api.patch("MutatingWebhookConfiguration", installation.name, {"webhooks": webhooks})
    assert installation.reconcile_certificate() == files
    installation.assert_valid(files)


@pytest.mark.parametrize("defect", ["expired", "wrong host", "malformed"])
def test_invalid_certificate_is_reissued_by_same_authority(installation, defect):
    old_files = installation.reconcile_certificate()
    authority = load_authority(old_files)
    if defect == "wrong host":
        invalid_pair = pki.issue_certificate(authority, ["other-host"], timedelta(seconds=10**7))
    else:
        invalid_pair = pki.issue_certificate(authority, [installation.host], timedelta(seconds=-1))
    certificate_pem = b"?" if defect == "malformed" else pki.encode_pem([invalid_pair.certificate])
    installation.patch_secret({"tls.crt": certificate_pem, "tls.key": invalid_pair.key_pem})
    new_files = installation.reconcile_certificate()
    installation.assert_valid(new_files)
    assert new_files["ca.crt"] == old_files["ca.crt"]


@pytest.mark.parametrize("trigger", ["annotation", "deletion"])
def test_old_authority_remains_trusted_until_replicas_serve_new_certificate(installation, trigger):
    old_files = installation.reconcile_certificate()
    if trigger == "annotation":
        installation.api.patch("Secret", "tls", {"metadata": {"annotations": {"rankwire.io/renew": "authority"}}})
    else:
        installation.api.delete("Secret", "tls")
    new_files = installation.reconcile_certificate()
    installation.assert_valid(new_files)
    assert new_files["ca.key"] != old_files["ca.key"]
    assert new_files["ca.crt"].endswith(old_files["ca.crt"])
    assert installation.reconcile_certificate() == new_files


@pytest.mark.parametrize("trigger", ["installation", "annotation", "deletion"])
def test_concurrent_replicas_publish_only_stored_authority(installation, monkeypatch, trigger):
    if trigger != "installation":
        installation.reconcile_certificate()
    if trigger == "annotation":
        installation.api.patch("Secret", "tls", {"metadata": {"annotations": {"rankwire.io/renew": "authority"}}})
    elif trigger == "deletion":
        installation.api.delete("Secret", "tls")
    sent_bundles = set()
    send_patch = Cluster.patch

    async def record_patch(cluster, path, body):
        sent_bundles.update(webhook["clientConfig"]["caBundle"] for webhook in body.get("webhooks", ()))
        await send_patch(cluster, path, body)

    monkeypatch.setattr(Cluster, "patch", record_patch)
    installation.reconcile_certificate(replica_count=3)
    files = installation.reconcile_certificate()
    installation.assert_valid(files)
    assert sent_bundles == {base64.b64encode(files["ca.crt"]).decode()}


def test_unmanaged_secret_is_not_modified(installation):
    installation.api.create({"kind": "Secret", "metadata": {"name": "tls"}, "stringData": {"tls.crt": "user data"}})
    assert installation.reconcile_certificate() == {"tls.crt": b"user data"}
