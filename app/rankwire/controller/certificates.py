"""The controller for the webhook's TLS certificate. The Secret is the source of truth for every `caBundle`.

The Secret contains `tls.crt`, `tls.key`, `ca.key` and `ca.crt`, which lists all trusted authorities, the signer first.
Several replicas may run this loop: every write has a precondition, and an authority is stored before it is published.
"""

import asyncio
import base64
import logging
import ssl
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from cryptography import x509

from rankwire import pki
from rankwire.client.api import CONFLICT, ApiError, Cluster, format_label_selector
from rankwire.kube import kinds, names
from rankwire.kube.pod import Json
from rankwire.log import build_log_fields
from rankwire.status.resources import is_managed

logger = logging.getLogger(__name__)

# An annotation on the Secret. The value `certificate` or `authority` requests an immediate renewal.
_RENEW_ANNOTATION = names.PREFIX + "renew"

_AUTHORITY_LIFETIME = timedelta(days=3650)
_CERTIFICATE_LIFETIME = timedelta(days=365)
_POLL_INTERVAL_SECONDS = 2
_HANDSHAKE_TIMEOUT_SECONDS = 2
# Every API server must load a new caBundle before a webhook replica presents a certificate from the new authority.
_BUNDLE_PROPAGATION_SECONDS = 10


class CertificateNames(NamedTuple):
    """The names of the certificate's Secret, the webhook's Service, their namespace and the webhook configurations."""

    namespace: str
    secret: str
    service: str
    configuration: str

    @property
    def host(self) -> str:
        return f"{self.service}.{self.namespace}.svc"


