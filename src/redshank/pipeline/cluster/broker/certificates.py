"""A certificate authority of the broker's own. Only the server's certificate can pose as a server."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, cast

from redshank.schema.errors import MissingExtraError

try:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
    from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
except ImportError:
    raise MissingExtraError("credentials need cryptography", "cluster") from None

_LIFE, _SLOW_CLOCK = timedelta(days=3653), timedelta(days=1)


class Holder(NamedTuple):
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @classmethod
    def parse(cls, pem: bytes) -> "Holder":
        return cls(
            cast(ec.EllipticCurvePrivateKey, load_pem_private_key(pem, None)), x509.load_pem_x509_certificate(pem)
        )

    @property
    def public(self) -> str:
        return self.certificate.public_bytes(Encoding.PEM).decode()

    @property
    def private(self) -> str:
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode() + self.public


def new_authority() -> Holder:
    key, name = ec.generate_private_key(ec.SECP256R1()), _name("Redshank CA")
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    draft = _draft(name, key).issuer_name(name).add_extension(x509.BasicConstraints(True, 0), critical=True)
    return Holder(key, draft.add_extension(signs_certificates, critical=True).sign(key, hashes.SHA256()))


def issue(authority: Holder, title: str, names: Sequence[str], is_server: bool = False) -> Holder:
    key = ec.generate_private_key(ec.SECP256R1())
    usage = ExtendedKeyUsageOID.SERVER_AUTH if is_server else ExtendedKeyUsageOID.CLIENT_AUTH
    draft = (
        _draft(_name(title), key)
        .issuer_name(authority.certificate.subject)
        .add_extension(x509.BasicConstraints(False, None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
        .add_extension(x509.SubjectAlternativeName(map(_alternative, names)), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key()), critical=False)
    )
    return Holder(key, draft.sign(authority.key, hashes.SHA256()))


def _draft(name: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _SLOW_CLOCK)
        .not_valid_after(now + _LIFE)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(title: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, title)])


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
