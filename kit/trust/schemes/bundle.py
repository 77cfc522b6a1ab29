"""A JSON side file: a Sigstore bundle, an old cosign bundle, or DSSE envelopes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival, SideFile
from kit.parsing import jsonio
from kit.parsing.envelope import decode_base64, objects_in, open_envelope
from kit.parsing.jsonio import Members
from kit.sources.sidefiles import as_text
from kit.trust.claims import Outcome, undecodable
from kit.trust.keyring import Keyring
from kit.trust.keys import Message
from kit.trust.schemes import dsse
from kit.trust.schemes.detached import bare
from kit.trust.schemes.material import DIGEST_NAMES, SignedMessage, material_of


class _Content(NamedTuple):
    attestations: list[dsse.Attestation]
    over_the_file: list[Members]


def check(side: SideFile, document: Arrival, keyring: Keyring) -> Iterator[Outcome]:
    content = keyring.once(("bundle", side.name), side.data, lambda: _read(side, keyring))
    if content is None:
        yield undecodable()
        return
    if content.attestations:
        yield from dsse.check_subject(content.attestations, document)
    for bundle in content.over_the_file:
        yield from _message_signature(bundle, document, keyring)


def _read(side: SideFile, keyring: Keyring) -> _Content | None:
    try:
        objects = objects_in(as_text(side.data), keyring.limits)
        keyring.limits.check("max_signatures", len(objects))
        opened = [(members, open_envelope(members, keyring.limits)) for members in objects]
    except KitError as error:
        if error.code is Code.LIMIT_EXCEEDED:
            raise
        return None
    attestations = [dsse.attestation(envelope, side.name, keyring) for _, envelope in opened if envelope]
    return _Content(attestations, [members for members, envelope in opened if not envelope])


def _message_signature(bundle: Members, document: Arrival, keyring: Keyring) -> Iterable[Outcome]:
    material, message = material_of(bundle), Message(document.data)
    if isinstance(material, KitError):
        return [material]
    algorithm = DIGEST_NAMES.get(jsonio.peek_at(bundle, "messageSignature", "messageDigest", "algorithm"))
    stated = decode_base64(jsonio.peek_at(bundle, "messageSignature", "messageDigest", "digest").encode())
    if algorithm and stated != message.digest(algorithm):
        return [KitError(Code.SIGNATURE_INVALID)]
    encoded = jsonio.peek_at(bundle, "messageSignature", "signature") or jsonio.peek_at(bundle, "base64Signature")
    signature, path = decode_base64(encoded.encode()), document.input
    outcome = bare(
        material.scheme, signature, message, path, keyring, hints=material.hints, presented=material.presented
    )
    return material.settle(outcome, SignedMessage(signature or b"", message), keyring)
