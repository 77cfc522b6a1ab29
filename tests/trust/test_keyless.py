"""Keyless bundles: what proves their time, and whom an identity pattern lets in."""

import json

import pytest
from msgspec.structs import replace

from kit.errors.exception import KitError
from kit.trust import materials
from kit.trust.identities import Keyless
from tests.documents import cyclonedx
from tests.site import new_key, statement
from tests.trust.desk import BOM, NAME
from tests.trust.sigstore import IDENTITY, ISSUER, SIGNED_AT, Sigstore, signature_in, stamped
from tests.trust.timestamps import TimestampAuthority

PUBLIC, PRIVATE = Sigstore(), Sigstore(logs=False)
ATTESTED = statement(cyclonedx())
INTOTO = "intoto", "0.0.2"
WORKFLOW = "https://github.com/acme/app/.github/workflows/release.yml"
TAGS, FIRST, SECOND = (f"{WORKFLOW}@refs/tags/{end}" for end in ("*", "v1.0.0", "v1.0.1"))


def beside(bundle):
    return {".sigstore.json": bundle}


def line_of(desk, bundle):
    return desk.lines({NAME: BOM, f"{NAME}.sigstore.json": bundle})[NAME]


def entry_of(bundle):
    return bundle["verificationMaterial"]["tlogEntries"][0]


@pytest.fixture
def trusting(desk):
    desk.add(PUBLIC.trusted_root, PRIVATE.trusted_root, keyless=(IDENTITY, ISSUER))
    return desk


class TestTimestamps:
    def test_a_timestamp_is_enough_under_a_root_without_logs(self, trusting):
        assert trusting.outcome(beside(PRIVATE.sign_blob(BOM))) == "verified"
        assert trusting.outcome({}, PRIVATE.attest(ATTESTED)) == "verified"

    def test_a_changed_payload(self, trusting):
        bundle = PRIVATE.attest(ATTESTED)
        bundle["dsseEnvelope"]["payload"] = PRIVATE.attest(statement(cyclonedx("other")))["dsseEnvelope"]["payload"]

        assert trusting.outcome({}, bundle, allow_untrusted=True) == "E2001"

    def test_no_proof_of_time(self, trusting):
        assert trusting.outcome(beside(stamped(PRIVATE.sign_blob(BOM)))) == "E4009"

    def test_an_entry_in_a_log_that_the_root_lacks_proves_no_time(self, trusting):
        bundle = stamped(PRIVATE.sign_blob(BOM))
        bundle["verificationMaterial"]["tlogEntries"] = [entry_of(PUBLIC.sign_blob(BOM))]

        assert trusting.outcome(beside(bundle)) == "E4009"

    def test_a_root_with_a_log_asks_for_an_entry(self, trusting):
        bundle = PUBLIC.sign_blob(BOM)
        bundle = stamped(bundle, PUBLIC.timestamps.stamp(signature_in(bundle), SIGNED_AT))

        assert trusting.outcome(beside(bundle)) == "verified"
        del bundle["verificationMaterial"]["tlogEntries"]
        assert trusting.outcome(beside(bundle)) == "E4009"

    def test_an_entrys_time_counts_only_with_the_logs_promise(self, trusting):
        bundle = PUBLIC.sign_blob(BOM)
        del entry_of(bundle)["inclusionPromise"]
        timestamp = PUBLIC.timestamps.stamp(signature_in(bundle), SIGNED_AT)

        assert trusting.outcome(beside(bundle)) == "E4009"
        assert trusting.outcome(beside(stamped(bundle, timestamp))) == "verified"

    @pytest.mark.parametrize("sigstore", [PRIVATE, PUBLIC], ids=["alone", "beside a log entry"])
    @pytest.mark.parametrize(
        ("stamp", "code"),
        [
            pytest.param(lambda own, _: own.stamp(b"another signature", SIGNED_AT), "E2001", id="of another"),
            pytest.param(lambda own, _: own.stamp(BOM, SIGNED_AT), "E2001", id="of the document"),
            pytest.param(lambda own, data: own.stamp(data, SIGNED_AT, new_key()), "E2001", id="by another key"),
            pytest.param(lambda own, data: own.stamp(data, SIGNED_AT)[:-9], "E2001", id="cut"),
            pytest.param(lambda _, data: TimestampAuthority().stamp(data, SIGNED_AT), "E2003", id="by a stranger"),
            pytest.param(lambda own, data: own.stamp(data, "2026-03-01T09:10:01"), "E2004", id="late"),
            pytest.param(lambda own, data: own.stamp(data, "2026-03-01T08:59:59"), "E2004", id="early"),
        ],
    )
    def test_a_timestamp_that_does_not_hold(self, trusting, sigstore, stamp, code):
        bundle = sigstore.sign_blob(BOM)

        assert trusting.outcome(beside(stamped(bundle, stamp(sigstore.timestamps, signature_in(bundle))))) == code

    def test_one_services_timestamp_does_not_date_anothers_certificate(self, trusting):
        bundle = PRIVATE.sign_blob(BOM)
        timestamp = PUBLIC.timestamps.stamp(signature_in(bundle), SIGNED_AT)

        assert trusting.outcome(beside(stamped(bundle, timestamp))) == "E2003"


