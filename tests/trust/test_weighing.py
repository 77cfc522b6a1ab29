"""Thresholds, scopes and carriers, and that the work does not grow with the root or the list."""

import subprocess
import sys

import pytest

from kit.model.arrival import Arrival, SideFile
from kit.sources import checksums
from kit.trust import keys, scopes
from tests.documents import cyclonedx
from tests.site import ROOT, dsse, environment, new_key, outcome, public_pem, sign, statement
from tests.trust import vendors
from tests.trust.desk import BOM, NAME
from tests.trust.vendors import Holder


@pytest.mark.parametrize(
    ("signers", "expected"),
    [
        pytest.param(["build", "release"], "verified", id="two trusted keys"),
        pytest.param(["stranger", "build", "release"], "verified", id="an extra signature is ignored"),
        pytest.param(["build", "build"], "E2010", id="one key counts once"),
        pytest.param(["build", "revoked"], "E2010", id="a revoked key does not count"),
        pytest.param(["stranger"], "E2003", id="nobody we know"),
        pytest.param(["stranger", "revoked"], "E2005", id="the gravest cause is named"),
    ],
)
def test_two_keys_must_sign(desk, signers, expected):
    held = {name: desk.trust() for name in ("build", "release", "revoked")} | {"stranger": new_key()}
    desk.revoke(public_pem(held["revoked"]))
    detached = {f".{number}.sig": sign(held[name], BOM) for number, name in enumerate(signers)}

    assert desk.outcome(detached, threshold=2) == expected
    assert desk.outcome({}, dsse(statement(cyclonedx()), *map(held.get, signers)), threshold=2) == expected


def test_one_key_counts_once_across_schemes(desk):
    root, key = Holder("Root", ca=True), desk.trust()
    desk.add(root.pem)
    ways = {".sig": sign(key, BOM), ".pem": Holder("Release", root, key=key).pem, ".jws": vendors.jws(key, BOM)}

    assert desk.outcome(ways, threshold=2) == "E2010"


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("acme/*", "acme/deep/er.json", True),
        ("acme", "acme/a.json", True),
        ("./acme/", "acme/a.json", True),
        ("acme\\*", "acme/a.json", True),
        ("acme/**/*.json", "acme/a.json", True),
        ("acme/*.jsonl", "acme/a.jsonl#2", True),
        ("acme/*", "acme/drop.zip!/a.json", True),
        ("acme", "acme-evil/a.json", False),
        ("acme/*", "ACME/a.json", False),
        ("acme/*", "birch/acme/a.json", False),
        ("acme/*", "birch/drop.zip!/acme/a.json", False),
        ("acme/*", "acme/../birch/a.json", False),
    ],
)
def test_globs(glob, path, matches):
    assert bool(scopes.matching([scopes.normalized(glob)], path)) == matches


def test_under_scopes_stripping_or_swapping_a_signature_gains_nothing(desk):
    acme, birch = desk.trust(scopes=["acme/*"]), desk.trust(scopes=["birch/*"])

    [line] = desk.lines({NAME: BOM, f"{NAME}.sig": sign(acme, BOM)}).values()
    assert line["result"]["output"]["provenance"]["signers"][0]["scope"] == "acme/*"
    assert desk.outcome({}) == "E2010"
    assert desk.outcome({".sig": sign(new_key(), BOM)}, allow_untrusted=True) == "E2010"
    assert desk.outcome({".sig": sign(birch, BOM)}, allow_unsigned=("acme/*",)) == "E4008"
    assert desk.outcome({}, allow_unsigned=("acme/*",)) == "unsigned"


