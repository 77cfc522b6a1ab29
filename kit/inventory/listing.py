"""What the store holds, file by file."""

from functools import partial

from msgspec.structs import replace

from kit.hashing import Hash
from kit.inventory.answer import Subject
from kit.inventory.findings import Findings
from kit.inventory.gaps import Gap, is_replaced
from kit.inventory.products import Products, Standing
from kit.inventory.view import AcceptedFile, View
from kit.model.decisions import Release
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
    release: Release
    standing: Standing | None = None
    """Why answers leave it out."""


class Refused(Output):
    input: str
    input_hash: Hash | None
    replaced: bool
    """The same bytes, or a later document about the same under this name, were accepted."""
    error: Failure


class GapLine(Output):
    gap: Gap


SCHEMAS = {"list-output": (Accepted, Refused, GapLine)}


def accepted(view: View) -> list[Accepted]:
    products = Products(view)
    findings, listed = Findings(view, products=products), []
    for (file, found), placed in products.placed_with(findings.of_files(view.files())):
        still_open = {one.finding.id for one in findings.still_open(file, found)}
        origin = file.arrival.input, file.arrival.input_hash, Subject.of(file.summary.subject)
        listed.append(
            Accepted(
                *origin, view.read(partial(result_of, file=file)), len(still_open), placed.release, placed.standing
            )
        )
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