class TestLogEntries:
    def test_an_intoto_entry(self, trusting):
        assert trusting.outcome({}, PUBLIC.attest(ATTESTED, kind=INTOTO)) == "verified"

    @pytest.mark.parametrize("kind", [INTOTO, ("dsse", "0.0.1")])
    def test_the_entry_must_be_of_this_signature_and_payload(self, trusting, kind):
        bundle, other = PUBLIC.attest(ATTESTED, kind=kind), PUBLIC.attest(ATTESTED, kind=kind)
        bundle["verificationMaterial"]["tlogEntries"] = [entry_of(other)]

        assert trusting.outcome({}, bundle) == "E2001"
        assert trusting.outcome({}, PUBLIC.attest(ATTESTED, kind=kind, logged_payload=b"other")) == "E2001"

    def test_a_promise_is_enough_only_in_the_first_version(self, trusting):
        bundle = PUBLIC.attest(ATTESTED, kind=INTOTO)
        entry_of(bundle)["inclusionProof"] = None

        assert trusting.outcome({}, bundle) == "E2001"
        bundle["mediaType"] = "application/vnd.dev.sigstore.bundle+json;version=0.1"
        assert trusting.outcome({}, bundle) == "verified"
        entry_of(bundle)["integratedTime"] = str(int(entry_of(bundle)["integratedTime"]) + 1)
        assert trusting.outcome({}, bundle) == "E2001"

    @pytest.mark.parametrize("member", ["rootHash", "checkpoint"])
    def test_the_proof_must_hold(self, trusting, member):
        bundle = PUBLIC.sign_blob(BOM)
        entry_of(bundle)["inclusionProof"][member] = entry_of(PUBLIC.sign_blob(BOM))["inclusionProof"][member]

        assert trusting.outcome(beside(bundle)) == "E2001"

    def test_members_that_protobuf_leaves_out(self, trusting):
        bundle = PUBLIC.sign_blob(BOM)
        entry = entry_of(bundle)
        del entry["logIndex"], entry["inclusionProof"]["logIndex"], entry["inclusionProof"]["hashes"]

        assert trusting.outcome(beside(bundle)) == "verified"

    def test_what_the_kit_does_not_read_is_not_tampering(self, trusting):
        later = PUBLIC.attest(ATTESTED) | {"mediaType": "application/vnd.dev.sigstore.bundle.v0.9+json"}

        assert trusting.outcome({}, later) == "E4009"
        assert trusting.outcome({}, PUBLIC.attest(ATTESTED, kind=("intoto", "0.0.9"))) == "E4009"


PARTS = [(PUBLIC, "tlogs"), (PUBLIC, "ctlogs"), (PUBLIC, "certificateAuthorities"), (PRIVATE, "timestampAuthorities")]


@pytest.mark.parametrize(("sigstore", "part"), PARTS, ids=[part for _, part in PARTS])
class TestAnOutdatedRoot:
    def test_a_key_that_it_lacks_asks_for_a_newer_root(self, desk, sigstore, part):
        older = json.loads(sigstore.trusted_root) | {part: json.loads(Sigstore().trusted_root)[part]}
        desk.add(json.dumps(older).encode(), keyless=(IDENTITY, ISSUER))

        error = line_of(desk, sigstore.sign_blob(BOM))["error"]
        desk.add(sigstore.trusted_root, keyless=(IDENTITY, ISSUER))

        assert (error["code"], "newer Sigstore root" in error["remedy"]) == ("E2003", True)
        assert desk.outcome(beside(sigstore.sign_blob(BOM))) == "verified"

    @pytest.mark.parametrize(("end", "expected"), [("2026-02-01", "E2003"), ("2026-04-01", "verified")])
    def test_a_retired_key_counts_until_its_end(self, desk, sigstore, part, end, expected):
        root = json.loads(sigstore.trusted_root)
        root[part][0].get("publicKey", root[part][0])["validFor"]["end"] = f"{end}T00:00:00Z"
        desk.add(json.dumps(root).encode(), keyless=(IDENTITY, ISSUER))

        assert desk.outcome(beside(sigstore.sign_blob(BOM))) == expected


