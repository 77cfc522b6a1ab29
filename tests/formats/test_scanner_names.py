"""What scanners state besides a package's own name: its source, its file, its image, and what contains it."""

import pytest

from tests.documents import syft
from tests.formats.reading import accepted, named, sample_json, unmapped
from tests.formats.test_reports import OPENSSL, RESULT, trivy

DIGEST, CONFIG = "sha256:" + "1a" * 32, "sha256:" + "3c" * 32


def contained(record):
    names = {p.get("ref"): p["name"] for p in [*record["components"], *record["extraComponents"], record["subject"]]}
    return {(names[one["ref"]], names[ref]) for one in record["dependencies"] for ref in one.get("contains", ())}


@pytest.mark.parametrize(
    ("type_", "stated", "source"),
    [
        ("deb", {"metadata": {"source": "tls"}}, {"name": "tls", "version": "1:3.0-2"}),
        ("deb", {"metadata": {"source": "tls", "sourceVersion": "3.0-2"}}, {"name": "tls", "version": "3.0-2"}),
        ("deb", {"metadata": {"Source": "tls"}}, {"name": "tls", "version": "1:3.0-2"}),
        ("rpm", {"metadata": {"sourceRpm": "tls-kit-3.0-2.src.rpm"}}, {"name": "tls-kit", "version": "1:3.0-2"}),
        ("apk", {"metadata": {"originPackage": "tls"}}, {"name": "tls", "version": "1:3.0-2"}),
        ("rpm", {"upstreams": [{"name": "tls", "version": "2.9-1"}]}, {"name": "tls", "version": "2.9-1"}),
        ("rust-crate", {"metadata": {"source": "registry+https://crates.example"}}, None),
        ("deb", {"metadata": {"source": {"url": "x"}, "sourceVersion": 1}}, None),
    ],
)
def test_the_source_package_in_syft_and_in_grype_without_a_descriptor(type_, stated, source):
    artifact = {"name": "libtls", "version": "1:3.0-2", "type": type_} | stated
    grype = {"matches": [{"vulnerability": {"id": "CVE-1"}, "artifact": artifact}]}

    for document in syft(artifacts=[artifact], artifactRelationships=[]), grype:
        assert named(accepted(document), "libtls").get("source") == source


def test_a_clean_grype_report_without_a_descriptor():
    record = accepted({"matches": [], "source": None, "distro": {"name": "debian", "version": "12"}})

    assert (record["tool"]["name"], named(record, "debian")["version"]) == ("grype", "12")


def test_the_source_package_in_trivy_clair_and_osv():
    package = {"Name": "libtls", "Version": "1", "SrcName": "tls", "SrcEpoch": 1, "SrcVersion": "3", "SrcRelease": "2"}
    source = {"name": "tls", "version": "1:3-2"}
    clair = {"manifest_hash": DIGEST, "state": "IndexFinished", "packages": {"1": {"name": "libtls", "source": source}}}
    osv = {"results": [{"source": {}, "packages": [{"package": source | {"os_package_name": "libtls"}}]}]}

    assert named(accepted(trivy({"Packages": [package]})), "libtls")["source"] == source
    assert named(accepted(clair), "libtls")["source"] == source
    assert named(accepted(osv), "tls")["otherNames"] == ["libtls"]


def test_an_archive_goes_by_its_file_name():
    def jar(path):
        return syft(artifacts=[{"name": "core", "metadata": {"virtualPath": path}}], artifactRelationships=[])

    flaws = [OPENSSL | {"PkgName": "core", "PkgPath": f"app.war/lib/{name}"} for name in ("b.jar", "a.jar")]

    assert named(accepted(jar("/app.war:lib/core-2.jar")), "core")["otherNames"] == ["core-2.jar"]
    assert "otherNames" not in named(accepted(jar("/shaded.jar:org.example:core")), "core")
    assert named(accepted(trivy({"Vulnerabilities": flaws})), "core")["otherNames"] == ["a.jar", "b.jar"]


