"""`store check`: finds damage, and rebuilds what can be derived."""

from contextlib import suppress

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.model.progress import Progress
from kit.model.verdict import Output
from kit.store.checks import Check, Checked, Flaw, Part
from kit.store.database import Store

_REMEDIES = {
    "original": "Ingest the named files again from their media.",
    "verdict": "Run `ingest-kit recheck`, then check again.",
    "arrival": "Ingest the named files again from their media.",
    "database": "Save what can be read into a new store, with `ingest-kit store merge THIS --store NEW`.",
}


class Damage(Output):
    part: Part
    inputs: list[str]
    """The files that it concerns, as far as the store can tell."""
    repaired: bool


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


def check(store: Store, jobs: int, progress: Progress, *, dry_run: bool) -> Checked:
    if not (found := Check(store).flaws()):
        return Check(store).counts()
    left = found if dry_run else _repair(store, found, jobs, progress)
    stays = {(flaw.part, *flaw.inputs) for flaw in left}
    raise DamagedStore([Damage(f.part, f.inputs, (f.part, *f.inputs) not in stays) for f in found], dry_run)


def _repair(store: Store, found: list[Flaw], jobs: int, progress: Progress) -> list[Flaw]:
    """Gives what is left."""
    from kit.ingest.upgrade import rebuild

    for flaw in found:
        with suppress(KitError):
            Check(store).set_aside(flaw)
    if any(flaw.part not in ("original", "verdict") for flaw in found):
        with suppress(KitError):
            rebuild(store, jobs, progress)
    return Check(store).flaws()
