"""The model's documents: made at random from few values, so that they meet often, and written as real files."""

from functools import cache

from kit.hashing import b3
from tests.contract.model import ADVISORY, ALIAS, CVES, FED, FED_PACKAGE, FUTURE, A, B, Document, Reported, Said
from tests.inventory.advised import npm
from tests.inventory.stores import bom, openvex, says, vulnerability
from tests.site import as_bytes

PRODUCTS = "gateway", "billing"
VERSIONS = "1.9", "1.9", "1.10", "2.0", "latest"
DATES = "2026-03-01", "2026-03-02", "2026-03-03"
STATUSES = "not_affected", "not_affected", "fixed", "affected", "under_investigation"
_SOUND = "base", "1.0.0"
"""A document that lists only vulnerable packages is a report, and no SBOM."""
_ANALYSES = {"affected": "exploitable", "fixed": "resolved", "under_investigation": "in_triage"}


def any_document(random, number):
    kind = random.choices(["sbom", "report", "vex", "broken"], [12, 2, 5, 1])[0]
    if kind == "broken":
        return Document(kind, number)
    if kind == "vex":
        return Document(kind, number, statements=tuple(_statement(random, name) for name in _names(random)))
    product = random.choices([*PRODUCTS, None], [6, 2, 1])[0]
    release = {"product": product, "version": product and random.choice(VERSIONS)}
    return _filled(random, Document(kind, number, **release, serial=random.choice([None, None, 1, 2])))


def correction_of(random, document, number):
    """It is as likely to be dated earlier as later."""
    is_listing = document.kind in ("sbom", "report")
    return _filled(random, document._replace(number=number)) if is_listing else any_document(random, number)


def _names(random):
    return random.sample([random.choice([A, A, ALIAS]), B, FED], random.randint(1, 3))


def _statement(random, name):
    package = FED_PACKAGE if name == FED else ("lib", "1.0.0")
    about = random.choices(PRODUCTS, [3, 1])[0], random.choice([None, None, *VERSIONS]), random.choice([None, package])
    return Said(name, random.choice(STATUSES), random.choice(DATES), *about)


def _filled(random, document):
    is_sbom = document.kind == "sbom"
    versions = {name: random.choice(["1.0.0", "1.0.0", "2.0.0"]) for name in ("lib", "pad", "zip")}
    packages = tuple(pair for pair in versions.items() if random.random() < 0.7 or not is_sbom)
    date = random.choices([*DATES, None, FUTURE], [4, 4, 4, 1, 1])[0]
    reported = []
    for package in packages:
        name = FED if package[0] == "zip" else random.choice([A, A, B, ALIAS, ADVISORY])
        may_state = is_sbom and name != ADVISORY and date != FUTURE and random.random() < 0.3
        if random.random() < 0.6:
            reported.append(Reported(name, package, random.choice(STATUSES) if may_state else None))
    return document._replace(
        date=date,
        serial=document.serial if is_sbom else None,
        revision=random.randint(1, 2) if is_sbom and document.serial else 1,
        packages=(packages and (*packages, _SOUND)) if is_sbom else tuple(one.package for one in reported),
        reported=tuple(reported),
    )


@cache
def content(document):
    if document.kind == "broken":
        return as_bytes("{" + " " * document.number)
    written = {"sbom": _cyclonedx, "report": _grype, "vex": _openvex}[document.kind](document)
    return as_bytes(written) + b" " * document.number


def id_of(document):
    return b3(content(document))


def _purl(name, version, kind="npm"):
    return f"pkg:{kind}/{name}" + (f"@{version}" if version else "")


def _instant(date):
    return date and f"{date}T00:00:00Z"


def _aliases(name):
    return sorted(CVES[name] - {name})


def _cyclonedx(document):
    entries = [
        vulnerability(name, "@".join(package), aliases=_aliases(name))
        | ({"analysis": {"state": _ANALYSES.get(status, status)}} if status else {})
        for name, package, status in document.reported
    ]
    written = bom(*(npm(*one) for one in document.packages), vulnerabilities=entries, version=document.revision)
    subject = {"type": "application", "name": document.product or ".", "version": document.version}
    written["metadata"] |= {"timestamp": _instant(document.date), "component": subject}
    if document.product:
        subject["purl"] = _purl(document.product, document.version, "generic")
    serial = document.serial
    return written | ({"serialNumber": f"urn:uuid:{serial:08}-0000-4000-8000-000000000000"} if serial else {})


def _grype(document):
    matches = [
        {
            "vulnerability": {"id": name, "severity": "High"},
            "relatedVulnerabilities": [{"id": alias} for alias in _aliases(name)],
            "artifact": {"id": package[0], "name": package[0], "version": package[1], "purl": _purl(*package)},
        }
        for name, package, _ in document.reported
    ]
    source = {"type": "directory", "target": ".", "name": document.product, "version": document.version}
    descriptor = {"name": "grype", "version": "0.90.0", "timestamp": _instant(document.date)}
    return {"matches": matches, "source": source, "descriptor": descriptor}


def _openvex(document):
    statements = []
    for name, status, date, product, version, package in document.statements:
        parts = [_purl(*package)] if package else []
        said = says(status, _purl(product, version, "generic"), *parts, timestamp=_instant(date))
        statements.append(said | {"vulnerability": {"name": name, "aliases": _aliases(name)}})
    return openvex(*statements)
