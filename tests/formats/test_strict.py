import json

import pytest
import yaml

from kit.formats import strict
from kit.model.policy import Policy
from tests.documents import cyclonedx, spdx, syft
from tests.judging import judge
from tests.site import SHARED, needs_shared, statement

STRICT = Policy(strict=True)
LIBRARY = {"type": "library", "name": "x"}


def faults(content, name="sbom.json"):
    """Those that only `--strict` finds."""
    assert judge(content, name)[1] is not None
    outcome, _ = judge(content, name, STRICT)
    assert outcome.get("code", "E2008") == "E2008"
    return [(fault["path"], fault["code"].removeprefix("schema_")) for fault in outcome.get("errors", ())]


def xml(components, declaration='<?xml version="1.0" encoding="UTF-8"?>\n'):
    return f'{declaration}<bom xmlns="http://cyclonedx.org/schema/bom/1.6"><components>{components}</components></bom>'


def spdx3(**changes):
    creation = {"specVersion": "3.0.1", "created": "2026-03-01T09:30:00Z", "createdBy": ["urn:acme"]}
    package = {"type": "software_Package", "spdxId": "urn:ms", "name": "ms", "creationInfo": "_:c"}
    return {
        "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
        "@graph": [{"type": "CreationInfo", "@id": "_:c"} | creation, package | changes],
    }


def test_every_schema_is_installed():
    assert all(strict.schema_path(name, one).is_file() for name, held in strict.OFFICIAL.items() for one in held)


GOOD = '<component type="library"><name>é</name></component>'


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(cyclonedx(), id="CycloneDX"),
        pytest.param(spdx(), id="SPDX"),
        pytest.param(spdx3(), id="SPDX 3"),
        pytest.param(yaml.dump(spdx(packages=[spdx()["packages"][0] | {"filesAnalyzed": False}])), id="YAML"),
        pytest.param(xml(GOOD), id="XML"),
        pytest.param(xml(GOOD).encode("utf-16"), id="XML saved as UTF-16"),
        pytest.param(xml(GOOD, '\n<?xml version="1.0" encoding="ISO-8859-1"?>').encode("latin-1"), id="Latin-1"),
        pytest.param(syft(unknown=1), id="a format without a schema"),
        pytest.param(cyclonedx(specVersion="1.99", unknown=1), id="a version without a schema"),
    ],
)
def test_these_pass(content):
    assert faults(content, "sbom") == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (cyclonedx(**{"a/b": 1}), ("/a~1b", "unknown_field")),
        (cyclonedx(components=[{"name": "x"}]), ("/components/0/type", "required_missing")),
        (cyclonedx(components=[LIBRARY | {"scope": "some"}]), ("/components/0/scope", "format_invalid")),
        (cyclonedx(components=[LIBRARY | {"description": 1}]), ("/components/0/description", "type_mismatch")),
        (cyclonedx(metadata={"timestamp": "2026-03-01"}), ("/metadata/timestamp", "format_invalid")),
        (
            cyclonedx(components=[LIBRARY | {"licenses": [{"license": {"id": "No-Such"}}]}]),
            ("/components/0/licenses/0/license/id", "format_invalid"),
        ),
        (
            cyclonedx(components=[LIBRARY | {"name": str(number % 1200)} for number in range(1201)]),
            ("/components/1200", "constraint_violated"),
        ),
        (
            cyclonedx(components=[LIBRARY | {"components": [LIBRARY, LIBRARY | {"components": [LIBRARY] * 2}]}]),
            ("/components/0/components/1/components/1", "constraint_violated"),
        ),
        (
            xml(GOOD + GOOD.replace("library", "toy"))
            .replace("xmlns", "xmlns:c")
            .replace("</", "</c:")
            .replace("<b", "<c:b")
            .replace("<co", "<c:co")
            .replace("<n", "<c:n"),
            ("/components/component/1/@type", "format_invalid"),
        ),
        (statement(cyclonedx(extra=1)), ("/predicate/extra", "unknown_field")),
        (spdx(packages=[{"SPDXID": "SPDXRef-a", "name": "a"}]), ("/packages/0/downloadLocation", "required_missing")),
        (
            {name: value for name, value in spdx().items() if name != "dataLicense"},
            ("/dataLicense", "required_missing"),
        ),
        (yaml.dump(spdx(extra=1)), ("/extra", "unknown_field")),
        (spdx3(extra=1), ("/@graph/1/extra", "unknown_field")),
        (spdx3(summary=1), ("/@graph/1/summary", "type_mismatch")),
        (xml(GOOD + GOOD.replace("library", "toy")), ("/components/component/1/@type", "format_invalid")),
        (xml(GOOD.replace(' type="library"', "")), ("/components/component/@type", "required_missing")),
        (xml(GOOD.replace("<name>", "<toy/><name>")), ("/components/component/toy", "unknown_field")),
        (xml(GOOD.replace(" type", ' bom-ref="a" type') * 2), ("/components/component/1", "constraint_violated")),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_fault_has_its_place_and_code(content, expected):
    assert faults(content, "sbom") == [expected]


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (cyclonedx(components=[{"type": "secret", "name": str(n)} for n in range(3000)]), "/components/{}/type"),
        (xml(GOOD.replace("library", "secret") * 3000), "/components/component/{}/@type"),
    ],
    ids=["JSON", "XML"],
)
def test_faults_are_capped_in_order_and_quote_nothing(content, place):
    error, _ = judge(content, "sbom", STRICT)

    assert [fault["path"] for fault in error["errors"]] == [place.format(number) for number in range(100)]
    assert error["details"]["faultsTruncated"]
    assert "secret" not in json.dumps(error)


@needs_shared
def test_the_specifications_cases(site):
    run = site.run("ingest", SHARED / "corpus/conformance/cyclonedx", "--strict", "--allow-untrusted", "--json")

    # Some valid cases have made-up signatures, which fail at the next stage.
    stages = {name: line.get("error", {}).get("diagnostics", {}).get("stage") for name, line in run.by_input.items()}
    wrong = [name for name, stage in stages.items() if (stage == "schema_validation") != ("/invalid-" in name)]
    assert (len(stages), wrong) == (551, [])
    assert set(run.outcomes.values()) <= {"unsigned", "E2001", "E2008", "E2009"}


@needs_shared
def test_real_documents_get_the_answer_keys_verdict(site):
    key = [json.loads(line) for line in (SHARED / "corpus/expected.jsonl").read_text().splitlines()]
    outcomes = site.run("ingest", SHARED / "corpus/real", "--strict", "--allow-untrusted", "--json").outcomes

    def expected(entry):
        held = entry.get("payloadFormat", entry["format"]) in strict.OFFICIAL
        return "E2008" if held and entry["officialSchemaValid"] is False else "unsigned"

    assert outcomes == {entry["path"].removeprefix("real/"): expected(entry) for entry in key}
