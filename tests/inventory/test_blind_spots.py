from tests.documents import LOG4J, cyclonedx
from tests.inventory.stores import ask, bom, openvex, package, says, store_of, vulnerability

GOOD = cyclonedx()


def test_documents_that_cannot_answer_are_named(tmp_path):
    partial = {
        "ClusterName": "lab",
        "Resources": [
            {"Kind": "Pod", "Name": "a", "Error": "scan error"},
            {"Kind": "Pod", "Name": "b", "Results": [{"Target": "b", "Packages": [{"Name": "ms", "Version": "1"}]}]},
        ],
    }
    documents = {
        "empty.json": bom(),
        "partial.json": partial,
        "scanned.json": cyclonedx(vulnerabilities=[vulnerability("CVE-2021-44228", "log4j")]),
        "vex.json": openvex(says("fixed", LOG4J)),
    }
    with store_of(tmp_path, documents) as store:
        gaps = ask(store, "absent").summary.blind_spots
    named = [[file.input for file in files] for files in (gaps.empty, gaps.partial, gaps.not_inventory)]
    assert named == [["empty.json"], ["partial.json"], ["vex.json"]]
    assert (gaps.without_findings, gaps.unfinished_run) == (2, False)


def test_a_version_that_cannot_be_compared_is_shown(tmp_path):
    versions = ["${zlib.version}", None, "1.2.11", "1.3", "1:1.2.11-2"]
    with store_of(tmp_path, {"a.json": bom(*(package("zlib", version) for version in versions))}) as store:
        answer, with_epoch = ask(store, "zlib", "<1.2.12"), ask(store, "zlib", "<0:1.2.12")
    shown = {match.component.version: match.version_uncompared for match in answer.matches}
    assert shown == {"${zlib.version}": True, None: True, "1.2.11": False, "1:1.2.11-2": False}
    assert answer.summary.blind_spots.uncompared_versions == 2
    assert with_epoch.summary.blind_spots.outside_by_epoch == ["zlib@1:1.2.11-2"]


def test_a_document_that_is_no_longer_accepted_is_not_searched(site):
    site.write("a.json", GOOD)
    site.ingest()
    site.ingest("--require-signature")

    [line] = site.json("find", "log4j-core").lines

    assert (line["summary"]["documentsSearched"], line["summary"]["blindSpots"]["withoutFindings"]) == (0, 0)
    assert [file["code"] for file in line["summary"]["blindSpots"]["rejected"]] == ["E2010"]