def test_an_image_keeps_its_repositories_tags_and_digests():
    tags, digests = ["hub.example:5000/q/app:2.0", "app:latest"], [f"hub.example:5000/q/app@{DIGEST}"]
    image = {"userInput": "docker-archive:app.tar", "imageID": CONFIG, "tags": tags, "repoDigests": digests}
    metadata = {"ImageID": CONFIG, "RepoTags": tags, "RepoDigests": digests}

    for document in syft(source={"type": "image", "metadata": image}), trivy(Metadata=metadata):
        subject = accepted(document)["subject"]
        assert subject["hashes"] == [DIGEST, CONFIG]
        assert subject["otherPurls"] == [
            "pkg:oci/app?repository_url=index.docker.io%2Flibrary%2Fapp&tag=latest",
            f"pkg:oci/app@{DIGEST}?repository_url=hub.example:5000%2Fq%2Fapp&tag=2.0",
        ]


def test_a_cluster_contains_workloads_and_they_their_targets():
    packages = [{"ID": "a", "Name": "a", "DependsOn": ["b"]}, {"ID": "b", "Name": "b"}]
    results = [RESULT, {"Target": "package-lock.json", "Packages": packages}]
    resources = [{"Namespace": "shop", "Kind": "Pod", "Name": "web", "Results": results}, {"Name": "empty"}]

    assert contained(accepted({"ClusterName": "east", "Resources": resources})) == {
        ("east", "shop/Pod/web"),
        ("shop/Pod/web", "image"),
        ("image", "openssl"),
        ("shop/Pod/web", "package-lock.json"),
        ("package-lock.json", "a"),
    }


def test_syfts_source_contains_what_nothing_depends_on():
    stated = [("s", "a", "contains"), ("s", "b", "contains"), ("b", "a", "dependency-of"), ("a", "file", "contains")]
    document = syft(
        source={"id": "s", "name": "gateway"},
        artifacts=[{"id": name, "name": name} for name in "ab"],
        artifactRelationships=[dict(zip(("parent", "child", "type"), one, strict=True)) for one in stated],
    )

    assert contained(accepted(document)) == {("gateway", "a")}


def test_an_id_that_covers_several_flaws_is_no_alias(site):
    flaws = [OPENSSL | {"VulnerabilityID": f"CVE-2099-{n}", "VendorIDs": ["ACME-7", f"GHSA-{n}"]} for n in (1, 2)]
    report = trivy({"Vulnerabilities": flaws})
    site.write("scan.json", report)
    site.ingest()

    assert [(one["aliases"], one["related"]) for one in accepted(report)["findings"]] == [
        (["GHSA-1"], ["ACME-7"]),
        (["GHSA-2"], ["ACME-7"]),
    ]
    found = [line["match"]["finding"]["id"] for line in site.run("find", "ACME-7", "--json").lines if "match" in line]
    assert sorted(found) == ["CVE-2099-1", "CVE-2099-2"]


def test_a_nameless_package_costs_only_itself():
    document, clair = sample_json("syft-json"), sample_json("clair-json")
    name = document["artifacts"][1].pop("name")
    del next(iter(clair["packages"].values()))["name"]

    assert unmapped(accepted(document)) == [("/artifacts/1/name", "name_missing", "")]
    assert named(accepted(document), name)["purl"]
    assert [reason for _, reason, _ in unmapped(accepted(clair))] == ["name_missing"]


def test_a_scanners_reason_is_a_justification_or_its_own_words():
    modified = [
        {"Type": "vulnerability", "Statement": reason, "Finding": OPENSSL | {"VulnerabilityID": name}}
        for name, reason in (("CVE-1", "component_not_present"), ("CVE-2", "We never call it"))
    ]
    match = {"vulnerability": {"id": "CVE-3"}, "artifact": {"name": "a"}, "appliedIgnoreRules": [{"reason": "Unused"}]}
    grype = {"descriptor": {"name": "grype"}, "matches": [], "ignoredMatches": [match]}

    found = accepted(trivy({"ExperimentalModifiedFindings": modified}))["findings"] + accepted(grype)["findings"]

    assert [(one.get("justification"), one.get("detail")) for one in found] == [
        ("component_not_present", None),
        (None, "We never call it"),
        (None, "Unused"),
    ]
