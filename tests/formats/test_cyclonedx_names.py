from tests.documents import cyclonedx
from tests.formats.reading import accepted
from tests.formats.test_cyclonedx import xml

LINK = "urn:cdx:11111111-2222-4333-8444-555555555555/2#lib"


def mapped(*components):
    return accepted(cyclonedx(components=list(components), dependencies=[]))


def having(stated, **members):
    properties = [{"name": name, "value": value} for name, value in stated.items()]
    return mapped({"name": "a", "properties": properties, **members})["components"][0]


def test_names_in_properties():
    trivy = {
        f"aquasecurity:trivy:Src{k}": v for k, v in {"Name": "s", "Version": "1", "Release": "2", "Epoch": "3"}.items()
    }
    digest = "sha256:" + "ab" * 32
    image = having({"aquasecurity:trivy:RepoDigest": f"r.example/a@{digest}"}, type="container")

    assert having(trivy)["source"] == {"name": "s", "version": "3:1-2"}
    assert having({"syft:metadata:sourceRpm": "s-t-1-2.el9.src.rpm"})["source"] == {"name": "s-t", "version": "1-2.el9"}
    assert having({"syft:cpe23": "cpe:2.3:a:x:a"})["cpes"] == ["cpe:2.3:a:x:a"]
    assert having({"syft:metadata:virtualPath": "/x.war:lib/a-1.jar"})["otherNames"] == ["a-1.jar"]
    assert (image["hashes"], image["otherPurls"]) == ([digest], [f"pkg:oci/a@{digest}?repository_url=r.example%2Fa"])


def test_evidence_pedigree_nesting_and_links_in_json_and_xml():
    record = mapped(
        {
            "name": "a",
            "bom-ref": "pkg:npm/a@1",
            "evidence": {"identity": {"concludedValue": "cpe:/a:x:a"}, "licenses": [{"license": {"id": "MIT"}}]},
            "pedigree": {"ancestors": [{"name": "up", "version": "1"}]},
            "externalReferences": [{"type": "bom", "url": LINK}],
            "components": [{"name": "b"}],
        }
    )
    body = f"""<components><component bom-ref="pkg:npm/a@1"><name>a</name>
      <evidence><identity><concludedValue>cpe:/a:x:a</concludedValue></identity>
        <licenses><license><id>MIT</id></license></licenses></evidence>
      <pedigree><ancestors><component><name>up</name><version>1</version></component></ancestors></pedigree>
      <externalReferences><reference type="bom"><url>{LINK}</url></reference></externalReferences>
      <components><component><name>b</name></component></components></component></components>"""

    outer, inner = record["components"]
    stated = [outer[name] for name in ("ancestors", "cpes", "licenses", "otherPurls")]
    assert stated == [["up@1"], ["cpe:/a:x:a"], ["MIT"], ["pkg:npm/a@1"]]
    assert record["dependencies"] == [{"contains": [inner["ref"]], "dependsOn": [], "ref": outer["ref"]}]
    assert [(link["ref"], link["revision"], link["target"]) for link in record["links"]] == [(outer["ref"], 2, "lib")]
    assert all(accepted(xml(body))[name] == record[name] for name in ("components", "dependencies", "links"))


def test_a_nameless_component_costs_only_itself():
    record = mapped({"version": "1"}, {"name": "a"})
    assert [entry["name"] for entry in record["components"]] == ["", "a"]
    assert [(entry["path"], entry["reason"]) for entry in record["unmapped"]] == [
        ("/components/0/name", "name_missing")
    ]


def test_a_ref_from_before_an_upgrade_is_no_further_purl():
    assert "otherPurls" not in having({}, purl="pkg:npm/a@2", **{"bom-ref": "pkg:npm/a@1"})
    assert having({}, purl="pkg:npm/a@2", **{"bom-ref": "pkg:npm/ab@1"})["otherPurls"] == ["pkg:npm/ab@1"]
