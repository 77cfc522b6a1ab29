"""Makes a trust root, and new versions of it."""

import os
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from msgspec.structs import replace

from kit.catalogue import Code
from kit.errors import KitError, file_errors, printable_name, shown_path
from kit.trust import keys
from kit.trust.root import Content, Key, TrustRoot, file_name, load_root, render


def init(folder: Path, root_key: Path, date: str) -> TrustRoot:
    if (folder / file_name(1)).exists():
        raise KitError(Code.STATE_CONFLICT, "The folder holds a trust root already.", remedy="Choose another folder.")
    if not root_key.exists():
        pem = ed25519.Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        _create(root_key, pem, 0o600)
    signer = _load_root_key(root_key)
    with file_errors(shown_path(folder), writing=True):
        folder.mkdir(parents=True, exist_ok=True)
    return _publish(folder, Content(1, 1, None, date, (_entry(signer.public_key(), "root", None),), ()), signer)


def add(folder: Path, files: list[Path], root_key: Path, date: str, not_after: str | None) -> TrustRoot:
    root, signer = load_root(folder), _load_root_key(root_key)
    if keys.key_id(signer.public_key()) not in {key.id for key in root.content.root_keys}:
        raise KitError(Code.CREDENTIALS_INVALID, "This is not a key of this trust root.")
    trusted = {key.id: key for key in root.content.keys}
    for file in files:
        with file_errors(shown_path(file)):
            public = keys.load_public_key(file.read_text(errors="replace"))
        trusted[keys.key_id(public)] = _entry(public, printable_name(file.name), not_after)
    version = root.content.version + 1
    content = replace(root.content, version=version, previous=root.hash, date=date, keys=tuple(trusted.values()))
    return _publish(folder, content, signer)


def _entry(key: keys.PublicKey, name: str, not_after: str | None) -> Key:
    return Key(keys.key_id(key), name, tuple(keys.to_pem(key).splitlines()), not_after)


def _load_root_key(path: Path) -> ed25519.Ed25519PrivateKey:
    with file_errors(shown_path(path)):
        pem = path.read_bytes()
    try:
        key = serialization.load_pem_private_key(pem, None)
    except (ValueError, TypeError) as error:
        raise KitError(Code.CREDENTIALS_INVALID, "The root key file holds no private key.") from error
    if not isinstance(key, ed25519.Ed25519PrivateKey):
        raise KitError(Code.ALG_UNSUPPORTED, "A root key must be an Ed25519 key.")
    return key


def _publish(folder: Path, content: Content, signer: ed25519.Ed25519PrivateKey) -> TrustRoot:
    signed = render(content, keys.key_id(signer.public_key()), signer.sign(content.signed_bytes()))
    _create(folder / file_name(content.version), signed, 0o644)
    return load_root(folder)


def _create(path: Path, data: bytes, mode: int) -> None:
    with (
        file_errors(shown_path(path), writing=True),
        open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
    ):
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
