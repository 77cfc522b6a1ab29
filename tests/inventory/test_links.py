"""Documents that link to others make one product."""

import gzip
import hashlib
import random

import pytest

from tests.documents import spdx, spdx_package, spdx_relationship
from tests.formats.reading import sample_json
from tests.inventory.stores import ask, bom, package, store_of
from tests.site import as_bytes


def document(name, *parts, links=None, stated=()):
    """`links` gives, by name, the content that the link's checksum is of."""
    references = [
        {"externalDocumentId": f"DocumentRef-{other}", "spdxDocument": f"https://sbom.example/{other}"}
        | ({"checksum": {"algorithm": "SHA1", "checksumValue": sha1(content)}} if content else {})
        for other, content in (links or {}).items()
    ]
    outward = [(f"SPDXRef-{name}", "CONTAINS", f"DocumentRef-{other}:SPDXRef-{other}") for other in links or ()]
    return spdx(
        name,
        packages=[spdx_package(each, None) for each in (name, *parts)],
        externalDocumentRefs=references,
        relationships=[
            spdx_relationship("DOCUMENT", "DESCRIBES", name),
            *(spdx_relationship(name, "CONTAINS", part) for part in parts),
            *(
                {"spdxElementId": start, "relationshipType": kind, "relatedSpdxElement": end}
                for start, kind, end in stated or outward
            ),
        ],
    )


def sha1(content):
    return hashlib.sha1(as_bytes(content)).hexdigest()


def answer(folder, documents, term="zlib"):
    with store_of(folder, documents) as store:
        found = ask(store, term)
    matches = [
        (match.input, " > ".join(match.dependency_path), match.found_in and match.found_in.doubt)
        for match in found.matches
    ]
    return matches, [(link.input, link.reason) for link in found.summary.blind_spots.missing_links]


LIB = document("lib", "zlib")
APP = document("app", links={"lib": LIB})
IMPOSTOR = document("lib", "harmless")


def test_each_product_above_is_reported_with_the_whole_path(tmp_path):
    documents = {"lib": gzip.compress(as_bytes(LIB)), "app": APP, "image": document("image", links={"app": APP})}
    assert answer(tmp_path, documents) == (
        [("lib", "lib > zlib", None), ("app", "app > lib > zlib", None), ("image", "image > app > lib > zlib", None)],
        [],
    )


@pytest.mark.parametrize("others", [{}, {"lib": LIB | {"packages": 1}}], ids=["absent", "rejected"])
def test_a_link_that_leads_nowhere_is_a_blind_spot(tmp_path, others):
    assert answer(tmp_path, {"app": APP, **others}) == ([], [("app", "absent")])


def test_a_claim_to_the_namespace_closes_no_blind_spot_and_stays_in_the_answer(tmp_path):
    assert answer(tmp_path, {"app": APP, "fake": IMPOSTOR}, "harmless") == (
        [("fake", "lib > harmless", None), ("app", "app > lib > harmless", "checksum_differs")],
        [("app", "checksum_differs")],
    )


def test_the_checksum_tells_the_real_document(tmp_path):
    matches, missing = answer(tmp_path, {"app": APP, "fake": IMPOSTOR, "lib": LIB}, "*")
    assert [path for name, path, _ in matches if name == "app"] == ["", "app > lib", "app > lib > zlib"]
    assert missing == []


def test_a_part_may_name_its_whole(tmp_path):
    stated = [("SPDXRef-lib", "CONTAINED_BY", "DocumentRef-image:SPDXRef-base")]
    image = document("image", "base")
    documents = {"image": image, "lib": document("lib", "zlib", links={"image": image}, stated=stated)}
    assert answer(tmp_path, documents)[0][1:] == [("image", "image > base > lib > zlib", None)]


def test_a_document_of_needs_and_a_recipe_belong_to_the_image(tmp_path):
    recipe = document("zlib")
    built = [("SPDXRef-libz", "GENERATED_FROM", "DocumentRef-zlib:SPDXRef-zlib")]
    libz, tool = document("libz", links={"zlib": recipe}, stated=built), document("tool")
    needed = [("DocumentRef-libz:SPDXRef-libz", "RUNTIME_DEPENDENCY_OF", "DocumentRef-tool:SPDXRef-tool")]
    needs = document("needs", links={"libz": libz, "tool": tool}, stated=needed) | {"packages": []}
    other = [("SPDXRef-image", "OTHER", "DocumentRef-needs:SPDXRef-DOCUMENT")]
    image = document("image", links={"needs": needs}, stated=other)

    matches, missing = answer(tmp_path, {"image": image, "libz": libz, "needs": needs, "tool": tool, "zlib": recipe})

    assert ("image", "image > needs > libz > zlib", None) in matches
    assert missing == []


