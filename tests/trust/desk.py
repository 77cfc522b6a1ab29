"""A security officer's root, and deliveries judged under it, all in this process."""

import json
from datetime import UTC, datetime
from itertools import count

from kit.ingest import pipeline
from kit.ingest.rules import Rules
from kit.model.arrival import Arrival, SideFile
from kit.model.policy import Policy, Signatures
from kit.model.verdict import Basis
from kit.parsing import jsonio
from kit.sources.pairing import pair
from kit.sources.source import Unread
from kit.trust import edit, entries, materials
from kit.trust.authority import Authority
from kit.trust.identities import Keyless
from tests.documents import cyclonedx
from tests.site import as_bytes, new_key, outcome, public_pem
from tests.trust.vendors import day

NAME, BOM = "acme/app.cdx.json", as_bytes(cyclonedx())
TODAY = f"{datetime.now(UTC).date()}T00:00:00Z"


class Desk:
    def __init__(self, folder, date=TODAY):
        self.folder, self.numbers = folder, count()
        self.signing = edit.Signing([folder / "root.key"], date)
        self.root = edit.init(folder / "root", edit.Officers(self.signing.key_files), self.signing)

    def file(self, content):
        path = self.folder / f"vendor-{next(self.numbers)}.pub"
        path.write_bytes(content)
        return path

    def add(self, *contents, keyless=None, not_after=None, scopes=(), vex_for=None):
        whom = keyless and Keyless(*keyless)
        new = [entry for content in contents for entry in materials.read(self.file(content), whom)]
        self._amend(lambda present: entries.added(present, new, not_after, scopes, vex_for))

    def trust(self, kind="ecdsa", **limits):
        key = new_key(kind)
        self.add(public_pem(key), **limits)
        return key

    def revoke(self, key):
        """An id, or a file's content."""
        self._amend(lambda present: entries.revoked(present, str(self.file(key)) if isinstance(key, bytes) else key))

    def _amend(self, change):
        self.root = edit.amend(self.folder / "root", self.signing, change)

    def authority(self, as_of=None, **signatures):
        policy, clock = Policy(Signatures(**signatures)), None if as_of else datetime.now(UTC)
        return Authority(self.root, policy, day(as_of or self.root.date), clock)

    def line(self, arrival, authority=None, **settings):
        rules = Rules(Basis(), authority or self.authority(**settings))
        return json.loads(jsonio.encode(pipeline.verdict_for(arrival, rules)))

    def lines(self, files, **settings):
        files = {name: as_bytes(content) for name, content in files.items()}
        pairing, authority = pair(files, files.__getitem__), self.authority(**settings)
        lines = {
            line.input: {"error": {"code": line.error.code}} if isinstance(line, Unread) else {}
            for line in pairing.leftovers
        }
        for name, sides in pairing.documents.items():
            arrival = Arrival(name, files[name], tuple(SideFile(side, files[side]) for side in sides))
            lines[name] = self.line(arrival, authority)
        return lines

    def outcomes(self, files, **settings):
        return {name: outcome(line) for name, line in self.lines(files, **settings).items()}

    def outcome(self, side_files, document=BOM, **settings):
        """Of the one document, with side files by their suffix."""
        files = {NAME: document, **{NAME + suffix: content for suffix, content in side_files.items()}}
        return self.outcomes(files, **settings)[NAME]
