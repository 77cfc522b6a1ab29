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
from kit.inventory.gaps import Gap, gap_of
from kit.inventory.products import ProductFile
from kit.inventory.view import AcceptedFile, View
from kit.model.names import source_of
from kit.model.record import Component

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


def coverage(
    view: View, feeds: LoadedFeeds, files: Iterable[tuple[AcceptedFile, ProductFile]]
) -> tuple[Coverage, list[Gap]]:
    """With a gap for each SBOM in which finding nothing means little, dismissed or not."""
    checker, gaps, total, stream = Checker(view, feeds), [], 0, iter(files)
    packages: Counter[str] = Counter()
    documents: Counter[str] = Counter()
    seen: set[int] = set()
    while some := list(islice(stream, _FILES_AT_ONCE)):
        checker.load(file for file, _ in some)
        for file, placed in some:
            causes, lacks_feed = checker.of(file)
            count, checked = causes.total(), causes.pop(None, 0)
            if is_gap(placed, checked, lacks_feed=lacks_feed):
                gaps.append(gap_of("unchecked", file.arrival))
            if file.arrival.document not in seen:
                seen.add(file.arrival.document)
                total += count
                packages.update({cause: number for cause, number in causes.items() if cause})
                documents.update(filter(None, causes))
    unchecked = [UncheckedPackages(cause, count, documents[cause]) for cause, count in sorted(packages.items())]
    dates = [
        FeedDate(feed.name, feed.date, feed.provenance.verified, bool(feed.revoked), feed.unreadable)
        for feed in feeds.feeds
    ]
    return Coverage(dates, total, sorted(unchecked, key=lambda one: -one.packages)), gaps


def is_gap(file: ProductFile, checked: int, *, lacks_feed: bool) -> bool:
    """Whether it is an SBOM in which finding nothing means little. The feeds checked that many of its packages."""
    return file.kind == "sbom" and (lacks_feed or bool(file.summary.component_count and not checked))


class Checker:
    def __init__(self, view: View, feeds: LoadedFeeds) -> None:
        self._view, self._feeds = view, feeds
        self._by_package: list[_Check] = []
        """At each package's id, which takes a tenth of a dictionary's memory."""
        self._by_scope: dict[Scope, _Check] = {}
        self._shared = cache(_Check)

    def load(self, files: Iterable[AcceptedFile]) -> None:
        wanted = set[int]().union(*(file.contents.packages[: file.matchable] for file in files))
        known = self._by_package
        known.extend(repeat(_UNREAD, max(wanted, default=0) + 1 - len(known)))
        for number, package in self._view.packages([one for one in wanted if known[one] is _UNREAD]).items():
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
