"""Many findings with a statement each: the work for one finding does not grow with their number."""

import pytest

from kit.advisories import matching
from kit.inventory import state
from kit.inventory.findings import Findings
from kit.inventory.view import View
from kit.report.survey import Survey
from kit.store.findings import Findings as FindingRows
from tests.inventory.advised import Advised, flaw, npm, product
from tests.inventory.stores import openvex, says

COUNT = 300
CVES = [f"CVE-2031-{10000 + number}" for number in range(COUNT)]


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    here, packages = Advised(tmp_path_factory.mktemp("site")), [npm(f"lib{number}") for number in range(COUNT)]
    vex = openvex(*(says("fixed", "pkg:generic/gateway@1.0", name=name) for name in CVES))
    here.deliver({f"{at}.json": (product("gateway", *packages, version=at), "acme") for at in ("1.0", "1.1")})
    here.deliver({"vex.json": (vex, "acme")})
    here.feed(*(flaw(f"T-{number}", f"lib{number}", aliases=[name]) for number, name in enumerate(CVES)))
    return here


def surveyed(site):
    with site.opened() as store:
        survey = Survey(View(store), (), everything=False)
    return sum(claim.state == "overruled" for claim in survey.findings.claims)


@pytest.mark.parametrize(
    "overruled",
    [
        lambda site: sum(match.state == "overruled" for match in site.scan().matches),
        lambda site: sum(match.state == "overruled" for match in site.find("CVE-*").matches),
        lambda site: sum(change.state_before == "overruled" for change in site.diff("gateway").changes),
        lambda site: 2 * COUNT - sum(one.open_vulnerabilities for one in site.list()),
        surveyed,
    ],
    ids=["scan", "find", "diff", "list", "report"],
)
def test_statements_are_read_a_bounded_batch_at_a_time(here, monkeypatch, overruled):
    names_by_read, read, statements = [], View.read, FindingRows.statements

    def counted(rows, name):
        names_by_read[-1] += 1
        return statements(rows, name)

    monkeypatch.setattr(state, "_ROWS_PER_READ", 200)
    monkeypatch.setattr(View, "read", lambda view, work: names_by_read.append(0) or read(view, work))
    monkeypatch.setattr(FindingRows, "statements", counted)
    assert overruled(here.site) == COUNT
    assert list(filter(None, names_by_read)) == [100, 100, 100]


def test_a_package_that_is_asked_about_again_is_not_forgotten_first(here, monkeypatch):
    matched, matches_of = [], matching.matches_of
    monkeypatch.setattr(matching, "matches_of", lambda *asked: matched.append(asked) or matches_of(*asked))
    with here.site.opened() as store:
        findings = Findings(view := View(store, remembered_packages=10))
        assert [len(findings.of(file)) for file in view.files() if file.matchable] == [COUNT, COUNT]
    assert len(matched) == COUNT
