"""The coordinator's certificate and the sites' keys."""

import ipaddress
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from wmlr._errors import InputError


def _create_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(
            key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
        )
    return key


def create_certificate(host: str, key_path: Path) -> str:
    """Self-signed: sites trust this one certificate, and no authority."""
    try:
        name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        name = x509.DNSName(host)
    key = _create_key(key_path)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "wmlr coordinator")])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=5 * 365))
        .add_extension(x509.SubjectAlternativeName([name]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM).decode()


def site_key(folder: Path) -> ec.EllipticCurvePrivateKey:
    """The key in the folder, which is made on first use. Its public half is key.pub."""
    path = folder / "key"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        _create_key(path)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise InputError(f"{path} is not a site's key")
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    comment = f"x25519:{mask_key(key).public_key().public_bytes_raw().hex()}"
    (folder / "key.pub").write_text(f"{public} {comment}\n")
    return key


def secret_of(key: ec.EllipticCurvePrivateKey) -> bytes:
    return str(key.private_numbers().private_value).encode()


def derive_key(secret: bytes, purpose: bytes) -> bytes:
    return HKDF(hashes.SHA256(), length=32, salt=None, info=b"wmlr " + purpose).derive(secret)


def random_stream(secret: bytes, purpose: bytes) -> CipherContext:
    """It turns zeros into random bytes. A key has one stream, so needs no nonce."""
    return Cipher(algorithms.ChaCha20(derive_key(secret, purpose), bytes(16)), None).encryptor()


def mask_key(key: ec.EllipticCurvePrivateKey) -> X25519PrivateKey:
    """Apart from the key that signs, but derived from it, so that a site guards one file."""
    return X25519PrivateKey.from_private_bytes(derive_key(secret_of(key), b"key for masks"))


def public_form(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def read_public_key(path: Path) -> bytes:
    try:
        key = serialization.load_ssh_public_key(path.read_bytes())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise InputError(f"{path} is not a site's key.pub")
    return public_form(key)


def read_public_mask_key(path: Path) -> bytes:
    if not (comment := re.search(rb" x25519:([0-9a-f]{64})\b", path.read_bytes())):
        raise InputError(
            f"{path} has no key for masks; have its site run `wmlr flower key`, "
            "and register the key.pub that it writes"
        )
    return bytes.fromhex(comment[1].decode())


def sign(statement: bytes, key: ec.EllipticCurvePrivateKey) -> str:
    return key.sign(statement, ec.ECDSA(hashes.SHA256())).hex()


def is_signed(statement: bytes, signature: str, public_key: bytes) -> bool:
    key = serialization.load_der_public_key(public_key)
    assert isinstance(key, ec.EllipticCurvePublicKey)
    try:
        key.verify(bytes.fromhex(signature), statement, ec.ECDSA(hashes.SHA256()))
    except (InvalidSignature, ValueError):
        return False
    return True
