"""Advisory feeds: adding, listing and removing them, and fetching them on the connected side."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from kit.api.calls import AnyPath, invalid, public
from kit.api.intake import Intake
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.feeds import Feed, FeedVerdict
from kit.model.history import HistoryEntry
from kit.parsing.dates import rfc3339

if TYPE_CHECKING:
    from kit.fetch.run import FetchedFile


class Feeding(Intake):
    @public
    def feed_add(
        self, *paths: AnyPath, name: str | None = None, replace: bool = False, label: str | None = None
    ) -> list[FeedVerdict]:
        """Verify and store each snapshot in the paths. One that is refused is a verdict, not an error."""
        from kit.ingest import feeds
        from kit.sources.feed_files import snapshots
        from kit.sources.reader import Reader

        if not paths:
            raise invalid("paths", "at least one file or folder")
        feeds.check_name(name)
        rules, own_files = self.rules(), [str(self.store_path), f"{self.store_path}-journal"]
        with closing(Reader(rules.authority.policy)) as reader:
            found, others = snapshots([os.fspath(path) for path in paths], own_files, bool(name), reader)
            lines = [feeds.line_of(other, rules) for other in others]
            if found:
                with self.opened("create") as store:
                    self.apply_revocations(store, rules)
                    request = feeds.Request(rules, name, replace, label, self.jobs)
                    lines += feeds.add(store, found, request, reader, self._progress)
        if all(line.skipped for line in lines):
            remedy = "Check that the media is mounted, and that this is the right folder."
            raise KitError(Code.NOT_FOUND, "No feed was found.", remedy=remedy, skipped=len(lines))
        return sorted(lines, key=lambda line: line.input)

    @public
    def feed_list(self) -> list[Feed]:
        with self.opened() as store:
            return store.read(lambda db: db.feeds.all())

    @public
    def feed_remove(self, name: str) -> HistoryEntry:
        from kit.ingest.feeds import remove

        stated = self._stated_date()
        with self.opened("write") as store:
            return store.write(lambda db: remove(db, name, rfc3339(stated) if stated else None))

    @public
    def feed_fetch(
        self,
        out: AnyPath,
        *,
        mirror: str | None = None,
        feeds: Sequence[str] = (),
        ca_file: AnyPath | None = None,
        allow_plain_http: bool = False,
        timeout: Annotated[int, range(1, 86_401)] = 120,
    ) -> "list[FetchedFile]":
        """Download what changed into the folder `out`. A file that fails is a line with an `error`."""
        from kit.fetch.client import Client, check_mirror
        from kit.fetch.publishers import chosen
        from kit.fetch.run import SUMS, Fetch

        self.check_kit()
        if mirror is not None:
            check_mirror(mirror, allow_plain_http)
        files, policy = chosen(feeds, mirror, self.clock().year), self.policy()
        self.guard_outputs({"OUT": Path(out, SUMS)})
        fetch = Fetch(Path(out), self.store_path, Client(timeout, Path(ca_file) if ca_file else None), policy)
        with self._progress("Fetching", len(files)) as advance:
            return fetch.run(files, self.describe, advance)
