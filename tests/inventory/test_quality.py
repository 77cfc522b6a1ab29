"""`quality`: the minimum elements, in each format that can state them."""

import copy

import msgspec
import pytest

import kit
from kit.inventory.quality import missing_in
from kit.model import elements
from kit.model.record import Component, Record
from tests.documents import LOG4J, MS, cyclonedx
from tests.formats.reading import accepted
from tests.support.damage import GONE, changed


def package(name, version, purl):
    stated = {"type": "library", "bom-ref": name, "name": name, "version": version, "purl": purl}
    return stated | {
        "supplier": {"name": "Harbor Ltd"},
        "licenses": [{"expression": "MIT"}],
        "hashes": [{"alg": "SHA-256", "content": "ab" * 32}],
    }


COMPLETE = cyclonedx(
    metadata={
        "timestamp": "2026-03-01T09:30:00Z",
        "lifecycles": [{"phase": "build"}],
        "tools": [{"name": "bomwright"}],
        "authors": [{"name": "Harbor Ltd"}],
        "component": package("gateway", "1.0.0", "pkg:generic/gateway@1.0.0"),
    },
    components=[package("log4j-core", "2.14.1", LOG4J), package("ms", "2.1.3", MS)],
    dependencies=[{"ref": "gateway", "dependsOn": ["log4j-core", "ms"]}],
)
TAG_VALUE = f"""SPDXVersion: SPDX-2.3
SPDXID: SPDXRef-DOCUMENT
DocumentName: gateway
Creator: Organization: Harbor Ltd
Creator: Tool: bomwright-1.0
Created: 2026-03-01T09:30:00Z
CreatorComment: <text>SBOM Type: Build</text>
PackageName: gateway
SPDXID: SPDXRef-gateway
PackageVersion: 1.0.0
PackageSupplier: Organization: Harbor Ltd
PackageChecksum: SHA256: {"ab" * 32}
PackageLicenseDeclared: MIT
ExternalRef: PERSISTENT-ID swh swh:1:dir:{"ab" * 20}
Relationship: SPDXRef-DOCUMENT DESCRIBES SPDXRef-gateway
"""
XML = f"""<bom xmlns="http://cyclonedx.org/schema/bom/1.6" version="1"><metadata>
<timestamp>2026-03-01T09:30:00Z</timestamp><lifecycles><lifecycle><phase>build</phase></lifecycle></lifecycles>
<tools><tool><name>bomwright</name></tool></tools><authors><author><name>Harbor Ltd</name></author></authors>
</metadata><components><component type="library" bom-ref="a"><supplier><name>Harbor Ltd</name></supplier>
<name>a</name><version>1</version><hashes><hash alg="SHA-256">{"ab" * 32}</hash></hashes>
<licenses><expression>MIT</expression></licenses><swid tagId="harbor-a-1" name="a"/></component></components>
<dependencies><dependency ref="a"/></dependencies></bom>"""


def lacking(site, content, name="a.json"):
    site.write(name, content)
    with kit.open(site.store) as opened:
        list(opened.ingest(site.drop / name))
        return {one.element: [p.name for p in one.packages] for one in missing_in(opened.show(name).record)}


@pytest.mark.parametrize(
    ("place", "value", "missing"),
    [
        (("components", 1, "supplier"), GONE, {"supplier": ["ms"]}),
        (("components", 1, "supplier", "name"), " NOASSERTION", {"supplier": ["ms"]}),
        (("components", 1, "name"), GONE, {"name": [None]}),
        (("components", 1, "version"), "UNKNOWN", {"version": ["ms"]}),
        (("components", 1, "purl"), GONE, {"identifier": ["ms"]}),
        (("components", 1, "hashes"), [], {"hash": ["ms"]}),
        (("components", 1, "licenses"), [{"license": {"name": "UNKNOWN"}}], {"license": ["ms"]}),
        (("metadata", "component", "version"), GONE, {"version": ["gateway"]}),
        (("dependencies", 0, "dependsOn"), ["log4j-core"], {"dependencies": ["ms"]}),
        (("dependencies",), GONE, {"dependencies": ["log4j-core", "ms", "gateway"]}),
        (("metadata", "authors"), GONE, {"author": []}),
        (("metadata", "timestamp"), "last spring", {"timestamp": []}),
        (("metadata", "tools"), GONE, {"tool": []}),
        (("metadata", "lifecycles"), GONE, {"generationContext": []}),
    ],
)
def test_each_element(site, place, value, missing):
    assert lacking(site, changed(COMPLETE, place, value)) == missing


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("a.spdx", TAG_VALUE), ("a.xml", XML)], ids=["spdx", "xml"])
def test_other_formats_can_be_complete_as_people_save_them(site, name, text, encoding):
    assert lacking(site, text.replace("\n", "\r\n").encode(encoding), name) == {}


