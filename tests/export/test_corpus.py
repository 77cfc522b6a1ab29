"""Every real document, exported in every format."""

import csv
import io
from collections import Counter

import pytest

from kit.export import table
from kit.model.licenses import all_terms
from tests.export.checks import WRITERS, faults, identities, main_purl, missed_by, require, stored_records
from tests.site import SHARED, Site, needs_shared

pytestmark = needs_shared


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("corpus"))
    site.run("ingest", SHARED / "corpus" / "real", "--allow-untrusted")
    found = {name.replace("/", "-").replace("#", "-"): stored for name, stored in stored_records(site.store).items()}
    assert len(found) > 90
    return found


@pytest.fixture(scope="module", params=WRITERS)
def exports(request, records, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp(request.param))
    for name, (input_hash, record) in records.items():
        site.write(f"{name}.json", WRITERS[request.param](record, input_hash))
    return request.param, site


def uncounted(record):
    return [package for package in record.extra_components if package.type != "operating-system"]


def facts(packages):
    return Counter((p.name, p.version, main_purl(p), all_terms(p.licenses)) for p in packages)


def ratings(record):
    return {(f.id, f.aliases, f.severity, f.score, f.status) for f in record.findings}


def test_exports_pass_the_official_schema(exports):
    format_name, site = exports
    assert {path.name: found for path in site.drop.iterdir() if (found := faults(format_name, path.read_bytes()))} == {}


def test_exports_ingest_back_to_the_same_components(records, exports):
    format_name, site = exports
    assert site.run("ingest", "drop").status == 0
    again = stored_records(site.store)
    for name, (_, record) in records.items():
        back = again[f"{name}.json"][1]
        assert facts(back.components) >= facts(record.components), name
        assert identities(back.packages()) >= identities(uncounted(record)), name
        added = identities(back.components) - identities(record.components)
        if record.inventory and format_name == "cyclonedx-json":
            assert not added, name
        assert added <= identities(uncounted(record)), name
        if format_name == "cyclonedx-json":
            assert ratings(back) == ratings(record), name


@pytest.mark.parametrize("program", ["syft", "trivy"])
def test_scanners_read_every_package(records, exports, program):
    require(program)
    one_of_each = {record.format: name for name, (_, record) in sorted(records.items())}
    for name in one_of_each.values():
        record = records[name][1]
        wanted = record.components if record.inventory else record.components + record.extra_components
        assert missed_by(program, exports[1].drop / f"{name}.json", wanted) == set(), name


def test_csv_has_a_row_for_each_component_and_names_each_finding(records):
    for name, (input_hash, record) in records.items():
        rows = list(csv.DictReader(io.StringIO(table.render(record, input_hash).decode(), newline="")))
        assert [row["purl"] for row in rows if row["role"] == "component"] == [p.purl or "" for p in record.components]
        mentioned = " ".join(row["findings"] for row in rows)
        assert all(finding.id in mentioned for finding in record.findings), name
