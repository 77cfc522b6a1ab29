"""Lays the groundwork that spares each question a look at every package, by the rules that a question would use."""

from collections import defaultdict

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory.coverage import Checker
from kit.inventory.feed_matches import FeedMatches
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.view import View
from kit.store.database import Store
from kit.store.groundwork import Groundwork, Tally, sealed

_REMEMBERED_PACKAGES = 20_000


def lay(store: Store) -> None:
    """Adds to what is current. Other runs may write meanwhile, since the stamp is of what was read."""
    view = View(store, _REMEMBERED_PACKAGES)
    feeds = LoadedFeeds(view)
    last_package, documents = view.read(lambda db: (db.packages.highest_id(), db.documents.accepted()))
    view.keep("groundwork", sealed(_extended(view, feeds, feeds.groundwork, last_package, documents), feeds.stamp))


def is_sound(store: Store) -> bool:
    """Whether it says what questions would work out. A change meanwhile is left to the next check."""
    view = View(store, _REMEMBERED_PACKAGES)
    try:
        feeds = LoadedFeeds(view)
        stored = feeds.groundwork
        anew = _extended(view, feeds, Groundwork(), stored.last_package, list(stored.tallies()))
    except KitError as error:
        if error.code is Code.LOCK_CONTENTION:
            return True
        raise
    return stored.named == anew.named and stored.tallies().items() >= anew.tallies().items()


def _extended(view: View, feeds: LoadedFeeds, laid: Groundwork, last_package: int, documents: list[int]) -> Groundwork:
    checker, matches = Checker(view, feeds), FeedMatches(view, feeds)
    named = defaultdict(list, {name: list(packages) for name, packages in laid.named.items()})
    for packages in view.packages_in(range(laid.last_package + 1, last_package + 1)):
        checker.note(packages)
        for number, names in matches.names_of(packages).items():
            for name in names:
                named[name].append(number)
    tallies, tallied = laid.tallies(), defaultdict[Tally, list[int]](list)
    for document, tally in (tallies | checker.tallies(set(documents) - tallies.keys())).items():
        tallied[tally].append(document)
    return Groundwork(last_package, dict(named), list(tallied.items()))
