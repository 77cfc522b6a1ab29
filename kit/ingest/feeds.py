"""`feed add` and `feed remove`: which snapshot may replace which, whole or not at all."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from kit.advisories.values import Advisory
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.ingest.acceptance import refuse_warnings
from kit.ingest.admission import admit_root
from kit.ingest.feed_reading import StagedSnapshot
from kit.ingest.feed_rows import READER_VERSION
from kit.ingest.rules import Rules
from kit.model.feeds import AddedFeed, Feed, FeedChange, FeedVerdict
from kit.model.history import HistoryEntry
from kit.model.progress import Advance, Progress
from kit.model.verdict import Notice, Provenance, Skipped, failure, notice
from kit.parsing import jsonio
from kit.sources.feed_files import Snapshot
from kit.sources.reader import Reader
from kit.sources.source import SkippedFile, Unread
from kit.store.database import Store
from kit.store.tables import Tables

_NAME = re.compile(r"\w[\w .+:@-]{0,63}(?<! )(/\w[\w .+:@-]{0,63}(?<! )){0,3}")


class Request(NamedTuple):
    rules: Rules
    name: str | None
    replaces: bool
    label: str | None
    jobs: int


class _Candidate(NamedTuple):
    staged: StagedSnapshot
    feed: Feed
    warnings: list[Notice]


def check_name(name: str | None) -> None:
    if name is not None and not _NAME.fullmatch(name):
        remedy = "Use letters, digits, dots and dashes, with / between parts, such as osv/our-own."
        raise KitError(Code.USAGE_INVALID, "This is no name for a feed.", remedy=remedy, option="--name")


def line_of(found: SkippedFile | Unread, rules: Rules) -> FeedVerdict:
    if isinstance(found, SkippedFile):
        return FeedVerdict(found.input, skipped=Skipped(found.reason))
    retries = rules.authority.policy.retries
    return FeedVerdict(found.input, error=failure(found.error, rules.basis, retries, name=found.input))


def add(
    store: Store, snapshots: Sequence[Snapshot], request: Request, reader: Reader, progress: Progress
) -> list[FeedVerdict]:
    """All are read before any is stored, since several may turn out to be of one feed."""
    named = _to_be_named(snapshots) if request.name else []
    lines: list[FeedVerdict] = []
    by_name: dict[str, list[_Candidate]] = {}
    with ExitStack() as staged_files:
        with progress("Reading feeds", sum(file.size for each in snapshots for file, _ in each.files)) as advance:
            for snapshot in snapshots:
                name = request.name if any(snapshot is each for each in named) else None
                try:
                    with during(Stage.READ):
                        read = partial(_staged, snapshot, request, reader, advance, staged_files)
                        candidate = _candidate(reader.attempt(snapshot.input, read), name, request.rules)
                    by_name.setdefault(candidate.feed.name, []).append(candidate)
                except KitError as error:
                    lines.append(line_of(Unread(snapshot.input, error), request.rules))
        with progress("Storing feeds", len(by_name)) as advance:
            for name in sorted(by_name):
                lines += _store_newest(store, by_name[name], request)
                advance(1)
    return lines


def remove(db: Tables, name: str, as_of: str | None) -> HistoryEntry:
    feeds = db.history.feeds()
    if not (feed := feeds.get(name)):
        remedy = "`ingest-kit feed list` gives the names."
        raise KitError(Code.NOT_FOUND, "The store has no such feed.", remedy=remedy, feed=name, feeds=sorted(feeds))
    db.feeds.drop(feed)
    return db.history.record_feed(FeedChange("removed", feed), as_of)


def _to_be_named(snapshots: Sequence[Snapshot]) -> Sequence[Snapshot]:
    """KEV and EPSS keep their own names beside advisories."""
    named = [snapshot for snapshot in snapshots if snapshot.is_gathered] or snapshots
    if len(kinds := sorted({snapshot.kind for snapshot in named})) > 1:
        message, remedy = "`--name` names one feed, and these files are of several kinds.", "Add each kind by itself."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, kinds=kinds)
    return named


def _staged(snapshot: Snapshot, request: Request, reader: Reader, advance: Advance, stack: ExitStack) -> StagedSnapshot:
    if gap := snapshot.gap:
        message = "A file that may be part of this feed could not be read, so none of it was added."
        raise KitError(gap.error.code, message, remedy=gap.error.remedy, file=gap.input)
    with ExitStack() as own:
        staged = own.enter_context(closing(StagedSnapshot(snapshot, request.rules.authority, reader)))
        staged.read(request.jobs, advance)
        stack.push(own.pop_all())
    return staged


def _candidate(staged: StagedSnapshot, given_name: str | None, rules: Rules) -> _Candidate:
    name = given_name or staged.own_name()
    verification, warnings = staged.verification(name), []
    if not verification.signers:
        message = "No trusted key signed the feed."
        warnings.append(notice(Code.PROVENANCE_UNKNOWN, message, reason=verification.reason, fallbackLevel=2))
    if staged.unreadable:
        warnings.append(notice(Code.PARTIAL_MAPPING, "Some records could not be read.", count=staged.unreadable))
    refuse_warnings(warnings, rules.authority.policy)
    feed = Feed(
        name=name,
        kind=staged.snapshot.kind,
        date=staged.date or None,
        records=staged.records,
        withdrawn=staged.withdrawn,
        unreadable=staged.unreadable,
        covers=sorted(":".join(filter(None, scope)) for scope in staged.covers(bool(given_name))),
        ecosystems=sorted(staged.matched_in),
        provenance=Provenance(bool(verification.signers), 1 if verification.signers else 2, verification.signers),
        entry=0,
        snapshot_hash=staged.hash,
        rows_hash="",
        reader_version=READER_VERSION,
        basis=rules.basis,
    )
    return _Candidate(staged, feed, warnings)


def _store_newest(store: Store, candidates: list[_Candidate], request: Request) -> Iterator[FeedVerdict]:
    *others, newest = sorted(candidates, key=lambda each: (each.feed.provenance.verified, each.feed.date or ""))
    for other in others:
        own_input, name = other.staged.snapshot.input, other.feed.name
        if other.feed.kind in ("kev", "epss") or other.feed.snapshot_hash == newest.feed.snapshot_hash:
            yield FeedVerdict(own_input, skipped=Skipped(f"{newest.staged.snapshot.input} is taken for {name}."))
        else:
            message = "Two snapshots of one feed were given, and the other was taken."
            remedy = "Give only one, or add them together under a `--name`."
            error = KitError(Code.STATE_CONFLICT, message, remedy=remedy, feed=name, taken=newest.staged.snapshot.input)
            yield line_of(Unread(own_input, error), request.rules)
    try:
        added = store.write(partial(_save, newest, request), lambda db, saved: saved.feed in db.feeds.intact())
        yield FeedVerdict(newest.staged.snapshot.input, added)
    except KitError as error:
        yield line_of(Unread(newest.staged.snapshot.input, error), request.rules)
    finally:
        newest.staged.close()


def _save(candidate: _Candidate, request: Request, db: Tables) -> AddedFeed:
    staged, feed, warnings = candidate
    result = partial(AddedFeed, warnings=warnings, bad_records=staged.bad_records)
    admit_root(db, request.rules.authority.root)  # Another run may have shown the store a newer one since.
    old = db.history.feeds().get(feed.name)  # The history knows it even where its own row is damaged.
    is_intact = bool(old and old in db.feeds.intact() and (not request.replaces or db.feeds.is_intact(old)))
    if old and is_intact and _adds_nothing(feed, old) and not (request.replaces and old.revoked):
        return result(status="unchanged", feed=old, warnings=[w for w in warnings if _still_holds(w, old)])
    if old and not request.replaces:
        _require_successor(candidate, old, db)
    entry = db.history.next_number()
    db.feeds.copy(staged.staging, entry, old.entry if old and is_intact else None)
    contested = _contested(old, feed, entry, db) if old and is_intact else ()
    if old:
        db.feeds.drop(old)
    feed = replace(feed, entry=entry, rows_hash=db.feeds.rows_hash(entry))
    db.feeds.save(feed)
    change = FeedChange("replaced" if old else "added", feed, contested)
    db.history.record_feed(change, request.rules.basis.as_of, request.label)
    return result(status="replaced" if old else "added", feed=feed)


def _contested(old: Feed, new: Feed, entry: int, db: Tables) -> tuple[str, ...]:
    """Another edition of these may count from now on. `scan --since` cannot tell once the old snapshot is gone."""
    rivals = next((kinds for kinds in (["osv"], ["nvd", "cve"]) if old.kind in kinds), [])
    later = entry if old.provenance.verified == new.provenance.verified else None  # A signer changes every rank.
    found: set[str] = set()
    for other in (one for one in db.feeds.intact() if one.kind in rivals and one.name != old.name):
        shared = db.feeds.changed_and_shared(old.entry, later, other.entry)
        disputed = {id_: _is_withdrawn(own) != _is_withdrawn(theirs) for id_, own, theirs in shared}
        found.update(filter(disputed.get, disputed))
        if disputed and other.kind == old.kind:
            found.update(db.feeds.with_other_ranges(old.entry, other.entry, disputed))
    return tuple(sorted(found))


def _is_withdrawn(body: bytes) -> bool:
    return bool((advisory := jsonio.peek(Raw(body), Advisory)) and advisory.withdrawn)


def _still_holds(warning: Notice, old: Feed) -> bool:
    return warning.code is not Code.PROVENANCE_UNKNOWN or not old.provenance.verified


def _adds_nothing(feed: Feed, old: Feed) -> bool:
    """The same records, and no signer or date that the store lacks."""
    return (
        (feed.snapshot_hash, feed.reader_version) == (old.snapshot_hash, old.reader_version)
        and (feed.date or "") <= (old.date or "")
        and {one.key_id for one in feed.provenance.signers} <= {one.key_id for one in old.provenance.signers}
    )


def _require_successor(candidate: _Candidate, old: Feed, db: Tables) -> None:
    feed, grants = candidate.feed, db.settings.grants()
    parties, old_parties = ({one.party(grants) for one in each.provenance.signers} for each in (feed, old))
    if feed.kind != old.kind:
        raise _conflict("A feed of another kind has this name.", feed, storedKind=old.kind)
    if (old_parties and not parties & old_parties) or (old.revoked and not parties):
        signers = [one.name for one in old.provenance.signers or old.revoked]
        raise _conflict("The snapshot lacks the signer of the stored one.", feed, storedSigners=signers)
    if (feed.date or "") < (old.date or "") and feed.snapshot_hash != old.snapshot_hash:
        raise _conflict("The snapshot is older than the stored one.", feed, date=feed.date, storedDate=old.date)
    fewer_readable = old.records - old.unreadable - candidate.staged.readable
    if 2 * (lost := max(db.feeds.lost(old.entry, candidate.staged.staging), fewer_readable)) > old.records:
        message = "The snapshot lacks over half of the stored one's records."
        raise _conflict(message, feed, lost=lost, storedRecords=old.records)


def _conflict(message: str, feed: Feed, **details: Any) -> KitError:
    remedy = "Check that it is the right one, and whole. `--replace` takes it anyway, and `--name` keeps both."
    return KitError(Code.STATE_CONFLICT, message, remedy=remedy, stage=Stage.STORE, feed=feed.name, **details)
