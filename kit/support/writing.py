"""Writes a support bundle, from a run as it goes or from the verdicts in a store."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.export.output import write_all
from kit.hashing import Hash, b3
from kit.model.verdict import Output
from kit.store.database import Store
from kit.support import stored
from kit.support.archive import pack
from kit.support.collector import Collector
from kit.support.contents import Includes
from kit.support.denial import require_absent


class WrittenBundle(Output):
    file: str
    size: int
    hash: Hash


class BundleWriter(NamedTuple):
    path: Path
    store: Path
    deny_words: Sequence[str]
    includes: Includes

    def check_path(self) -> None:
        """Lets a run fail at its start, and not after all its work."""
        if os.path.isdir(self.path):
            raise KitError(Code.USAGE_INVALID, "A folder was named where a file is needed.", option="--bundle")
        if not os.path.isdir(self.path.parent):
            raise KitError(Code.NOT_FOUND, "The folder to write in does not exist.", file=shown_path(self.path))

    def write(self, collector: Collector, *, finished: bool) -> WrittenBundle:
        files = collector.files(finished=finished)
        require_absent([*self.deny_words, *collector.in_force.bundle.deny_words], files, collector.in_force.limits)
        packed = pack(files)
        write_all({self.path: [packed]}, self.store)
        return WrittenBundle(shown_path(self.path), len(packed), b3(packed))

    def write_stored(self, store: Store, refs: Sequence[str]) -> WrittenBundle:
        """For these documents, or else for the store's last run."""
        run = store.read(lambda db: stored.chosen(db, refs) if refs else stored.last_run(db))
        collector = Collector(run.basis, run.policy, run.root, self.includes, chosen=bool(refs))
        for verdict, hashes in run.verdicts:
            collector.add(verdict, hashes, lambda blob_hash: store.read(lambda db: db.blobs.packed(blob_hash)))
        return self.write(collector, finished=run.finished)
