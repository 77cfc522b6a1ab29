"""One run of `push`: what is to be sent, what became of each arrival, and when to give up."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.errors.retries import Retries, is_retryable, with_retries
from kit.hashing import Hash, trace_id
from kit.inventory.gaps import Gap, open_gaps
from kit.inventory.products import ProductFile, Products
from kit.inventory.view import View
from kit.model.verdict import Basis, Context, Failure, Output, Skipped, failure
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.deliveries import Delivery
from kit.store.pending import ArrivalHashes
from kit.store.table import damaged
from kit.store.tables import Tables

T = TypeVar("T")
Status = Literal["delivered", "already_delivered", "unconfirmed"]
WhyNot = Literal["no_finding", "analysed_there", "indistinct", "not_permitted", "ignored"]
_LONGEST_WAIT_MS = 300_000
"""A target that asks for a longer pause ends the run, which can be started again then."""


class Project(Struct, frozen=True):
    name: str
    version: str | None

    def fields(self) -> list[tuple[str, str]]:
        """As an upload names it."""
        return [("projectName", self.name), *([("projectVersion", self.version)] if self.version else [])]


class NotApplied(Output):
    vulnerability: str
    package: str | None
    state: str
    why: WhyNot


class AppliedAnalyses(Output):
    """What became of the statements and triage decisions about a project's findings."""

    applied: int
    unconfirmed: int
    """Sent, and not read back."""
    not_applied: list[NotApplied]


class Sent(Output):
    status: Status
    """`unconfirmed`: Dependency-Track took the upload, and does not let this key see whether it was imported."""
    input_hash: Hash
    project: Project | None = None
    analyses: AppliedAnalyses | None = None
    findings_left: int = 0
    """The document's own, which Dependency-Track does not import."""


class PushLine(Output):
    """One arrival's line. It has exactly one of `delivery`, `error` and `skipped`."""

    input: str
    delivery: Sent | None = None
    error: Failure | None = None
    skipped: Skipped | None = None


class LeftDecision(Output):
    entry: int
    kind: str


class PushSummary(Struct, rename="camel"):
    delivered: int = 0
    already_delivered: int = 0
    unconfirmed: int = 0
    failed: int = 0
    unknown: int = 0
    skipped: int = 0
    not_tried: int = 0
    gaps_left: list[Gap] | UnsetType = UNSET
    """The target does not learn of them, so its "not found" says less than this site's."""
    decisions_left: list[LeftDecision] | UnsetType = UNSET


class PushSummaryLine(Output):
    summary: PushSummary


class Pushed(Struct):
    lines: list[PushLine]
    summary: PushSummary


class AcceptedArrival(Struct, frozen=True):
    id: int
    hashes: ArrivalHashes
    context: Context
    file: ProductFile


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


def _accepted(stored: StoredArrival, file: ProductFile, db: Tables) -> AcceptedArrival:
    hashes, result = db.arrivals.hashes(stored), db.arrivals.verdict(stored).result
    if not (hashes and result):
        raise damaged()
    return AcceptedArrival(stored.id, hashes, result.diagnostics.context, file)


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
        self.carried_decisions: set[int] = set()
        """The entries of those that the target is seen to have."""
        view = View(store)
        products, stored = Products(view), view.read(lambda db: db.arrivals.with_status("accepted"))
        files = {(file.arrival.input, file.arrival.input_hash): file for file in products.of_arrivals(stored)}
        for one in stored:
            if not (file := files.get((one.input, one.input_hash))):
                raise damaged()
            arrival = view.read(partial(_accepted, one, file))
            self._names[arrival.id] = one.input
            if file.retired:
                self.skipped(arrival, f"Retired: {file.release}.")
            elif newer := file.superseded_by:
                self.skipped(arrival, f"Superseded by {newer.arrival.trace_id}, {newer.arrival.input}.")
            elif only_verified and not one.provenance.verified:
                self.skipped(arrival, "No trusted key signed it.")
            else:
                self.arrivals.append(arrival)
        # The target too goes by what came first.
        self.arrivals.sort(key=lambda arrival: (arrival.file.first_seen, arrival.id))
        self._gaps = view.read(lambda db: open_gaps(db, products.decisions))
        self._decisions = [LeftDecision(one.number, one.kind) for one in view.read(lambda db: db.history.decided())]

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

    def save(self, *deliveries: Delivery) -> None:
        self.store.write(lambda db: db.deliveries.save(*deliveries))

    def sent(self, arrival: AcceptedArrival, status: Status, project: Project | None = None) -> None:
        self._report(arrival, PushLine(arrival.hashes.input, Sent(status, arrival.hashes.hash, project)))

    def delivery_of(self, arrival: AcceptedArrival) -> Sent | None:
        line = self._lines.get(arrival.id)
        return line.delivery if line else None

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
        totals.gaps_left = self._gaps or UNSET
        totals.decisions_left = [one for one in self._decisions if one.entry not in self.carried_decisions] or UNSET
        for line in self._lines.values():
            if line.error:
                count = "unknown" if line.error.code is Code.OUTCOME_UNKNOWN else "failed"
            else:
                count = line.delivery.status if line.delivery else "skipped"
            setattr(totals, count, getattr(totals, count) + 1)
        return Pushed(lines, totals)


SCHEMAS = {"push-output": (PushLine, PushSummaryLine)}
