"""What is particular to each scheme."""

import base64
import hashlib
import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.documents import cyclonedx
from tests.site import as_bytes, dsse, new_key, public_pem, sign, statement
from tests.trust import vendors
from tests.trust.desk import BOM, NAME, Desk
from tests.trust.sigstore import IDENTITY, ISSUER, Sigstore
from tests.trust.vendors import DER, Holder, b64

OTHER = as_bytes(cyclonedx("other"))


class TestBareSignatures:
    @pytest.mark.parametrize(
        "saved",
        [
            pytest.param(lambda raw: raw, id="raw"),
            pytest.param(base64.encodebytes, id="wrapped"),
            pytest.param(lambda raw: base64.encodebytes(raw).replace(b"\n", b"\r\n"), id="CRLF"),
            pytest.param(lambda raw: b64(raw).encode("utf-16"), id="UTF-16"),
            pytest.param(lambda raw: b64(raw).encode("utf-8-sig"), id="byte order mark"),
        ],
    )
    def test_as_people_save_them(self, desk, saved):
        assert desk.outcome({".sig": saved(sign(desk.trust(), BOM))}) == "verified"

    def test_digests_and_paddings(self, desk):
        key, p384 = desk.trust("rsa"), ec.generate_private_key(ec.SECP384R1())
        desk.add(public_pem(p384))
        pss = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.MAX_LENGTH)

        assert desk.outcome({".sig": key.sign(BOM, pss, hashes.SHA256())}) == "verified"
        assert desk.outcome({".sig": key.sign(BOM, padding.PKCS1v15(), hashes.SHA512())}) == "verified"
        assert desk.outcome({".sig": p384.sign(BOM, ec.ECDSA(hashes.SHA384()))}) == "verified"
        assert desk.outcome({".sig": p384.sign(BOM, ec.ECDSA(hashes.SHA1()))}) == "E2006"

    def test_a_weak_key_is_named_as_the_cause(self, desk):
        weak = rsa.generate_private_key(65537, 1024)
        desk.add(public_pem(weak))

        assert desk.outcome({".sig": sign(weak, BOM)}, allow_untrusted=True) == "E2006"

    @pytest.mark.parametrize("first", [b"\x88", b"\xc2", b"{", b" "])
    def test_raw_bytes_may_start_like_anything(self, desk, first):
        key = desk.trust("ed25519")
        documents = (BOM + b" " * spaces for spaces in range(100_000))
        document = next(document for document in documents if sign(key, document).startswith(first))

        assert desk.outcome({".sig": sign(key, document)}, document) == "verified"

    @pytest.mark.parametrize("suffix", [".sig", ".asc", ".jws", ".bundle", ".sigstore.json", ".intoto.jsonl"])
    @pytest.mark.parametrize("content", [b"", b"not a signature!", b"{}", b'{"mediaType": ', b"!" * 64])
    def test_what_cannot_be_decoded_never_falls_back(self, desk, suffix, content):
        assert desk.outcome({suffix: content}, allow_untrusted=True) == "E2001"

    @pytest.mark.parametrize(
        ("suffix", "content"),
        [
            (".sig", b"-----BEGIN SSH SIGNATURE-----\nU1NIU0lH\n"),
            (".minisig", b"untrusted comment: signature\nRWQ=\n"),
            (".p7s", b"\x30\x82\x01\x00"),
            (".sig", b"\x30\x82\x01\x00\x06\x09\x2a\x86\x48\x86\xf7\r\x01\x07\x02"),
        ],
    )
    def test_a_scheme_that_is_not_read_is_never_silently_unsigned(self, desk, suffix, content):
        assert desk.outcome({suffix: content}) == "E4009"
        assert desk.outcome({suffix: content}, allow_untrusted=True) == "unsigned"

    def test_a_key_beside_the_document_is_not_trusted(self, desk):
        stranger = new_key()

        assert desk.outcome({".sig": sign(stranger, BOM), ".pem": public_pem(stranger)}) == "E2003"


