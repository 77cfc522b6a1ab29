import pytest

import kit
from tests.inventory.deliveries import BROKEN, release

GOOD, OTHER = release(), release("printer")
MALFORMED = release(components=[{"type": "library", "name": 7}, 5])
EMPTY = release(components=[])

STORIES = {
    "rejected": ([{"a.json": BROKEN}], 1),
    "two different files of one name": ([{"a.json": BROKEN}, {"a.json": "["}], 2),
    "the same bytes again": ([{"a.json": BROKEN}, {"a.json": BROKEN}], 1),
    "unreadable, and anybody's name": ([{"a.json": BROKEN}, {"a.json": GOOD}], 1),
    "unreadable, in a supplier's folder": ([{"acme/a.json": BROKEN}, {"acme/a.json": GOOD}], 0),
    "another name": ([{"acme/a.json": BROKEN}, {"acme/b.json": GOOD}], 1),
    "an update was rejected": ([{"acme/a.json": GOOD}, {"acme/a.json": BROKEN}], 1),
    "the old one came again": ([{"acme/a.json": GOOD}, {"acme/a.json": BROKEN}, {"acme/a.json": GOOD}], 1),
    "malformed, then the same release": ([{"a.json": MALFORMED}, {"a.json": GOOD}], 0),
    "malformed, then another product": ([{"acme/a.json": MALFORMED}, {"acme/a.json": OTHER}], 1),
    "a bad signature, then none": ([{"a.json": (GOOD, "stranger")}, {"a.json": GOOD}], 1),
    "a bad signature, then a good one": ([{"a.json": (GOOD, "stranger")}, {"b.json": (GOOD, "acme")}], 0),
    "a bad signature, then the next release": (
        [{"acme/a.json": (GOOD, "stranger")}, {"acme/a.json": (release(version="2"), "acme")}],
        1,
    ),
    "a bad signature, then a correction": (
        [{"a.json": (GOOD, "stranger")}, {"a.json": (release(library="2"), "acme")}],
        0,
    ),
    "empty": ([{"a.json": EMPTY}], 1),
    "empty, then filled": ([{"a.json": EMPTY}, {"a.json": GOOD}], 0),
    "empty, then another product": ([{"acme/a.json": EMPTY}, {"acme/a.json": OTHER}], 1),
    "a PDF named as an SBOM": ([{"a.json": GOOD, "Pump_SBOM_v2.PDF": "%PDF-1.7"}], 1),
    "a manual": ([{"a.json": GOOD, "manual.pdf": "%PDF-1.7", "bombay.txt": "x"}], 0),
    "a document in a wrapper that is not read": (
        [{"a.json": GOOD, "b.cdx.json.lz4": b"\x04\x22\x4d\x18" + bytes(40)}],
        1,
    ),
    "an encrypted archive": ([{"a.json": GOOD, "drop.tar.gz.age": b"age-encryption.org/v1\n" + bytes(40)}], 1),
    "an archive that cannot be opened": ([{"a.json": GOOD, "drop.7z": b"7z\xbc\xaf\x27\x1c" + bytes(40)}], 1),
}


@pytest.mark.parametrize(("deliveries", "open_gaps"), STORIES.values(), ids=STORIES)
def test_what_opens_and_closes_a_gap(vendors, deliveries, open_gaps):
    summary = vendors.deliver(*deliveries).find("absent").summary

    assert (len(summary.blind_spots.gaps), summary.exit_status) == (open_gaps, 21 if open_gaps else 0)


def test_the_command_shown_closes_that_gap_and_not_the_next_file_of_its_name(site):
    site.write("a.json", GOOD)
    site.write("sbom.pdf", "%PDF-1.7 first")
    site.ingest()
    [line] = site.json("list", "--gaps").lines
    assert line["gap"]["dismiss"] in site.run("find", "absent").text
    assert site.run("find", "absent", "--exit-code").status == 21

    assert site.run(*line["gap"]["dismiss"].split()[1:]).status == 0

    site.ingest()
    assert site.run("find", "absent", "--exit-code").status == 0
    site.write("sbom.pdf", "%PDF-1.7 second")
    site.ingest()
    assert site.run("find", "absent", "--exit-code").status == 21


@pytest.mark.parametrize(("ref", "reason", "code"), [("absent.json", "x", "E4002"), ("a.json", " ", "E4001")])
def test_a_dismissal_needs_a_file_and_a_reason(vendors, ref, reason, code):
    site = vendors.deliver({"a.json": BROKEN})

    with pytest.raises(kit.KitError) as raised:
        site.store_dismiss(ref, reason=reason)

    assert (raised.value.code, len(site.list_gaps())) == (code, 1)


def test_a_match_comes_before_a_gap_and_a_filter_is_one(vendors):
    site = vendors.deliver({"a.json": GOOD})

    assert [site.find("lib", verified=only).summary.exit_status for only in (False, True)] == [20, 21]


@pytest.fixture
def stopped(vendors, monkeypatch):
    """An ingest that stored `a.json`, and not `b.json` and `c.json`."""
    monkeypatch.setattr("kit.ingest.batch._COMMIT_BYTES", 1)
    monkeypatch.setattr("kit.ingest.batch._TASK_BYTES", 1)
    run = vendors.site.iter_ingest(vendors.write({f"{name}.json": release(name) for name in "abc"}))
    next(run)
    run.close()
    return vendors


def test_an_unfinished_ingest_is_a_gap_until_its_own_files_are_all_in(stopped):
    def waiting(files):
        return [(gap.input, gap.files) for gap in stopped.deliver(files).list_gaps()]

    assert waiting({"b.json": release("another supplier's")}) == [("b.json", 2)]
    assert waiting({"b.json": release("b")}) == [("c.json", 1)]
    assert waiting({"c.json": release("c")}) == []
    assert [entry.finished for entry in stopped.site.history()] == [False, True, True, True]
    assert stopped.site.store_check().entries == 4


def test_an_unfinished_ingest_can_be_dismissed(stopped):
    [gap] = stopped.site.list_gaps()

    stopped.site.store_dismiss(gap.dismiss.split()[3], reason="The stick was the wrong one.")

    assert stopped.site.find("absent").summary.exit_status == 0


def test_a_dismissal_does_not_cover_a_later_revocation(vendors):
    site = vendors.deliver({"a.json": (release(), "stranger")})
    site.store_dismiss("a.json", reason="We asked for another signature")
    vendors.deliver({"a.json": (release(), "acme")})

    vendors.revoke("acme")

    assert [gap.code for gap in site.list_gaps()] == ["E2005"]
