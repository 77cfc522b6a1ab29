"""Taking files in, and keeping the store sound."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from kit.api.base import SiteBase, lay_groundwork
from kit.api.calls import AnyPath, invalid, public
from kit.api.log import Log, log_file, logging_to
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import whole_hash
from kit.model.decisions import stated_text
from kit.model.history import RunKind
from kit.model.skipping import is_withheld
from kit.model.verdict import Summary, Verdict
from kit.store.database import Store
from kit.store.pending import PendingVerdict
from kit.store.tables import Tables

if TYPE_CHECKING:
    from kit.ingest.batch import RunRequest
    from kit.ingest.merge import Carried
    from kit.ingest.recheck import Rechecked
    from kit.ingest.rules import Rules
    from kit.sources.source import Source
    from kit.store.checks import Checked
    from kit.support.writing import WrittenBundle


class Intake(SiteBase):
    @public
    def ingest(
        self,
        *paths: AnyPath,
        exclude: Sequence[str] = (),
        label: str | None = None,
        dry_run: bool = False,
        log: Log | None = None,
        bundle: AnyPath | None = None,
        deny_words: Sequence[str] = (),
        include_names: bool = False,
        include_inputs: bool = False,
    ) -> list[Verdict]:
        """Validate, verify, normalize and store what is in each path. A rejected file is a verdict, not an error."""
        return list(
            self.iter_ingest(
                *paths,
                exclude=exclude,
                label=label,
                dry_run=dry_run,
                log=log,
                bundle=bundle,
                deny_words=deny_words,
                include_names=include_names,
                include_inputs=include_inputs,
            )
        )

    @public
    def iter_ingest(
        self,
        *paths: AnyPath,
        exclude: Sequence[str] = (),
        label: str | None = None,
        dry_run: bool = False,
        log: Log | None = None,
        bundle: AnyPath | None = None,
        deny_words: Sequence[str] = (),
        include_names: bool = False,
        include_inputs: bool = False,
        on_bundle: "Callable[[WrittenBundle | KitError], None] | None" = None,
        on_entry: Callable[[int], None] = lambda number: None,
    ) -> Generator[Verdict, None, None]:
        """`ingest`, giving each verdict as soon as it is on the disk.

        The bundle is written however the run ends. If it cannot be after a complete run, that error is raised, or
        given to `on_bundle`, which otherwise gets what was written. `on_entry` hears the run's number in the history.
        """
        if not paths:
            raise invalid("paths", "at least one file or folder")
        request = _request("ingest", label, on_entry)
        outputs, bundling = {"--log": log_file(log), "--bundle": bundle}, None
        self.guard_outputs(outputs, paths)
        if bundle:
            from kit.api.bundling import Bundling

            bundling = Bundling(self, self._bundle_writer(bundle, deny_words, include_names, include_inputs))
        try:
            with logging_to(log, self.describe) as write_log:
                rules, summary, withheld = self.rules(), Summary(), False
                if bundling:
                    bundling.rules = rules
                sources = self._discover(paths, exclude, filter(None, outputs.values()), rules)
                with (
                    nullcontext() if dry_run else self.opened("create") as store,
                    closing(self._judge(sources, rules, store, request)) as judged,
                ):
                    for pending in judged:
                        summary.count(pending.verdict)
                        if outcome := pending.verdict.result or pending.verdict.error:
                            write_log(outcome)
                        elif pending.verdict.skipped:
                            withheld |= is_withheld(pending.verdict.skipped.reason)
                        if bundling:
                            bundling.add(pending, store)
                        yield pending.verdict
                if not (summary.accepted or summary.accepted_with_warnings or summary.rejected or withheld):
                    raise _nothing_found(skipped=summary.skipped)
        except BaseException as raised:
            written = bundling.write(raised) if bundling else None
            if isinstance(written, KitError):  # The run's own failure is the one to raise.
                self._notify(f"No support bundle was written. {written.code}: {written.message}")
            elif written and on_bundle:
                on_bundle(written)
            raise
        written = bundling.write() if bundling else None
        if written and on_bundle:
            on_bundle(written)
        elif isinstance(written, KitError):
            raise written

    def _discover(
        self, paths: Iterable[AnyPath], exclude: Sequence[str], outputs: Iterable[AnyPath], rules: "Rules"
    ) -> Sequence["Source"]:
        from kit.sources.walk import discover

        own_files = [os.fspath(path) for path in (self.store_path, f"{self.store_path}-journal", *outputs)]
        if not (sources := discover([os.fspath(path) for path in paths], exclude, own_files, rules.authority.policy)):
            raise _nothing_found()
        return sources

    @public
    def store_merge(self, other: AnyPath, *, label: str | None = None, decisions: bool = False) -> list[Verdict]:
        """Take in what another store holds, judged by this trust root and policy. The other is only read.

        Its decisions hide things, so they come along only with `decisions`.
        """
        return list(self.iter_store_merge(other, label=label, decisions=decisions))

    @public
    def iter_store_merge(
        self,
        other: AnyPath,
        *,
        label: str | None = None,
        decisions: bool = False,
        on_entry: Callable[[int], None] = lambda number: None,
        on_carried: "Callable[[Carried], None] | None" = None,
    ) -> Generator[Verdict, None, None]:
        """`on_carried` hears what became of the decisions and unfinished ingests. Without it, `notify` does."""
        from kit.ingest.admission import forgotten_root, trusts_nobody
        from kit.ingest.merge import Merge

        request = _request("merge", label, on_entry)
        rules = self.rules()
        with Store(Path(other), retries=self.retries) as source:
            if self.store_path.exists() and self.store_path.samefile(other):
                remedy = "Use `ingest-kit recheck`."
                raise KitError(Code.USAGE_INVALID, "A store cannot be merged into itself.", remedy=remedy)
            if source.read(Tables.needs_migration):
                source.detach()
                source.write(Tables.migrate)
            if trusts_nobody(rules.authority.root) and source.read(lambda db: db.arrivals.any_verified()):
                raise forgotten_root()
            merge = Merge(source, decisions)
        with self.opened("create") as store:
            store.write(lambda db: merge.begin(db, rules))
            judged = self._judge(merge.sources, rules, store, request._replace(on_save=merge.keep_order))
            yield from (pending.verdict for pending in judged)
            carried = store.write(merge.finish)
        if on_carried:
            on_carried(carried)
        else:
            for notice in carried.notices():
                self._notify(notice)

    @public
    def recheck(self) -> "Rechecked":
        """Judge everything stored again. Each document keeps its last policy, unless the site was given one."""
        from kit.ingest.recheck import recheck

        rules, flags = self.rules(), None if self._policy else self._flags
        with self.opened("write") as store:
            return recheck(store, rules, self.jobs, self._progress, flags)

    @public
    def store_check(self, *, dry_run: bool = False, expect_history_hash: str | None = None) -> "Checked":
        """Count what is intact. Damage raises E4005 with a list of it in `damage`, after repairing what can be."""
        from kit.ingest.check import check
        from kit.inventory import census, groundwork

        if expect_history_hash is not None and not whole_hash(expect_history_hash):
            raise invalid("expect_history_hash", "b3: and 64 hex digits")
        with self.opened("untouched" if dry_run else "read") as store:
            checked = check(
                store,
                self.jobs,
                self._progress,
                lambda store: groundwork.is_sound(store) and census.is_sound(store),
                dry_run=dry_run or store.is_detached,
                expected_entry=whole_hash(expect_history_hash or ""),
            )
            if not (dry_run or store.is_detached):
                lay_groundwork(store)
            return checked

    @public
    def trust_reset(self) -> None:
        """Make the store forget the root that it has seen, and hold to this site's."""
        from kit.ingest.admission import remember

        root = self.trust_root()
        with self.opened("write") as store:
            store.write(lambda db: remember(db, root))

    def apply_revocations(self, store: Store, rules: "Rules") -> None:
        from kit.ingest.revocation import apply_revocations

        for change in apply_revocations(store, rules):
            if change.error:
                self._notify(f"Stored earlier and now {change.error.code} {change.error.category}: {change.input}")
            elif change.result and not change.result.output.provenance.verified:
                self._notify(f"Stored earlier and no longer verified: {change.input}")

    def _judge(
        self, sources: Sequence["Source"], rules: "Rules", store: Store | None, request: "RunRequest"
    ) -> Generator[PendingVerdict, None, None]:
        from kit.ingest import batch

        if store:
            self.apply_revocations(store, rules)
        with (
            self._progress("Ingesting", len(sources)) as advance,
            closing(batch.run(sources, rules, store, self.jobs, advance, request)) as judged,
        ):
            yield from judged


def _request(kind: RunKind, label: str | None, on_entry: Callable[[int], None]) -> "RunRequest":
    from kit.ingest.batch import RunRequest

    return RunRequest(kind, None if label is None else stated_text(label, "--label"), on_entry)


def _nothing_found(**details: int) -> KitError:
    error = KitError(
        Code.NOT_FOUND,
        "No SBOM or scan report was found.",
        remedy="Check that the media is mounted, and that this is the right folder. Feeds go to `ingest-kit feed add`.",
    )
    error.details |= details
    return error
