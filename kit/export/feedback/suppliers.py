"""Whose each file is: its signer's, or else that of its folder. A doubt makes two notes, never a shared one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.export.feedback import origins
from kit.export.feedback.folders import WILDCARD, Folders, last_part, top_folder
from kit.ingest.mapping import open_document
from kit.inventory.view import View
from kit.model.arrival import Arrival
from kit.model.verdict import Party, Signer
from kit.sources.sidefiles import side_of
from kit.store.arrivals import StoredArrival
from kit.store.tables import Tables
from kit.trust import schemes, scopes
from kit.trust.authority import Authority
from kit.trust.claims import Claim, Outcome, Signed

_KEY_SUFFIX = re.compile(r"(\.(pub|pem|crt|cer|asc|gpg|key|der))+$", re.IGNORECASE)


class Supplier(NamedTuple):
    label: str
    """For the site's operator only: it may be the site's name for a key."""
    name: str
    """Fit for the supplier to see."""
    files: list[tuple[StoredArrival, str]]
    """Each with what the note calls it."""


class Suppliers:
    def __init__(self, view: View, authority: Authority | None) -> None:
        """With the site's `authority`, the signer is also found of a file that was rejected before its signature."""
        self._view, self._authority = view, authority
        self._grants = view.read(lambda db: db.settings.grants())
        self._everything = view.read(lambda db: db.arrivals.all())
        self._by_key = {signer.key_id: signer for one in self._everything for signer in one.provenance.signers}
        self._of_rejected = {one.id: self._signers_of_rejected(one) for one in self._everything if one.code}
        self._by_key = {one.key_id: one for found in self._of_rejected.values() for one in found} | self._by_key
        self._signers = {signer.party(self._grants): signer for _, signer in sorted(self._by_key.items())}
        self._by_folder: defaultdict[str, list[Party]] = defaultdict(list)
        for party, signer in self._signers.items():
            for folder in self._folders_of(signer):
                self._by_folder[folder].append(party)
        self._folders = Folders(
            [one for one in self._everything if one.status != "skipped"],
            [glob for grant in self._grants.by_id.values() for glob in grant.scopes],
            self._by_folder,
            lambda name: bool(self._owner(name)),
        )

    def of(self, arrivals: Sequence[StoredArrival]) -> list[Supplier]:
        parties = {one.id: self._parties(one) for one in self._everything if one.status != "skipped"}
        tenants: defaultdict[str, set[Party]] = defaultdict(set)
        folders: defaultdict[Party, set[str]] = defaultdict(set)
        for one in self._everything:
            for party in parties.get(one.id, ()):
                tenants[folder := self._folders.of(one.input)].add(party)
                folders[party].add(folder)
        parties |= self._told_apart([one for one in self._everything if _is_a_folders(parties.get(one.id))])

        def is_home(party: Party, arrival: StoredArrival) -> bool:
            """Another's folder must not be named to it."""
            folder = self._folders.of(arrival.input)
            is_alone = tenants[folder] == {party} and folders[party] == {folder}
            is_own = party[0] == "folder" or party == self._owner(arrival.input)
            return is_own or (is_alone and arrival.code is not Code.ACCESS_DENIED)

        files: defaultdict[Party, list[StoredArrival]] = defaultdict(list)
        for arrival in arrivals:
            for party in parties.get(arrival.id, ()):
                files[party].append(arrival)
        found = []
        for party, own in sorted(files.items()):
            homes = {one.id: _place(party) or self._folders.of(one.input) for one in own if is_home(party, one)}
            signer = self._signers.get(party)
            label = " ".join(filter(None, (signer.name, signer.identity))) if signer else _label(party)
            home = min(map(last_part, homes.values()), default=None)
            name = home or (f"signer-{signer.key_id.rpartition(':')[2][:12]}" if signer else last_part(party[1]))
            shown = [(one, _own_path(one.input, homes.get(one.id, one.input))) for one in own]
            found.append(Supplier(label, name, shown))
        return found

    def is_unchecked(self, arrival: StoredArrival) -> bool:
        """It was rejected before its signature was checked, and there are no keys to check it with now."""
        if self._authority or not arrival.code:
            return False
        error = self._view.read(lambda db: db.arrivals.verdict(arrival)).error
        return bool(error and error.diagnostics.stage is not Stage.SIGNATURE and any(map(side_of, error.side_files)))

    def _told_apart(self, unsigned: list[StoredArrival]) -> dict[int, list[Party]]:
        """Nothing shows that a folder is one supplier's. Its files share a note only if nothing sets them apart."""
        by_folder: defaultdict[str, defaultdict[str, list[StoredArrival]]] = defaultdict(lambda: defaultdict(list))
        for one in unsigned:
            by_folder[self._folders.of(one.input)][scopes.without_line_number(one.input).rpartition("/")[0]].append(one)
        found: dict[int, list[Party]] = {}
        for folder, inside in by_folder.items():
            for inner, files in inside.items():
                place = inner.removesuffix("!") if len(inside) > 1 and len(inner) > len(folder) else folder
                stated = {one.id: self._origin(one) for one in files} if files[1:] else {}
                is_mixed = origins.differ(set(stated.values()))
                for one in files:
                    apart = (stated[one.id] if any(stated[one.id]) else (one.input,)) if is_mixed else ()
                    found[one.id] = [("folder", place, *apart)]
        return found

    def _origin(self, stored: StoredArrival) -> origins.Origin:
        if stored.status == "accepted":
            summary = self._view.read(lambda db: db.documents.summary(stored.document))
            return origins.of_accepted(summary) if summary else origins.Origin()
        arrival = self._view.read(partial(_original, stored)) if stored.code else None
        return origins.of_rejected(arrival) if arrival else origins.Origin()

    def _parties(self, arrival: StoredArrival) -> list[Party]:
        """Of several signers, the one whose folder it lies in is taken for its author."""
        if self._signers and self.is_unchecked(arrival):
            return [("file", arrival.input)]
        signers = arrival.provenance.signers or self._of_rejected.get(arrival.id, [])
        parties, owner = sorted({signer.party(self._grants) for signer in signers}), self._owner(arrival.input)
        if owner and (owner in parties or not parties):
            return [owner]
        return parties or [("folder", self._folders.of(arrival.input))]

    def _owner(self, name: str) -> Party | None:
        """Having signed a file in a folder is not enough, since the file may be misplaced."""
        folder = top_folder(name)
        claimants = {
            *self._by_folder.get(last_part(folder).casefold(), ()),
            *self._by_folder.get(name.split("/")[0].casefold(), ()),
        }
        granted = {party: self._signers[party].grant(self._grants).scopes for party in claimants}
        owners = [party for party, globs in granted.items() if scopes.matching(globs, name)]
        owners = owners or [party for party, globs in granted.items() if not globs and folder != name]
        return owners[0] if len(owners) == 1 else None

    def _folders_of(self, signer: Signer) -> set[str]:
        """Those that its scopes name or, without scopes, the one that is called as its key is."""
        if globs := signer.grant(self._grants).scopes:
            return {top.casefold() for glob in globs if not WILDCARD.search(top := glob.split("/")[0])}
        return set() if signer.identity and signer.authority else {_KEY_SUFFIX.sub("", signer.name).casefold()}

    def _signers_of_rejected(self, arrival: StoredArrival) -> list[Signer]:
        error = self._view.read(lambda db: db.arrivals.verdict(arrival)).error
        details = error.details if error else {}
        if key := details.get("keyId"):
            is_misplaced = "scopes" in details
            if key in self._by_key or key in self._grants.by_id or is_misplaced:
                return [self._by_key.get(key) or Signer("", key, details.get("keyName", key))]
        return [*self._verified_now(arrival)] if self._authority else []

    def _verified_now(self, stored: StoredArrival) -> Iterator[Signer]:
        assert self._authority
        keyring, outcomes = self._authority.keyring, list[Outcome]()
        if arrival := self._view.read(partial(_original, stored)):
            signed = Signed(arrival)
            with suppress(KitError), during(Stage.READ):
                signed = open_document(arrival, self._authority.policy.limits).signed
            with suppress(KitError), during(Stage.SIGNATURE):
                outcomes += schemes.outcomes(signed, keyring)
                while arrival := arrival.carrier:
                    outcomes += schemes.of_carrier(arrival, keyring)
        for claim in (one for one in outcomes if isinstance(one, Claim)):
            authority = claim.entry.id if claim.entry.id != claim.key_id else None
            yield Signer(claim.scheme, claim.key_id, claim.entry.name, claim.identity, None, authority)


def _is_a_folders(parties: list[Party] | None) -> bool:
    return bool(parties and _place(parties[0]))


def _place(party: Party) -> str | None:
    return party[1] if party[0] == "folder" else None


def _label(party: Party) -> str:
    """With what sets it apart from others in its folder."""
    apart = ", ".join(dict.fromkeys(filter(None, party[2:]))) if _place(party) else ""
    return f"{party[1]} ({apart})" if apart else party[1]


def _own_path(name: str, home: str) -> str:
    """Without what is around the supplier's folder, which others may have packed and named."""
    return name[home.rfind("/") + 1 :]


def _original(arrival: StoredArrival, db: Tables) -> Arrival | None:
    hashes = db.arrivals.hashes(arrival)
    return db.blobs.arrival(hashes) if hashes else None