def test_spdx3_imports(tmp_path):
    def graph(name, *elements, **members):
        package = {"type": "software_Package", "spdxId": f"urn:example:{name}", "name": name}
        top = {"type": "SpdxDocument", "spdxId": f"urn:document:{name}", "rootElement": [package["spdxId"]]}
        return sample_json("spdx3-json") | {"@graph": [top | members, package, *elements]}

    def related(kind, end):
        return {"type": "Relationship", "from": "urn:example:app", "relationshipType": kind, "to": [end]}

    imports = [{"externalSpdxId": f"urn:example:{name}"} for name in ("zlib", "gone", "licence")]
    related_to = related("hasStaticLink", "urn:example:zlib"), related("hasDeclaredLicense", "urn:example:licence")
    documents = {"app": graph("app", *related_to, **{"import": imports}), "zlib": graph("zlib")}
    assert answer(tmp_path, documents) == ([("zlib", "", None), ("app", "app > zlib", None)], [("app", "absent")])


def test_without_a_checksum_only_the_products_signer_closes_the_blind_spot(site):
    key = site.trust()
    site.write("app.json", document("app", links={"lib": None}), signed_by=key)
    site.write("fake.json", document("lib", "zlib", "harmless"))
    site.ingest("--allow-untrusted")

    [missing] = site.json("find", "zlib").lines[-1]["summary"]["blindSpots"]["missingLinks"]
    assert (missing["serial"], missing["reason"]) == ("https://sbom.example/lib", "other_signer")
    assert "Links to documents that are absent or in doubt" in site.run("find", "zlib").text
    assert "uncertain: A linked document lacks the signer" in site.run("find", "zlib").text
    assert len(site.json("find", "zlib", "--verified").lines) == 1

    site.write("lib.json", LIB, signed_by=key)
    site.ingest("--allow-untrusted")
    *matches, summary = site.json("find", "zlib").lines

    linked = [line["match"]["foundIn"] for line in matches if line["match"].get("foundIn")]
    assert [(one["input"], one.get("doubt")) for one in linked] == [("fake.json", "other_signer"), ("lib.json", None)]
    assert summary["summary"]["blindSpots"]["missingLinks"] == []


@pytest.mark.parametrize("damage", ["DELETE FROM links", "UPDATE serials SET serial = serial || 'x'"])
def test_a_check_covers_the_links(site, damage):
    site.write("app.json", APP)
    site.ingest()
    assert site.run("store", "check").status == 0
    site.rows(damage)
    assert site.run("store", "check").status != 0


@pytest.mark.parametrize("seed", range(10))
def test_products_are_those_that_reach_the_package_even_through_cycles(tmp_path, seed):
    chance, names = random.Random(seed), [f"d{number}" for number in range(12)]
    links = {name: chance.sample([n for n in names if n != name], chance.randrange(3)) for name in names}
    documents = {n: document(n, *["zlib"] * (n == "d0"), links=dict.fromkeys(links[n])) for n in names}
    distance = {"d0": 0}
    for step in range(len(names)):
        distance = {n: step + 1 for n in names if any(distance.get(end) == step for end in links[n])} | distance

    matches, missing = answer(tmp_path, documents)

    assert sorted((name, path.count(">") - 1) for name, path, _ in matches) == sorted(distance.items())
    assert missing == []


def test_a_long_chain_keeps_its_near_end(tmp_path):
    chain = {f"d{n:03}": document(f"d{n:03}", links={f"d{n + 1:03}": None}) for n in range(99)}
    matches, _ = answer(tmp_path, chain | {"d099": document("d099", "zlib")})
    assert matches[1][:2] == ("d000", " > ".join(["...", *(f"d{n:03}" for n in range(51, 100)), "zlib"]))


def test_a_claimant_without_the_named_package_closes_no_blind_spot(tmp_path):
    claimant = document("other", "zlib") | {"documentNamespace": LIB["documentNamespace"]}
    matches, missing = answer(tmp_path, {"app": document("app", links={"lib": None}), "lib": claimant})
    assert (matches[1:], missing) == ([("app", "app > other > zlib", "target_absent")], [("app", "target_absent")])


@pytest.mark.parametrize(
    ("revisions", "expected"),
    [
        ((1, 2), ([("app", "app@1.0.0 > lib@1.0.0 > zlib", None)], [])),
        ((1,), ([("app", "app@1.0.0 > lib@1.0.0 > zlib", "other_revision")], [("app", "other_revision")])),
    ],
)
def test_a_bom_link_means_its_revision(tmp_path, revisions, expected):
    serial = "0f6c2a52-7d1e-4b0a-9c55-3e8d1a6b7c90"
    link = {"type": "bom", "url": f"urn:cdx:{serial}/2"}
    app = bom(product="app", externalReferences=[link])
    libs = {
        f"lib-{n}": bom(package("zlib"), product="lib", serialNumber=f"urn:uuid:{serial}", version=n) for n in revisions
    }
    matches, missing = answer(tmp_path, {"app": app, **libs})
    assert (matches[len(revisions) :], missing) == expected
