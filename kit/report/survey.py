"""Reads all that the report shows, in short transactions, so that an ingest never waits long."""

import sqlite3
from dataclasses import dataclass
from functools import partial
from itertools import count

from msgspec import Raw, Struct

from kit.inventory.answer import BlindSpots
from kit.inventory.blind_spots import blind_spots
from kit.inventory.holdings import Holding, holdings
from kit.inventory.vex import Statements
from kit.model.verdict import Summary, Verdict
from kit.report.packages import Family, Package, Packages, Release
from kit.report.vulnerabilities import Vulnerabilities, Vulnerability
from kit.store import overview, reader
from kit.store.database import Store

_VERDICTS_PER_READ = 20_000


class _Contents(Struct, rename="camel"):
    components: list[Package]
    extra_components: list[Package]
    findings: list[Raw]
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


def survey(store: Store) -> Survey:
    lines, spots, accepted = store.read(_snapshot)
    verdicts = [reader.decoded(line, Verdict) for line in lines]
    verdicts = sorted([*verdicts, *_skipped(store, {verdict.input for verdict in verdicts})], key=lambda v: v.input)
    summary = Summary()
    for verdict in verdicts:
        summary.count(verdict)
    packages, vulnerabilities = Packages(), Vulnerabilities(Statements(store, trust_unsigned=False))
    documents: dict[str, Document] = {}
    for number, holding in enumerate(_one_for_each_document(accepted)):
        canonical = reader.intact(store.read(partial(overview.packed_record, input_hash=holding.input_hash)))
        contents = reader.decoded(canonical, _Contents)
        subject = contents.subject
        # Without a purl the subject is often a folder or a title, and no package.
        packages.add(
            number, {*contents.components, *contents.extra_components, *([subject] if subject and subject.purl else [])}
        )
        if contents.findings:
            vulnerabilities.add(number, holding, canonical)
        product = " ".join(filter(None, [subject.name, subject.version])) if subject else ""
        documents[holding.input_hash] = Document(number, product, len(contents.components))
    return Survey(verdicts, summary, spots, documents, packages.families(), vulnerabilities.ranked())


def _snapshot(db: sqlite3.Connection) -> tuple[list[bytes], BlindSpots, list[Holding]]:
    return overview.latest_verdicts(db), blind_spots(db), holdings(db, overview.document_ids(db))


def _skipped(store: Store, judged: set[str]) -> list[Verdict]:
    """The latest line of each name that was only ever skipped."""
    latest: dict[str, Verdict] = {}
    for after in count(0, _VERDICTS_PER_READ):
        lines = store.read(partial(overview.skipped_lines, after=after, rows=_VERDICTS_PER_READ))
        if lines is None:
            break
        verdicts = (reader.decoded(line, Verdict) for line in lines)
        latest |= {verdict.input: verdict for verdict in verdicts if verdict.skipped and verdict.input not in judged}
    return list(latest.values())


def _one_for_each_document(accepted: list[Holding]) -> list[Holding]:
    """A signed arrival, where there is one."""
    chosen: dict[str, Holding] = {}
    for holding in accepted:
        if holding.provenance.verified > chosen.setdefault(holding.input_hash, holding).provenance.verified:
            chosen[holding.input_hash] = holding
    return list(chosen.values())
