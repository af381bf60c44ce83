"""The serving certificate: reloading from files, and generation for local use."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509

from rankwire import pki
from rankwire.log import build_log_fields

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 1
_EPOCH = datetime.fromtimestamp(0, UTC)


class _FileContents(NamedTuple):
    certificate: bytes
    key: bytes
    client_ca: bytes | None


class CertificateReloader:
    """A TLS context that follows the certificate files, and keeps the last valid pair while they are invalid.

    `on_load` is called with each loaded certificate's expiry, as a Unix timestamp.
    """

    def __init__(
        self, certificate_path: Path, key_path: Path, client_ca_path: Path | None, *, on_load: Callable[[float], None]
    ) -> None:
        self._certificate_path = certificate_path
        self._key_path = key_path
        self._client_ca_path = client_ca_path
        self._on_load = on_load
        self._loaded_contents: _FileContents | None = None
        self._last_error = ""
        self._expiry = _EPOCH
        # A failed load corrupts an SSLContext, so each pair gets a new one, which the SNI callback selects.
        self.listener_context = self._create_context()
        self.listener_context.sni_callback = self._select_context
        self._current_context = self.listener_context
        self._reload_if_changed()

    def is_usable(self) -> bool:
        """Return whether an unexpired certificate is loaded."""
        return datetime.now(UTC) < self._expiry

    async def poll_files(self) -> None:
        """Reload changed certificate files every `_POLL_INTERVAL_SECONDS`, until cancelled."""
        while True:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            self._reload_if_changed()

    def _create_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if self._client_ca_path:
            context.verify_mode = ssl.CERT_OPTIONAL  # the kubelet's probes present no client certificate
        return context

    def _select_context(self, connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object) -> None:
        connection.context = self._current_context

    def _reload_if_changed(self) -> None:
        try:
            contents = _FileContents(
                certificate=self._certificate_path.read_bytes(),
                key=self._key_path.read_bytes(),
                client_ca=self._client_ca_path.read_bytes() if self._client_ca_path else None,
            )
            if contents != self._loaded_contents:
                self._load_certificate(contents)
            self._last_error = ""
        except (OSError, ValueError) as error:
            if str(error) != self._last_error:
                logger.error(
                    "cannot use the certificate files",
                    extra=build_log_fields(file=str(self._certificate_path), error=str(error)),
                )
            self._last_error = str(error)

    def _load_certificate(self, contents: _FileContents) -> None:
        leaf = x509.load_pem_x509_certificates(contents.certificate)[0]
        if self.is_usable() and not leaf.not_valid_before_utc <= datetime.now(UTC) < leaf.not_valid_after_utc:
            raise ValueError(
                f"the certificate is valid only from {leaf.not_valid_before_utc} to {leaf.not_valid_after_utc}; "
                "issue a certificate that is valid now"
            )
        context = self._create_context()
        context.load_cert_chain(self._certificate_path, self._key_path, password="")
        if self._client_ca_path:
            context.load_verify_locations(self._client_ca_path)
        self._current_context = context
        self._loaded_contents = contents
        self._expiry = leaf.not_valid_after_utc
        self._on_load(self._expiry.timestamp())
        logger.info("loaded the certificate", extra=build_log_fields(expires=self._expiry))


def ensure_local_certificate(directory: Path) -> tuple[Path, Path]:
    """Return the paths of a loopback certificate and its key in `directory`.

    Generate both, and `ca.crt`, if either is absent or the certificate needs renewal.
    """
    certificate_path = directory / "tls.crt"
    key_path = directory / "tls.key"
    if certificate_path.exists() and key_path.exists():
        existing = pki.CertificatePair.load(certificate_path.read_bytes(), key_path.read_bytes())
        # Never overwrite files that rankwire did not generate, even if they are invalid or expired.
        if not (existing and existing.needs_renewal and "rankwire CA" in existing.certificate.issuer.rfc4514_string()):
            return certificate_path, key_path
    lifetime = timedelta(days=365)
    authority = pki.create_authority(lifetime)
    leaf = pki.issue_certificate(authority, ["localhost", "127.0.0.1", "::1"], lifetime)
    directory.mkdir(exist_ok=True)
    key_path.touch(0o600)
    key_path.write_bytes(leaf.key_pem)
    certificate_path.write_bytes(pki.encode_pem([leaf.certificate, authority.certificate]))
    (directory / "ca.crt").write_bytes(pki.encode_pem([authority.certificate]))
    return certificate_path, key_path
