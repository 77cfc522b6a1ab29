"""A revocation reaches every stored signature that it should, and changes nothing else."""

import shutil
import subprocess
import tempfile

import pytest

import kit
from kit.errors.exception import KitError
from kit.hashing import b3
from kit.ingest import batch, mapping
from kit.ingest.revocation import apply_revocations
from kit.sources.walk import discover
from tests.documents import cyclonedx
from tests.site import as_bytes, needs, public_pem, sign
from tests.sources.packing import zipped
from tests.trust.desk import BOM, Desk
from tests.trust.schemes import SCHEMES
from tests.trust.sigstore import ISSUER, Sigstore
from tests.trust.vendors import Holder, Pgp, sums

TAGS = "https://github.com/acme/app/.github/workflows/release.yml@refs/tags/"


@pytest.fixture
def desk(site):
    return Desk(site.folder)


def opened(site, **options):
    return kit.open(site.store, **{"trust_root": site.root, "jobs": 1} | options)


def deliver(site, files, **options):
    """A delivery whose media is then taken away."""
    for name, content in files.items():
        site.write(name, content)
    verdicts = opened(site, **options).ingest(site.drop)
    shutil.rmtree(site.drop)
    assert [verdict.error for verdict in verdicts if verdict.error] == []


def stored(site):
    with opened(site).opened() as store:
        arrivals = store.read(lambda db: db.arrivals.all())
    states = {one.input: one.code or len(one.provenance.signers) for one in arrivals if one.input_hash}
    return {name: state for name, state in states.items() if name != "next.json"}


def after_next_delivery(site, **options):
    """By input: the error's code, or the number of signers."""
    deliver(site, {"next.json": cyclonedx("next")}, **options)
    return stored(site)


def settled(site):
    """The same, where `recheck` must agree."""
    before = after_next_delivery(site)
    assert opened(site).recheck().changes == []
    return before


def signed(name, *keys, data=BOM):
    return {name: data, **{f"{name}.{number}.sig": sign(key, data) for number, key in enumerate(keys)}}


def certified(name, leaf, *issuers):
    return {name: BOM, f"{name}.sig": sign(leaf.key, BOM), f"{name}.pem": b"".join(c.pem for c in (leaf, *issuers))}


def flip_a_bit_of(site, data):
    [(packed,)] = site.rows("SELECT packed FROM blobs WHERE hash = ?", b3(data))
    site.rows("UPDATE blobs SET packed = ? WHERE hash = ?", packed[:-1] + bytes([packed[-1] ^ 1]), b3(data))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_revoked_vendor_loses_its_documents_and_no_other_does(site, desk, scheme):
    vendor = SCHEMES[scheme][1]()
    desk.add(vendor.public, keyless=vendor.keyless)
    [entry] = desk.root.content.entries
    deliver(site, vendor.deliver("a.json", cyclonedx("a")) | signed("b.json", desk.trust()))
    desk.revoke(entry.id)

    assert settled(site) == {"a.json": "E2005", "b.json": 1}


def test_an_expired_key_beside_it_keeps_what_it_signed(site, desk):
    expired, other = desk.trust(not_after="2026-06-01T00:00:00Z"), desk.trust()
    deliver(site, signed("a.json", expired) | signed("b.json", expired, other), as_of="2026-03-01")
    desk.revoke(public_pem(other))

    assert after_next_delivery(site) == {"a.json": 1, "b.json": 1}


def test_a_narrowed_scope_beside_it_is_not_applied(site, desk):
    narrowed, other = desk.trust(), desk.trust()
    deliver(site, signed("a.json", narrowed) | signed("b.json", narrowed, other))
    desk.add(public_pem(narrowed), scopes=["acme/*"])
    desk.revoke(public_pem(other))
    deliver(site, signed("acme/c.json", narrowed))

    assert stored(site) == {"a.json": 1, "b.json": 1, "acme/c.json": 1}


def test_each_document_is_held_to_its_own_threshold(site, desk):
    keys = [desk.trust() for _ in range(3)]
    site.policy("signatures: {threshold: 2}")
    deliver(site, signed("two.json", *keys[:2]) | signed("three.json", *keys), policy=site.folder / "policy.yaml")
    deliver(site, signed("lenient.json", *keys[:2]))
    desk.revoke(public_pem(keys[0]))

    assert after_next_delivery(site) == {"two.json": "E2005", "three.json": 2, "lenient.json": 1}


