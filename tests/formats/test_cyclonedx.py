"""CycloneDX, as JSON and as XML."""

import pytest

from tests.documents import LOG4J, MS, cyclonedx
from tests.formats.reading import accepted, edges, faults, named, rejected, sample, unmapped, warnings


def xml(body, version="1.6"):
    extensions = "http://cyclonedx.org/schema/ext"
    return (
        f'<bom xmlns="http://cyclonedx.org/schema/bom/{version}" xmlns:x="urn:other" '
        f'xmlns:v="{extensions}/vulnerability/1.0" xmlns:dg="{extensions}/dependency-graph/1.0">{body}</bom>'
    )


def test_every_structural_fault_is_listed():
    broken = cyclonedx(components=[{"version": "1"}, "text", {"name": "a", "components": [[]]}], dependencies=7)

    assert faults(rejected(broken)) == [
        ("/components/1", "type_mismatch"),
        ("/components/2/components/0", "type_mismatch"),
        ("/dependencies", "type_mismatch"),
    ]
    assert faults(rejected(cyclonedx(bomFormat="Other"))) == [("/bomFormat", "format_invalid")]


@pytest.mark.parametrize(
    ("change", "reported"),
    [
        ({"purl": "npm/ms"}, ("/components/1/purl", "purl_invalid", "npm/ms")),
        ({"licenses": [{"expression": "MIT or so on"}]}, ("/components/1/licenses", "license_invalid", "MIT or so on")),
        ({"licenses": ["MIT"]}, ("/components/1/licenses/0", "malformed", '"MIT"')),
        ({"hashes": [{"alg": "MD5", "content": "n/a"}]}, ("/components/1/hashes", "hash_invalid", "n/a")),
        ({"supplier": "Harbor"}, ("/components/1/supplier", "malformed", '"Harbor"')),
    ],
)
def test_one_bad_field_costs_nothing_else(change, reported):
    document = cyclonedx()
    document["components"][1] |= change
    record = accepted(document)

    assert unmapped(record) == [reported]
    assert named(record, "ms")["version"] == "2.1.3"
    assert "W3004" in warnings(document)


def test_bad_dates_references_and_versions_are_reported():
    document = cyclonedx(specVersion=1.6, dependencies=[{"ref": "ms", "dependsOn": ["log4j", "gone"]}])
    document["metadata"]["timestamp"] = "01/02/2026"
    record = accepted(document)

    assert (record["specVersion"], record["created"]) == ("1.6", None)
    assert record["dependencies"] == [{"ref": "ms", "dependsOn": ["gone", "log4j"]}]
    assert unmapped(record) == [
        ("/specVersion", "malformed", "1.6"),
        ("/metadata/timestamp", "date_invalid", "01/02/2026"),
        ("/dependencies/0/dependsOn/1", "ref_dangling", "gone"),
    ]


def test_the_subjects_parts_are_kept_but_not_counted():
    subject = {"components": [{"name": "plugin", "components": [{"name": "helper"}]}, {"version": "1"}]}
    record = accepted(cyclonedx(metadata={"component": subject}, dependencies=[]))

    assert [entry["name"] for entry in record["extraComponents"]] == ["", "helper", "plugin"]
    assert (len(record["components"]), record["subject"]) == (2, None)


VULNERABILITY = {
    "id": "GHSA-jfh8-c2jp-5v3q",
    "references": [{"id": "CVE-2021-44228"}],
    "ratings": [{"severity": "high", "score": 9.3, "method": "CVSSv2"}, {"severity": "critical", "score": 9.0}],
    "analysis": {
        "state": "false_positive",
        "justification": "code_not_reachable",
        "lastUpdated": "2026-04-01T02:00:00+02:00",
    },
    "affects": [{"ref": "log4j"}],
}
VULNERABILITY_XML = """<vulnerabilities><vulnerability><id>GHSA-jfh8-c2jp-5v3q</id>
    <references><reference><id>CVE-2021-44228</id></reference></references>
    <ratings><rating><score>9.3</score><severity>high</severity><method>CVSSv2</method></rating>
      <rating><score>9.0</score><severity>critical</severity></rating></ratings>
    <analysis><state>false_positive</state><justification>code_not_reachable</justification>
      <lastUpdated>2026-04-01T02:00:00+02:00</lastUpdated></analysis>
    <affects><target><ref>log4j</ref></target></affects></vulnerability></vulnerabilities>"""


def test_a_statement_holds_for_the_subject_only():
    record = accepted(cyclonedx(vulnerabilities=[VULNERABILITY]))

    assert record["inventory"]
    assert record["findings"] == [
        {
            "id": "GHSA-jfh8-c2jp-5v3q",
            "aliases": ["CVE-2021-44228"],
            "severity": "critical",
            "score": 9,
            "status": "not_affected",
            "justification": "code_not_reachable",
            "timestamp": "2026-04-01T00:00:00Z",
            "component": {"name": "log4j-core", "purl": LOG4J, "ref": "log4j", "version": "2.14.1"},
            "product": {"name": "gateway", "ref": "app", "version": "1.0.0"},
        }
    ]


