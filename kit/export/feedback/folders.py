"""Which folder of a path is a supplier's. That is the top one, unless it seems to hold several suppliers' folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kit.store.arrivals import StoredArrival
from kit.trust import scopes

WILDCARD = re.compile(r"[*?[]")


class _Step(NamedTuple):
    parent: str
    folder: str


def top_folder(name: str) -> str:
    """An archive may bring several suppliers' folders. A file that lies in none stands for itself."""
    parts = scopes.without_line_number(name).split("/")
    depth = next((number for number, part in enumerate(parts[:-1]) if not part.endswith("!")), None)
    if depth is None:
        return "/".join(parts[:-1] or parts).removesuffix("!")
    return "/".join(parts[: depth + 1])


def last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _steps(name: str) -> Iterator[_Step]:
    """Into each folder or archive around the file, from the outermost."""
    parts = name.split("/")
    return (_Step("/".join(parts[:depth]), "/".join(parts[: depth + 1])) for depth in range(len(parts) - 1))


class Folders:
    def __init__(
        self,
        arrivals: Sequence[StoredArrival],
        globs: Iterable[str],
        known: Iterable[str],
        is_owned: Callable[[str], bool],
    ) -> None:
        """`known` are the names of signers' folders, and `is_owned` says whether a file lies in its signer's."""
        self._is_owned = is_owned
        self._inside: defaultdict[str, set[str]] = defaultdict(set)
        in_run: defaultdict[tuple[int, str], set[str]] = defaultdict(set)
        first_seen: dict[_Step, int] = {}
        keys: defaultdict[str, set[str]] = defaultdict(set)
        for arrival in sorted(arrivals, key=lambda one: one.first_run):
            for step in _steps(arrival.input):
                self._inside[step.parent].add(step.folder)
                in_run[arrival.first_run, step.parent].add(step.folder)
                first_seen.setdefault(step, arrival.first_run)
                keys[step.folder].update(signer.key_id for signer in arrival.provenance.signers)
        came_alone = {step.folder for step, run in first_seen.items() if len(in_run[run, step.parent]) == 1}
        names = {*known, *(folder.casefold() for folder in self._inside[""])}
        self._above_scopes = {
            step.parent.casefold() for glob in globs for step in _steps(WILDCARD.split(glob)[0]) if step.parent
        }
        self._shared = {
            step.parent
            for step in first_seen
            if step.parent in came_alone
            or last_part(step.folder).casefold() in names
            or 0 < len(keys[step.folder]) < len(keys[step.parent])
        }

    def of(self, name: str) -> str:
        folder = top_folder(name)
        while name.startswith(f"{folder}/") and self._is_passed_over(folder, name):
            folder = f"{folder}/{top_folder(name[len(folder) + 1 :])}"
        return folder

    def _is_passed_over(self, folder: str, name: str) -> bool:
        if folder.casefold() in self._above_scopes:
            return True
        if folder not in self._shared or self._is_owned(name):
            return False
        return "/" in name[len(folder) + 1 :] or len(self._inside[folder]) > 1
