"""A released folder ingests again with the same verdicts, and says what it holds besides."""

import errno
import gzip
import json
import os
import resource
import subprocess
import sys
from random import Random

import pytest

import kit
from kit import disk
from kit.export.file_names import folded
from tests.documents import cyclonedx
from tests.export.gate import BROKEN, Gate, bom, signed, tree, zipped
from tests.site import SHARED, dsse, environment, finish, needs_shared, statement
from tests.trust import vendors
from tests.trust.schemes import SCHEMES


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def accepted(verdicts):
    return {name: verdict for name, verdict in verdicts.items() if verdict.result}


def essence(verdicts):
    """All of the accepted verdicts but their names."""
    results = (verdict.result for verdict in verdicts if verdict.result)
    return {repr((one.diagnostics.input_hash, one.output, one.warnings)) for one in results}


def caveats(released):
    return [(one.kind, one.file, one.input, one.code) for one in released.caveats]


def line(product):
    return json.dumps(cyclonedx(product)).encode()


def listed(key, folder, files):
    inside = files | signed(key, {"SHA256SUMS": vendors.sums(files)})
    return {folder + name: data for name, data in inside.items()}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_keeps_its_verdict_and_scope(gate, scheme):
    vendor = SCHEMES[scheme][1]()
    gate.add(vendor.public, keyless=vendor.keyless, scopes=["acme/*"])
    good = vendor.deliver("acme/app.cdx.json", cyclonedx())
    first = gate.deliver(good | vendor.deliver("birch/app.cdx.json", cyclonedx("misplaced")))

    released, again = gate.release()

    assert tree(gate.out) == good
    assert again == accepted(first)
    assert again["acme/app.cdx.json"].result.output.provenance.signers[0].scope == "acme/*"
    assert [(one.input, one.code) for one in released.left_out] == [("birch/app.cdx.json", "E4008")]

    second = gate.deliver(vendor.deliver("acme/app.cdx.json", json.loads(bom("gateway", "2.0.0"))))
    released, again = gate.release("both")

    assert (len(again), released.caveats) == (2, [])
    assert again["acme/app.cdx.json"] == second["acme/app.cdx.json"]
    assert essence(again.values()) == essence([*first.values(), *second.values()])


def test_files_as_people_save_them_come_out_byte_for_byte(gate):
    files = {
        "acme/utf16.json": bom("a").decode().encode("utf-16"),
        "acme/Prüfung 1/bom.JSON": b"\xef\xbb\xbf" + bom("b").replace(b"\n", b"\r\n"),
        "acme/.well-known/-sbom.json.gz": gzip.compress(bom("c")),
        "acme/parts.csv": b"Component;Version\r\nzlib;1.2.11\r\n",
    }
    files = signed(gate.trust(), files)
    first = gate.deliver(files | {"acme/manual.pdf": b"%PDF-1.7", "acme/.DS_Store": b"\0"})

    assert gate.release()[1] == accepted(first)
    assert tree(gate.out) == files


@pytest.mark.parametrize("with_checksum", [False, True])
def test_an_unsigned_archive_is_taken_apart_and_its_members_keep_their_names(gate, with_checksum):
    key = gate.trust(scopes=["acme/*"])
    archive = zipped(
        {"bad.json": BROKEN, "in.zip": zipped(signed(key, {"b.json": bom("b")})), **signed(key, {"x/a.json": bom("a")})}
    )
    checksum = {"acme/d.zip.sha256": vendors.sums({"d.zip": archive})} if with_checksum else {}
    first = gate.deliver({"acme/d.zip": archive, **checksum})

    released, again = gate.release()

    assert again.keys() == {"acme/d.zip!/x/a.json", "acme/d.zip!/in.zip!/b.json"}
    assert essence(again.values()) == essence(first.values())
    assert not released.caveats
    assert not any(BROKEN in data for data in tree(gate.out).values())


def test_a_signed_archive_stays_whole_and_its_rejected_member_is_named(gate):
    files = signed(gate.trust(scopes=["acme/*"]), {"acme/d.zip": zipped({"a.json": bom("a"), "bad.json": BROKEN})})
    first = gate.deliver(files)

    released, again = gate.release()

    assert (tree(gate.out), again) == (files, first)
    assert caveats(released) == [("holds", "acme/d.zip", "acme/d.zip!/bad.json", "E2008")]


