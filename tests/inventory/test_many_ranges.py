"""Many stated versions against many stored ones: the indexes give what trying every pair gives, and try far fewer."""

from random import Random

import pytest

import kit
from kit.inventory import covers, csaf_findings, csaf_fit
from kit.inventory.csaf_fit import Advised, Candidate
from kit.inventory.csaf_index import Rack, bearing_on
from kit.inventory.csaf_judging import Said, judge, presumed
from kit.inventory.csaf_statements import About
from kit.model.record import Component, Finding, Target
from kit.model.stated_versions import takes_in
from kit.model.version_index import VersionIndex
from tests.csaf import advisory, branch, file_hash, flaw, inside, product, release
from tests.inventory.stores import bom, package, store_of, vulnerability

ECOSYSTEMS = ["npm", "deb", "rpm", "apk", "maven", "pypi", "cran", "generic"]
ENDINGS = ["-1", "-2", "-r1", "-RC1", "-rc1", "+b1", "+dfsg-1", "+really1.1-1", "~a", "_2", ".redhat-1", ".Final"]
CVES = "CVE-2031-10001", "CVE-2031-10002"
GROUPS = [*["known_affected"] * 5, "fixed", "fixed", "known_not_affected"]
SERIAL = "00000001-0000-4000-8000-000000000000"


def version(dice):
    if dice.random() < 0.04:
        return dice.choice(["latest", "3f2a9c1", "1.x", "1:v2", "1..2"])
    numbers = ".".join(str(dice.randrange(4)) for _ in range(dice.choice([1, 2, 2, 2, 3])))
    return dice.choice([*[""] * 8, "v", "1:"]) + numbers + dice.choice([*[""] * 20, *ENDINGS])


def stated(dice):
    one, other, series = version(dice), version(dice), f"{dice.randrange(4)}.{dice.randrange(4)}"
    shapes = [f">={one}|<{other}", f">{one}|<={other}", f"<={one}", f">{one}", f"{one}|{other}", f"!={one}"]
    shapes += [f">={series}|<={series}.2", f"{series}.*", f"<{one}|{series}.*|!={other}", f"^{series}", "*"]
    return one if dice.random() < 0.3 else f"vers:{dice.choice(ECOSYSTEMS)}/{dice.choice(shapes)}"


@pytest.mark.parametrize("seed", range(4))
def test_the_index_leaves_out_no_range_that_may_take_a_version_in(seed):
    dice, index = Random(seed), VersionIndex()
    ranges = {stated(dice) for _ in range(120)}
    for text in ranges:
        index.add(text, text)
    for _ in range(120):
        ecosystem, own = dice.choice([None, *ECOSYSTEMS]), version(dice)
        possible = {text for text in ranges if takes_in(text, ecosystem, own) is not False}
        assert possible <= set(index.near(ecosystem, own)), (ecosystem, own)


STATUSES = [("affected", "first"), ("affected", "last"), ("fixed", "first"), ("fixed", None), ("fixed", None)]
PRODUCTS = [None, Target(name="gateway"), Target(name="router")]


def some_statements(dice, ecosystem):
    """Each flaw names the package in a few ways, and mostly by versions that only imply others."""
    names = [{"purl": f"pkg:{ecosystem}/lib"}, {"purl": f"pkg:{ecosystem}/lib?arch=arm"}, {"purl": "pkg:hex/lib"}]
    names += [{}, {"cpes": ("cpe:/a:acme:lib",)}, {"cpes": ("cpe:/a:other:lib",)}, {"hashes": ("sha256:" + "a1" * 32,)}]
    for id_ in range(12):
        ways, products = dice.sample(names, dice.choice([1, 1, 3])), dice.sample(PRODUCTS, dice.choice([1, 1, 3]))
        statuses = dice.sample(STATUSES, 3) + dice.choice([[], [("affected", None), ("not_affected", None)]])
        for _ in range(dice.choice([1, 2, 4, 30])):
            at, (status, edge) = stated(dice) if dice.random() < 0.05 else version(dice), dice.choice(statuses)
            part = Target(name="lib", version=at, **dice.choice(ways))
            said = {"component": part, "product": dice.choice(products), "status": status, "edge": edge}
            yield Finding(id=str(id_), severity="high", **said)


