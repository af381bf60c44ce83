"""Generation and validation of TLS certificates and SSH keys."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_CLOCK_SKEW = timedelta(minutes=5)


class CertificatePair(NamedTuple):
    """An X.509 certificate and its private key."""

    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def load(cls, certificate_pem: bytes, key_pem: bytes) -> Self | None:
        """Load the first certificate in `certificate_pem`, or return None unless `key_pem` is its EC private key."""
        try:
            certificate = x509.load_pem_x509_certificates(certificate_pem)[0]
            key = serialization.load_pem_private_key(key_pem, None)
        except ValueError, TypeError:
            return None
        if isinstance(key, ec.EllipticCurvePrivateKey) and key.public_key() == certificate.public_key():
            return cls(certificate, key)
        return None

    @property
    def key_pem(self) -> bytes:
        return _encode_private_key(self.key, serialization.PrivateFormat.PKCS8)

    @property
    def needs_renewal(self) -> bool:
        """Whether less than a third of the certificate's lifetime remains."""
        issue_time = self.certificate.not_valid_before_utc + _CLOCK_SKEW
        expiry_time = self.certificate.not_valid_after_utc
        return datetime.now(UTC) > expiry_time - (expiry_time - issue_time) / 3

    def is_valid_for(self, hosts: Iterable[str], authority: CertificatePair) -> bool:
        """Return whether `authority` signed the certificate and its subject alternative names include `hosts`."""
        try:
            self.certificate.verify_directly_issued_by(authority.certificate)
            alt_names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except ValueError, TypeError, InvalidSignature, x509.ExtensionNotFound:
            return False
        return all(_build_general_name(host) in alt_names for host in hosts)


def encode_pem(certificates: Iterable[x509.Certificate]) -> bytes:
    """Encode `certificates` as one PEM bundle."""
    return b"".join(certificate.public_bytes(serialization.Encoding.PEM) for certificate in certificates)


def load_unexpired_certificates(bundle: bytes) -> list[x509.Certificate]:
    """Return the unexpired certificates in the PEM `bundle`, or an empty list if `bundle` is malformed."""
    try:
        certificates = x509.load_pem_x509_certificates(bundle)
    except ValueError:
        return []
    return [certificate for certificate in certificates if certificate.not_valid_after_utc > datetime.now(UTC)]


def create_authority(lifetime: timedelta) -> CertificatePair:
    """Create a self-signed certificate authority that expires after `lifetime`."""
    key = _generate_key()
    # Clients trust two authorities during a rotation, so the subject must be unique.
    name = _build_distinguished_name(f"rankwire CA {x509.random_serial_number():x}")
    key_usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        _create_builder(key, subject=name, issuer=name, lifetime=lifetime)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(key_usage, critical=True)
    )
    return CertificatePair(builder.sign(key, hashes.SHA256()), key)


def issue_certificate(authority: CertificatePair, hosts: Iterable[str], lifetime: timedelta) -> CertificatePair:
    """Issue a server certificate for `hosts`, signed by `authority`, that expires after `lifetime`."""
    key = _generate_key()
    builder = (
        _create_builder(
            key, subject=_build_distinguished_name("rankwire"), issuer=authority.certificate.subject, lifetime=lifetime
        )
        .add_extension(x509.SubjectAlternativeName([_build_general_name(host) for host in hosts]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key()), critical=False)
    )
    return CertificatePair(builder.sign(authority.key, hashes.SHA256()), key)


def generate_ssh_key_pair() -> tuple[str, str]:
    """Generate an OpenSSH private and public key. The type is ECDSA, which both old and FIPS builds accept."""
    key = _generate_key()
    public_key = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return _encode_private_key(key, serialization.PrivateFormat.OpenSSH).decode(), public_key.decode() + "\n"


def _generate_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _encode_private_key(key: ec.EllipticCurvePrivateKey, key_format: serialization.PrivateFormat) -> bytes:
    return key.private_bytes(serialization.Encoding.PEM, key_format, serialization.NoEncryption())


def _build_distinguished_name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _build_general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _create_builder(
    key: ec.EllipticCurvePrivateKey, *, subject: x509.Name, issuer: x509.Name, lifetime: timedelta
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=issuer,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - _CLOCK_SKEW,
        not_valid_after=now + lifetime,
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
