"""One run of `push`: what is to be sent, what became of each arrival, and when to give up."""

from collections.abc import Callable, Iterable, Sequence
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


class Pushed(Struct):
    lines: list[PushLine]
    summary: PushSummary


class AcceptedArrival(Struct, frozen=True):
    id: int
    hashes: ArrivalHashes
    context: Context


class TargetFailed(Exception):  # noqa: N818
    """Ends the push: every other document would fail as the last one did."""


class _NoRetry(Exception):  # noqa: N818
    def __init__(self, error: KitError) -> None:
        self.error = error


def concerns_the_target(error: KitError) -> bool:
    """Whether every other document would fail in the same way."""
    if error.code is Code.REMOTE_REFUSED:
        status = error.details["httpStatus"]
        return bool(status < 400 or status in (404, 405, 507) or error.details.get("remoteCode") == Code.STATE_CONFLICT)
    return is_retryable(error.code) or error.code is Code.CREDENTIALS_INVALID


def correct_deliveries(db: Tables, target: str, resend: Sequence[str], arrived: Sequence[str]) -> None:
    """Record what `--resend` and `--mark-delivered` say."""
    for identifier in resend:
        db.deliveries.forget(target, None if identifier == "all" else db.arrivals.resolve(identifier))
    for identifier in arrived:
        if not db.deliveries.confirm(target, input_hash := db.arrivals.resolve(identifier)):
            message, remedy = "The document was not sent to this target.", "Check the ID, the address and `--to`."
            raise KitError(Code.NOT_FOUND, message, remedy=remedy, stage=Stage.DELIVERY, id=input_hash)


def _accepted(db: Tables) -> list[tuple[AcceptedArrival, bool]]:
    """Each with whether it is verified."""
    found = []
    for arrival in db.arrivals.with_status("accepted"):
        hashes, result = db.arrivals.hashes(arrival), db.arrivals.verdict(arrival).result
        if not (hashes and result):
            raise damaged()
        found.append((AcceptedArrival(arrival.id, hashes, result.diagnostics.context), arrival.provenance.verified))
    return found


class Push:
    def __init__(self, store: Store, target: str, basis: Basis, retries: Retries, only_verified: bool) -> None:
        self.store = store
        self.target = target
        self.retries = retries
        self.on_progress: Callable[[int], None] = lambda arrivals: None
        self.arrivals: list[AcceptedArrival] = []
        self._basis = basis
        self._names: dict[int, str] = {}
        self._lines: dict[int, PushLine] = {}
        for arrival, verified in store.read(_accepted):
            self._names[arrival.id] = arrival.hashes.input
            if only_verified and not verified:
                self.skipped(arrival, "No trusted key signed it.")
            else:
                self.arrivals.append(arrival)

    def still_accepted(self, arrival: AcceptedArrival) -> bool:
        """A run can be long, and `recheck` may reject a document meanwhile."""
        stored = self.store.read(lambda db: db.arrivals.under_name(arrival.hashes.input))
        if any(one.id == arrival.id and one.status == "accepted" for one in stored):
            return True
        self.skipped(arrival, "It is no longer accepted.")
        return False

    def retried(self, work: Callable[[], T], input_hash: str) -> T:
        def attempt() -> T:
            try:
                return work()
            except KitError as error:
                if error.stage is Stage.STORE or (error.retry_after or 0) > _LONGEST_WAIT_MS:
                    raise _NoRetry(error) from error  # The store has had retries of its own.
                raise

        try:
            return with_retries(attempt, self.retries, trace_id(input_hash))
        except _NoRetry as refusal:
            raise refusal.error from None

    def sent(self, arrival: AcceptedArrival, status: Status, project: Project | None = None) -> None:
        self._report(arrival, PushLine(arrival.hashes.input, Sent(status, arrival.hashes.hash, project)))

    def skipped(self, arrival: AcceptedArrival, reason: str) -> None:
        self._report(arrival, PushLine(arrival.hashes.input, skipped=Skipped(reason)))

    def failed(self, arrivals: Iterable[AcceptedArrival], error: KitError) -> None:
        error.stage = error.stage or Stage.DELIVERY
        for arrival in arrivals:
            described = failure(
                error, self._basis, self.retries, input_hash=arrival.hashes.hash, context=arrival.context
            )
            self._report(arrival, PushLine(arrival.hashes.input, error=described))

    def _report(self, arrival: AcceptedArrival, line: PushLine) -> None:
        if arrival.id not in self._lines:
            self.on_progress(1)
        self._lines[arrival.id] = line

    def outcome(self) -> Pushed:
        """With a line for each accepted arrival, in the order of their names."""
        not_tried = Skipped("Not tried: the run ended before it.")
        lines = [self._lines.get(number) or PushLine(name, skipped=not_tried) for number, name in self._names.items()]
        totals = PushSummary(not_tried=len(self._names) - len(self._lines))
        for line in self._lines.values():
            if line.error:
                count = "unknown" if line.error.code is Code.OUTCOME_UNKNOWN else "failed"
            else:
                count = line.delivery.status if line.delivery else "skipped"
            setattr(totals, count, getattr(totals, count) + 1)
        return Pushed(lines, totals)


SCHEMAS = {"push-output": (PushLine, PushSummaryLine)}