def judged(package, statements, products, rule):
    lines = {}
    for one in sorted(statements, key=lambda one: one.number):
        if one.statement.product in products and (fit := package.fit(one.statement.component)):
            lines.setdefault(one.flaw, []).append(Said(one.statement, fit))
    return {flaw: found for flaw, some in lines.items() if (found := rule(some))}


@pytest.mark.parametrize("seed", range(16))
def test_a_versions_neighbours_are_judged_as_all_statements_are(seed):
    dice, ecosystem, implied = Random(seed), ECOSYSTEMS[seed % len(ECOSYSTEMS)], 0
    advised = [Advised("ACME-1", 1, *one) for one in enumerate(some_statements(dice, ecosystem))]
    rack, flaws = Rack("lib", advised), {one.flaw for one in advised}
    for _ in range(60):
        own, products = version(dice), [None, *dice.sample(PRODUCTS[1:], dice.randrange(3))]
        purl = dice.choice([None, f"pkg:{ecosystem}/lib@{own}", f"pkg:{ecosystem}/lib@{own}?arch=x86"])
        cpes = dice.choice([(), (), ("cpe:/a:acme:lib",), (f"cpe:/a:acme:lib:{dice.randrange(4)}",)])
        package = Candidate(Component(name="lib", version=own, purl=purl, cpes=cpes))
        shelves = list(rack.shelves(package, products[1:]))
        for rule, asked in (presumed, flaws), (judge, ()):
            slow = judged(package, advised, products, rule)
            assert judged(package, bearing_on(package, shelves, (), asked), products, rule) == slow, package.package
        implied += sum(not found.said.fit.place for found in slow.values())
    assert implied > 10


def sbom(number, at, *packages, kind="application"):
    document = bom(*packages, serialNumber=f"urn:uuid:{SERIAL}")
    document["metadata"]["component"] = {"type": kind, "bom-ref": "app", "name": "gateway", "version": at}
    document["vulnerabilities"] = [vulnerability(CVES[0], one["bom-ref"]) for one in packages]
    return {f"sbom{number}.json": document}


def listed(dice, ecosystem):
    at = version(dice)
    names = [{"purl": f"pkg:{ecosystem}/lib@{at}"}] * 3 + [{}, {"cpe": f"cpe:/a:acme:lib:{dice.randrange(4)}"}]
    digest = {"hashes": [{"alg": "SHA-256", "content": f"a{dice.randrange(9)}" * 32}]}
    return package("lib", at, **dice.choice(names) | dice.choice([{}, {}, digest]))


def named(product_id, name, at, **identifiers):
    leaf = product(product_id, f"{name} {at}", **identifiers)
    category = "product_version_range" if at.startswith("vers:") else "product_version"
    return branch("vendor", "Acme", branch("product_name", name, branch(category, at, leaf)))


def some_advisory(dice, ecosystem, number):
    names = [{"purl": f"pkg:{ecosystem}/lib"}] * 3 + [{}, {"cpe": "cpe:/a:acme:lib"}, {"hashes": file_hash("a1" * 32)}]
    parts = [named(f"p{n}", "lib", stated(dice), **dice.choice(names)) for n in range(8)]
    wholes = [named(f"w{n}", "gateway", stated(dice)) for n in range(4)]
    kinds = ["default_component_of"] * 4 + ["installed_on"]
    related = [inside(f"p{n}", f"w{n % 4}", dice.choice(kinds)) for n in range(8)]
    ids = [*(f"p{n}" for n in range(8)), *(f"w{n % 4}:p{n}" for n in range(8)), "w0"]
    flaws = []
    for cve in CVES:
        groups, statuses = GROUPS + dice.choice([[], [], ["first_affected", "last_affected", "first_fixed"]]), {}
        for one in dice.sample(ids, 5):
            statuses.setdefault(dice.choice(groups), []).append(one)
        flaws.append(flaw(cve, **statuses))
    return advisory(*flaws, id_=f"ACME-{number}", branches=parts + wholes, relationships=related)