@pytest.mark.parametrize(("name", "separator"), [("x.jsonl", b"\r\n"), ("x.json", b"")])
def test_documents_of_one_file_keep_their_numbers(gate, name, separator):
    bad = json.dumps(json.loads(BROKEN)).encode()
    whole = separator.join([line("a"), bad, line("c")])
    first = gate.deliver({f"plain/{name}": whole, **signed(gate.trust(), {f"signed/{name}": whole})})

    released, again = gate.release()

    assert accepted(again) == accepted(first)
    assert sorted(tree(gate.out)) == [f"plain/{name}", f"plain/{name}#3", f"signed/{name}", f"signed/{name}.sig"]
    assert caveats(released) == [("holds", f"signed/{name}", f"signed/{name}#2", "E2008")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_unsigned_list_loses_its_lines_about_documents_that_stay_behind(gate, encoding):
    files = {"a.json": bom("a"), "bad.json": BROKEN}
    sums = vendors.sums(files | {"absent.json": b"", "app.bin": b""}).decode().replace("\n", "\r\n")
    first = gate.deliver(files | {"SHA256SUMS": sums.encode(encoding)})

    released, again = gate.release()

    assert again == accepted(first)
    assert tree(gate.out)["SHA256SUMS"].split()[1::2] == [b"a.json", b"app.bin"]
    assert caveats(released) == [("trimmed", "SHA256SUMS", None, None)]


def test_a_signed_list_stays_whole_and_what_it_misses_is_named(gate):
    files = listed(gate.trust(), "acme/", {"a.json": bom("a"), "bad.json": BROKEN, "absent.json": b"{}"})
    del files["acme/absent.json"]
    first = gate.deliver(files)

    released, again = gate.release()

    assert accepted(again) == accepted(first)
    assert tree(gate.out).keys() == files.keys() - {"acme/bad.json"}
    assert caveats(released) == [
        ("names", "acme/SHA256SUMS", "acme/absent.json", "E4002"),
        ("names", "acme/SHA256SUMS", "acme/bad.json", "E2008"),
    ]


def test_attestations_that_are_paired_by_digest_and_hold_an_sbom(gate):
    key, data = gate.trust(), bom("a")
    held = json.dumps(dsse(statement(cyclonedx("inner")), key)).encode()
    download = vendors.provenance(key, {"built.json": data}) + held
    first = gate.deliver({"acme/renamed.json": data, f"acme/sha256:{vendors.sha256(data)}.jsonl": download})

    released, again = gate.release()

    assert sorted(tree(gate.out)) == ["acme/renamed.json", f"acme/sha256_{vendors.sha256(data)}.jsonl"]
    assert len(essence(first.values())) == len(again) == 2
    assert essence(again.values()) == essence(first.values())
    assert not released.caveats


def test_two_deliveries_with_signed_lists_each_stay_complete(gate):
    key = gate.trust(scopes=["acme/*"])
    for version in "1.0.0", "2.0.0":
        last = gate.deliver(listed(key, "acme/", {"a.json": bom("a", version), "same.json": bom("b")}))

    released, again = gate.release()

    assert len(accepted(again)) == len(again) == 4
    assert again.items() >= last.items()
    assert not released.caveats


def test_a_list_that_came_again_with_a_new_signature(gate):
    key, files = gate.trust(), {"a.json": bom("a"), "b.json": bom("b")}
    first = gate.deliver(listed(key, "acme/", files))
    gate.deliver({name: data for name, data in listed(key, "acme/", files).items() if name != "acme/b.json"})

    released, again = gate.release()

    assert essence(again.values()) == essence(first.values())
    assert released.summary.complete


def test_a_document_gains_no_side_file_of_another_delivery(gate):
    first = gate.deliver({"acme/a.json": bom("a")})
    second = gate.deliver(listed(gate.trust(), "acme/", {"a.json": BROKEN, "b.json": bom("b")}))

    _, again = gate.release()

    assert {one.result.diagnostics.input_hash for one in accepted(again).values()} == {
        first["acme/a.json"].diagnostics.input_hash,
        second["acme/b.json"].diagnostics.input_hash,
    }


def test_a_document_that_cannot_move_is_left_out_and_fails_the_command(site):
    key = site.trust(None, "--scope", "acme/a.json")
    for version in "1.0.0", "2.0.0":
        site.write("acme/a.json", bom("a", version), signed_by=key)
        site.ingest()

    run = site.json("export", "--accepted", "--output", "out")

    assert (run.status, run.lines[1]["leftOut"]["reason"], run.lines[-1]["summary"]["complete"]) == (
        5,
        "no_place",
        False,
    )
    assert "--run" in site.run("export", "--accepted", "--output", "text").text
    assert site.run("export", "--accepted", "--run", "1", "--output", "first").status == 0
    assert (site.folder / "first/acme/a.json").read_bytes() == bom("a")


AWKWARD = [
    *("a.json", "A.json", "é.json", "e\u0301.json", "a:b.json", "a?b.json", "nul.json", "COM1/x.json", "dot./x.json"),
    *("b.json", "b.json/c.json", "x" * 300 + ".json", "deep/" * 900 + "x.json", "line\nbreak.json"),
]


def assert_portable(folder):
    names = list(tree(folder))
    assert len(set(map(folded, names))) == len(names)
    for part in (part for name in names for part in name.split("/")):
        assert not set(part) & set('<>:"\\|?*\n'), part
        assert part[-1] not in ". "
        assert part.split(".")[0].lower() not in ("nul", "com1")


@pytest.mark.parametrize("by_list", [False, True])
def test_names_that_collide_or_are_unusable_keep_their_verdicts(gate, by_list):
    key = gate.trust(scopes=["acme/*"])
    files = {name: bom(f"p{number}") for number, name in enumerate(AWKWARD) if not (by_list and "\n" in name)}
    first = gate.deliver({"acme/d.zip": zipped(listed(key, "", files) if by_list else signed(key, files))})

    released, again = gate.release()

    assert_portable(gate.out)
    assert len(accepted(first)) == len(again) == len(files)
    assert essence(again.values()) == essence(first.values())
    assert {one.path for one in released.documents} == again.keys()


def test_no_name_leaves_the_folder(gate):
    names = "../../up.json", "/tmp/absolute.json", "..\\..\\back.json", "C:/drive.json"
    first = gate.deliver({"d.zip": zipped({name: bom(f"p{number}") for number, name in enumerate(names)})})
    before = tree(gate.folder).keys()

    _, again = gate.release()

    assert essence(again.values()) == essence(first.values())
    assert [name.split("/")[:2] for name in tree(gate.folder).keys() - before] == [["out", "d.zip!"]] * 4


def test_what_was_revoked_or_removed_since_the_run_stays_behind(gate):
    key = gate.trust()
    gate.deliver({"kept.json": bom("a"), "gone.json": bom("b"), **signed(key, {"revoked.json": bom("c")})})
    gate.site.store_remove("gone.json", reason="Sent by mistake")
    gate.revoke(gate.root.content.entries[0].id)
    gate.site.recheck()

    released, _ = gate.release(run=1)

    assert list(tree(gate.out)) == ["kept.json"]
    assert released.summary.left_out == {"rejected": 1, "removed": 1}


def test_retired_and_superseded_documents_go_only_when_asked_for(gate):
    gate.deliver({"a/old.json": bom("old"), "a/x.json": bom("x"), "a/same.json": bom("same")})
    gate.deliver({"a/x.json": bom("x", version="1.0.0", dependencies=[]), "a/same.json": bom("same")})
    gate.site.product_retire("old")

    assert gate.release()[0].summary.left_out == {"retired": 1, "superseded": 1}
    assert len(gate.release("all", all=True)[1]) == 4
    assert [one.standing for one in gate.release("first", run=1)[0].documents] == ["retired", None, "superseded"]
    assert sorted(gate.release("second", run=2)[1]) == ["a/same.json", "a/x.json"]
    for entry, code in (3, "E4001"), (4, "E4002"):
        with pytest.raises(kit.KitError) as raised:
            gate.release("none", run=entry)
        assert raised.value.code == code


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_deliveries_ingests_again_or_is_told_of(gate, seed):
    random, key, verdicts = Random(seed), gate.trust(), []
    packings = [
        lambda files: files,
        lambda files: signed(key, files),
        lambda files: listed(key, "", files),
        lambda files: files | {"SHA256SUMS": vendors.sums(files)},
        lambda files: {"d.zip": zipped(files)},
        lambda files: signed(key, {"d.zip": zipped(files)}),
    ]
    for number in range(8):
        names = random.sample(["a.json", "b.json", "x/a.json", "x/c:d.json"], 3)
        files = {name: random.choice([BROKEN, *[bom(f"p{number}{n}")] * 3]) for n, name in enumerate(names)}
        verdicts += gate.deliver(
            {f"acme/{name}": data for name, data in random.choice(packings)(files).items()}
        ).values()

    released, again = gate.release()

    assert [one for one in released.left_out if one.reason != "rejected"] == []
    assert essence(again.values()) == essence(verdicts)
    assert {name for name, one in again.items() if one.error} == {one.input for one in released.caveats} - {None}
    assert released.summary.complete


@pytest.fixture
def stocked(site):
    site.write("acme/a.json", bom("a"))
    site.write("birch/b.json", bom("b", padding="x" * 300_000))
    site.ingest()
    return site


@pytest.mark.parametrize("command", [["export", "--accepted"], ["feedback"]], ids=" ".join)
def test_only_a_new_or_empty_folder_is_filled(stocked, command):
    (stocked.folder / "usb/System Volume Information").mkdir(parents=True)
    before = tree(stocked.folder)

    codes = [
        stocked.json(*command, "--output", to).error["code"]
        for to in ("drop", ".", "ingest-kit.db", "drop/acme/a.json", "-")
    ]

    assert codes == ["E4006", "E4006", "E4001", "E4001", "E4001"]
    assert tree(stocked.folder) == before
    assert [stocked.json(*command, "--output", to).status for to in ("usb", "new/deeper/")] == [0, 0]
    assert tree(stocked.folder / "usb") == tree(stocked.folder / "new/deeper") != {}


@pytest.mark.parametrize("options", [[], ["a", "--accepted"], ["a", "--run", "1"], ["--accepted", "--format", "csv"]])
def test_options_that_do_not_go_together(site, options):
    assert site.json("export", *options, "--output", "out").error["code"] == "E4001"


@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_leaves_nothing(stocked, exists):
    if exists:
        (stocked.folder / "out").mkdir()
    before = sorted(stocked.folder.rglob("*"))

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    run = finish(stocked.start("export", "--accepted", "--output", "out", "--json", preexec_fn=limited))

    assert run.error["code"] == "E4005"
    assert sorted(stocked.folder.rglob("*")) == before


def test_every_file_is_on_the_disk_before_the_folder_appears(stocked, monkeypatch):
    out, synced = stocked.folder / "out", set()
    monkeypatch.setattr(disk, "sync", lambda descriptor: out.exists() or synced.add(os.fstat(descriptor).st_ino))

    kit.open(stocked.store).export_accepted(output=out)

    assert tree(out) == tree(stocked.drop)
    assert synced >= {path.stat().st_ino for path in out.rglob("*") if path.is_file()}


def test_a_file_that_does_not_reach_the_disk_leaves_nothing(stocked, monkeypatch):
    def sync(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(errno.ENOSPC, "full")

    before = sorted(stocked.folder.rglob("*"))
    monkeypatch.setattr(disk, "sync", sync)

    with pytest.raises(kit.KitError) as raised:
        kit.open(stocked.store).export_accepted(output=stocked.folder / "out")

    assert raised.value.code == "E4005"
    assert sorted(stocked.folder.rglob("*")) == before


@pytest.mark.skipif(os.geteuid() == 0, reason="root writes anywhere")
def test_a_read_only_target_is_named(stocked):
    (stocked.folder / "locked").mkdir(0o555)

    for target in "locked", "locked/out":
        assert stocked.json("export", "--accepted", "--output", target).error["code"] == "E4008"


KILLED = """
import itertools, os, sys, kit
steps = itertools.count(1)
def die(event, arguments):
    if event in ("os.mkdir", "os.rename", "os.remove") and "pycache" not in str(arguments[0]) and next(steps) == {}:
        os._exit(9)
sys.addaudithook(die)
kit.open().export_accepted(output="{}")
"""


@pytest.mark.parametrize("exists", [False, True])
def test_a_kill_at_any_step_leaves_no_folder_that_passes_for_complete(stocked, exists):
    for step in range(1, 30):
        out = stocked.folder / f"out-{step}"
        if exists:
            out.mkdir()
        command = [sys.executable, "-c", KILLED.format(step, out.name)]
        if subprocess.run(command, cwd=stocked.folder, env=environment(), check=False).returncode == 0:
            break
        assert out.exists() == exists
        if tree(out):
            assert any(verdict.error for verdict in kit.open(stocked.store, jobs=1).ingest(out, dry_run=True))
    assert step > 4
    assert tree(out) == tree(stocked.drop)


@needs_shared
@pytest.mark.parametrize("folder", ["signed/cases", "corpus/real"])
def test_what_other_tools_made_ingests_again(gate, folder):
    keys = [path for part in ("signed/keys", "signed/crl", "corpus/keys") for path in (SHARED / part).iterdir()]
    gate.add(*(path.read_bytes() for path in keys if path.is_file()))
    first = {verdict.input: verdict for verdict in gate.site.ingest(SHARED / folder)}

    released, again = gate.release(run=1)

    assert len(accepted(first)) > 40
    assert accepted(again) == accepted(first)
    assert again.keys() - accepted(first).keys() == {one.input for one in released.caveats} - {None}


@pytest.mark.parametrize(
    ("glob", "placed"), [("acme/*", 2), ("birch/*", 2), ("acme/sbom.json", 1), ("acme/*/sbom.json", 1)]
)
def test_a_moved_file_keeps_those_who_may_speak_for_it(gate, glob, placed):
    gate.trust(scopes=["psirt/*"], vex_for=[glob])
    acme = gate.trust(scopes=["acme/*"])
    for product in "a", "b":
        gate.deliver(signed(acme, {"acme/sbom.json": bom(product)}))

    released, again = gate.release()

    assert len(again) == placed
    assert [one.reason for one in released.left_out] == ["no_place"] * (2 - placed)
