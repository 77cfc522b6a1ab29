"""An export keeps the graph."""

import json
import random

import msgspec
import pytest

from kit.model.record import Record
from tests.documents import spdx, spdx_package, spdx_relationship
from tests.export.checks import HASH, WRITERS, faults
from tests.formats.reading import accepted
from tests.inventory.stores import ask, store_of
from tests.inventory.test_links import APP

KINDS = "CONTAINS", "DEPENDS_ON", "DYNAMIC_LINK", "STATIC_LINK"


def exported(format_name, document):
    content = WRITERS[format_name](msgspec.convert(accepted(document), Record), HASH)
    assert faults(format_name, content) == []
    return json.loads(content)


@pytest.mark.parametrize("seed", range(8))
def test_a_round_trip_gives_the_same_paths(tmp_path, seed):
    chance = random.Random(seed)
    refs = [str(number) for number in chance.sample(range(100), 15)]
    packages = [spdx_package(ref, "1") | {"name": f"part{number}"} for number, ref in enumerate(refs)]
    edges = [spdx_relationship(chance.choice(refs), chance.choice(KINDS), chance.choice(refs)) for _ in range(30)]
    source = spdx(packages=packages, relationships=edges, documentDescribes=[f"SPDXRef-{refs[0]}"])

    with store_of(tmp_path, {"source": source} | {name: exported(name, source) for name in WRITERS}) as store:
        matches = ask(store, "part*").matches
    paths = {name: set() for name in ("source", *WRITERS)}
    for match in matches:
        paths[match.input].add(tuple(match.dependency_path))

    assert any(paths["source"])
    assert paths["source"] == paths["spdx-json"] == paths["cyclonedx-json"]


@pytest.mark.parametrize("kind", KINDS)
def test_spdx_keeps_the_kind(kind):
    source = spdx(relationships=[spdx_relationship("gateway", kind, "ms")], documentDescribes=["SPDXRef-gateway"])
    assert [edge["relationshipType"] for edge in exported("spdx-json", source)["relationships"]] == ["DESCRIBES", kind]


def test_cyclonedx_names_the_kind_in_a_property():
    source = spdx(relationships=[spdx_relationship("ms", "STATIC_LINK", "log4j-core")])
    ms = exported("cyclonedx-json", source)["components"][-1]
    assert ms["properties"] == [{"name": "ingest-kit:static_links", "value": "SPDXRef-log4j-core"}]


def test_links_are_kept():
    [link], [back] = accepted(APP)["links"], accepted(exported("spdx-json", APP))["links"]
    assert back == link | {"ref": "SPDXRef-Package-app"}
    [reference] = exported("cyclonedx-json", APP)["metadata"]["component"]["externalReferences"]
    assert (reference["type"], reference["url"]) == ("bom", link["serial"])
