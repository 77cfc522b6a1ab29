"""Every answer, over random deliveries and decisions, is that of the plain model."""

import json
from collections import Counter
from urllib.parse import urlencode

import msgspec
import pytest

from kit.inventory.answer import Answer
from tests.contract.documents import id_of
from tests.contract.model import CLEARING, CVES, FED, A, B
from tests.contract.playing import Play, seeds
from tests.server.serving import serving

TERMS = "lib", A, B, FED
FILTERS = "latest", "all", "verified", "trust_unsigned_vex"


def named(file):
    return file.input, id_of(file.document)


def check_answer(play, answer, term, **options):
    matches, left_out, status = play.model.find(term, **options)
    seen = Counter(
        (
            *(match.input, match.input_hash, match.release.product, match.release.version),
            *(match.newer_release, match.standing, match.provenance.verified, match.state),
            None if match.state == "statement" else (match.component.name, match.component.version),
            frozenset({match.decision.entry, *match.decision.further_entries} if match.decision else ()),
        )
        for match in answer.matches
    )
    expected = Counter(
        (*named(file), *release, newer, standing, bool(play.model.key(file)), state, package, frozenset(entries or ()))
        for file, release, newer, standing, package, state, entries in matches
    )
    assert (seen - expected, expected - seen) == ({}, {}), (term, options)
    summary, spots = answer.summary, answer.summary.blind_spots
    assert [summary.retired, summary.superseded, summary.older, spots.unverified] == list(left_out.values())
    assert {(gap.input, gap.input_hash) for gap in spots.gaps} == {named(file) for file, _ in play.model.gaps()}
    assert summary.exit_status == status, (term, options)


def check_find(play, term):
    options = {name: True for name in FILTERS if play.random.random() < 0.25}
    if play.products() and play.random.random() < 0.25:
        options["products"] = [play.random.choice(play.products())]
    check_answer(play, play.site.find(term, **options), term, **options)


def check_lists(play):
    model = play.model
    assert {
        (one.input, one.input_hash): (one.release.product, one.release.version, one.standing, one.open_vulnerabilities)
        for one in play.site.list()
    } == {
        named(file): (*model.release(file), model.standing(file), len({f[1] for f in model.open_findings(file)}))
        for file in model.files()
    }
    still_open = {}
    for file in model.files():
        if file.document.kind != "vex" and not model.is_retired(file):
            found = [] if model.standing(file) else model.open_findings(file)
            flaws = {(frozenset(CVES[one.vulnerability]), one.package) for one in found}
            still_open.setdefault(model.release(file), set()).update(flaws)
    assert {
        (product.name, release.version): release.open_findings
        for product in play.site.product_list().products
        for release in product.releases
    } == {release: len(flaws) for release, flaws in still_open.items()}


def states_of(play, file, trusting):
    return {(one.vulnerability, one.package[0]): play.model.state(one, trusting) for one in play.model.findings(file)}


def check_export(play, file, trusting):
    [exported] = play.site.export(id_of(file.document), trust_unsigned_vex=trusting).files
    document = json.loads(exported.content)
    packages = {one["bom-ref"]: (one["name"], one["version"]) for one in document.get("components", [])}
    seen = {}
    for entry in document.get("vulnerabilities", []):
        [state] = [one["value"] for one in entry["properties"] if one["name"] == "ingest-kit:state"]
        assert (entry.get("analysis", {}).get("state") in ("resolved", *CLEARING)) == (state == "overruled"), entry
        seen |= {(entry["id"], packages[affected["ref"]][0]): state for affected in entry["affects"]}
    assert (set(packages.values()), seen) == (set(file.document.packages), states_of(play, file, trusting))


def check_diff(play, old, new, trusting):
    changes = play.site.diff(id_of(old.document), id_of(new.document), trust_unsigned_vex=trusting).changes
    was, now = dict(old.document.packages), dict(new.document.packages)
    assert {
        one.name: (one.before and one.before.version, one.after and one.after.version)
        for one in changes
        if one.before or one.after
    } == {name: (was.get(name), now.get(name)) for name in was | now if was.get(name) != now.get(name)}
    before, after = states_of(play, old, trusting), states_of(play, new, trusting)
    told = set()
    for change in changes:
        sides = (change.finding_before, change.state_before, before), (change.finding_after, change.state_after, after)
        for finding, state, states in sides:
            if finding:
                assert states[finding.id, change.name] == state
                told.add(change.name)
    for name in {change.name for change in changes if change.kind == "finding_removed"} & {key[1] for key in after}:
        assert any(change.finding_after and change.name == name for change in changes), "what is left must be told"
    # A package has one finding at most. Each change of the flaws that are open in it must be told.
    old_flaws, new_flaws = ({key[1]: (CVES[key[0]], state) for key, state in side.items()} for side in (before, after))
    assert told >= {name for name in was | now if old_flaws.get(name) != new_flaws.get(name)}


def check_documents(play, most):
    """Those with one name, since an ID does not say under which one a document is to be judged."""
    names = Counter(file.document for file in play.model.files())
    files = [file for file in play.model.files() if names[file.document] == 1 and file.document.kind != "vex"]
    chosen = play.random.sample(files, min(most, len(files)))
    for old, new in zip(chosen, chosen[1:] + chosen[:1], strict=True):
        check_export(play, old, trusting := play.random.random() < 0.3)
        check_diff(play, old, new, trusting)


@pytest.fixture
def play(tmp_path, seed):
    play = Play(tmp_path, seed)
    yield play
    print(*play.moves, sep="\n")  # noqa: T201 - pytest shows it after a failure.


@pytest.mark.parametrize("seed", seeds(20))
def test_each_move_leaves_the_site_as_it_leaves_the_model(play):
    for _ in range(40):
        play.move()
        check_find(play, play.random.choice(TERMS))
        check_lists(play)
    play.site.store_check(expect_history_hash=play.random.choice(play.site.history()).hash)


@pytest.mark.parametrize("seed", [1_000_000 + seed for seed in seeds(6)])
def test_all_commands_and_the_service_give_the_models_answers(play):
    for _ in range(50):
        play.move()

    for term in TERMS * 4:
        check_find(play, term)
    check_lists(play)
    check_documents(play, 12)
    with serving(play.place) as server:
        for term in TERMS:
            for query, options in ({}, {}), ({"trustUnsignedVex": "true"}, {"trust_unsigned_vex": True}):
                *lines, last = server.ask("GET", "/v1/find?" + urlencode({"term": term} | query)).lines
                answer = msgspec.convert({"matches": [line["match"] for line in lines]} | last, Answer)
                check_answer(play, answer, term, **options)