class TestCertificates:
    @pytest.fixture(autouse=True)
    def _vendor(self, site, desk):
        self.root = Holder("Root", ca=True)
        self.issuing, self.other_issuing = (Holder(name, self.root, ca=True) for name in ("Issuing", "Other"))
        self.leaf, self.sibling = Holder("Release", self.issuing), Holder("Nightly", self.issuing)
        desk.add(self.root.pem)
        self.files = (
            certified("leaf.json", self.leaf, self.issuing)
            | certified("sibling.json", self.sibling, self.issuing)
            | certified("cousin.json", Holder("Cousin", self.other_issuing), self.other_issuing)
        )

    @staticmethod
    def without(*names):
        return {f"{name}.json": "E2005" if name in names else 1 for name in ("leaf", "sibling", "cousin")}

    @pytest.mark.parametrize("way", ["file", "CRL"])
    @pytest.mark.parametrize(("which", "lost"), [("leaf", ["leaf"]), ("issuing", ["leaf", "sibling"])])
    def test_a_certificate(self, site, desk, way, which, lost):
        deliver(site, self.files)
        holder = getattr(self, which)
        desk.revoke(holder.pem) if way == "file" else desk.add(holder.issuer.crl(holder))

        assert settled(site) == self.without(*lost)

    def test_an_intermediate_by_its_bare_key(self, site, desk):
        deliver(site, self.files)
        desk.add(public_pem(self.issuing.key))
        desk.revoke(public_pem(self.issuing.key))

        assert settled(site) == self.without("leaf", "sibling")

    @pytest.mark.parametrize("way", ["file", "CRL"])
    def test_what_a_revoked_authority_issued_goes_though_the_root_holds_it_too(self, site, desk, way):
        desk.add(self.issuing.pem, self.leaf.pem)
        deliver(site, self.files | signed("bare.json", self.leaf.key))
        desk.revoke(self.root.pem) if way == "file" else desk.add(self.root.crl(self.issuing, self.other_issuing))

        assert settled(site) == self.without("leaf", "sibling", "cousin") | {"bare.json": "E2005"}

    def test_an_authority_of_the_same_name_is_spared(self, site, desk):
        namesake = Holder("Root", ca=True)
        desk.add(namesake.pem, self.issuing.pem)
        deliver(site, self.files)
        desk.revoke(namesake.pem)

        assert settled(site) == self.without()

    def test_a_cross_signed_root_outlives_the_one_that_signed_it(self, site, desk):
        old = Holder("Old", ca=True)
        desk.add(old.pem, Holder("Root", old, ca=True, key=self.root.key).pem)
        deliver(site, self.files)
        desk.revoke(old.pem)

        assert settled(site) == self.without()

    def test_archives_and_checksum_lists(self, site, desk):
        for name, leaf in ("lost", self.leaf), ("kept", self.sibling):
            files = {f"{name}/a.json": BOM}
            for file, data in ("drop.zip", zipped({"b.json": BOM})), ("SHA256SUMS", sums({"a.json": BOM})):
                path = f"{name}/{file}"
                files |= {path: data, f"{path}.sig": sign(leaf.key, data), f"{path}.pem": leaf.pem + self.issuing.pem}
            deliver(site, files)
        desk.add(self.issuing.crl(self.leaf))

        assert settled(site) == {
            **dict.fromkeys(("kept/a.json", "kept/drop.zip!/b.json"), 1),
            **dict.fromkeys(("lost/a.json", "lost/drop.zip!/b.json"), "E2005"),
        }

    def test_the_limits_of_a_later_delivery_cast_no_doubt(self, site, desk):
        large = BOM + b" " * 100_000
        deliver(site, self.files | {"sibling.json": large, "sibling.json.sig": sign(self.sibling.key, large)})
        desk.add(self.issuing.crl(self.leaf))
        site.policy("limits: {maxDocumentBytes: 50000}")

        assert after_next_delivery(site, policy=site.folder / "policy.yaml") == self.without("leaf")

    def test_a_damaged_signature_is_no_longer_named_but_stays_in_answers(self, site, desk):
        deliver(site, self.files)
        flip_a_bit_of(site, self.files["leaf.json.sig"])
        desk.add(self.issuing.crl(self.leaf))

        assert after_next_delivery(site) == self.without() | {"leaf.json": 0}

    def test_a_damaged_signature_is_not_doubted_for_another_vendors_key(self, site, desk):
        deliver(site, self.files)
        flip_a_bit_of(site, self.files["leaf.json.sig"])
        desk.revoke(public_pem(desk.trust()))

        assert after_next_delivery(site) == self.without()

    def test_lack_of_memory_leaves_a_doubt_that_recheck_ends(self, site, desk, monkeypatch):
        def no_memory(*_):
            raise MemoryError

        deliver(site, self.files)
        desk.add(self.issuing.crl(self.leaf))
        with monkeypatch.context() as patch:
            patch.setattr(mapping, "open_document", no_memory)
            with opened(site).opened() as store:
                apply_revocations(store, opened(site).rules())
        assert set(stored(site).values()) == {0}

        opened(site).recheck()

        assert stored(site) == self.without("leaf")


