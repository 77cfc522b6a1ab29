"""The site's own keys, which sign its trust root and its kits."""

import getpass
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from kit import disk
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.parsing import jsonio
from kit.parsing.envelope import pre_authentication_encoding
from kit.sources.sidefiles import as_text
from kit.trust import keys
from kit.trust.root import Header, RootKey, Signatures, TrustRoot

PASSPHRASE_VARIABLE = "INGEST_KIT_PASSPHRASE"
PrivateKey = ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey


def sign_as_root(root: TrustRoot, key_files: Sequence[Path], payload_type: str, payload: bytes) -> bytes:
    """Sign with a threshold of the root's keys. A passphrase comes from the environment or the terminal."""
    return jsonio.pretty(sign(load_signers(root.content, key_files), payload_type, payload))


def require_root_signature(root: TrustRoot, payload_type: str, payload: bytes, signature: bytes) -> None:
    """Raise E2001 unless `signature`, made by `sign_as_root`, holds under the root's present keys."""
    try:
        signatures = msgspec.json.decode(signature, type=Signatures)
    except ValueError:
        signatures = {}
    message = keys.Message(pre_authentication_encoding(payload_type, payload))
    if len(root.content.signers(message, signatures)) < root.content.threshold:
        remedy = "Do not use this copy. Get one that was signed with the site's present root keys."
        raise KitError(Code.SIGNATURE_INVALID, "The trust root's keys did not sign this content.", remedy=remedy)


def sign(signers: Iterable[PrivateKey], payload_type: str, payload: bytes) -> Signatures:
    message = pre_authentication_encoding(payload_type, payload)
    return {keys.key_id(signer.public_key()): _signature(signer, message) for signer in signers}


def _signature(signer: PrivateKey, message: bytes) -> bytes:
    if isinstance(signer, ec.EllipticCurvePrivateKey):
        return signer.sign(message, ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    if isinstance(signer, rsa.RSAPrivateKey):
        return signer.sign(message, padding.PKCS1v15(), hashes.SHA256())
    return signer.sign(message)


def describe(key: keys.PublicKey) -> RootKey:
    if keys.is_weak(key):
        remedy = "Name a file that does not exist, and a sound key is made."
        raise KitError(Code.ALG_UNSUPPORTED, "The root key is too weak.", remedy=remedy)
    return RootKey(keys.key_id(key), keys.algorithm_of(key), tuple(keys.to_pem(key).splitlines()))


def load_signers(header: Header, key_files: Sequence[Path]) -> list[PrivateKey]:
    """Raises unless the files hold a threshold of this version's root keys, and no other key."""
    signers, known = {}, {key.id for key in header.root_keys}
    for file in key_files:
        signer = _private_key(file, _read(file))
        if (key_id := keys.key_id(signer.public_key())) not in known:
            remedy = "Name the key that made the trust root or, after `trust rotate`, the newest one."
            message = "This is not one of the trust root's present root keys."
            raise KitError(Code.CREDENTIALS_INVALID, message, remedy=remedy, file=shown_path(file))
        signers[key_id] = signer
    require_enough(len(signers), header.threshold)
    return list(signers.values())


def require_enough(given: int, threshold: int) -> None:
    if given < threshold:
        message, remedy = "Fewer root keys were given than must sign.", "Repeat the option for each private key."
        raise KitError(Code.CREDENTIALS_INVALID, message, remedy=remedy, given=given, threshold=threshold)


def require_public_keys_exist(files: Sequence[Path]) -> None:
    """A mistyped one would get a new private key, under a name that people hand out, in the place of an officer's."""
    for file in files:
        if {".pub", ".public"} & set(map(str.lower, file.suffixes)) and not os.path.lexists(file):
            message = "The file is named like a public key, and does not exist."
            remedy = "Check its name. For a new private key, choose a name such as `root.key`."
            raise KitError(Code.NOT_FOUND, message, remedy=remedy, file=shown_path(file))


def load_or_create(file: Path, ask_passphrase: bool) -> PrivateKey | keys.PublicKey:
    """A future root key. An absent officer is named by a public key, and does not sign."""
    if os.path.lexists(file):
        pem = _read(file)
        if b"PUBLIC KEY-----" not in pem:
            return _private_key(file, pem)
        try:
            return keys.load_public_key(pem)
        except ValueError:
            raise _no_key(file) from None
    key, passphrase = ed25519.Ed25519PrivateKey.generate(), _new_passphrase(file, ask_passphrase)
    cipher = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    with file_errors(shown_path(file), writing=True):
        write_new(file, key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, cipher), 0o600)
    return key


def write_new(path: Path, data: bytes, mode: int) -> None:
    """Make a file that does not exist yet, whole and on the disk or not at all."""
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with file:
            file.write(data)
            file.flush()
            disk.sync(file.fileno())
    except BaseException:
        path.unlink()
        raise


def _read(file: Path) -> bytes:
    with file_errors(shown_path(file)):
        return as_text(file.read_bytes())


def _no_key(file: Path) -> KitError:
    return KitError(Code.CREDENTIALS_INVALID, "The root key file holds no usable private key.", file=shown_path(file))


def _private_key(file: Path, pem: bytes) -> PrivateKey:
    passphrase = _passphrase(file) if b"ENCRYPTED" in pem else None
    try:
        key = serialization.load_pem_private_key(pem, passphrase)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if passphrase:
            message = "The passphrase does not open the root key."
            raise KitError(Code.CREDENTIALS_INVALID, message, file=shown_path(file)) from None
        raise _no_key(file) from None
    if not isinstance(key, PrivateKey):
        raise _no_key(file)
    return key


def _passphrase(file: Path) -> bytes:
    passphrase = os.environ.get(PASSPHRASE_VARIABLE) or _ask(f"Passphrase of {shown_path(file)}: ")
    if not passphrase:
        remedy = f"Type it on a terminal, or set {PASSPHRASE_VARIABLE}."
        raise KitError(
            Code.CREDENTIALS_INVALID, "The root key needs a passphrase.", remedy=remedy, file=shown_path(file)
        )
    return os.fsencode(passphrase)


def _new_passphrase(file: Path, ask: bool) -> bytes:
    if not ask or os.environ.get(PASSPHRASE_VARIABLE):
        return os.fsencode(os.environ.get(PASSPHRASE_VARIABLE, ""))
    passphrase = _passphrase(file)
    if os.fsencode(_ask("The same again: ")) != passphrase:
        raise KitError(Code.CREDENTIALS_INVALID, "The two passphrases differ.", remedy="Run the command again.")
    return passphrase


def _ask(prompt: str) -> str:
    try:
        return getpass.getpass(prompt) if sys.stdin and sys.stdin.isatty() else ""
    except EOFError:
        return ""
