"""Reads all that the report shows, in short transactions, so that an ingest never waits long."""

from dataclasses import dataclass
from functools import partial

from msgspec import Struct

from kit.inventory.answer import BlindSpots
from kit.inventory.blind_spots import blind_spots
from kit.inventory.view import View
from kit.model.verdict import Summary, Verdict
from kit.report.packages import Family, Package, Packages, Release
from kit.report.vulnerabilities import Vulnerabilities, Vulnerability
from kit.store.arrivals import StoredArrival
from kit.store.table import decoded
from kit.store.tables import Tables

_JUDGED = "accepted", "rejected"
_VERDICTS_PER_READ = 2000


class _Contents(Struct, rename="camel"):
    components: list[Package]
    extra_components: list[Package]
    subject: Package | None


class Document(Struct, frozen=True):
    number: int
    """Its place in the order of names, which does not depend on the order of ingests."""
    product: str
    components: int


@dataclass(frozen=True)
class Survey:
    verdicts: list[Verdict]
    """Each arrival's latest, and each skipped file once, in the order of their names."""
    summary: Summary
    blind_spots: BlindSpots
    documents: dict[str, Document]
    """The accepted ones, by input hash."""
    families: dict[Family, list[Release]]
    vulnerabilities: list[Vulnerability]


def survey(view: View) -> Survey:
    arrivals, spots = view.read(lambda db: (db.arrivals.all(), blind_spots(db)))
    judged = {arrival.input for arrival in arrivals if arrival.status in _JUDGED}
    shown = [arrival for arrival in arrivals if arrival.status in _JUDGED or arrival.input not in judged]
    verdicts: list[Verdict] = []
    for start in range(0, len(shown), _VERDICTS_PER_READ):
        verdicts += view.read(partial(_verdicts, shown[start : start + _VERDICTS_PER_READ]))
    summary = Summary()
    for verdict in verdicts:
        summary.count(verdict)
    packages, vulnerabilities = Packages(), Vulnerabilities(view)
    documents: dict[str, Document] = {}
    for file in view.files():
        input_hash = file.arrival.input_hash
        number = documents[input_hash].number if input_hash in documents else len(documents)
        vulnerabilities.add(number, file)
        if input_hash in documents:
            continue
        contents = decoded(view.read(lambda db: db.documents.record_bytes(input_hash)), _Contents)  # noqa: B023
        subject = contents.subject
        # Without a purl the subject is often a folder or a title, and no package.
        packages.add(
            number, {*contents.components, *contents.extra_components, *([subject] if subject and subject.purl else [])}
        )
        product = " ".join(filter(None, [subject.name, subject.version])) if subject else ""
        documents[input_hash] = Document(number, product, len(contents.components))
    return Survey(verdicts, summary, spots, documents, packages.families(), vulnerabilities.ranked())


def _verdicts(arrivals: list[StoredArrival], db: Tables) -> list[Verdict]:
    return list(map(db.arrivals.verdict, arrivals))