def vex(refs_and_versions, state="not_affected"):
    affects = [{"ref": ref, "versions": [{"range": text}]} for ref, text in refs_and_versions]
    said = [vulnerability(CVES[0], "", affects=affects, analysis={"state": state})]
    return {"bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1, "vulnerabilities": said}


def some_site(seed):
    dice = Random(seed)
    ecosystem, documents = ECOSYSTEMS[seed % len(ECOSYSTEMS)], {}
    for number in range(12):
        packages = {one["bom-ref"]: one for one in (listed(dice, ecosystem) for _ in range(2))}
        documents |= sbom(number, version(dice), *packages.values(), kind=dice.choice(["application", "container"]))
    refs = [f"pkg:{ecosystem}/lib", "pkg:oci/gateway", "pkg:generic/gateway", f"urn:cdx:{SERIAL}/1#app"]
    for state in "not_affected", "in_triage":
        documents[f"{state}.json"] = vex([(dice.choice(refs), stated(dice)) for _ in range(8)], state=state)
    return documents | {f"advisory{n}.json": some_advisory(dice, ecosystem, n) for n in range(2)}


def try_every_pair(monkeypatch):
    def everything(index, *_):
        return [*index._always, *(item for _, item in index._outlines)]

    def about_all(findings, asked):
        package, racks = findings.statements.candidate(asked.number), findings.statements.racks[asked.number]
        statements = {one for rack in racks for one in rack.statements}
        return About(package.upgraded(asked.version) if asked.version else package, statements)

    monkeypatch.setattr(VersionIndex, "near", everything)
    monkeypatch.setattr(csaf_findings.CsafFindings, "_look_up", about_all)


@pytest.mark.parametrize("seed", range(16))
def test_answers_are_those_of_trying_every_pair(tmp_path, monkeypatch, seed):
    with store_of(tmp_path, some_site(seed)) as store:
        fast = kit.open(store.path).scan(all=True, trust_unsigned_vex=True)
        try_every_pair(monkeypatch)
        slow = kit.open(store.path).scan(all=True, trust_unsigned_vex=True)
    assert fast == slow
    assert any(match.finding.advisories for match in fast.matches) and any(match.vex for match in fast.matches)


def on_platforms(dice, ecosystem):
    """Each document lists some of them, at the stated version or another, and a few have no subject."""
    platforms = [(name, at) for name in ("gateway", "linux", "os", "unix", "windows") for at in ("1.0", "2.0")]
    wholes = [named(f"w{n}", *platform) for n, platform in enumerate(platforms)]
    names = [{"purl": f"pkg:{ecosystem}/lib"}] * 4 + [{}, {"cpe": "cpe:/a:acme:lib"}]
    parts = [
        named(f"p{n}", "lib", dice.choice([version, version, stated])(dice), **dice.choice(names)) for n in range(8)
    ]
    related = [inside(f"p{n}", f"w{m}", "installed_on") for n in range(8) for m in range(len(wholes))]
    groups, flaws, documents = [*GROUPS[4:], "first_affected", "last_affected", "first_fixed"], [], {}
    for number in range(6):
        statuses = {}
        for n in dice.sample(range(8), 6):
            statuses.setdefault(dice.choice(groups), []).extend(f"w{m}:p{n % 6}" for m in dice.sample(range(10), 3))
        flaws.append(flaw(f"CVE-2031-{20000 + number}", **statuses))
    for number in range(24):
        own = [package(name, at, "") for name, at in dice.sample(platforms[2:], dice.randrange(4))]
        documents |= sbom(number, dice.choice(["1.0", "3.0"]), listed(dice, ecosystem), *own)
        if number % 4 == 0:
            del documents[f"sbom{number}.json"]["metadata"]["component"]
    return documents | {"advisory.json": advisory(*flaws, branches=parts + wholes, relationships=related)}


@pytest.mark.parametrize("seed", range(8))
def test_platforms_that_are_taken_together_give_the_answers_of_each_alone(tmp_path, monkeypatch, seed):
    with store_of(tmp_path, on_platforms(Random(seed), ECOSYSTEMS[seed % len(ECOSYSTEMS)])) as store:
        fast = kit.open(store.path).scan(all=True)
        try_every_pair(monkeypatch)
        assert fast == kit.open(store.path).scan(all=True)
    assert any(match.finding.advisories for match in fast.matches)


def narrow(number):
    return f"vers:npm/>=1.{number}.0|<1.{number}.5"


def in_vex(count):
    return vex([("pkg:npm/lib", narrow(n)) for n in range(count)])


def in_one_flaw(count):
    ranges = [named(f"p{n}", "lib", narrow(n), purl="pkg:npm/lib") for n in range(count)]
    said = flaw(known_affected=[f"p{n}" for n in range(count)], fixed=["fix"])
    return advisory(said, branches=[*ranges, named("fix", "lib", "2.0.0", purl="pkg:npm/lib")])


def in_many_flaws(count):
    ranges = [named(f"p{n}", "lib", narrow(n), purl="pkg:npm/lib") for n in range(count)]
    fixes = [named(f"f{n}", "lib", f"1.{n}.5", purl="pkg:npm/lib") for n in range(count)]
    flaws = (flaw(f"CVE-2031-{20000 + n}", known_affected=[f"p{n}"], fixed=[f"f{n}"]) for n in range(count))
    return advisory(*flaws, branches=ranges + fixes)


def in_each_release(count):
    tree = [product("p", "other", purl="pkg:npm/other@1")]
    releases = [release(f"w{n}", "Acme", "gateway", f"1.{n}.1") for n in range(count)]
    related = [inside("p", f"w{n}") for n in range(count)]
    said = flaw(known_affected=[f"w{n}:p" for n in range(count)])
    return advisory(said, branches=releases, full_product_names=tree, relationships=related)


def in_old_fixes(count):
    """And in one that every release lacks."""
    fixes = [named(f"f{n}", "lib", f"0.{n}.5" if n else "2.0.0", purl="pkg:npm/lib") for n in range(count)]
    flaws = (flaw(f"CVE-2031-{20000 + n}", fixed=[f"w:f{n}"]) for n in range(count))
    related = [inside(f"f{n}", "w") for n in range(count)]
    return advisory(*flaws, branches=fixes, full_product_names=[product("w", "gateway")], relationships=related)


def edges(count):
    """The first affected version and the first fixed one of each release line."""
    ends = [(n, kind, patch) for n in range(count) for kind, patch in (("a", 0), ("f", 5))]
    return [named(f"{kind}{n}", "lib", f"1.{n}.{patch}", purl="pkg:npm/lib") for n, kind, patch in ends]


def implied_in_one_flaw(count):
    said = flaw(first_affected=[f"a{n}" for n in range(count)], first_fixed=[f"f{n}" for n in range(count)])
    return advisory(said, branches=edges(count))


def implied_in_many_flaws(count):
    flaws = (flaw(f"CVE-2031-{20000 + n}", first_affected=[f"a{n}"], first_fixed=[f"f{n}"]) for n in range(count))
    return advisory(*flaws, branches=edges(count))


def implied_by_fixes(count):
    fixes = [product(f"f{n}", f"lib-1.{n}.5", purl=f"pkg:npm/lib@1.{n}.5") for n in range(count)]
    said, related = flaw(fixed=[f"w:f{n}" for n in range(count)]), [inside(f"f{n}", "w") for n in range(count)]
    return advisory(said, full_product_names=[product("w", "gateway"), *fixes], relationships=related)


def implied_in_each_release(count):
    releases = [release(f"w{n}", "Acme", "gateway", f"1.{n}.1") for n in range(count)]
    said, related = flaw(fixed=[f"w{n}:f{n}" for n in range(count)]), [inside(f"f{n}", f"w{n}") for n in range(count)]
    return advisory(said, branches=releases + edges(count), relationships=related)


def implied_on_each_platform(count):
    """Every document lists the first, and says nothing of the others."""
    platforms = [product(f"w{n}", f"platform{n}" if n else "other") for n in range(count)]
    related = [inside(f"{kind}{n}", f"w{n}", "installed_on") for n in range(count) for kind in "af"]
    starts, fixes = ([f"w{n}:{kind}{n}" for n in range(count)] for kind in "af")
    said = flaw(first_affected=starts, first_fixed=fixes)
    return advisory(said, branches=edges(count), full_product_names=platforms, relationships=related)


def on_every_platform(count):
    platforms = [product(f"w{n}", f"platform{n}") for n in range(count)]
    related = [inside("p", f"w{n}", "installed_on") for n in range(count)]
    said, part = flaw(known_affected=[f"w{n}:p" for n in range(count)]), named("p", "lib", "vers:npm/<2.0.0")
    return advisory(said, branches=[part], full_product_names=platforms, relationships=related)


def scanned(folder, statements, count):
    documents = {"said.json": statements(count)}
    for n in range(count):
        own, shared = package("lib", f"1.{n}.1", f"pkg:npm/lib@1.{n}.1"), package("other", "1", "pkg:npm/other@1")
        documents |= sbom(n, f"1.{n}.1", own, shared)
    with store_of(folder, documents) as store:
        answer = kit.open(store.path).scan(all=True, trust_unsigned_vex=True)
    assert sum(bool(match.finding.advisories or match.vex) for match in answer.matches) == count
    return answer


@pytest.mark.parametrize("statements", [in_vex, in_one_flaw, in_many_flaws, in_each_release, in_old_fixes])
def test_a_version_meets_only_the_statements_near_it(tmp_path, monkeypatch, statements):
    count, tried = 40, []
    for module in covers, csaf_fit:
        monkeypatch.setattr(module, "takes_in", lambda *pair: tried.append(pair) or takes_in(*pair))
    scanned(tmp_path, statements, count)
    assert count <= len(tried) <= 10 * count


def test_what_is_said_of_many_unlisted_platforms_is_judged_once(tmp_path, monkeypatch):
    lines = []
    monkeypatch.setattr(csaf_findings, "judge", lambda some: lines.extend(some) or judge(some))
    scanned(tmp_path, on_every_platform, 40)
    assert len(lines) == 40


@pytest.mark.parametrize(
    "statements",
    [implied_in_one_flaw, implied_in_many_flaws, implied_by_fixes, implied_in_each_release, implied_on_each_platform],
)
def test_twice_the_implied_versions_and_statements_take_twice_the_comparisons(tmp_path, monkeypatch, statements):
    tried, counts = [], []
    monkeypatch.setattr(csaf_fit, "takes_in", lambda *pair: tried.append(pair) or takes_in(*pair))
    for count in 40, 80:
        (folder := tmp_path / str(count)).mkdir()
        upgrades = scanned(folder, statements, count).summary.upgrades
        assert {(one.component.version, one.version) for one in upgrades} == {
            (f"1.{n}.1", f"1.{n}.5") for n in range(count)
        }
        counts.append(len(tried) - sum(counts))
    assert counts[0] < counts[1] < 2.3 * counts[0]