class TestPatterns:
    def test_every_tag_is_one_signer_under_its_own_identity(self, desk):
        desk.add(PUBLIC.trusted_root, keyless=(TAGS, ISSUER))
        bundles = {".a.sigstore.json": PUBLIC.sign_blob(BOM, FIRST), ".b.sigstore.json": PUBLIC.sign_blob(BOM, SECOND)}

        signers = [line_of(desk, one)["result"]["output"]["provenance"]["signers"][0] for one in bundles.values()]

        assert [signer["identity"] for signer in signers] == [FIRST, SECOND]
        assert {signer["keyId"] for signer in signers} == {desk.root.content.entries[0].id}
        assert desk.outcome(bundles, threshold=2) == "E2010"

    @pytest.mark.parametrize(
        "identity", [f"{WORKFLOW}@refs/heads/main", FIRST.replace("acme", "acme2"), f"https://other.example/{FIRST}"]
    )
    def test_only_the_end_is_free(self, desk, identity):
        desk.add(PUBLIC.trusted_root, keyless=(TAGS, ISSUER))

        assert desk.outcome(beside(PUBLIC.sign_blob(BOM, identity))) == "E2003"

    @pytest.mark.parametrize(
        "identity",
        [
            "*",
            "https://*",
            "https://github.com*",
            "https://github.com/*",
            "https://github.com//*",
            "https://github.com/acme*",
            "https://github.com/acme/.*",
            "https://github.com/acme/**",
            "https://github.com/*/app/*",
            "https://github.com/acme/*/release.yml",
            "release@acme.example*",
            "*@acme.example",
        ],
    )
    def test_a_slip_is_refused(self, desk, identity):
        with pytest.raises(KitError, match="E4001"):
            desk.add(PUBLIC.trusted_root, keyless=(identity, ISSUER))

    def test_an_issuer_is_no_pattern(self, desk):
        with pytest.raises(KitError, match="E4001"):
            desk.add(PUBLIC.trusted_root, keyless=(TAGS, "https://login.acme.example/a/*"))

    @pytest.mark.parametrize("identity", ["*", "https://github.com/ac*"])
    def test_a_slip_that_is_already_in_a_root_matches_nobody(self, desk, identity):
        [entry] = materials.read(desk.file(PUBLIC.trusted_root), Keyless(TAGS, ISSUER))
        desk._amend(lambda present: [replace(entry, identity=identity)])

        assert desk.outcome(beside(PUBLIC.sign_blob(BOM, FIRST))) == "E2003"

    @pytest.mark.parametrize(("owner", "expected"), [("Acme", "verified"), ("birch", "E2003"), ("ac", "E2003")])
    def test_another_owner_who_calls_the_workflow_does_not_match(self, desk, owner, expected):
        desk.add(PUBLIC.trusted_root, keyless=("https://github.com/acme/*", ISSUER))

        assert desk.outcome(beside(PUBLIC.sign_blob(BOM, FIRST, f"https://github.com/{owner}"))) == expected

    def test_one_signature_counts_once_under_overlapping_entries(self, desk):
        for identity in FIRST, TAGS, "https://github.com/acme/*":
            desk.add(PUBLIC.trusted_root, keyless=(identity, ISSUER))

        assert desk.outcome(beside(PUBLIC.sign_blob(BOM, FIRST)), threshold=2) == "E2010"

    @pytest.mark.parametrize("narrow_root", [PUBLIC, PRIVATE], ids=["one root", "two roots"])
    def test_a_pattern_does_not_get_round_a_revoked_identity(self, desk, narrow_root):
        desk.add(PUBLIC.trusted_root, keyless=(TAGS, ISSUER))
        desk.add(narrow_root.trusted_root, keyless=(FIRST, ISSUER))
        desk.revoke(FIRST)

        assert [desk.outcome(beside(PUBLIC.sign_blob(BOM, tag))) for tag in (FIRST, SECOND)] == ["E2005", "verified"]

    def test_a_revoked_pattern_can_be_replaced_by_a_narrower_entry(self, desk):
        desk.add(PUBLIC.trusted_root, keyless=(TAGS, ISSUER))
        desk.revoke(TAGS)
        desk.add(PUBLIC.trusted_root, keyless=(FIRST, ISSUER))

        assert [desk.outcome(beside(PUBLIC.sign_blob(BOM, tag))) for tag in (FIRST, SECOND)] == ["verified", "E2005"]


def test_another_issuer_is_named_as_the_cause(desk):
    desk.add(PUBLIC.trusted_root, keyless=(IDENTITY, "https://other.example"))

    error = line_of(desk, PUBLIC.sign_blob(BOM))["error"]

    assert "another issuer" in error["message"]
    assert (error["details"]["identity"], error["details"]["issuer"]) == (IDENTITY, ISSUER)
