"""Gathers a support bundle during `ingest`, and writes it however the run ends."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kit.api.site import Site
from kit.cli.console import Console
from kit.cli.log import what_stopped
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.export.output import write_all
from kit.hashing import Hash, b3
from kit.ingest.rules import Rules
from kit.model.policy import Policy
from kit.model.verdict import Output
from kit.store.database import Store
from kit.store.pending import PendingVerdict
from kit.support.archive import pack
from kit.support.collector import Collector
from kit.support.contents import Includes
from kit.support.denial import require_absent
from kit.text import counted
from kit.trust.root import Outline, outline


class Written(Output):
    file: str
    size: int
    hash: Hash


class Request(NamedTuple):
    path: Path
    store: Path
    deny_words: tuple[str, ...]
    includes: Includes

    def write(self, collector: Collector, *, finished: bool) -> Written:
        files = collector.files(finished=finished)
        require_absent([*self.deny_words, *collector.in_force.bundle.deny_words], files, collector.in_force.limits)
        packed = pack(files)
        write_all({self.path: [packed]}, self.store)
        return Written(shown_path(self.path), len(packed), b3(packed))


def announce(console: Console, written: Written, *, err: bool = False) -> None:
    advice = f"`ingest-kit bundle show {written.file}` prints all that it holds."
    console.say(f"Wrote the support bundle {written.file} ({counted(written.size, 'byte')}). {advice}", err=err)


def _outline_of(site: Site) -> Outline | None:
    """The outline of the site's trust root, if the run came as far as verifying it."""
    with suppress(KitError):
        if site.basis.trust_root_hash and (root := site.trust_root()).hash == site.basis.trust_root_hash:
            return outline(root)
    return None


class Bundling:
    def __init__(self, console: Console, request: Request) -> None:
        if os.path.isdir(request.path):
            raise KitError(Code.USAGE_INVALID, "A folder was named where a file is needed.", option="--bundle")
        if not os.path.isdir(request.path.parent):  # Better now than after the run.
            raise KitError(Code.NOT_FOUND, "The folder to write in does not exist.", file=shown_path(request.path))
        self._console, self._request = console, request
        self._collector: Collector | None = None

    def begin(self, rules: Rules) -> None:
        authority = rules.authority
        self._collector = Collector(rules.basis, authority.policy, outline(authority.root), self._request.includes)

    def add(self, pending: PendingVerdict, store: Store | None) -> None:
        def blobs(blob_hash: str) -> bytes:
            packed = next((blob.packed for blob in pending.blobs if blob.hash == blob_hash), None)
            return packed or (store.read(lambda db: db.blobs.packed(blob_hash)) if store else b"")

        assert self._collector
        self._collector.add(pending.verdict, pending.hashes, blobs)

    def finish(self) -> list[Code]:
        """Write the bundle of a run that came to its end. Gives the code of a failure to do so, once reported."""
        assert self._collector
        try:
            written = self._request.write(self._collector, finished=True)
        except KitError as error:
            self._console.fail(error)
            return [error.code]
        if not self._console.json:
            announce(self._console, written)
        return []

    def abort(self, raised: BaseException) -> None:
        """The run's own failure stays the command's, so a bundle that cannot be written is only remarked on."""
        error = what_stopped(raised)
        collector = self._collector or self._before_the_rules()
        collector.add_run_failure(self._console.describe(error), error.__cause__)
        try:
            written = self._request.write(collector, finished=False)
        except KitError as refusal:
            self._console.say(f"No support bundle was written. {refusal.code}: {refusal.message}", err=True)
            return
        if not self._console.json:
            announce(self._console, written, err=True)

    def _before_the_rules(self) -> Collector:
        basis = self._console.site.basis
        root = _outline_of(self._console.site)
        return Collector(basis, self._policy(), root, self._request.includes)

    def _policy(self) -> Policy | None:
        """Even a run that stopped before it read the policy must keep to the policy's denied words."""
        try:
            return self._console.site.policy()
        except KitError:
            return None