class CertificateController:
    """The control loop for the certificate's Secret and the `caBundle` of both webhook configurations."""

    def __init__(self, cluster: Cluster, certificate_names: CertificateNames) -> None:
        self._cluster = cluster
        self._names = certificate_names
        self._secret_path = kinds.SECRET.build_path(certificate_names.namespace, certificate_names.secret)
        self._configuration_paths = [
            kind.build_path(name=certificate_names.configuration)
            for kind in (kinds.MUTATING_WEBHOOKS, kinds.VALIDATING_WEBHOOKS)
        ]

    async def run(self) -> None:
        """Call `reconcile_certificate` every `_POLL_INTERVAL_SECONDS` until cancelled."""
        while True:
            try:
                await self.reconcile_certificate()
            except ApiError as error:
                if error.status != CONFLICT:  # a conflict means that another replica wrote first
                    logger.error(f"cannot reconcile the certificate in the Secret {self._names.secret}: {error}")
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def reconcile_certificate(self) -> None:
        """Renew the authority and the serving certificate if required, and update every `caBundle`."""
        # In this order, the Secret is at least as new as the `caBundle` that the patch's precondition refers to.
        configurations = await self._fetch_configurations()
        secret = await self._cluster.get(self._secret_path, Json)
        if secret and not is_managed(secret):
            logger.error(
                f"the Secret {self._names.secret} lacks the label {format_label_selector(names.MANAGED_LABELS)}; "
                "delete the Secret, or install with tls.mode=secret"
            )
            return
        files = {name: base64.b64decode(content) for name, content in (secret or {}).get("data", {}).items()}
        requested_renewal = (secret["metadata"].get("annotations") or {}).get(_RENEW_ANNOTATION) if secret else None
        authority = pki.CertificatePair.load(files.get("ca.crt", b""), files.get("ca.key", b""))
        serving_pair = pki.CertificatePair.load(files.get("tls.crt", b""), files.get("tls.key", b""))
        # If the Secret was deleted, only the caBundle records the authority that the running replicas use.
        trust_bundle = pki.load_unexpired_certificates(files.get("ca.crt", b"")) or _load_trust_bundle(configurations)
        if authority is None or authority.needs_renewal or requested_renewal == "authority":
            authority = pki.create_authority(_AUTHORITY_LIFETIME)
            if not trust_bundle:
                serving_pair = self._issue_certificate(authority)
            data = _build_secret_data(authority, [authority.certificate, *trust_bundle], serving_pair)
            await self._write_secret(secret, data)
            logger.info("created an authority")
            await self.reconcile_certificate()
            return
        await self._publish_trust_bundle(configurations, trust_bundle)
        if (
            serving_pair is None
            or serving_pair.needs_renewal
            or requested_renewal
            or not serving_pair.is_valid_for([self._names.host], authority)
        ):
            if len(trust_bundle) > 1:
                await asyncio.sleep(_BUNDLE_PROPAGATION_SECONDS)
            serving_pair = self._issue_certificate(authority)
            await self._write_secret(secret, _build_secret_data(authority, trust_bundle, serving_pair))
            expiry_time = serving_pair.certificate.not_valid_after_utc
            logger.info("issued a certificate", extra=build_log_fields(expires=expiry_time))
        elif len(trust_bundle) > 1 and await self._is_rollout_complete(authority):
            await self._write_secret(secret, _build_secret_data(authority, [authority.certificate], serving_pair))
            logger.info("removed the previous authority from ca.crt: every webhook replica serves the new certificate")

    def _issue_certificate(self, authority: pki.CertificatePair) -> pki.CertificatePair:
        return pki.issue_certificate(authority, [self._names.host], _CERTIFICATE_LIFETIME)

    async def _fetch_configurations(self) -> dict[str, Json]:
        """Return the webhook configurations that exist, by API path."""
        return {
            path: configuration
            for path in self._configuration_paths
            if (configuration := await self._cluster.get(path, Json))
        }

    async def _publish_trust_bundle(
        self, configurations: dict[str, Json], trust_bundle: list[x509.Certificate]
    ) -> None:
        """Set every `caBundle` in `configurations` to `trust_bundle`."""
        desired_bundle = _encode_base64(pki.encode_pem(trust_bundle))
        for path, configuration in configurations.items():
            if all(ca_bundle == desired_bundle for ca_bundle in _iter_ca_bundles(configuration)):
                continue
            webhooks = [
                {**webhook, "clientConfig": {**webhook["clientConfig"], "caBundle": desired_bundle}}
                for webhook in configuration["webhooks"]
            ]
            precondition = {"resourceVersion": configuration["metadata"]["resourceVersion"]}
            await self._cluster.patch(path, {"metadata": precondition, "webhooks": webhooks})
            log_fields = build_log_fields(kind=configuration["kind"], authorities=len(trust_bundle))
            logger.info("set the caBundle", extra=log_fields)

    async def _write_secret(self, secret: Json | None, data: dict[str, str]) -> None:
        """Patch `secret` with `data` and remove its renewal annotation. Create the Secret if `secret` is None."""
        if secret:
            metadata = {
                "resourceVersion": secret["metadata"]["resourceVersion"],
                "annotations": {_RENEW_ANNOTATION: None},
            }
            await self._cluster.patch(self._secret_path, {"metadata": metadata, "data": data})
        else:
            body = {
                "metadata": {"name": self._names.secret, "labels": dict(names.MANAGED_LABELS)},
                "type": "kubernetes.io/tls",
                "data": data,
            }
            await self._cluster.create(kinds.SECRET.build_path(self._names.namespace), body)

    async def _is_rollout_complete(self, authority: pki.CertificatePair) -> bool:
        """Return whether the webhook has replicas and all of them present a certificate signed by `authority`.

        This requires a TLS handshake with every replica, because kubelets update mounted Secrets after a delay.
        """
        query = {"labelSelector": format_label_selector({"kubernetes.io/service-name": self._names.service})}
        path = kinds.ENDPOINT_SLICE.build_path(self._names.namespace)
        replica_addresses = [
            (endpoint["addresses"][0], port["port"])
            for endpoint_slice in await self._cluster.list_all(path, Json, query)
            for endpoint in endpoint_slice.get("endpoints") or ()
            for port in endpoint_slice.get("ports") or ()
        ]
        ssl_context = ssl.create_default_context(cadata=pki.encode_pem([authority.certificate]).decode())
        try:
            for host, port in replica_addresses:
                async with asyncio.timeout(_HANDSHAKE_TIMEOUT_SECONDS):
                    _, writer = await asyncio.open_connection(
                        host, port, ssl=ssl_context, server_hostname=self._names.host
                    )
                writer.transport.abort()
        except OSError:
            return False
        return bool(replica_addresses)


def _load_trust_bundle(configurations: dict[str, Json]) -> list[x509.Certificate]:
    """Return the distinct unexpired certificates in the `caBundle` fields of `configurations`."""
    ca_bundles = [*_iter_ca_bundles(configuration) for configuration in configurations.values()]
    certificates = [*pki.load_unexpired_certificates(base64.b64decode(ca_bundle)) for ca_bundle in ca_bundles]
    return list(dict.fromkeys(certificates))


def _build_secret_data(
    authority: pki.CertificatePair, trust_bundle: list[x509.Certificate], serving_pair: pki.CertificatePair | None
) -> dict[str, str]:
    """Build the Secret's `data`. Without `serving_pair` its two files are empty, and webhook replicas keep theirs."""
    return {
        "ca.crt": _encode_base64(pki.encode_pem(trust_bundle)),
        "ca.key": _encode_base64(authority.key_pem),
        "tls.crt": _encode_base64(pki.encode_pem([serving_pair.certificate])) if serving_pair else "",
        "tls.key": _encode_base64(serving_pair.key_pem) if serving_pair else "",
    }


def _iter_ca_bundles(configuration: Json) -> Iterator[str]:
    return (webhook["clientConfig"].get("caBundle", "") for webhook in configuration.get("webhooks") or ())


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
