"""Many stated versions against many stored ones: the indexes give what trying every pair gives, and try far fewer."""

from random import Random

import pytest

import kit
from kit.inventory import covers, csaf_findings, csaf_fit, csaf_statements
from kit.inventory.csaf_index import Advised, Shelf
from kit.model.product_keys import keys_of_target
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


@pytest.mark.parametrize("seed", range(4))
def test_the_shelf_leaves_out_no_edge_that_may_reach_a_version(seed):
    dice, edges = Random(seed), [("affected", "first", -1), ("affected", "last", 1), ("fixed", "first", 1)]
    said = [(Target(name="lib", version=version(dice), purl=None), *dice.choice(edges)) for _ in range(120)]
    advised = [
        Advised("ACME-1", 1, n, Finding(id=str(n), severity="high", component=target, status=status, edge=edge))
        for n, (target, status, edge, _) in enumerate(said)
    ]
    shelf = Shelf(min(keys_of_target(said[0][0])), advised)
    for _ in range(120):
        ecosystem, own = dice.choice([None, *ECOSYSTEMS]), version(dice)
        stored = csaf_fit.Candidate(Component(name="lib", version=own, purl=ecosystem and f"pkg:{ecosystem}/lib@{own}"))
        reaching = {advised[n].flaw for n, (target, *_, order) in enumerate(said) if stored.fit(target).order == order}
        assert reaching <= shelf.inferring(stored), (ecosystem, own)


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

    monkeypatch.setattr(VersionIndex, "near", everything)
    monkeypatch.setattr(csaf_statements, "bearing_on", lambda _, shelves: {one for s in shelves for one in s._all})
    monkeypatch.setattr(csaf_findings._Document, "products", lambda _, about: about.by_product)


@pytest.mark.parametrize("seed", range(16))
def test_answers_are_those_of_trying_every_pair(tmp_path, monkeypatch, seed):
    with store_of(tmp_path, some_site(seed)) as store:
        fast = kit.open(store.path).scan(all=True, trust_unsigned_vex=True)
        try_every_pair(monkeypatch)
        slow = kit.open(store.path).scan(all=True, trust_unsigned_vex=True)
    assert fast == slow
    assert any(match.finding.advisories for match in fast.matches) and any(match.vex for match in fast.matches)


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


@pytest.mark.parametrize("statements", [in_vex, in_one_flaw, in_many_flaws, in_each_release, in_old_fixes])
def test_a_version_meets_only_the_statements_near_it(tmp_path, monkeypatch, statements):
    count, documents, tried = 40, {}, []
    for n in range(count):
        own, shared = package("lib", f"1.{n}.1", f"pkg:npm/lib@1.{n}.1"), package("other", "1", "pkg:npm/other@1")
        documents |= sbom(n, f"1.{n}.1", own, shared)
    for module in covers, csaf_fit:
        monkeypatch.setattr(module, "takes_in", lambda *pair: tried.append(pair) or takes_in(*pair))
    with store_of(tmp_path, documents | {"said.json": statements(count)}) as store:
        found = kit.open(store.path).scan(all=True, trust_unsigned_vex=True).matches
    assert sum(bool(match.finding.advisories or match.vex) for match in found) == count
    assert count <= len(tried) <= 6 * count
