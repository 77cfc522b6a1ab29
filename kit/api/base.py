"""What all of a site's methods share: the kit's check, the rules of a run, and opening the store."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from msgspec.structs import replace

from kit.api.callbacks import guarded
from kit.api.calls import AnyPath, T, classified, invalid, public
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, shown_path
from kit.hashing import whole_hash
from kit.model.policy import Policy
from kit.model.progress import Progress, silent
from kit.model.verdict import Basis, Failure, failure
from kit.parsing.dates import parse_instant, rfc3339, start_of_day
from kit.portable.integrity import kit_home, verify_kit
from kit.store.database import Store
from kit.store.tables import Tables

if TYPE_CHECKING:
    from kit.ingest.rules import Rules
    from kit.support.writing import BundleWriter
    from kit.trust.root import TrustRoot

STORE_NAME = "ingest-kit.db"
Access = Literal["create", "write", "read", "untouched"]
"""`read` upgrades an older store where it can. `untouched` never writes to it."""


class SiteBase:
    @public
    def __init__(
        self,
        store: AnyPath | None = None,
        *,
        trust_root: AnyPath | None = None,
        policy: AnyPath | None = None,
        as_of: str | date | None = None,
        expect_kit_hash: str | None = None,
        expect_trust_root_hash: str | None = None,
        require_signature: bool = False,
        allow_untrusted: bool = False,
        strict: bool = False,
        jobs: Annotated[int, range(1, 257)] | None = None,
        progress: Progress = silent,
        notify: Callable[[str], None] = lambda notice: None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        """See `kit.open`."""
        self._store, self._trust_root, self._policy = (Path(p) if p else None for p in (store, trust_root, policy))
        self._as_of = "today" if str(as_of).strip().lower() == "today" else instant("as_of", as_of)
        self._pins = _pin("expect_kit_hash", expect_kit_hash), _pin("expect_trust_root_hash", expect_trust_root_hash)
        self._cancelled: Callable[[], bool] | None = None
        self._flags = {"require_signature": require_signature, "allow_untrusted": allow_untrusted, "strict": strict}
        self._progress, self._notify = progress, notify
        self.jobs, self.clock = jobs or default_jobs(), clock
        self.basis = Basis()
        """Grows as the kit, the policy and the trust root are verified, for the diagnostics of a failure."""
        self.retries = Policy().retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Each method opens and closes the store itself, so a site can be shared between threads."""

    @property
    def store_path(self) -> Path:
        return store_path(self._store)

    def cancellable(self, cancelled: Callable[[], bool]) -> Self:
        """The same site, whose questions raise `CANCELLED` soon after `cancelled` first gives true."""
        from copy import copy

        site = copy(self)
        site._cancelled = guarded("cancelled", cancelled)
        return site

    def until_cancelled(self, values: Iterable[T]) -> Iterator[T]:
        """For work that may go on for long without a read of the store."""
        for value in values:
            if self._cancelled and self._cancelled():
                raise KitError(Code.CANCELLED)
            yield value

    def describe(self, error: KitError) -> Failure:
        """An error as its JSON line has it, with the hashes of what has been verified so far."""
        return failure(error, self.basis, self.retries)

    def guard_outputs(self, outputs: Mapping[str, AnyPath | None], inputs: Iterable[AnyPath | None] = ()) -> None:
        """Raise if an output would lie in the kit, or replace a store or an input. The keys are the options' names."""
        files = {option: Path(path) for option, path in outputs.items() if path and str(path) != "/dev/stdout"}
        if files:
            from kit.export.overwriting import refuse_overwriting

            _require_outside_kit(files.values())
            read = [os.fspath(path) for path in (self._trust_root, self._policy, *inputs) if path]
            refuse_overwriting(files, self.store_path, read)

    def check_kit(self) -> None:
        self.basis = replace(self.basis, kit_hash=verify_kit().hash)
        require_pinned(verify_kit().hash, self._pins[0], Stage.KIT)

    @public
    def policy(self) -> Policy:
        """The policy in force, with the flags."""
        stated = Policy()
        if path := self._policy or verify_kit().policy:
            from kit.model.policy_file import parse_policy, read_policy

            stated = parse_policy(read_policy(path))
        in_force = stated.with_flags(**self._flags)
        self.basis, self.retries = replace(self.basis, policy_hash=in_force.hash()), in_force.retries
        return in_force

    @public
    def trust_root(self) -> "TrustRoot":
        """The root that was named, or else the kit's own."""
        from kit.trust.root import load_root

        kit = verify_kit()
        if self._trust_root or not kit.media:
            return load_root(self._trust_root or kit.trust_root)
        from kit.portable.anchor import anchored_root

        return anchored_root(kit.media)

    def rules(self) -> "Rules":
        """Verify the kit and the trust root, and settle what a run judges by."""
        from kit.ingest.rules import Rules
        from kit.trust.authority import Authority
        from kit.trust.verify import check_authority

        self.check_kit()
        policy, root, stated = self.policy(), self.trust_root(), self._stated_date()
        authority = Authority(
            root, policy, stated or datetime.fromisoformat(root.date), None if stated else self.clock()
        )
        self.basis = replace(self.basis, trust_root_hash=root.hash, as_of=rfc3339(authority.as_of))
        require_pinned(root.hash, self._pins[1], Stage.TRUST_ROOT)
        with during(Stage.TRUST_ROOT):
            check_authority(authority)
        return Rules(self.basis, authority, self._as_of == "today")

    def _stated_date(self) -> datetime | None:
        return start_of_day(self.clock()) if isinstance(self._as_of, str) else self._as_of

    @contextmanager
    def opened(self, access: Access = "read") -> Iterator[Store]:
        """The store, in today's format. Whatever fails inside is a `KitError`."""
        with classified():
            self.check_kit()
            _require_outside_kit([self.store_path])
            creates, kit_hash = access == "create", verify_kit().hash
            with Store(self.store_path, create=creates, retries=self.retries, kit_hash=kit_hash) as store:
                if was_outdated := store.read(Tables.is_outdated):
                    self._upgrade(store, access)
                if access in ("create", "write"):
                    try:
                        store.scrub()  # A removal may have been stopped.
                    except KitError as error:
                        self._notify(f"{error.message} {error.remedy}")
                if self._cancelled:
                    store.cancel_when(self._cancelled)
                yield store
                if access in ("create", "write") or (was_outdated and not store.is_detached):
                    lay_groundwork(store)

    def _bundle_writer(self, path: AnyPath, deny_words: Sequence[str], names: bool, inputs: bool) -> "BundleWriter":
        from kit.support.contents import Includes
        from kit.support.writing import BundleWriter

        return BundleWriter(Path(path), self.store_path, deny_words, Includes(names=names, inputs=inputs))

    def _upgrade(self, store: Store, access: Access) -> None:
        from kit.ingest.upgrade import upgrade

        if access != "untouched":
            try:
                self._notify("An older kit wrote the store. Bringing it up to date.")
                return upgrade(store, self.jobs, self._progress, self.clock())
            except KitError as error:
                if access != "read" or error.code is not Code.STORAGE_FAILED:
                    raise
                self._notify("The store cannot be written to, so the answer comes from a temporary copy.")
        store.detach()
        return upgrade(store, self.jobs, self._progress, self.clock())


