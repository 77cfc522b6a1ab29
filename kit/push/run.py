"""One run of `push`: what is to be sent, what became of each arrival, and when to give up."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeVar

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.errors.retries import Retries, is_retryable, with_retries
from kit.hashing import Hash, trace_id
from kit.model.verdict import Basis, Context, Failure, Output, Skipped, failure
from kit.store.database import Store
from kit.store.pending import ArrivalHashes
from kit.store.table import damaged
from kit.store.tables import Tables

T = TypeVar("T")
Status = Literal["delivered", "already_delivered", "unconfirmed"]
_LONGEST_WAIT_MS = 300_000
"""A target that asks for a longer pause ends the run, which can be started again then."""


class Project(Struct, frozen=True):
    name: str
    version: str | None


class Sent(Output):
    status: Status
    """`unconfirmed`: Dependency-Track took the upload, and does not let this key see whether it was imported."""
    input_hash: Hash
    project: Project | None = None


class PushLine(Output):
    """One arrival's line. It has exactly one of `delivery`, `error` and `skipped`."""

    input: str
    delivery: Sent | None = None
    error: Failure | None = None
    skipped: Skipped | None = None


class PushSummary(Struct, rename="camel"):
    delivered: int = 0
    already_delivered: int = 0
    unconfirmed: int = 0
    failed: int = 0
    unknown: int = 0
    skipped: int = 0
    not_tried: int = 0


class PushSummaryLine(Output):
    summary: PushSummary


class Parcel(Struct, frozen=True):
    """An accepted arrival."""

    id: int
    hashes: ArrivalHashes
    context: Context


class Halt(Exception):  # noqa: N818
    """The failure just reported would meet every other document too."""


class _NotNow(Exception):  # noqa: N818
    def __init__(self, error: KitError) -> None:
        self.error = error


def concerns_the_target(error: KitError) -> bool:
    """Whether an error would meet every other document too."""
    if error.code is Code.REMOTE_REFUSED:
        status = error.details["httpStatus"]
        return bool(status < 400 or status in (404, 405, 507) or error.details.get("remoteCode") == Code.STATE_CONFLICT)
    return is_retryable(error.code) or error.code is Code.CREDENTIALS_INVALID


def _accepted(db: Tables) -> list[tuple[Parcel, bool]]:
    """Each with whether it is verified."""
    found = []
    for arrival in db.arrivals.with_status("accepted"):
        hashes, result = db.arrivals.hashes(arrival), db.arrivals.verdict(arrival).result
        if not (hashes and result):
            raise damaged()
        found.append((Parcel(arrival.id, hashes, result.diagnostics.context), arrival.provenance.verified))
    return found


class Run:
    def __init__(self, store: Store, target: str, basis: Basis, retries: Retries, only_verified: bool) -> None:
        self.store = store
        self.target = target
        self.retries = retries
        self.on_progress: Callable[[int], None] = lambda arrivals: None
        self.parcels: list[Parcel] = []
        self._basis = basis
        self._names: dict[int, str] = {}
        self._lines: dict[int, PushLine] = {}
        for parcel, verified in store.read(_accepted):
            self._names[parcel.id] = parcel.hashes.input
            if only_verified and not verified:
                self.skipped(parcel, "No trusted key signed it.")
            else:
                self.parcels.append(parcel)

    def still_accepted(self, parcel: Parcel) -> bool:
        """A run can be long, and `recheck` may reject a document meanwhile."""
        arrivals = self.store.read(lambda db: db.arrivals.under_name(parcel.hashes.input))
        if any(arrival.id == parcel.id and arrival.status == "accepted" for arrival in arrivals):
            return True
        self.skipped(parcel, "It is no longer accepted.")
        return False

    def retried(self, work: Callable[[], T], input_hash: str) -> T:
        def attempt() -> T:
            try:
                return work()
            except KitError as error:
                if error.stage is Stage.STORE or (error.retry_after or 0) > _LONGEST_WAIT_MS:
                    raise _NotNow(error) from error  # The store has had retries of its own.
                raise

        try:
            return with_retries(attempt, self.retries, trace_id(input_hash))
        except _NotNow as refusal:
            raise refusal.error from None

    def sent(self, parcel: Parcel, status: Status, project: Project | None = None) -> None:
        self._report(parcel, PushLine(parcel.hashes.input, Sent(status, parcel.hashes.hash, project)))

    def skipped(self, parcel: Parcel, reason: str) -> None:
        self._report(parcel, PushLine(parcel.hashes.input, skipped=Skipped(reason)))

    def failed(self, parcels: Iterable[Parcel], error: KitError) -> None:
        error.stage = error.stage or Stage.DELIVERY
        for parcel in parcels:
            described = failure(error, self._basis, self.retries, input_hash=parcel.hashes.hash, context=parcel.context)
            self._report(parcel, PushLine(parcel.hashes.input, error=described))

    def _report(self, parcel: Parcel, line: PushLine) -> None:
        if parcel.id not in self._lines:
            self.on_progress(1)
        self._lines[parcel.id] = line

    def lines(self) -> Iterator[PushLine]:
        """One for each accepted arrival, in the order of their names."""
        for number, name in self._names.items():
            yield self._lines.get(number) or PushLine(name, skipped=Skipped("Not tried: the run ended before it."))

    def summary(self) -> PushSummary:
        totals = PushSummary(not_tried=len(self._names) - len(self._lines))
        for line in self._lines.values():
            if line.error:
                count = "unknown" if line.error.code is Code.OUTCOME_UNKNOWN else "failed"
            else:
                count = line.delivery.status if line.delivery else "skipped"
            setattr(totals, count, getattr(totals, count) + 1)
        return totals


SCHEMAS = {"push-output": (PushLine, PushSummaryLine)}
