from itertools import pairwise

import pytest

from tests.documents import cyclonedx, spdx
from tests.inventory.stores import ask, bom, package, store_of


def path_to(tmp_path, name, edges):
    names = sorted({end for edge in edges for end in edge} - {"app"} | {name})
    packages = [package(each) | {"bom-ref": each} for each in names]
    document = bom(*packages, dependencies=[{"ref": start, "dependsOn": [end]} for start, end in edges])
    with store_of(tmp_path, {"a.json": document}) as store:
        [match] = ask(store, name).matches
        among_all = next(each for each in ask(store, "*").matches if each.component.name == name)
    assert among_all.dependency_path == match.dependency_path
    return match.dependency_path


@pytest.mark.parametrize("document", [cyclonedx(), spdx()], ids=["cyclonedx", "spdx"])
def test_the_path_runs_from_the_product_to_the_package(tmp_path, document):
    with store_of(tmp_path, {"a.json": document}) as store:
        [match] = ask(store, "log4j-core").matches
    assert match.dependency_path == ["gateway@1.0.0", "ms@2.1.3", "log4j-core@2.14.1"]


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        pytest.param(["app a", "a b", "b x", "app c", "c x"], ["gateway@1.0.0", "c", "x"], id="the shortest"),
        pytest.param(["a x", "app b", "b c", "c x"], ["gateway@1.0.0", "b", "c", "x"], id="from the product"),
        pytest.param(["b a", "a x"], ["b", "a", "x"], id="from the top when the product has no edges"),
        pytest.param(["a b", "b a", "b x", "x x"], ["a", "b", "x"], id="a cycle"),
        pytest.param(["app a", "x a"], [], id="nothing depends on it"),
    ],
)
def test_which_path_is_shown(tmp_path, edges, expected):
    assert path_to(tmp_path, "x", [edge.split() for edge in edges]) == expected


def test_a_long_path_keeps_its_near_end(tmp_path):
    path = path_to(tmp_path, "p1999", list(pairwise(f"p{number}" for number in range(2000))))
    assert path == ["...", *(f"p{number}" for number in range(1950, 2000))]
