"""Seeded damage to valid inputs: each gets an answer or a coded refusal."""

import gzip
import json
import random

import pytest
import yaml

from kit.model.policy import Policy
from tests import csaf
from tests.advisories.feeds import affected
from tests.feeds.making import add, cpe_match, cve5, export, kev, nvd, nvd_file, osv
from tests.formats.test_component_lists import ROWS, ods, text, xls, xlsx
from tests.site import ROOT, as_bytes
from tools.fuzz_targets import TARGETS, rules_of, with_one_value_changed

SIGNS = [*(bytes([sign]) for sign in b'.-+~^:_*<>=|,;[]()" \n\0x09'), b"9" * 30, "\u0663".encode(), b"rc", b"%7C"]
VECTORS = [
    "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
    "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N",
    "AV:N/AC:L/Au:N/C:P/I:P/A:P",
]
CUSTOM = {"custom_ranges": affected("Go", "a", "introduced=0 fixed=1.2")["ranges"]}
RECORD = osv(
    1,
    affected("PyPI", "a", "introduced=0 fixed=1.2 introduced=2.0 last_affected=2.5", versions=["3.0"]),
    affected("Red Hat:rhel_eus:9.2::appstream", "a", "introduced=0 fixed=1:2.0-1.module+el9"),
    affected("Go", "a", ecosystem_specific=CUSTOM, database_specific={"last_known_affected_version_range": "< 2"}),
    severity=[{"score": vector} for vector in VECTORS],
    summary="a:2 update",
)
ALIASED = """- &first
  id: TEST-1
  modified: 2026-05-01T00:00:00Z
  details: |
    Two
    lines
  affected:
  - package: {ecosystem: PyPI, name: "a"}
    ranges: [{type: ECOSYSTEM, events: &events [introduced: 0, fixed: 1.10]}]
- <<: *first
  id: !!str TEST-2
  affected: [{package: {ecosystem: npm, name: b}, ranges: [{type: SEMVER, events: *events}]}]
"""
RATED = {"cvssMetricV31": [{"cvssData": {"baseScore": 9.8, "baseSeverity": "CRITICAL"}}]}
SERIES = {"version": "1.0", "lessThan": "1.*", "status": "affected", "changes": [{"at": "1.7", "status": "unaffected"}]}
ADVISORY = csaf.advisory(
    csaf.flaw(
        more={"scores": [{"products": ["a"], "cvss_v3": {"baseScore": 7.5}}]},
        known_affected=["a", "c", "os:b"],
        first_fixed=["b"],
        last_affected=["d"],
    ),
    branches=[
        csaf.release("a", "Acme", "lib", "vers:npm/>=1.0|<2.0|>=3|<4", purl="pkg:npm/lib"),
        csaf.release("b", "Acme", "lib", "2.0", purl="pkg:npm/lib@2.0"),
        csaf.release("c", "Acme", "Edge", "V3.1 and prior", hashes=csaf.file_hash("ab" * 32)),
        csaf.release("d", "Acme", "Edge", "3.2", cpe="cpe:/a:acme:edge:3.2"),
    ],
    full_product_names=[csaf.product("os")],
    relationships=[csaf.inside("b", "os")],
)
SEEDS = {
    "osv.json": ("feeds", RECORD, 600),
    "osv.jsonl": ("feeds", f"{json.dumps(RECORD)}\n{json.dumps(osv(2))}\n", 100),
    "osv.yaml": ("feeds", RECORD, 200),
    "aliases.yml": ("feeds", ALIASED, 500),
    "osv.zip": ("feeds", export(RECORD), 200),
    "kev.json": ("feeds", kev(1, 2), 200),
    "kev.csv": ("feeds", 'cveID,vulnerabilityName,dateAdded\nCVE-2099-1,"A, b",2026-05-01\n', 200),
    "epss.csv": ("feeds", "#model_version:v1,score_date:2026-05-01\ncve,epss\nCVE-2099-1,0.5\n", 200),
    "epss.csv.gz": ("feeds", gzip.compress(b"cve,epss\nCVE-2099-1,0.5\n", mtime=0), 100),
    "nvd.json": (
        "feeds",
        nvd_file(nvd(1, [cpe_match(versionEndExcluding="2"), cpe_match("b", "1")], metrics=RATED)),
        500,
    ),
    "cve.json": ("feeds", cve5(1, SERIES, {"version": "2.0", "status": "unaffected"}, defaultStatus="affected"), 500),
    "csaf.json": ("csaf", ADVISORY, 300),
    "list.csv": ("documents", text(ROWS), 200),
    "quoted.csv": ("documents", 'Parts\n\nName;Version;Notes\na;"1.0, 1.1";"x;\ny;2.0;""z"""\nb;10-Feb;\n', 200),
    "list.xlsx": ("documents", xlsx(ROWS), 5),
    "list.xls": ("documents", xls(ROWS), 5),
    "list.ods": ("documents", ods(ROWS), 5),
    "versions": ("versions", "1:2.0~rc1-3.el9\n1.2.4_git2030-r4\nv2.0.0-beta.1+b\n1.0.post1", 300),
    "vers": ("ranges", "vers:npm/>=1.0|<2.0|!=1.5|3.x", 500),
    "interval": ("ranges", "[1.0,2.0),(3,]", 500),
    "operators": ("ranges", "^1.2 || ~> 2.0, <= 2.9.* or 3 - 4", 500),
    "prose": ("ranges", "All versions from V1.0 through 2.5", 500),
}
"""By file name: the target, a valid input, and how many trials are quick."""


def damaged(data, draw):
    for _ in range(draw.randint(1, 3)):
        at, other = draw.randint(0, len(data)), draw.randint(0, len(data))
        inserted = draw.choice([b"", draw.choice(SIGNS), draw.randbytes(1), data[other : other + 6]])
        data = data[:at] + inserted + data[at + draw.choice([0, 1, len(inserted)]) :]
    return data


def saved(name, content):
    return as_bytes(yaml.safe_dump(content) if name.endswith(".yaml") else content)


@pytest.mark.parametrize("name", [name for name, (target, *_) in SEEDS.items() if target == "feeds"])
def test_each_feed_is_read_before_its_damage(site, name):
    """Otherwise its trials would pass without reaching the reader."""
    site.write(name, saved(name, SEEDS[name][1]))

    [line] = add(site, name="ours")

    assert line.result.feed.records and not line.result.feed.unreadable


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_input_is_no_fault_of_ours(name):
    target, content, trials = SEEDS[name]
    draw, rules, data = random.Random(name), rules_of(ROOT / "trust-roots" / "default", Policy()), saved(name, content)
    for _ in range(trials):
        if isinstance(content, dict) and draw.random() < 0.8:
            trial = with_one_value_changed(as_bytes(content), draw, lambda value: damaged(value, draw))
            trial = saved(name, json.loads(trial))
        else:
            trial = damaged(data, draw)
        TARGETS[target](name, {name: trial}, rules)