def test_a_vendors_own_folder_is_sent_to_the_folder_above(site):
    acme = site.trust(None, "--scope", "acme/*", name="acme")
    site.trust(None, "--scope", "birch/*", name="birch")
    policy = site.policy("signatures: {allowUnsigned: [acme/old/*]}")
    site.write("acme/2027/app.json", BOM, acme)
    site.write("acme/old/app.json", BOM)
    site.write("birch/app.json", BOM, acme)

    own, above = site.ingest(*policy, path="drop/acme"), site.ingest(*policy)

    assert own.outcomes == {"2027/app.json": "E4008", "old/app.json": "E2010"}
    assert own.stdout.count(b"the folder above") == 2
    assert list(above.outcomes.values()) == ["verified", "unsigned", "E4008"]
    assert b"the folder above" not in above.stdout


def test_neither_revoking_nor_adding_again_opens_a_scoped_root(desk):
    key = desk.trust(scopes=["birch/*"])
    desk.add(public_pem(key))
    assert desk.outcome({".sig": sign(key, BOM)}) == "E4008"

    desk.revoke(public_pem(key))

    assert desk.outcome({}) == "E2010"


def member(archive_signature, own_signature=None):
    carrier = Arrival("acme/drop.zip", b"archive", (SideFile("acme/drop.zip.sig", archive_signature),))
    own = (SideFile("acme/drop.zip!/a.json.sig", own_signature),) if own_signature else ()
    return Arrival("acme/drop.zip!/a.json", BOM, own, carrier)


def test_a_carriers_signature_counts_and_its_failure_rejects(desk):
    packer, author = desk.trust(scopes=["acme/*.zip"]), desk.trust()
    good, bad, own = sign(packer, b"archive"), sign(packer, b"another archive"), sign(author, BOM)

    assert outcome(desk.line(member(good))) == "verified"
    assert outcome(desk.line(member(good, own), threshold=2)) == "verified"
    assert outcome(desk.line(member(bad, own))) == "E2003"


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(1) or function(*arguments))
    return calls


def test_a_carrier_and_a_list_are_read_and_verified_once(desk, monkeypatch):
    key, files = desk.trust(), {f"{number}.json": BOM for number in range(20)}
    listing, signature = vendors.sums(files), sign(key, b"archive")
    checks, parses = counted(monkeypatch, keys, "_passes"), counted(monkeypatch, checksums, "read")
    of_one_run = desk.authority()

    listed = desk.outcomes(files | {"SHA256SUMS": listing, "SHA256SUMS.sig": sign(key, listing)})
    carried = [outcome(desk.line(member(signature), of_one_run)) for _ in range(20)]

    assert {*listed.values(), *carried} == {"verified"}
    assert (len(checks), len(parses)) == (2, 2)  # Pairing parses the list too.


def test_the_root_is_searched_once_for_a_vendor_not_once_for_a_document(desk, monkeypatch):
    held = [new_key() for _ in range(100)]
    desk.add(b"".join(map(public_pem, held)))
    files = {}
    for number in range(100):
        files |= {
            f"{number % 2}/{number}.json": BOM,
            f"{number % 2}/{number}.json.sig": sign(held[-1 - number % 2], BOM),
        }
    checks = counted(monkeypatch, keys, "_passes")

    assert set(desk.outcomes(files).values()) == {"verified"}
    assert len(checks) <= 300


def test_a_bare_signature_imports_no_other_schemes_library(tmp_path):
    arguments = ["ingest", "samples/acme/billing-7.4.2.spdx.json", "--trust-root", "trust-roots/demo", "--dry-run"]
    command = [sys.executable, "-X", "importtime", "-m", "kit", *arguments]

    run = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "kit.trust.keyring" in imported
    assert not imported & {"sigstore", "pysequoia", "openpgp", "jwt", "rfc8785", "cryptography.x509"}


@pytest.mark.parametrize("glob", ["acme", "acme/", "./acme/*", "acme\\*", ".\\acme\\"])
def test_an_exempt_path_may_be_written_as_a_scope_is(desk, glob):
    outcomes = desk.outcomes({"acme/a.json": BOM, "acme2/a.json": BOM}, required=True, allow_unsigned=(glob,))

    assert outcomes == {"acme/a.json": "unsigned", "acme2/a.json": "E2010"}
