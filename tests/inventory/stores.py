"""Stores filled in this process, for tests with many questions."""

from contextlib import contextmanager

import kit
from kit.ingest import batch, pipeline
from kit.model.arrival import Arrival
from kit.model.verdict import Summary
from kit.store.database import Store
from tests.documents import cyclonedx
from tests.judging import rules
from tests.site import as_bytes


def add(store, documents, policy=None):
    """One run over documents by name."""
    run = store.write(lambda db: batch.start_run(db, rules(policy)))
    verdicts = [pipeline.judge(Arrival(name, as_bytes(content)), rules(policy)) for name, content in documents.items()]
    store.write(lambda db: (db.save(run, verdicts), db.finish_run(run, Summary())))
    return verdicts


@contextmanager
def store_of(folder, documents, policy=None):
    with Store(folder / "ingest-kit.db", create=True) as store:
        add(store, documents, policy)
        yield store


def ask(store, term, version=None, **filters):
    return kit.open(store.path).find(term, version=version, **filters)


def package(name, version=None, purl=None, **members):
    stated = {"version": version, "purl": purl, **members}
    return {"type": "library", "bom-ref": f"{name}@{version}", "name": name} | {k: v for k, v in stated.items() if v}


def licensed(name, expression, version="1.0"):
    return package(name, version, licenses=[{"expression": expression}])


def bom(*packages, product="gateway", **changes):
    return cyclonedx(product, **{"components": list(packages), "dependencies": []} | changes)


def vulnerability(name, ref, severity="critical", aliases=(), **members):
    references = [{"id": alias, "source": {"name": "NVD"}} for alias in aliases]
    stated = {"id": name, "references": references, "ratings": [{"severity": severity}], "affects": [{"ref": ref}]}
    return stated | members


def openvex(*statements):
    return {
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": "https://vex.example/1",
        "author": "Gateway PSIRT",
        "timestamp": "2026-03-02T00:00:00Z",
        "version": 1,
        "statements": list(statements),
    }


def says(status, product, *parts, name="CVE-2021-44228", **members):
    products = [{"@id": product, "subcomponents": [{"@id": part} for part in parts]}]
    return {"vulnerability": {"name": name}, "products": products, "status": status} | members
