"""A list is mapped a piece at a time. No entry's result may depend on its neighbours or on where a piece ends."""

import random

import pytest

from kit.formats import hashes
from kit.formats.cyclonedx import Hash
from tests.documents import cyclonedx, spdx
from tests.formats.reading import accepted, unmapped

SOUND = ["0123abcd", "ab" * 20, "c" * 9]
ODD = ["", "abc", "AB" * 20, " " + "ab" * 20, "n/a", "é" * 8, "0123 abcd"]
ALGORITHMS = ["SHA-256", "sha256", "MD5", "SHA3_256"]
BOM_LINK = "urn:cdx:3e671687-395b-41f5-a30f-a58921a69b79/1"


def any_hashes(chance, odd_share):
    return [
        (chance.choice(ALGORITHMS), chance.choice(ODD if chance.random() < odd_share else SOUND))
        for _ in range(chance.choice([0, 1, 1, 3]))
    ]


def test_hashes_at_once_are_those_of_one_by_one():
    chance, taken = random.Random(1), 0
    for _ in range(2000):
        lists = [any_hashes(chance, 0.1) for _ in range(4)]
        if (quick := hashes.of_each([[Hash(*one) for one in stated] for stated in lists])) is not None:
            taken += 1
            assert quick == [hashes.distinct(hashes.spelled(*one) for one in stated) for stated in lists]

    assert 500 < taken < 2000


def component(chance, name):
    rare = {
        "purl": chance.choice(["npm/x", f"pkg:NPM/{name}@1"]),
        "licenses": [{"expression": "MIT or so on"}],
        "properties": [{"name": "syft:cpe23", "value": f"cpe:2.3:a:x:{name}"}],
        "externalReferences": [{"type": "bom", "url": BOM_LINK}],
        "components": [{"name": f"{name}-part", "bom-ref": f"{name}-part", "purl": "npm/x"}],
        "version": 1.5,
    }
    stated = [{"alg": algorithm, "content": digest} for algorithm, digest in any_hashes(chance, 0.003)]
    plain = {"name": name, "bom-ref": name, "version": "1", "purl": f"pkg:npm/{name}@1", "hashes": stated}
    return plain | {member: value for member, value in rare.items() if chance.random() < 0.004}


def package(chance, name):
    purl = "npm/x" if chance.random() < 0.01 else f"pkg:npm/{name}@1"
    return {
        "name": name,
        "SPDXID": f"SPDXRef-{name}",
        "licenseDeclared": "MIT or so on" if chance.random() < 0.01 else "MIT",
        "checksums": [{"algorithm": one[0], "checksumValue": one[1]} for one in any_hashes(chance, 0.003)],
        "externalRefs": [{"referenceType": "purl", "referenceLocator": purl}],
    }


@pytest.mark.parametrize(
    ("member", "any_entry", "blank"),
    [("components", component, cyclonedx(dependencies=[])), ("packages", package, spdx(relationships=[]))],
)
def test_a_long_list_gives_what_its_entries_give_alone(member, any_entry, blank, monkeypatch):
    chance = random.Random(2)
    document = blank | {member: [any_entry(chance, f"p{number:04}") for number in range(1100)]}

    record = accepted(document)
    monkeypatch.setattr("kit.formats.builder._PIECE", 1)

    assert record == accepted(document)
    bad_purls = [index for index, entry in enumerate(document[member]) if "'npm/x'" in str(entry)]
    reported = [int(path.split("/")[2]) for path, reason, _ in unmapped(record) if reason == "purl_invalid"]
    assert reported == bad_purls
    assert max(bad_purls) > 256
