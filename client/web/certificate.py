"""The certificate for HTTPS: the user's, or one that is made here and kept."""

import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from tunehound.client.web.addresses import is_address
from tunehound.client.web.tokens import save_secret
from tunehound.index.errors import Code, TunehoundError

_LIFE = timedelta(days=820)  # Apple accepts 825 at most
_RENEWAL = timedelta(days=90)  # before the end


def check(certificate: Path, key: Path | None) -> None:
    """Refuse the user's files now, in plain words, if the server would."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, lambda: b"")
    except OSError as error:
        wrong = "they must be a certificate and its key, in PEM, with no password"
        cause = wrong if isinstance(error, ssl.SSLError) else error.strerror
        files = f"{certificate} and {key}" if key else certificate
        raise TunehoundError(Code.BAD_USAGE, f"cannot serve HTTPS with {files}: {cause}") from None


def self_signed(folder: Path, hosts: Iterable[str]) -> tuple[Path, Path]:
    """Return a certificate's file and its key's. Each new one costs every phone a warning.

    So the old one stays while it names these hosts, and a new one still names the old hosts.
    """
    files = folder / "certificate.pem", folder / "key.pem"
    wanted: set[x509.GeneralName] = {
        x509.IPAddress(ip_address(host)) if is_address(host) else x509.DNSName(host)
        for host in hosts
    }
    with suppress(TunehoundError):
        check(*files)
        kept = x509.load_pem_x509_certificate(files[0].read_bytes())
        named = set(kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        if wanted <= named and kept.not_valid_after_utc > datetime.now(UTC) + _RENEWAL:
            return files
        wanted |= named
    key = ec.generate_private_key(ec.SECP256R1())
    save_secret(files[1], key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    save_secret(files[0], _certify(key, wanted).public_bytes(Encoding.PEM))
    return files


def _certify(key: ec.EllipticCurvePrivateKey, hosts: set[x509.GeneralName]) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Tunehound")])
    start = datetime.now(UTC) - timedelta(days=1)
    return (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _LIFE)
        .add_extension(x509.SubjectAlternativeName(sorted(hosts, key=str)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
