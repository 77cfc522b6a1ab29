"""One module for each way of signing, and the choice among them by content.

A scheme has `check(side, document, keyring)`, which gives for each signature in a side file a claim or the cause
of its failure. Its module, and so its library, is imported when such a side file first appears.
"""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from kit.errors.exception import KitError
from kit.model.arrival import Arrival, SideFile
from kit.sources import checksums
from kit.sources.sidefiles import as_text, digest_in_name, is_clear_signed, side_of
from kit.trust.claims import Outcome, Signed, restated, unread_scheme
from kit.trust.keyring import Keyring


class Scheme(Protocol):
    def check(self, side: SideFile, document: Arrival, keyring: Keyring) -> Iterable[Outcome]: ...


# A raw signature may start with any byte, so each start is too long to occur by chance, or its scheme falls back.
_STARTS = re.compile(
    rb"(?P<openpgp>\s*-----BEGIN PGP |(?:\x88.|\x89..|\x8a....|\xc2.{1,5})[\x03-\x06][\x00\x01\x05])"
    rb'|(?P<jws>\s*(?:eyJ(?:[\w-]+\.|[\w-]{200})|\{\s*"(?:protected|signatures"\s*:\s*\[\s*\{\s*"protected)"))'
    rb'|(?P<bundle>\s*\{\s*"[\w@$]{3,}"\s*:)',
    re.DOTALL,
)
_UNREAD = {
    "SSH signature": re.compile(rb"\s*-----BEGIN SSH SIGNATURE"),
    "minisign or signify": re.compile(rb"untrusted comment:"),
    "CMS or PKCS #7": re.compile(
        rb"\s*-----BEGIN (PKCS7|CMS)|\x30.{1,5}\x06\x09\x2a\x86\x48\x86\xf7\r\x01\x07", re.DOTALL
    ),
    "XML signature": re.compile(rb"\s*<(\?xml|(\w+:)?Signature\b)"),
}
_UNREAD_SUFFIXES = {".p7s": "CMS or PKCS #7", ".cms": "CMS or PKCS #7", ".minisig": "minisign or signify"}


def outcomes(signed: Signed, keyring: Keyring) -> list[Outcome]:
    """What every signature and checksum in and beside a document comes to."""
    found: list[Outcome] = []
    if signed.envelope:
        from kit.trust.schemes import dsse

        found += dsse.check_envelope(signed.envelope, signed.arrival.input, keyring)
    if isinstance(signed.embedded, str):
        found.append(unread_scheme(signed.embedded))
    elif signed.embedded:
        from kit.trust.schemes import jsf

        found += jsf.check_document(signed.embedded, signed.arrival.input, keyring)
    document = signed.arrival
    if lists := [side for side in document.side_files if _is_list(side)]:
        from kit.trust.schemes import checksum_list

        names = sorted((document.input, *(listing.name for listing in lists)), key=len, reverse=True)
        beside: dict[str, tuple[SideFile, ...]] = dict.fromkeys(names, ())
        for side in document.side_files:
            if not _is_list(side):
                by_name = next((name for name in names if side.name.startswith(name)), document.input)
                beside[_list_with_digest(side, lists) or by_name] += (side,)
        for listing in lists:
            as_arrival = Arrival(listing.name, listing.data, beside[listing.name])
            found += _of_file(listing, checksum_list.check(as_arrival, document, keyring))
        document = Arrival(document.input, document.data, beside[document.input])
    return found + signatures_beside(document, keyring)


def of_carrier(carrier: Arrival, keyring: Keyring) -> list[Outcome]:
    """Members come one archive after another, so only the latest at each depth is held on to."""
    depth = carrier.input.count("!/")
    return keyring.once(("carrier", depth), carrier, lambda: outcomes(Signed(carrier), keyring))


def signatures_beside(document: Arrival, keyring: Keyring) -> list[Outcome]:
    found: list[Outcome] = []
    keyring.limits.check("max_signatures", len(document.side_files))
    for side in document.side_files:
        if not is_certificate(side):
            found += _of_file(side, _check(side, document, keyring))
    return found


def is_certificate(side: SideFile) -> bool:
    named = side_of(side.name)
    return named is not None and named.role == "certificate"


def _is_list(side: SideFile) -> bool:
    named = side_of(side.name)
    if named:
        return is_clear_signed(side.data) and checksums.is_list_name(named.covers)
    return checksums.is_list_name(side.name)


def _list_with_digest(side: SideFile, lists: list[SideFile]) -> str | None:
    """The checksum list that a download of attestations is named after."""
    digest = digest_in_name(side.name)
    return next((one.name for one in lists if digest and checksums.Checksum(*digest).matches(one.data)), None)


def _check(side: SideFile, document: Arrival, keyring: Keyring) -> Iterable[Outcome]:
    head = as_text(side.data[:512])
    if start := _STARTS.match(head):
        return _scheme(str(start.lastgroup)).check(side, document, keyring)
    unread = next((name for name, start in _UNREAD.items() if start.match(head)), None)
    if unread := unread or _UNREAD_SUFFIXES.get(side.name[side.name.rfind(".") :].lower()):
        return [unread_scheme(unread)]
    return _scheme("detached").check(side, document, keyring)


@cache
def _scheme(name: str) -> Scheme:
    return cast(Scheme, import_module(f"{__name__}.{name}"))


def _of_file(side: SideFile, found: Iterable[Outcome]) -> list[Outcome]:
    return [
        restated(outcome, file=outcome.details.get("file", side.name)) if isinstance(outcome, KitError) else outcome
        for outcome in found
    ]