def lay_groundwork(store: Store) -> None:
    """It only speeds up questions, so a store that is busy, full or read-only goes without."""
    with suppress(KitError):
        if store.read(lambda db: db.lacks_groundwork(store.kit_hash)):
            from kit.inventory.groundwork import lay

            lay(store)
    take_census(store)


def take_census(store: Store) -> None:
    """A store goes without in the same cases."""
    with suppress(KitError):
        if store.read(lambda db: db.lacks_census(store.kit_hash)):
            from kit.inventory import census

            census.save(store)


def default_jobs() -> int:
    """Beyond eight, workers wait for the one writer."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)


def store_path(given: Path | None) -> Path:
    home = kit_home()
    if given or not (home and Path.cwd().is_relative_to(home)):
        return given or Path(STORE_NAME)
    import platformdirs

    return platformdirs.user_data_path("ingest-kit", appauthor=False, ensure_exists=True) / STORE_NAME


def instant(name: str, value: str | date | None) -> datetime | None:
    if value is None:
        return None
    if not (parsed := parse_instant(value if isinstance(value, str) else value.isoformat())):
        raise invalid(name, "a date that starts with its year, such as 2026-03-01 or 2026-03-01T12:00:00Z")
    return parsed.replace(microsecond=0)


def _pin(name: str, value: str | None) -> str | None:
    """An empty one is refused too: it comes from an unset variable, and would turn the check off."""
    if value is not None and not (value := whole_hash(value)):
        raise invalid(name, "b3: and 64 hex digits")
    return value


def _require_outside_kit(paths: Iterable[Path]) -> None:
    """The kit's next start would refuse the file as an added one."""
    if home := kit_home():
        for path in paths:
            if path.resolve().is_relative_to(home):
                message, remedy = "A kit never writes to its own folder.", "Name a file outside it."
                raise KitError(Code.USAGE_INVALID, message, remedy=remedy, file=shown_path(path))


def require_pinned(actual: str, expected: str | None, stage: Stage) -> None:
    if expected and actual != expected:
        message = f"The {'kit' if stage is Stage.KIT else 'trust root'} is not the one that was expected."
        raise KitError(Code.HASH_MISMATCH, message, stage=stage, expected=expected, actual=actual)