def test_the_products_supplier_may_stand_in_the_metadata(site):
    document = copy.deepcopy(COMPLETE)
    document["metadata"]["supplier"] = document["metadata"]["component"].pop("supplier")

    assert lacking(site, document) == {}


def test_spdx_3_states_its_context_as_the_sbom_type(site):
    graph = [
        {"type": "CreationInfo", "@id": "_:c", "specVersion": "3.0.1", "created": "2026-03-01T09:30:00Z"},
        {"type": "software_Sbom", "spdxId": "urn:s", "creationInfo": "_:c", "software_sbomType": ["build"]},
        {"type": "software_Package", "spdxId": "urn:p", "creationInfo": "_:c"},
    ]

    missing = lacking(site, {"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": graph})

    assert "generationContext" not in missing
    assert missing["name"] == ["urn:p"]


def test_an_sbom_that_lists_nothing_meets_no_standard(site):
    assert lacking(site, COMPLETE | {"components": [], "dependencies": []}) == {"dependencies": ["gateway"]}
    assert "name" in lacking(site, cyclonedx(metadata={}, components=[], dependencies=[]), "b.json")


def test_a_spreadsheet(site):
    missing = lacking(site, b"Name;Version;Supplier\r\nzlib;1.3;Harbor Ltd\r\nlwip;2.1;\r\n", "parts.csv")

    assert (missing["supplier"], missing["identifier"], missing["author"]) == (["lwip"], ["lwip", "zlib"], [])


def test_the_command(site):
    vex = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": "urn:v", "author": "Harbor Ltd", "statements": []}
    site.write("vex.json", vex | {"timestamp": "2026-03-01T09:30:00Z", "version": 1})
    site.write("good.json", COMPLETE)
    site.write("ntia.json", changed(COMPLETE, ("metadata", "lifecycles"), GONE))
    parts = [package("ms", None, "pkg:npm/ms"), package("rtos\x1b[2J", "1", None), package("log4j", "2.14.1", LOG4J)]
    site.write("poor.json", cyclonedx("meter", components=parts, dependencies=[]))
    site.ingest()

    run = site.json("quality", "--exit-code")

    good, ntia, poor = (line["quality"] for line in run.lines[:-1])
    assert (run.status, good["missing"], ntia["meets"]) == (20, [], {"ntia-2021": True, "cisa-2025": False})
    assert poor["advisories"] == {"matchable": 1, "unmatchable": {"it has no purl": 1, "it has no version": 1}}
    assert run.lines[-1]["summary"]["meeting"] == {"ntia-2021": 2, "cisa-2025": 1}
    assert run.lines[-1]["summary"]["notSboms"] == 1
    text = site.run("quality", "meter@1.0.0")
    assert (text.status, "\x1b" in text.text) == (0, False)
    assert "version: missing in 1 of 4 packages: ms" in text.text
    asked = ["good.json"], ["ntia.json"], ["ntia.json", "--standard", "ntia-2021"], ["vex.json"], ["absent"]
    assert [site.run("quality", *words, "--exit-code").status for words in asked] == [0, 20, 0, 2, 4]


def test_a_retired_release_is_checked_only_when_asked_for(site):
    site.write("good.json", COMPLETE)
    site.write("poor.json", cyclonedx("meter"))
    site.ingest()
    site.run("product", "retire", "meter")

    with kit.open(site.store) as opened:
        usual, every, named = opened.quality(), opened.quality(all=True), opened.quality("gateway", "meter")

    assert (usual.summary.retired, usual.summary.exit_status) == (1, 0)
    assert (
        [one.input for one in every.documents] == [one.input for one in named.documents] == ["good.json", "poor.json"]
    )


def test_a_placeholder_meets_no_element():
    vague = Component(name="a", purl=None, version="TBD", supplier="?", cpes=("see website",))
    record = msgspec.structs.replace(msgspec.convert(accepted(cyclonedx()), Record), components=[vague], subject=None)

    lacking = elements.lacks(record, ["supplier", "version", "identifier"])

    assert [lack.packages for lack in lacking] == [[vague]] * 3
