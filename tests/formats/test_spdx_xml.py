"""SPDX 2 as XML and as RDF/XML."""

import zipfile
from xml.sax.saxutils import escape

import pytest

from tests.documents import MS, spdx, spdx_package, spdx_relationship
from tests.formats.reading import accepted, faults, position, rejected, sample_json

TERMS = "http://spdx.org/rdf/terms#"
DIGEST = "ab" * 20
JSON_FORM = spdx(
    packages=[
        spdx_package("gateway", "1.0.0", licenseDeclared="MIT AND (ISC OR GPL-2.0+ WITH Font-exception-2.0)"),
        spdx_package("ms", "2.1.3", MS, checksums=[{"algorithm": "SHA1", "checksumValue": DIGEST}]),
    ],
    externalDocumentRefs=[{"externalDocumentId": "DocumentRef-lib", "spdxDocument": "https://sbom.example/lib"}],
    relationships=[
        spdx_relationship("DOCUMENT", "DESCRIBES", "gateway"),
        spdx_relationship("gateway", "STATIC_LINK", "ms"),
        spdx_relationship("ms", "DEPENDS_ON", "") | {"relatedSpdxElement": "DocumentRef-lib:SPDXRef-lib"},
    ],
)
RDF_FORM = f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{TERMS}"
    xml:base="https://sbom.example/gateway">
  <SpdxDocument rdf:about="https://sbom.example/gateway#SPDXRef-DOCUMENT">
    <specVersion>SPDX-2.3</specVersion><name>gateway</name>
    <creationInfo rdf:nodeID="made"/>
    <externalDocumentRef rdf:parseType="Resource">
      <externalDocumentId>DocumentRef-lib</externalDocumentId><spdxDocument rdf:resource="https://sbom.example/lib"/>
    </externalDocumentRef>
    <relationship><Relationship>
      <relationshipType rdf:resource="{TERMS}relationshipType_describes"/>
      <relatedSpdxElement><Package rdf:ID="SPDXRef-gateway">
        <name>gateway</name><versionInfo>1.0.0</versionInfo>
        <licenseConcluded rdf:resource="{TERMS}noassertion"/>
        <licenseDeclared><ConjunctiveLicenseSet>
          <member rdf:resource="http://spdx.org/licenses/MIT"/>
          <member><DisjunctiveLicenseSet rdf:nodeID="either">
            <member rdf:resource="http://spdx.org/licenses/ISC"/>
            <member><WithExceptionOperator>
              <member><OrLaterOperator><member rdf:resource="http://spdx.org/licenses/GPL-2.0"/></OrLaterOperator></member>
              <licenseException rdf:resource="http://spdx.org/licenses/Font-exception-2.0"/>
            </WithExceptionOperator></member>
          </DisjunctiveLicenseSet></member>
        </ConjunctiveLicenseSet></licenseDeclared>
        <relationship rdf:parseType="Resource">
          <relationshipType rdf:resource="{TERMS}relationshipType_staticLink"/>
          <relatedSpdxElement rdf:resource="https://sbom.example/gateway#SPDXRef-ms"/>
        </relationship>
      </Package></relatedSpdxElement>
    </Relationship></relationship>
  </SpdxDocument>
  <CreationInfo rdf:nodeID="made" xmlns:s="{TERMS}" s:created="2026-03-01T09:30:00Z">
    <creator>Tool: bomwright-1.10.2</creator>
  </CreationInfo>
  <rdf:Description rdf:about="#SPDXRef-ms">
    <rdf:type rdf:resource="{TERMS}Package"/><name>ms</name><versionInfo>2.1.3</versionInfo>
    <checksum><Checksum>
      <algorithm rdf:resource="{TERMS}checksumAlgorithm_sha1"/><checksumValue>{DIGEST}</checksumValue>
    </Checksum></checksum>
    <externalRef><ExternalRef>
      <referenceType rdf:resource="http://spdx.org/rdf/references/purl"/><referenceLocator>{MS}</referenceLocator>
    </ExternalRef></externalRef>
  </rdf:Description>
  <Package rdf:about="#SPDXRef-ms"><relationship><Relationship>
    <relationshipType rdf:resource="{TERMS}relationshipType_dependsOn"/>
    <relatedSpdxElement><Package rdf:about="https://sbom.example/lib#SPDXRef-lib"/></relatedSpdxElement>
  </Relationship></relationship></Package>
</rdf:RDF>"""


def as_xml(value, name="Document"):
    if isinstance(value, list):
        return "".join(as_xml(item, name) for item in value)
    if isinstance(value, dict):
        return f"<{name}>{''.join(as_xml(member, key) for key, member in value.items())}</{name}>"
    return f"<{name}>{escape(str(value))}</{name}>"


FORMS = pytest.mark.parametrize(
    ("name", "text"), [("spdx-xml", as_xml(JSON_FORM)), ("spdx-rdf", RDF_FORM)], ids=["xml", "rdf"]
)


@FORMS
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_record_is_that_of_json(name, text, encoding):
    assert accepted(text.encode(encoding)) == accepted(JSON_FORM) | {"format": name}


def test_xml_that_is_read_in_many_pieces():
    document = sample_json("spdx-json", 1500)
    assert accepted(as_xml(document)) == accepted(document) | {"format": "spdx-xml"}


@FORMS
def test_a_cut_or_versionless_document_is_refused(name, text):
    assert position(rejected(text[:-40]))
    assert faults(rejected(text.replace("Version>", "Other>"))) == [("/spdxVersion", "required_missing")]


@pytest.mark.parametrize("packages", [{"package": [{"name": "a"}]}, {"packages": {"package": [{"name": "a"}]}}])
def test_packages_in_another_place_are_not_taken_for_none(packages):
    assert faults(rejected(as_xml({"spdxVersion": "SPDX-2.3"} | packages))) == [("/packages", "type_mismatch")]


def test_licences_that_multiply_are_refused():
    loop = '<DisjunctiveLicenseSet rdf:nodeID="either">'
    assert rejected(RDF_FORM.replace(loop, loop + '<member rdf:nodeID="either"/>' * 3))["code"] == "E4004"


@FORMS
def test_a_support_bundle_masks_the_names(site, name, text):
    site.write("a.xml", text.replace("gateway", "zebrafinch").replace("SPDX-2.3", "SPDX-9.0"))
    assert site.ingest().only["code"] == "E2009"
    assert site.run("bundle", "create", "--output", "help.zip").status == 0
    with zipfile.ZipFile(site.folder / "help.zip") as bundle:
        content = b"".join(map(bundle.read, bundle.namelist()))
    assert b"E2009" in content
    assert b"zebrafinch" not in content
