"""What the site's decisions come to, replayed from the history."""

import sys
from typing import NamedTuple

from kit.model.decisions import (
    Decision,
    Dismiss,
    DismissedGap,
    NamedDocument,
    Release,
    Rename,
    Restore,
    Retire,
    RetiredRelease,
    Triage,
    Undo,
)
from kit.store.tables import Tables


class Moment(NamedTuple):
    """A point in the store's past: the newest verdict and the newest entry of the history at the time."""

    verdict: int
    entry: int


NOW = Moment(sys.maxsize, sys.maxsize)


class Decisions:
    def __init__(self, db: Tables, moment: Moment = NOW) -> None:
        self.retired: dict[Release, list[RetiredRelease]] = {}
        self.named: dict[NamedDocument, Release] = {}
        self.dismissed: set[DismissedGap] = set()
        self.triaged: dict[int, Triage] = {}
        """By entry, without those that are undone."""
        self._renames: list[tuple[int, str, str]] = []
        self.all = [(number, decision) for number, decision in db.history.decisions() if number <= moment.entry]
        for number, decision in self.all:
            self.apply(number, decision)

    def current_name(self, product: str, since: int = 0) -> str:
        """Of the product that had this name after the entry `since`. Documents state the name that it had at first."""
        for number, old, new in self._renames:
            product = new if number > since and product == old else product
        return product

    def stated_names(self, product: str) -> set[str]:
        """What the documents of the product with this current name may call it."""
        names = {product, *(old for _, old, _ in self._renames)}
        return {name for name in names if self.current_name(name) == product}

    def given_names(self) -> set[str]:
        return {*(new for _, _, new in self._renames), *(release.product for release in self.named.values())}

    def apply(self, number: int, decision: Decision) -> None:
        match decision:
            case Retire():
                for retired in decision.releases:
                    self.retired.setdefault(retired.release, []).append(retired)
            case Restore():
                for release in decision.releases:
                    self.retired.pop(release, None)
            case Rename(to=to, product=str(old)):
                self._renames.append((number, old, to.product))
                for release in [release for release in self.retired if release.product == old]:
                    moved = self.retired.pop(release)
                    self.retired.setdefault(Release(to.product, release.version), []).extend(moved)
                self.named |= {
                    key: Release(to.product, at.version) for key, at in self.named.items() if at.product == old
                }
            case Rename():
                self.named |= {
                    document: Release(
                        decision.to.product, decision.to.version or self.named.get(document, decision.to).version
                    )
                    for document in decision.documents
                }
            case Triage():
                self.triaged[number] = decision
            case Undo():
                self.triaged.pop(decision.entry, None)
            case Dismiss():
                self.dismissed.update(decision.gaps)
