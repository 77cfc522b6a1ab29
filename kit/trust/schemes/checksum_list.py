"""Checksum files. A match alone is no signature, and a signed list vouches only for what it names."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival
from kit.sources import checksums
from kit.sources.checksums import Checksum
from kit.sources.sidefiles import is_clear_signed, side_of
from kit.trust.claims import Claim, Outcome
from kit.trust.keyring import Keyring
from kit.trust.schemes import signatures_beside

_Listed = dict[str, list[Checksum]]


class _List(NamedTuple):
    stated: _Listed
    signed: _Listed
    """Without the lines that lie outside a clear-signed text."""
    outcomes: list[Outcome]


def check(file: Arrival, document: Arrival, keyring: Keyring) -> list[Outcome]:
    """`file` is the list, with its own signatures as side files."""
    listing = keyring.once(("list", file.input), file, lambda: _read(file, keyring))
    stated, signed = listing.stated.get(document.input, []), listing.signed.get(document.input, [])
    failures: list[Outcome] = [outcome for outcome in listing.outcomes if isinstance(outcome, KitError)]
    if not listing.stated:
        message = "The checksum file holds no checksum that can be read."
        return [*failures, KitError(Code.HASH_MISMATCH, message, remedy=checksums.HOW_TO_WRITE)]
    if not stated and checksums.own_file(_unsigned_name(file)) == document.input:
        stated = [checksum for listed in listing.stated.values() for checksum in listed]  # Under an earlier name.
    if not all(_fits(checksum, document) for checksum in {*stated, *signed}):
        message = "The document does not match its checksum: it was changed or damaged."
        return [*failures, KitError(Code.HASH_MISMATCH, message)]
    return vouched_by(signed, listing.outcomes) if signed else failures if stated else []


def _fits(checksum: Checksum, document: Arrival) -> bool:
    return checksum in document.digests if document.digests else checksum.matches(document.data)


def vouched_by(matching: Sequence[Checksum], outcomes: list[Outcome]) -> list[Outcome]:
    """A signature is only as strong as the digest that ties it to the document."""
    if outcomes and all(checksum.algorithm in checksums.WEAK for checksum in matching):
        return [KitError(Code.ALG_UNSUPPORTED, algorithm=matching[0].algorithm)]
    return outcomes


def _unsigned_name(file: Arrival) -> str:
    return named.covers if (named := side_of(file.input)) else file.input


def _read(file: Arrival, keyring: Keyring) -> _List:
    name = _unsigned_name(file)
    stated = signed = checksums.parse(name, file.data)
    outcomes = signatures_beside(file, keyring)
    if is_clear_signed(file.data):
        from kit.trust.schemes import openpgp

        text, inside = openpgp.check_inline(file.data, keyring)
        outcomes, signed = outcomes + inside, stated if text is None else checksums.parse(name, text)
    labelled = [replace(one, scheme=f"checksums+{one.scheme}") if isinstance(one, Claim) else one for one in outcomes]
    return _List(stated, signed, labelled)
