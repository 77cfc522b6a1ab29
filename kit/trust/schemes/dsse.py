"""DSSE envelopes: around the document, or beside it with the document as an in-toto statement's subject."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival
from kit.parsing.envelope import Envelope, decode_base64, statement_in
from kit.sources import checksums
from kit.sources.checksums import Checksum
from kit.trust.claims import Outcome
from kit.trust.keyring import Keyring
from kit.trust.keys import Message
from kit.trust.schemes.checksum_list import vouched_by
from kit.trust.schemes.detached import bare
from kit.trust.schemes.material import SignedMessage, material_of

_ALGORITHMS = {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", *checksums.WEAK}


class Attestation(NamedTuple):
    subjects: dict[str, list[Checksum]]
    """By file name."""
    outcomes: list[Outcome]


def check_envelope(envelope: Envelope, path: str, keyring: Keyring) -> Iterator[Outcome]:
    message, material = Message(envelope.signed_bytes()), material_of(envelope.bundle)
    if isinstance(material, KitError):
        yield material
        return
    for entry in envelope.signatures:
        hints = [*material.hints, *filter(None, [entry.keyid])]
        presented = [*material.presented, *([entry.cert.encode()] if entry.cert else [])]
        signature = decode_base64(entry.sig.encode())
        outcome = bare(material.scheme, signature, message, path, keyring, hints=hints, presented=presented)
        yield from material.settle(outcome, SignedMessage(signature or b"", message, envelope.payload), keyring)


def attestation(envelope: Envelope, path: str, keyring: Keyring) -> Attestation:
    statement, subjects = statement_in(envelope), dict[str, list[Checksum]]()
    if statement is None:  # The payload may be a copy of the document.
        subjects[""] = [Checksum("sha256", Message(envelope.payload).digest("sha256").hex())]
    for subject in statement.subject if statement else ():
        known = [Checksum(name, value.lower()) for name, value in subject.digest.items() if name in _ALGORITHMS]
        subjects.setdefault(subject.file_name, []).extend(known)
    return Attestation(subjects, list(check_envelope(envelope, path, keyring)))


def check_subject(attestations: Sequence[Attestation], document: Arrival) -> list[Outcome]:
    """A subject of the document's name must match. One of another name may, since files get renamed."""
    name = document.input.rpartition("/")[2]
    by_name = any(name in one.subjects for one in attestations)
    found: list[Outcome] = []
    message, about_it = Message(document.data), False
    for subjects, outcomes in attestations:
        stated = subjects.get(name, []) if by_name else [one for listed in subjects.values() for one in listed]
        if matching := [one for one in stated if message.digest(one.algorithm).hex() == one.digest]:
            about_it = True
            found += vouched_by(matching, outcomes)
    if about_it:
        return found
    failures = [outcome for one in attestations for outcome in one.outcomes if isinstance(outcome, KitError)]
    return [*failures, KitError(Code.HASH_MISMATCH, "The document is not the subject of its attestation.")]
