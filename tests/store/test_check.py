import random
from unittest.mock import ANY

import pytest

from tests.documents import cyclonedx, spdx
from tests.inventory.stores import vulnerability

FINDING = vulnerability("CVE-2021-44228", "log4j", analysis={"state": "not_affected"})


@pytest.fixture
def stored(site):
    site.write("a.json", cyclonedx(vulnerabilities=[FINDING]), signed_by=site.trust())
    site.write("b.json", spdx("relay"))
    site.write("broken.json", "{")
    site.ingest()
    return site


def flip(site, table, column, seed=1):
    [(value,)] = site.rows(f"SELECT {column} FROM {table} ORDER BY length({column}) DESC, 1 DESC LIMIT 1")
    if isinstance(value, int):
        changed = value ^ 64
    else:
        damaged = bytearray(value.encode() if isinstance(value, str) else value)
        damaged[random.Random(seed).randrange(len(damaged) // 4, len(damaged))] ^= 1
        changed = damaged.decode() if isinstance(value, str) else bytes(damaged)
    site.rows(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", changed, value)


def check(site, *options):
    return site.json("store", "check", *options, schema="store-check-output")


def damage(run):
    return [(line["damage"]["part"], line["damage"]["repaired"]) for line in run.lines if "damage" in line]


def answers(site):
    return [
        site.run(*question, "--json").stdout
        for question in (["list"], ["find", "log4j-core"], ["find", "CVE-2021-44228"])
    ]


def test_an_intact_store_is_not_written_to(stored):
    before = stored.store.read_bytes()

    assert check(stored).lines == [
        {"summary": {"documents": 2, "originals": 4, "verdicts": 3, "entries": 1, "historyHash": ANY}}
    ]
    assert stored.store.read_bytes() == before


@pytest.mark.parametrize(
    ("table", "column", "part"),
    [
        ("records", "packed", "record"),
        ("documents", "is_empty", "record"),
        ("documents", "summary", "record"),
        ("products", "name", "record"),
        ("documents", "hash", "record"),
        ("arrivals", "provenance", "arrival"),
        ("arrivals", "input", "arrival"),
        ("packages", "body", "index"),
        ("package_names", "name", "index"),
        ("licenses", "text", "index"),
        ("marks", "lines", "index"),
        ("marks", "stop", "index"),
        ("occurrences", "key", "index"),
        ("contents", "packages", "index"),
        ("contents", "parents", "index"),
        ("findings", "body", "index"),
        ("finding_names", "name", "index"),
        ("statements", "number", "index"),
    ],
)
def test_what_is_derived_is_rebuilt(stored, table, column, part):
    expected = answers(stored)
    flip(stored, table, column)

    assert (part, False) in damage(check(stored, "--dry-run"))
    repairing = check(stored)

    assert (repairing.status, repairing.error["code"]) == (1, "E4005")
    assert (part, True) in damage(repairing)
    assert check(stored).status == 0
    assert answers(stored) == expected


def test_a_damaged_original_is_named_and_the_next_ingest_replaces_it(stored):
    flip(stored, "blobs", "packed")

    run = check(stored)

    assert damage(run) == [("original", False)]
    assert run.lines[0]["damage"]["inputs"] in (["a.json"], ["b.json"])
    stored.ingest()
    assert check(stored).status == 0


@pytest.mark.parametrize(
    "edit",
    [
        'UPDATE rules SET basis = CAST(replace(basis, \'"kitHash":"b3:\', \'"kitHash":"b3:0\') AS BLOB)',
        "UPDATE rules SET root_outline = CAST(replace(root_outline, '1', '2') AS BLOB)",
        "UPDATE runs SET as_of = '2020-01-01T00:00:00Z'",
    ],
)
def test_a_change_to_what_a_run_judged_by_is_named(stored, edit):
    stored.rows(edit)

    assert ("verdict", False) in damage(check(stored))


def test_recheck_replaces_a_damaged_verdict_and_the_history_still_names_it(stored):
    expected = answers(stored)
    flip(stored, "verdicts", "line")

    assert ("verdict", False) in damage(check(stored))
    stored.run("recheck", "--trust-root", "root")

    assert damage(check(stored)) == [("verdict", False), ("history", False)]
    assert answers(stored) == expected


def test_a_flipped_bit_anywhere_in_the_file_is_found_or_changes_no_answer(stored):
    expected, intact = answers(stored), stored.store.read_bytes()
    used = [offset for offset, byte in enumerate(intact) if byte]
    draw = random.Random(4)

    for offset in draw.sample(used, 12):
        damaged = bytearray(intact)
        damaged[offset] ^= 1 << draw.randrange(8)
        stored.store.write_bytes(damaged)

        run = check(stored, "--dry-run")

        assert answers(stored) == expected if run.status == 0 else run.error["code"] in ("E4005", "E4006"), offset


@pytest.mark.parametrize("name", ["keys", "grants", "grants_root", "trust_root", "root_seal"])
def test_a_change_to_what_is_kept_of_the_trust_root_is_named(site, name):
    site.write("a.json", cyclonedx(), signed_by=site.trust())
    site.ingest()
    site.rows("UPDATE settings SET value = CAST(replace(value, '1', '2') || ' ' AS BLOB) WHERE name = ?", name)

    assert damage(check(site)) == [("trust", False)]
    assert site.run("trust", "reset", "root").status == check(site).status == 0