@pytest.mark.parametrize("damaged", [False, True])
def test_one_tag_under_a_trusted_pattern(site, desk, damaged):
    sigstore, files = Sigstore(), {}
    desk.add(sigstore.trusted_root, keyless=(TAGS + "*", ISSUER))
    for tag in "v1", "v2":
        files |= {f"{tag}.json": BOM, f"{tag}.json.sigstore.json": as_bytes(sigstore.sign_blob(BOM, TAGS + tag))}
    deliver(site, files)
    desk.add(sigstore.trusted_root, keyless=(TAGS + "v1", ISSUER))
    desk.revoke(TAGS + "v1")
    for tag in ("v1", "v2") if damaged else ():
        flip_a_bit_of(site, files[f"{tag}.json.sigstore.json"])

    assert (after_next_delivery if damaged else settled)(site) == {"v1.json": 0 if damaged else "E2005", "v2.json": 1}


def test_an_openpgp_key_that_its_holder_revoked(site, desk):
    key = Pgp()
    desk.add(key.public)
    deliver(site, {"a.json": BOM, "a.json.asc": key.sign(BOM)})
    desk.add(key.revoked())

    assert settled(site) == {"a.json": "E2005"}


@needs("gpg")
def test_one_openpgp_subkey(site, desk):
    with tempfile.TemporaryDirectory() as home:

        def gpg(*arguments, data=b""):
            command = ["gpg", "--homedir", home, "--batch", "--pinentry-mode", "loopback", "--passphrase", ""]
            return subprocess.run([*command, *arguments], input=data, capture_output=True, check=True).stdout

        def fingerprints():
            return [part[:40].decode() for part in gpg("-k", "--with-colons").split(b"fpr:::::::::")[1:]]

        gpg("--quick-generate-key", "acme@acme.example", "ed25519", "cert", "never")
        for _ in range(2):
            gpg("--quick-add-key", fingerprints()[0], "ed25519", "sign", "never")
        primary, *subkeys = fingerprints()
        desk.add(gpg("--export"))
        for name, subkey in zip(("a.json", "b.json"), subkeys, strict=True):
            deliver(site, {name: BOM, f"{name}.sig": gpg("-u", f"{subkey}!", "--detach-sign", data=BOM)})
        gpg("--command-fd", "0", "--edit-key", primary, data=b"key 1\nrevkey\ny\n1\n\ny\nsave\n")
        desk.add(gpg("--export"))
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)

    assert settled(site) == {"a.json": "E2005", "b.json": 1}


@pytest.mark.parametrize("part", ["signature", "hashes", "hashes' syntax"])
def test_a_flipped_bit_does_not_keep_a_revoked_signer(site, desk, part):
    key = desk.trust()
    files = signed("a.json", key)
    deliver(site, files)
    if part == "signature":
        flip_a_bit_of(site, files["a.json.0.sig"])
    else:
        [(hashes,)] = site.rows("SELECT hashes FROM arrivals")
        flipped = hashes.replace(b".0.sig", b".1.sig") if part == "hashes" else b"z" + hashes[1:]
        site.rows("UPDATE arrivals SET hashes = ?", flipped)
    desk.revoke(public_pem(key))

    assert after_next_delivery(site) == {"a.json": "E2005"}
    assert site.rows("SELECT count(*) FROM arrivals WHERE input = 'a.json'") == [(1,)]


def test_it_is_applied_again_after_a_reset_to_an_older_root(site, desk):
    key = desk.trust()
    older = shutil.copytree(site.root, site.folder / "older")
    desk.revoke(public_pem(key))
    after_next_delivery(site)
    opened(site, trust_root=older).trust_reset()
    deliver(site, signed("a.json", key), trust_root=older)

    assert after_next_delivery(site) == {"a.json": "E2005"}


def test_a_run_that_began_before_it_cannot_store_the_revoked_signer(site, desk):
    key = desk.trust()
    site.write("a.json", BOM, key)
    rules = opened(site).rules()
    sources = discover([str(site.drop)], (), (), rules.authority.policy)

    def meanwhile(_):
        desk.revoke(public_pem(key))
        opened(site).recheck()

    with opened(site).opened("create") as store, pytest.raises(KitError, match="E4006"):
        list(batch.run(sources, rules, store, 1, meanwhile))

    assert stored(site) == {}
