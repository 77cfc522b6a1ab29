"""`store check`: finds damage, and rebuilds what can be derived."""

from collections.abc import Callable
from contextlib import suppress

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.model.progress import Progress
from kit.model.verdict import Output
from kit.store.checks import Check, Checked, Flaw, Part
from kit.store.database import Store

_REMEDIES = {
    "original": "Ingest the named files again from their media.",
    "verdict": "`ingest-kit recheck` gives the named files a new verdict.",
    "history": "Nothing repairs the history. Restore a copy, or start a new one with `store merge THIS --store NEW`.",
    "feed": "Add the named feeds again from their media, with `ingest-kit feed add --replace`.",
    "arrival": "Ingest the named files again from their media.",
    "removal": "A removal has not cleared unused space. Free twice the store's size, and check without --dry-run.",
    "trust": "The store's copy of the trust root changed. Name the newest root with `ingest-kit trust reset DIR`.",
    "database": "Save what can be read into a new store, with `ingest-kit store merge THIS --store NEW`.",
}


class Damage(Output):
    part: Part
    inputs: list[str]
    """The files that it concerns, as far as the store can tell."""
    repaired: bool
    entry: int | None = None
    """The entry of the history that was changed or lost, or whose verdicts were."""


class DamageLine(Output):
    damage: Damage


class CheckedLine(Output):
    summary: Checked


SCHEMAS = {"store-check-output": (DamageLine, CheckedLine)}


class DamagedStore(KitError):  # noqa: N818
    """E4005, with all that the check found. Even a repaired store raises it, since its disk is suspect."""

    def __init__(self, damage: list[Damage], dry_run: bool) -> None:
        if left := [one.part for one in damage if not one.repaired]:
            message, steps = "The store is damaged.", dict.fromkeys(_REMEDIES[p] for p in left if p in _REMEDIES)
            remedy = " ".join(steps) or f"Check it again on writable media{', without --dry-run' if dry_run else ''}."
        else:
            message = "The store was damaged. It has been repaired."
            remedy = "Move it to a sound disk, and check it there."
        counts = {"repaired": len(damage) - len(left), "notRepaired": len(left)}
        super().__init__(Code.STORAGE_FAILED, message, remedy=remedy, stage=Stage.STORE, faults=(), **counts)
        self.damage = damage


def check(
    store: Store,
    jobs: int,
    progress: Progress,
    groundwork_is_sound: Callable[[Store], bool],
    *,
    dry_run: bool,
    expected_entry: str | None = None,
) -> Checked:
    if not dry_run:
        with suppress(KitError):  # The check then names it.
            store.scrub()
    if found := Check(store, groundwork_is_sound).flaws():
        if not dry_run:
            _repair(store, found, jobs, progress)
        left = set(map(_identity, found if dry_run else Check(store, groundwork_is_sound).flaws()))
        raise DamagedStore([Damage(f.part, f.inputs, _identity(f) not in left, f.entry) for f in found], dry_run)
    if expected_entry and not Check(store).has_entry(expected_entry):
        raise KitError(
            Code.HASH_MISMATCH,
            "No entry of the history has the expected hash: the history was rewritten, or this is another store.",
            remedy="Check the hash and `--store`. If both are right, do not rely on this store, and restore a copy.",
            stage=Stage.STORE,
            expected=expected_entry,
        )
    return Check(store).counts()


def _identity(flaw: Flaw) -> tuple[object, ...]:
    return flaw.part, flaw.entry, *flaw.inputs


def _repair(store: Store, found: list[Flaw], jobs: int, progress: Progress) -> None:
    from kit.ingest.upgrade import rebuild

    for flaw in found:
        with suppress(KitError):
            Check(store).set_aside(flaw)
    if any(flaw.part not in ("original", "verdict", "history", "feed", "removal", "trust") for flaw in found):
        with suppress(KitError):
            rebuild(store, jobs, progress)