class TestAttestations:
    def test_a_named_key_tells_tampering_from_a_stranger(self, desk):
        key = desk.trust()
        forged = dsse(statement(cyclonedx()), key) | {"payload": b64(as_bytes(statement(cyclonedx("other"))))}

        assert desk.outcome({}, forged) == "E2003"
        assert desk.outcome({}, vendors.sigstore_bundle(vendors.hint(key), dsseEnvelope=forged)) == "E2001"

    def test_an_envelope_without_signatures_is_unsigned(self, desk):
        assert desk.outcome({}, dsse(statement(cyclonedx()))) == "unsigned"

    def test_the_subject_must_match_whoever_signed(self, desk):
        for key in desk.trust(), new_key():
            attestation = vendors.provenance(key, {"app.cdx.json": OTHER})
            assert desk.outcome({".intoto.jsonl": attestation}, allow_untrusted=True) == "E2007"

    def test_subjects_cannot_be_swapped_but_a_file_can_be_renamed(self, desk):
        key = desk.trust()

        assert desk.outcome({".att": vendors.provenance(key, {"app.cdx.json": OTHER, "b.json": BOM})}) == "E2007"
        assert desk.outcome({".att": vendors.provenance(key, {"dist/bom.json": BOM})}) == "verified"

    def test_only_the_line_about_the_document_vouches(self, desk):
        about_another = vendors.provenance(desk.trust(), {"b.json": OTHER})
        by_a_stranger = vendors.provenance(new_key(), {"app.cdx.json": BOM})

        assert desk.outcome({".intoto.jsonl": about_another + by_a_stranger}) == "E2003"

    def test_one_statement_covers_all_its_subjects(self, desk):
        files = {"a.json": BOM, "b.json": OTHER}
        attestation = {"multiple.intoto.jsonl": vendors.provenance(desk.trust(), files)}

        outcomes = desk.outcomes(files | attestation | {"c.json": BOM})

        assert outcomes == {"a.json": "verified", "b.json": "verified", "c.json": "unsigned"}

    def test_an_envelope_around_a_copy_vouches_for_the_file_beside_it(self, desk):
        envelope = dsse(BOM, desk.trust(), payload_type="application/vnd.cyclonedx+json")

        assert desk.outcome({".dsse.json": envelope}) == "verified"
        assert desk.outcome({".dsse.json": envelope}, OTHER) == "E2007"


class TestKeyless:
    sigstore = Sigstore()

    @pytest.mark.parametrize("whom", [("other@acme.example", ISSUER), (IDENTITY, "https://other.example")])
    def test_identity_and_issuer_must_both_match(self, desk, whom):
        desk.add(self.sigstore.trusted_root, keyless=whom)

        assert desk.outcome({".sigstore.json": self.sigstore.sign_blob(BOM)}) == "E2003"

    def test_another_sigstore_cannot_certify_the_identity(self, desk):
        desk.add(self.sigstore.trusted_root, keyless=(IDENTITY, ISSUER))

        assert desk.outcome({".sigstore.json": Sigstore().sign_blob(BOM)}) == "E2003"

    def test_the_log_entry_must_be_there_and_hold(self, desk):
        desk.add(self.sigstore.trusted_root, keyless=(IDENTITY, ISSUER))
        bundle = self.sigstore.sign_blob(BOM)
        entries = bundle["verificationMaterial"]["tlogEntries"]

        entries[0]["integratedTime"] = str(int(entries[0]["integratedTime"]) + 1)
        assert desk.outcome({".sigstore.json": bundle}) == "E2001"
        entries.clear()
        assert desk.outcome({".sigstore.json": bundle}) == "E4009"

    def test_a_changed_attestation_of_a_trusted_identity(self, desk):
        desk.add(self.sigstore.trusted_root, keyless=(IDENTITY, ISSUER))
        bundle = self.sigstore.attest(statement(cyclonedx()))
        bundle["dsseEnvelope"]["payload"] = b64(as_bytes(statement(cyclonedx("other"))))

        assert desk.outcome({}, bundle, allow_untrusted=True) == "E2001"

    def test_one_identity_counts_once_however_many_keys_it_had(self, desk):
        desk.add(self.sigstore.trusted_root, keyless=(IDENTITY, ISSUER))
        bundles = {suffix: self.sigstore.sign_blob(BOM) for suffix in (".a.sigstore.json", ".b.sigstore.json")}

        assert desk.outcome(bundles, threshold=2) == "E2010"


