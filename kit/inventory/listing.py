"""What the store holds, file by file."""

from msgspec.structs import replace

from kit.hashing import Hash
from kit.inventory.answer import Subject
from kit.inventory.blind_spots import is_replaced
from kit.inventory.state import States
from kit.inventory.view import AcceptedFile, View
from kit.model.verdict import Failure, Output, Result
from kit.store.table import damaged
from kit.store.tables import Tables


class Accepted(Output):
    input: str
    input_hash: Hash
    subject: Subject | None
    result: Result
    open_vulnerabilities: int
    """Distinct ids among its findings whose state is `open`."""


class Refused(Output):
    input: str
    input_hash: Hash | None
    replaced: bool
    """The same bytes, or a later file of this name, were accepted."""
    error: Failure


SCHEMAS = {"list-output": (Accepted, Refused)}


def accepted(view: View) -> list[Accepted]:
    states, listed = States(view), []
    for file in view.files():
        assessed = ((stored, states.of(file, stored, package)) for stored, package in view.findings(file))
        still_open = {stored.finding.id for stored, assessment in assessed if assessment.state == "open"}
        origin = file.arrival.input, file.arrival.input_hash, Subject.of(file.summary.subject)
        listed.append(Accepted(*origin, view.read(lambda db: result_of(db, file)), len(still_open)))  # noqa: B023
    return listed


def result_of(db: Tables, file: AcceptedFile) -> Result:
    """Its verdict, with the counts and hash of today's record: a newer kit may have mapped it again since."""
    if not (result := db.arrivals.verdict(file.arrival).result):
        raise damaged()
    now = file.summary
    counts = {"component_count": now.component_count, "vulnerability_count": now.vulnerability_count}
    return replace(
        result, output=replace(result.output, output_hash=now.output_hash, inventory=now.inventory, **counts)
    )


def rejected(db: Tables) -> list[Refused]:
    judged = ((arrival, db.arrivals.verdict(arrival).error) for arrival in db.arrivals.with_status("rejected"))
    return [Refused(one.input, one.input_hash or None, is_replaced(db, one), error) for one, error in judged if error]
