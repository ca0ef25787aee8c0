"""Certificate authorities and certificates, without the key identifiers that strict verification asks for."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from footprint.sandbox.loopback import HOST


class Pair(NamedTuple):
    certificate: Path
    key: Path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self)
        return context


def issue(folder: Path, name: str, issuer: Pair | None = None, *, is_authority: bool = False) -> Pair:
    """A certificate for `name` and for loopback, which `issuer` signs, or else its own key."""
    key = signer = ec.generate_private_key(ec.SECP256R1())
    subject = issuer_name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    if issuer:
        signer = serialization.load_pem_private_key(issuer.key.read_bytes(), None)
        issuer_name = x509.load_pem_x509_certificate(issuer.certificate.read_bytes()).subject
    now, day = datetime.now(UTC), timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.DNSName(name), x509.IPAddress(ipaddress.ip_address(HOST))])
    certificate = (
        x509.CertificateBuilder(
            issuer_name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .add_extension(names, critical=False)
        .sign(signer, hashes.SHA256())
    )
    pair, pem = Pair(folder / f"{name}.crt", folder / f"{name}.key"), serialization.Encoding.PEM
    pair.certificate.write_bytes(certificate.public_bytes(pem))
    pair.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return pair
