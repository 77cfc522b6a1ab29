"""Which of an answer's packages no loaded feed could check, and why. Nothing is matched for this."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice, repeat

from kit.advisories import firmware
from kit.advisories.ecosystems import is_covered
from kit.advisories.lookups import Lookup, plain_scope, plan
from kit.advisories.values import Scope, Unchecked
from kit.inventory.answer import Coverage, FeedDate, UncheckedPackages
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.products import kind_of
from kit.inventory.view import AcceptedFile, View
from kit.model.names import source_of
from kit.model.record import Component
from kit.model.summary import RecordSummary
from kit.store.groundwork import Tally

_FILES_AT_ONCE = 128
_NOT_PACKAGES = ("file", "operating-system")
_NO_CPE_FEED = "it has only a CPE, and no NVD or CVE feed is loaded"


@dataclass(frozen=True, eq=False)
class _Check:
    """Many packages share one, so they are counted by identity."""

    cause: str | None = None
    lacks_feed: bool = False
    """OSV publishes its ecosystem or release."""
    states_source: bool = False
    needs_source: bool = False
    """No advisory has its own name, which is no news if that is its source package's too."""
    is_package: bool = True


_UNREAD = _Check()


def tallies_of(view: View, feeds: LoadedFeeds, documents: set[int]) -> dict[int, Tally]:
    """From the groundwork, as far as that goes."""
    laid = {document: tally for document, tally in feeds.groundwork.tallies().items() if document in documents}
    return laid | Checker(view, feeds).tallies(documents - laid.keys())


def coverage(feeds: LoadedFeeds, tallies: Iterable[Tally]) -> Coverage:
    total = 0
    packages: Counter[str] = Counter()
    documents: Counter[str] = Counter()
    for tally, times in Counter(tallies).items():
        total += times * tally.packages
        for cause, count in tally.unchecked:
            packages[cause] += times * count
            documents[cause] += times
    unchecked = [UncheckedPackages(cause, count, documents[cause]) for cause, count in sorted(packages.items())]
    dates = [
        FeedDate(feed.name, feed.date, feed.provenance.verified, bool(feed.revoked), feed.unreadable)
        for feed in feeds.feeds
    ]
    return Coverage(dates, total, sorted(unchecked, key=lambda one: -one.packages))


def is_gap(summary: RecordSummary, checked: int, *, lacks_feed: bool) -> bool:
    """Whether it is an SBOM in which finding nothing means little. The feeds checked that many of its packages."""
    return kind_of(summary) == "sbom" and (lacks_feed or bool(summary.component_count and not checked))


class Checker:
    def __init__(self, view: View, feeds: LoadedFeeds) -> None:
        self._view, self._feeds = view, feeds
        self._by_package: list[_Check] = []
        """At each package's id, which takes a tenth of a dictionary's memory."""
        self._by_scope: dict[Scope, _Check] = {}
        self._shared = cache(_Check)

    def tallies(self, documents: set[int]) -> dict[int, Tally]:
        """Of those that are accepted."""
        found, stream = {}, self._view.files(documents)
        while some := list(islice(stream, _FILES_AT_ONCE)):
            self.load(some)
            for file in some:
                causes, lacks_feed = self.of(file)
                unchecked = tuple(sorted((cause, count) for cause, count in causes.items() if cause))
                gap = is_gap(file.summary, causes[None], lacks_feed=lacks_feed)
                found[file.arrival.document] = Tally(causes.total(), unchecked, gap)
        return found

    def load(self, files: Iterable[AcceptedFile]) -> None:
        wanted = set[int]().union(*(file.contents.packages[: file.matchable] for file in files))
        known, end = self._by_package, len(self._by_package)
        self.note(self._view.packages([one for one in wanted if one >= end or known[one] is _UNREAD]))

    def note(self, packages: dict[int, Component]) -> None:
        known = self._by_package
        known.extend(repeat(_UNREAD, max(packages, default=0) + 1 - len(known)))
        for number, package in packages.items():
            known[number] = self._check(package)

    def of(self, file: AcceptedFile) -> tuple[Counter[str | None], bool]:
        """Its packages by cause, with None for those that are checked, and whether one lacks a feed."""
        checks = Counter(map(self._by_package.__getitem__, set(file.contents.packages[: file.matchable])))
        lacks_feed = any(check.lacks_feed for check in checks)
        # The product itself is none of its packages.
        if (subject := file.summary.subject) and not (own := self._check(subject)).lacks_feed:
            checks -= Counter([own]) if checks.total() > 1 else Counter()
        # A tool that states sources leaves out those that are the package's own name.
        states_sources = any(check.states_source for check in checks)
        causes: Counter[str | None] = Counter()
        for check, count in checks.items():
            if check.is_package:
                causes[Unchecked.NO_SOURCE.value if check.needs_source and not states_sources else check.cause] += count
        return causes, lacks_feed

    def _check(self, package: Component) -> _Check:
        if scope := plain_scope(package):
            return self._of_scope(scope)
        lookups, needs, unchecked = plan(package)
        if needs:
            if (check := self._of_scope(needs)).cause:
                return check
            guesses = [lookup for lookup in lookups if lookup.guesses_source]
            if guesses and not any(map(self._is_named, guesses)):
                is_binary = any(lookup.looks_binary for lookup in guesses)
                return self._shared(Unchecked.NO_SOURCE.value) if is_binary else self._shared(needs_source=True)
            return self._shared(states_source=source_of(package) is not None)
        if firmware.keys(package):
            return self._shared(None if Scope(firmware.ECOSYSTEM) in self._feeds.covered else _NO_CPE_FEED)
        return self._shared(unchecked and unchecked.value, is_package=package.type not in _NOT_PACKAGES)

    def _is_named(self, lookup: Lookup) -> bool:
        return self._feeds.osv.names_package(lookup.key)

    def _of_scope(self, scope: Scope) -> _Check:
        if scope not in self._by_scope:
            lacking = self._shared(f"no feed covers {':'.join(filter(None, scope))}", lacks_feed=True)
            self._by_scope[scope] = self._shared() if is_covered(scope, self._feeds.covered) else lacking
        return self._by_scope[scope]
