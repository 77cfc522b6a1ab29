"""Signatures that other tools made."""

import json

import pytest

from kit.errors.exception import KitError
from kit.model.arrival import Arrival, SideFile
from kit.trust.claims import Signed
from kit.trust.verify import verify
from tests.site import SHARED, Site, needs_shared

pytestmark = needs_shared
SIGNED, SIGSTORE = SHARED / "signed", SHARED / "corpus" / "conformance" / "sigstore"
ISSUER = "https://token.actions.githubusercontent.com"
IDENTITY = (
    "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon"
    "/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
)


def site_trusting(folder, files, date):
    site, signing = Site(folder), ("--root-key", "root.key", "--date", date)
    assert site.json("trust", "init", "root", *signing).status == 0
    assert site.json("trust", "add", "root", *files, *signing).status == 0
    return site


def case_outcomes(site, *options):
    """By case, the outcome of its last document."""
    outcomes = site.ingest("--dry-run", *options, path=SIGNED / "cases").outcomes
    return {name.partition("/")[0]: outcome for name, outcome in outcomes.items() if outcome != "skipped"}


@pytest.mark.parametrize(("date", "options"), [("2026-01-01", ()), ("2023-01-01", ("--as-of", "2025-08-01"))])
def test_every_signed_case(tmp_path, date, options):
    site = site_trusting(tmp_path, [*(SIGNED / "keys").iterdir(), *(SIGNED / "crl").iterdir()], date)
    cases = [json.loads(line) for line in (SIGNED / "expected.jsonl").read_bytes().splitlines()]

    found = case_outcomes(site, *options)

    assert len(found) == len(cases)
    for case in cases:
        assert found[case["case"]].replace("unsigned", "W3001") in case["outcome"], case["case"]


def test_an_old_root_does_not_accept_what_has_expired_since(tmp_path):
    site = site_trusting(tmp_path, [*(SIGNED / "keys").iterdir(), *(SIGNED / "crl").iterdir()], "2023-07-01")
    expired, revoked = (
        ("pgp-key-expired", "pgp-subkey-expired", "x509-leaf-expired"),
        ("pgp-key-revoked", "x509-leaf-revoked"),
    )

    guarded, dated = case_outcomes(site), case_outcomes(site, "--as-of", "2023-07-01")

    assert {(guarded[case], dated[case]) for case in expired} == {("E4010", "verified")}
    assert {(guarded[case], dated[case]) for case in revoked} == {("E2005", "E2005")}


def test_the_attestations_that_the_corpus_keys_cover(tmp_path):
    site = site_trusting(tmp_path, (SHARED / "corpus" / "keys").iterdir(), "2026-01-01")

    outcomes = site.ingest("--dry-run", path=SHARED / "corpus" / "real" / "in-toto").outcomes

    assert [found for name, found in outcomes.items() if name.startswith(("cosign-3", "syft-0.4"))] == ["verified"] * 7


@pytest.mark.parametrize("case", sorted(SIGSTORE.glob("*/bundle.sigstore.json")), ids=lambda path: path.parent.name)
def test_sigstore_conformance(desk, case):
    """The artefact is no SBOM, so this stops at the signature."""
    artifact, key = (SIGSTORE / "a.txt").read_bytes(), case.parent / "key.pub"
    trusted_root = next(filter(lambda path: path.exists(), (folder / "trusted_root.json" for folder in case.parents)))

    def check(data):
        arrival = Arrival("a.txt", data, (SideFile("a.txt.sigstore.json", case.read_bytes()),))
        return verify(Signed(arrival), desk.authority()).signers

    desk.add(trusted_root.read_bytes(), keyless=(IDENTITY + "x", ISSUER))
    with pytest.raises(KitError, match="E2003"):
        check(artifact)
    desk.add((key if key.exists() else trusted_root).read_bytes(), keyless=(IDENTITY, ISSUER))
    assert len(check(artifact)) == 1
    with pytest.raises(KitError, match=r"E200[17]"):
        check(b"X" + artifact[1:])