def test_xml_gives_the_record_of_json():
    body = f"""<metadata><timestamp>2026-03-01T09:30:00Z</timestamp>
      <tools><components><component><name>bomwright</name><version>1.10.2</version></component></components></tools>
      <component type="application" bom-ref="app"><name>gateway</name><version>1.0.0</version></component></metadata>
    <components><component type="library" bom-ref="log4j"><name>
        log4j<!-- a comment -->-core </name><version><![CDATA[2.14.1]]></version>
      <purl>{LOG4J}</purl><x:name>other</x:name>
      <hashes><hash alg="SHA-256">{"AB" * 32}</hash></hashes><licenses><expression>Apache-2.0</expression></licenses>
      <components><component type="library" bom-ref="ms"><name>ms</name><version>2.1.3</version><purl>{MS}</purl>
      </component></components></component><x:component/></components>
    <x:components><component><name>unseen</name></component></x:components>
    <dependencies><dependency ref="app"><dependency ref="ms"><dependency ref="log4j"/></dependency></dependency>
    </dependencies>{VULNERABILITY_XML}"""

    document = cyclonedx(vulnerabilities=[VULNERABILITY])
    document["components"][0]["components"] = [document["components"].pop()]

    assert accepted(xml(body)) | {"revision": 1} == accepted(document) | {"format": "cyclonedx-xml"}


def test_the_old_xml_extensions():
    def flaw(name, ref):
        rating = "<v:rating><v:score><v:base>4.3</v:base></v:score><v:severity>Low</v:severity></v:rating>"
        return f'<v:vulnerabilities><v:vulnerability ref="{ref}"><v:id>{name}</v:id><v:ratings>{rating}</v:ratings></v:vulnerability></v:vulnerabilities>'  # noqa: E501

    body = f"""<components><component><name>apt</name>{flaw("CVE-1", "urn:uuid:1")}</component>
      <component bom-ref="a"><name>tar</name></component><component bom-ref="b"><name>xz</name></component></components>
      {flaw("CVE-2", "a")}
      <dg:dependencies><dg:dependency ref="a"><dg:dependency ref="b"/></dg:dependency></dg:dependencies>"""
    record = accepted(xml(body, "1.1"))

    assert [(f["id"], f["component"]["name"], f["severity"], f["score"]) for f in record["findings"]] == [
        ("CVE-1", "apt", "low", 4.3),
        ("CVE-2", "tar", "low", 4.3),
    ]
    assert edges(record) == {("tar", "xz")}


def test_xml_licence_choices():
    stated = '<license><name>Dock terms</name></license><expression-detailed expression="MIT OR ISC"/>'
    record = accepted(
        xml(f"<components><component><name>a</name><licenses>{stated}</licenses></component></components>", "1.7")
    )

    assert record["components"][0]["licenses"] == ["Dock terms", "MIT OR ISC"]


def test_xml_in_a_declared_legacy_encoding():
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + xml(
        "<components><component><name>grün</name></component></components>"
    )

    assert accepted(text.encode("latin-1"))["components"][0]["name"] == "grün"


def test_xml_of_many_chunks_loses_nothing():
    from_xml, from_json = (accepted(sample(name, 2500)) for name in ("cyclonedx-xml", "cyclonedx-json"))

    assert from_xml == from_json | {"format": "cyclonedx-xml"}


def test_vex_about_some_versions_does_not_cover_the_others():
    versions = [{"version": "2.4", "status": "affected"}, {"range": "vers:generic/>=3", "status": "unaffected"}]
    statement = {"id": "CVE-1", "analysis": {"state": "exploitable"}, "affects": [{"ref": "p", "versions": versions}]}
    subject = {"component": {"name": "gateway", "bom-ref": "p"}}
    record = accepted(cyclonedx(metadata=subject, components=[], dependencies=[], vulnerabilities=[statement]))

    assert not record["inventory"]
    assert {(f["component"]["version"], f["status"]) for f in record["findings"]} == {
        ("2.4", "affected"),
        ("vers:generic/>=3", "not_affected"),
    }


def test_links_to_another_document():
    affects = [{"ref": f"urn:cdx:1/1#{MS}"}, {"ref": "urn:cdx:1/1#other"}, {"ref": "gone"}]
    record = accepted(cyclonedx(vulnerabilities=[{"id": "CVE-1", "affects": affects}]))

    assert [f["component"].get("purl") or f["component"]["ref"] for f in record["findings"]] == [
        MS,
        "gone",
        "urn:cdx:1/1#other",
    ]
    assert unmapped(record) == [("/vulnerabilities/0/affects/2/ref", "ref_dangling", "gone")]


def test_a_list_of_only_vulnerable_packages_is_no_inventory():
    flaw = {"id": "CVE-1", "affects": [{"ref": "log4j"}, {"ref": "ms"}]}

    assert not accepted(cyclonedx(vulnerabilities=[flaw]))["inventory"]


def test_a_link_names_a_local_component_only_if_it_is_to_this_document():
    flaw = {"id": "CVE-1", "affects": [{"ref": "urn:cdx:1234/1#ms"}, {"ref": "urn:cdx:5678/1#log4j"}]}
    record = accepted(cyclonedx(serialNumber="urn:uuid:1234", vulnerabilities=[flaw]))

    assert [finding["component"]["ref"] for finding in record["findings"]] == ["ms", "urn:cdx:5678/1#log4j"]