class TestCertificates:
    root = Holder("Root", ca=True)
    issuing = Holder("Issuing", root, ca=True)

    @pytest.fixture
    def desk(self, tmp_path):
        desk = Desk(tmp_path, "2025-01-01T00:00:00Z")
        desk.add(self.root.pem)
        return desk

    def signed(self, leaf, *chain):
        return {".sig": sign(leaf.key, BOM), ".pem": b"".join(one.pem for one in (leaf, *(chain or [self.issuing])))}

    def test_the_forms_of_a_chain(self, desk):
        leaf = Holder("Release", self.issuing)
        for chain in (
            {".crt": leaf.pem, ".chain.pem": self.issuing.pem + self.root.pem},
            {".pem": self.issuing.pem + leaf.pem},
            {".cert": b64(leaf.pem + self.issuing.pem)},
            {".cer": leaf.certificate.public_bytes(DER), ".chain.pem": self.issuing.pem},
        ):
            assert desk.outcome({".sig": sign(leaf.key, BOM)} | chain) == "verified"

    def test_a_changed_document(self, desk):
        assert desk.outcome(self.signed(Holder("Release", self.issuing)), OTHER) == "E2001"
        assert desk.outcome(self.signed(Holder("Stranger")), OTHER) == "E2003"

    def test_no_path(self, desk):
        leaf, impostor = Holder("Release", self.issuing), Holder("Root", ca=True)
        constrained = Holder("Issuing", self.root, ca=True)
        constrained.extend(x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.3.4"), b"\5\0"), critical=True)

        assert desk.outcome(self.signed(leaf, leaf)) == "E2003"
        assert desk.outcome(self.signed(Holder("Release", impostor), impostor)) == "E2003"
        assert desk.outcome(self.signed(Holder("Issued by a leaf", leaf), leaf, self.issuing)) == "E2003"
        assert desk.outcome(self.signed(Holder("Release", constrained), constrained)) == "E2003"

    @pytest.mark.parametrize(
        ("period", "as_of", "expected"),
        [
            pytest.param({"end": "2024-06-01"}, None, "E2004", id="expired at the root's date"),
            pytest.param({"end": "2024-06-01"}, "2024-03-01", "verified", id="judged earlier"),
            pytest.param({"end": "2025-06-01"}, None, "E4010", id="expired by the clock"),
            pytest.param({"end": "2025-06-01"}, "2025-01-01", "verified", id="the date was given"),
            pytest.param({"start": "2025-06-01"}, None, "verified", id="newer than the root"),
            pytest.param({"start": "2025-06-01"}, "2025-05-01", "E4010", id="not yet valid"),
            pytest.param({"start": "2025-06-01"}, "2025-07-01", "verified", id="judged later"),
            pytest.param({"start": "2025-01-01T15:00:00"}, None, "verified", id="issued on the root's day"),
        ],
    )
    def test_dates(self, desk, period, as_of, expected):
        short_lived = Holder("Issuing", self.root, ca=True, **period)

        assert desk.outcome(self.signed(Holder("Release", self.issuing, **period)), as_of=as_of) == expected
        assert desk.outcome(self.signed(Holder("Release", short_lived), short_lived), as_of=as_of) == expected

    def test_a_revocation_list_holds_at_any_date_and_after_a_newer_one(self, desk):
        leaf, sibling = Holder("Release", self.issuing), Holder("Nightly", self.issuing)
        desk.add(self.issuing.crl(leaf), Holder("Issuing", ca=True).crl(sibling))
        desk.add(self.issuing.crl())

        assert desk.outcome(self.signed(leaf), as_of="2024-06-01") == "E2005"
        assert desk.outcome(self.signed(sibling)) == "verified"
        desk.add(self.root.crl(self.issuing))
        assert desk.outcome(self.signed(sibling)) == "E2005"

    def test_revoking_a_chain_file_revokes_its_signer_only(self, desk):
        leaf, sibling = Holder("Release", self.issuing), Holder("Nightly", self.issuing)

        desk.revoke(leaf.pem + self.issuing.pem + self.root.pem)
        assert (desk.outcome(self.signed(leaf)), desk.outcome(self.signed(sibling))) == ("E2005", "verified")
        desk.revoke(self.issuing.pem)
        assert desk.outcome(self.signed(sibling)) == "E2005"

    def test_leaving_out_a_pinned_certificate_does_not_escape_its_revocation(self, desk):
        leaf = Holder("Release", self.issuing)
        desk.add(leaf.pem)
        assert desk.outcome({".sig": sign(leaf.key, BOM)}) == "verified"

        desk.add(self.issuing.crl(leaf))

        assert desk.outcome({".sig": sign(leaf.key, BOM)}) == "E2005"

    def test_a_servers_certificate_does_not_vouch(self, desk):
        assert (
            desk.outcome(self.signed(Holder("www", self.issuing, purpose=ExtendedKeyUsageOID.SERVER_AUTH))) == "E4008"
        )

    def test_a_weak_key_anywhere_in_the_chain(self, desk):
        key = rsa.generate_private_key(65537, 1024)
        weak = Holder("Issuing", self.root, ca=True, key=key)

        assert desk.outcome(self.signed(Holder("Release", self.issuing, key=key))) == "E2006"
        assert desk.outcome(self.signed(Holder("Release", weak), weak)) == "E2006"

    @pytest.mark.parametrize("kind", ["rsa", "ed25519"])
    def test_other_kinds_of_authority(self, desk, kind):
        root = Holder("Other root", ca=True, key=new_key(kind))
        desk.add(root.pem)

        assert desk.outcome(self.signed(Holder("Release", root, key=new_key(kind)), root)) == "verified"

    def test_jws_may_bring_its_chain(self, desk):
        leaf = Holder("Release", self.issuing)
        chain = [b64(one.certificate.public_bytes(DER)) for one in (leaf, self.issuing)]

        assert desk.outcome({".jws": vendors.jws(leaf.key, BOM, x5c=chain)}) == "verified"


class TestJose:
    @pytest.mark.parametrize(("kind", "algorithm"), [("rsa", "RS512"), ("rsa", "PS256"), ("ed25519", "EdDSA")])
    def test_algorithms(self, desk, kind, algorithm):
        key = desk.trust(kind)
        embedded = cyclonedx(signature=vendors.jsf_signer(key, cyclonedx(), algorithm, keyId="label"))

        assert desk.outcome({".jws": vendors.jws(key, BOM, algorithm, kid="label")}) == "verified"
        assert desk.outcome({}, embedded) == "verified"

    def test_an_unencoded_payload_and_the_json_form(self, desk):
        compact = vendors.jws(desk.trust(), BOM, b64=False, crit=["b64"]).decode()
        header, _, signature = compact.split(".")
        flattened = {"protected": header, "signature": signature}

        for form in compact, flattened, {"signatures": [flattened]}:
            assert desk.outcome({".jws": form}) == "verified"

    @pytest.mark.parametrize(("key", "algorithm"), [(b"s" * 32, "HS256"), (None, "none")])
    def test_a_mac_or_nothing_is_no_signature(self, desk, key, algorithm):
        embedded = cyclonedx(signature={"algorithm": algorithm, "value": ""})

        assert desk.outcome({".jws": vendors.jws(key, BOM, algorithm)}, allow_untrusted=True) == "E2006"
        assert desk.outcome({}, embedded, allow_untrusted=True) == "E2006"

    def test_an_unknown_critical_header_is_not_ignored(self, desk):
        assert desk.outcome({".jws": vendors.jws(desk.trust(), BOM, crit=["exp"], exp=1)}) == "E4009"

    def test_jsf_survives_reformatting_but_no_change(self, desk):
        signed = vendors.jsf(desk.trust(), cyclonedx())

        assert desk.outcome({}, json.dumps(json.loads(signed), sort_keys=True).encode("utf-16")) == "verified"
        assert desk.outcome({}, signed.replace(b"2.14.1", b"2.17.1")) == "E2001"
        assert desk.outcome({}, signed.replace(b'"name": "ms"', b'"name": "hidden", "name": "ms"')) == "E2001"

    def test_jsf_that_excludes_members_vouches_for_nothing(self, desk):
        assert desk.outcome({}, vendors.jsf(desk.trust(), cyclonedx(), excludes=["components"])) == "E4009"

    def test_several_jsf_signers(self, desk):
        first, second, bom = desk.trust(), desk.trust(), cyclonedx()
        signers = [vendors.jsf_signer(key, bom, wrap=lambda one: {"signers": [one]}) for key in (first, second)]
        chain = [vendors.jsf_signer(first, bom, wrap=lambda one: {"chain": [one]})]
        chain.append(vendors.jsf_signer(second, bom, wrap=lambda one: {"chain": [chain[0], one]}))

        assert desk.outcome({}, cyclonedx(signature={"signers": signers}), threshold=2) == "verified"
        assert desk.outcome({}, cyclonedx(signature={"chain": chain}), threshold=2) == "verified"


class TestChecksums:
    @pytest.mark.parametrize(
        ("name", "text", "encoding"),
        [
            ("SHA256SUMS", "{sha256}  app.cdx.json\n", "utf-8"),
            ("SHA256SUMS", "{sha256} *./app.cdx.json\r\n", "utf-16"),
            ("checksums.txt", "# made by hand\nSHA256 (app.cdx.json) = {sha256}\n", "utf-8-sig"),
            ("app_1.0_checksums.txt", "SHA2-512(.\\app.cdx.json)= {sha512}\n", "utf-8"),
            ("app.cdx.json.sha256", "{upper}\r\n", "utf-8"),
            ("app.cdx.json.SHA512", "{sha512}  build/out/app.cdx.json", "utf-8"),
            ("app.cdx.json.md5", "{md5}  -\n", "utf-8"),
            ("B2SUMS", "{blake2b}  /build/app.cdx.json\n", "utf-8"),
        ],
    )
    def test_a_match_is_unsigned_and_a_mismatch_rejects(self, desk, name, text, encoding):
        digests = {one: hashlib.new(one, BOM).hexdigest() for one in ("md5", "sha256", "sha512", "blake2b")}
        listing = {f"acme/{name}": text.format(**digests, upper=digests["sha256"].upper()).encode(encoding)}

        assert desk.outcomes({NAME: BOM} | listing) == {NAME: "unsigned"}
        assert desk.outcomes({NAME: OTHER} | listing) == {NAME: "E2007"}

    def test_a_good_signature_does_not_excuse_a_mismatch_or_an_unreadable_checksum(self, desk):
        signature = sign(desk.trust(), BOM)

        assert desk.outcome({".sig": signature, ".sha256": vendors.sha256(OTHER)}) == "E2007"
        assert desk.outcome({".sig": signature, ".sha256": vendors.sha256(BOM)[:-1]}) == "E2007"

    def test_a_signed_list_vouches_only_for_what_it_names(self, desk):
        listing = vendors.sums({"a.json": BOM, "sub/b.json": OTHER, "gone.json": BOM, "gone.tar.gz": BOM})
        files = {"a.json": BOM, "sub/b.json": OTHER, "copy.json": BOM, "SHA256SUMS": listing}

        assert desk.outcomes(files | {"SHA256SUMS.sig": sign(desk.trust(), listing)}) == {
            "a.json": "verified",
            "sub/b.json": "verified",
            "copy.json": "unsigned",
            "gone.json": "E4002",
            "gone.tar.gz": "skipped",
        }

    def test_a_list_cannot_reach_into_another_folder(self, desk):
        assert desk.outcomes({NAME: BOM, "birch/SHA256SUMS": vendors.sums({f"../{NAME}": OTHER})})[NAME] == "unsigned"

    def test_a_signed_list_of_weak_digests(self, desk):
        listing = vendors.sums({"app.cdx.json": BOM}, "sha1")

        assert desk.outcome({".sha1": listing, ".sha1.sig": sign(desk.trust(), listing)}) == "E2006"
