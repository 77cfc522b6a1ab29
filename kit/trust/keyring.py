"""A trust root, indexed for one run: finds the key behind a signature without trying them all."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, TypeVar, cast

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.limits import Limits
from kit.trust import keys, scopes
from kit.trust.claims import Claim, Outcome
from kit.trust.keys import Attempt, PublicKey
from kit.trust.root import Entry, Kind, TrustRoot

T = TypeVar("T")
_REMEMBERED = 16
_WORD = re.compile(r"[^\W_]{3,}")


class Keyring:
    def __init__(self, root: TrustRoot, limits: Limits, as_of: datetime, latest_start: str) -> None:
        self.entries = root.content.entries
        self.as_of = as_of
        self.limits = limits
        self.latest_start = latest_start
        self.revoked = {entry.id for entry in self.entries if entry.revoked}
        self.scoped = any(entry.scopes for entry in self.entries)
        self._plain = [entry for entry in self.entries if entry.kind in ("key", "ca")]
        self._last: tuple[Entry, int] | None = None
        self._by_folder: dict[str, tuple[Entry, int]] = {}
        self._proven: dict[str, tuple[Entry, int]] = {}
        self._remembered: dict[object, tuple[object, Any]] = {}

    def of_kind(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def named(self, name: str, *kinds: Kind) -> list[Entry]:
        """The entries with this id or alias."""
        return [entry for entry in self._by_name.get(name, ()) if entry.kind in kinds]

    def revokes(self, claim: Claim) -> bool:
        return claim.entry.id in self.revoked or claim.key_id in self.revoked

    def once(self, name: object, content: object, work: Callable[[], T]) -> T:
        """Do `work` unless it was just done for equal content, as with a list or an archive behind many documents."""
        known = self._remembered.pop(name, None)
        if known is None or not (known[0] is content or known[0] == content):
            known = content, work()
        self._remembered[name] = known
        for stale in list(self._remembered)[:-_REMEMBERED]:
            self._remembered.pop(stale, None)
        return cast(T, known[1])

    def find(self, attempts: Sequence[Attempt], hints: Iterable[str], path: str) -> Entry | None:
        """The trusted key that made a signature. Hints and the input path only decide which is tried first."""
        folder, tried = path.rpartition("/")[0], set()
        for candidate in self._candidates(len(attempts), hints, path, folder):
            entry, way = candidate
            if way >= len(attempts) or (entry.id, way) in tried:
                continue
            tried.add((entry.id, way))
            if attempts[way](public_key(entry)):
                if len(self._by_folder) > 16 * len(self._plain):
                    self._by_folder.clear()
                self._last = self._by_folder[folder] = self._proven[entry.id] = candidate
                return entry
        return None

    def claim(self, scheme: str, attempts: Sequence[Attempt], hints: Sequence[str], path: str) -> Outcome:
        """Who made a signature or, if no trusted key did, what can be said of the cause."""
        if entry := self.find(attempts, hints, path):
            return self.claim_of(scheme, entry.id)
        if named := [entry for hint in hints for entry in self.named(hint, "key", "ca")]:
            return KitError(Code.SIGNATURE_INVALID, keyId=named[0].id)
        if hints:
            message = "The signature names a key that is not in the trust root, and no trusted key verifies it."
            return KitError(Code.KEY_UNKNOWN, message, keyId=hints[0][:128])
        message = (
            "No trusted key verifies the signature: the document was changed after signing, or its signer is unknown."
        )
        return KitError(Code.KEY_UNKNOWN, message)

    def claim_of(self, scheme: str, key_id: str) -> Claim:
        """The claim of a key that the root itself holds. Of a renewed certificate, the longest-lived counts."""
        held = self.named(key_id, "key", "ca")
        begun = [entry for entry in held if not entry.valid_from or entry.valid_from <= self.latest_start]
        entry = max(begun or held, key=lambda entry: entry.valid_until or "~")
        return Claim(scheme, entry, entry.id, entry.identity)

    def _candidates(self, ways: int, hints: Iterable[str], path: str, folder: str) -> Iterator[tuple[Entry, int]]:
        for hint in hints:
            yield from ((entry, way) for entry in self.named(hint, "key", "ca") for way in range(ways))
        yield from filter(None, (self._by_folder.get(folder), self._last))
        for word in _WORD.findall(path.lower()):
            yield from ((entry, 0) for entry in self._by_word.get(word, ()))
        if self.scoped:
            yield from ((entry, 0) for entry in self._plain if scopes.matching(entry.scopes, path))
        yield from list(self._proven.values())
        yield from ((entry, way) for way in range(ways) for entry in self._plain)

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        index: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for name in entry.id, *entry.aliases:
                index.setdefault(name, []).append(entry)
        return index

    @cached_property
    def _by_word(self) -> dict[str, list[Entry]]:
        """A supplier's name tends to be in both its key's file name or scope and its documents' paths."""
        index: dict[str, list[Entry]] = {}
        for entry in self._plain:
            for word in set(_WORD.findall(" ".join(chain([entry.name], entry.scopes)).lower())):
                index.setdefault(word, []).append(entry)
        return {word: entries for word, entries in index.items() if len(entries) <= 8}


def public_key(entry: Entry) -> PublicKey:
    return _public_key(entry.material)


@lru_cache(maxsize=16384)
def _public_key(material: tuple[str, ...]) -> PublicKey:
    pem = "\n".join(material).encode()
    if "CERTIFICATE" not in material[0]:
        return keys.load_public_key(pem)
    from cryptography import x509

    return keys.supported(x509.load_pem_x509_certificate(pem).public_key())
