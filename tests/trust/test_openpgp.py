import shutil
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta

import pytest
from pysequoia import ArmorKind, CipherSuite, Profile, Sig, armor
from pysequoia.packet import PacketPile

from kit.errors.exception import KitError
from kit.trust import pgp_keys
from tests.documents import cyclonedx
from tests.site import Site, as_bytes
from tests.trust.desk import BOM, NAME, Desk
from tests.trust.vendors import Pgp, sums


@pytest.fixture
def key(desk):
    key = Pgp()
    desk.add(key.public)
    return key


def test_a_changed_document(desk, key):
    assert desk.outcome({".asc": key.sign(BOM)}, BOM + b" ", allow_untrusted=True) == "E2001"


def test_an_armored_signature_as_windows_saves_it(desk, key):
    assert desk.outcome({".asc": key.sign(BOM).decode().replace("\n", "\r\n").encode("utf-16")}) == "verified"


@pytest.mark.parametrize("armored", [True, False])
def test_several_signatures_in_one_file(desk, key, armored):
    second = Pgp()
    signatures = {".sig": second.sign(BOM, armored) + key.sign(BOM, armored) * 2}
    assert (desk.outcome(signatures), desk.outcome(signatures, threshold=2)) == ("verified", "E2010")

    desk.add(second.public)

    assert desk.outcome(signatures, threshold=2) == "verified"


@pytest.mark.parametrize("suite", ["Cv448", "P521", "MLDSA65_Ed25519"])
def test_version_6_keys(desk, suite):
    key = Pgp(profile=Profile.RFC9580, cipher_suite=getattr(CipherSuite, suite))
    desk.add(key.public)
    signature, listing = {".sig": key.sign(BOM)}, {".sha256.asc": key.clear_sign(sums({"app.cdx.json": BOM}))}

    assert (desk.outcome(signature), desk.outcome(listing)) == ("verified", "verified")
    assert desk.outcome(signature, BOM + b" ") == "E2001"
    assert pgp_keys.can_be_checked(desk.root.content.entries[0])


def test_a_version_5_signature_is_no_tampering_and_hides_no_other(desk, key):
    """gpg makes these with Ed448 keys."""
    sound = key.sign(BOM, armor=False)
    body = next(iter(PacketPile.from_bytes(sound))).body
    newer = sound.replace(body, b"\x05" + body[1:])

    assert desk.outcome({".sig": newer}) == desk.outcome({".asc": armor(newer, ArmorKind.Signature)}) == "E2006"
    assert desk.outcome({".sig": newer + sound}) == "verified"


def test_a_version_5_key_is_refused_for_what_it_is(desk, key):
    body = next(iter(PacketPile.from_bytes(key.public))).body

    with pytest.raises(KitError, match="E2006"):
        desk.add(bytes(key.cert).replace(body, b"\x05" + body[1:]))


def test_a_clear_signed_list_may_hold_any_name(desk, key):
    listing = sums({"voilà": b"", "a.json": BOM}) + "# café\n".encode("latin-1")

    assert desk.outcomes({"a.json": BOM, "SHA256SUMS.asc": key.clear_sign(listing)})["a.json"] == "verified"


@pytest.mark.parametrize(
    ("written", "saved"), [(b"\n", b"\r\n"), (b"\n", b" \n"), (b"Hash:", b"Charset: UTF-8\nHash:")]
)
@pytest.mark.parametrize("ending", [b"", b"\n\n- a note\n-----\n"])
def test_a_clear_signed_list_as_it_gets_saved(desk, key, written, saved, ending):
    listing = key.clear_sign(sums({"a.json": BOM}).strip() + ending).replace(written, saved)

    assert desk.outcomes({"a.json": BOM, "SHA256SUMS.asc": listing}) == {"a.json": "verified"}


def test_too_many_signatures(desk, key):
    assert desk.outcome({".sig": key.sign(BOM, armor=False) * 65}) == "E4004"


def test_expiry_is_judged_at_the_date_given(desk):
    key = Pgp(timedelta(days=30))
    desk.add(key.public)
    signature, now = {".asc": key.sign(BOM)}, datetime.now(UTC)

    assert desk.outcome(signature, as_of=(now + timedelta(days=29)).isoformat()) == "verified"
    assert desk.outcome(signature, as_of=(now + timedelta(days=31)).isoformat()) == "E2004"


def test_an_older_copy_of_a_key_does_not_undo_its_revocation(desk, key):
    signature = {".asc": key.sign(BOM)}

    desk.add(key.revoked())
    desk.add(key.public + Pgp().public)

    assert desk.outcome(signature) == "E2005"
    with pytest.raises(KitError, match="E2005"):
        desk.add(key.public)


def test_lines_outside_a_clear_signed_text_are_not_vouched_for(desk, key):
    other = as_bytes(cyclonedx("other"))
    signed, line = key.clear_sign(sums({"a.json": BOM})), sums({"b.json": other})

    for listing in line + signed, signed + line:
        outcomes = desk.outcomes({"a.json": BOM, "b.json": other, "SHA256SUMS.asc": listing})
        assert outcomes == {"a.json": "verified", "b.json": "unsigned"}


def test_a_clear_signed_document_is_not_dropped(desk, key):
    assert desk.outcomes({f"{NAME}.asc": key.clear_sign(BOM)}) == {f"{NAME}.asc": "E4009"}


@pytest.mark.skipif(not shutil.which("gpg"), reason="gpg is not installed")
class TestWithGpg:
    """gpg can date keys and signatures in the past."""

    @pytest.fixture
    def gpg(self):
        with tempfile.TemporaryDirectory() as home:

            def run(*arguments, date="20240101", data=b""):
                fixed = ["--batch", "--pinentry-mode", "loopback", "--passphrase", "", "--no-tty"]
                command = ["gpg", "--homedir", home, *fixed, "--faked-system-time", f"{date}T120000!", *arguments]
                return subprocess.run(command, input=data, capture_output=True, check=True).stdout

            run("--quick-generate-key", "Acme <release@acme.example>", "ed25519", "sign", "never")
            run.fingerprint = run("--list-keys", "--with-colons").split(b"fpr:::::::::")[1][:40].decode()
            yield run
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)

    @pytest.fixture
    def desk(self, tmp_path):
        return Desk(tmp_path, "2024-06-01T00:00:00Z")

    def test_signatures(self, desk, gpg):
        desk.add(gpg("--export"))

        def signed(*options, date="20240301"):
            return {".sig": gpg(*options, "--detach-sign", date=date, data=BOM)}

        assert desk.outcome(signed("--textmode"), BOM.replace(b"\n", b"\r\n")) == "verified"
        assert desk.outcome(signed("--digest-algo", "SHA1")) == "E2006"
        assert desk.outcome(signed("--default-sig-expire", "30d")) == "E2002"
        assert desk.outcome(signed("--default-sig-expire", "200d")) == "E4010"
        assert desk.outcome(signed("--default-sig-expire", "200d"), as_of="2024-06-01") == "verified"
        assert desk.outcome(signed(date="20240901"), as_of="2024-08-31") == "E4010"
        assert desk.outcome(signed(date="20240901"), as_of="2024-09-01") == "verified"
        assert desk.outcome(signed(date="20240901")) == "verified"

    def test_a_subkey_expires_and_is_revoked_on_its_own(self, desk, gpg):
        by_primary = {".sig": gpg("--detach-sign", data=BOM)}
        gpg("--quick-add-key", gpg.fingerprint, "ed25519", "sign", "1y")
        by_subkey = {".sig": gpg("--detach-sign", date="20240301", data=BOM)}
        desk.add(gpg("--export", "--armor"))

        dates = None, "2024-06-01", "2025-06-01"
        assert [desk.outcome(by_subkey, as_of=date) for date in dates] == ["E4010", "verified", "E2004"]

        retire = b"key 1\nrevkey\ny\n3\n\ny\nsave\n"
        gpg("--command-fd", "0", "--edit-key", gpg.fingerprint, date="20240901", data=retire)
        desk.add(gpg("--export"))

        assert desk.outcome(by_subkey, as_of="2024-06-01") == "E2005"
        assert desk.outcome(by_primary) == "verified"

    def new_key(self, gpg, kinds, *options):
        """A primary key that lasts a year and, after a plus sign, its signing subkey. Gives the fingerprint."""
        primary, _, subkey = kinds.partition("+")
        gpg(*options, "--quick-generate-key", "birch@birch.example", primary, "sign", "1y")
        fingerprint = gpg("--list-keys", "--with-colons", "birch").split(b"fpr:::::::::")[1][:40].decode()
        if subkey:
            gpg(*options, "--quick-add-key", fingerprint, subkey, "sign", "1y")
        return fingerprint

    def extend(self, gpg, fingerprint, until="2080-01-01", date="20240401"):
        gpg("--quick-set-expire", fingerprint, until, date=date)
        gpg("--quick-set-expire", fingerprint, until, "*", date=date)
        return gpg("--export", fingerprint)

    @pytest.mark.parametrize(
        "kinds", ["ed25519", "rsa2048", "nistp256", "nistp384", "nistp521", "ed25519+ed25519", "nistp256+rsa2048"]
    )
    def test_a_signature_from_before_the_keys_expiry_was_extended(self, desk, gpg, kinds):
        key = self.new_key(gpg, kinds)
        signature = {".sig": gpg("-u", key, "--detach-sign", date="20240201", data=BOM)}
        listing = {".sha256.asc": gpg("-u", key, "--clearsign", date="20240201", data=sums({"app.cdx.json": BOM}))}
        desk.add(self.extend(gpg, key))

        assert (desk.outcome(signature), desk.outcome(listing)) == ("verified", "verified")
        assert desk.outcome(signature, BOM + b" ", allow_untrusted=True) == "E2001"
        assert desk.outcome(signature, as_of="2081-01-01") == "E2004"
        desk.revoke(key.lower())
        assert desk.outcome(signature) == "E2005"

    def test_the_root_missed_the_extension_under_which_the_key_signed(self, desk, gpg):
        key = self.new_key(gpg, "ed25519+ed25519")
        desk.add(gpg("--export", key))
        self.extend(gpg, key, "2026-01-01")
        signature = {".sig": gpg("-u", key, "--detach-sign", date="20250601", data=BOM)}
        assert desk.outcome(signature, as_of="2025-07-01") == "E2004"

        desk.add(self.extend(gpg, key, date="20251201"))

        assert desk.outcome(signature, as_of="2025-07-01") == "verified"

    def test_a_subkey_that_is_no_longer_for_signing(self, desk, gpg):
        key = self.new_key(gpg, "ed25519+ed25519")
        signature = {".sig": gpg("-u", key, "--detach-sign", date="20240201", data=BOM)}
        gpg("--command-fd", "0", "--edit-key", key, date="20240301", data=b"key 1\nchange-usage\nS\nA\nQ\nsave\n")
        desk.add(self.extend(gpg, key))

        assert desk.outcome(signature) == "E2006"

    def test_a_revoked_subkey_cannot_pass_for_its_primary_key(self, desk, gpg):
        """The issuer's short id lies outside what a signature covers."""
        key = self.new_key(gpg, "ed25519+ed25519")
        signature = gpg("-u", key, "--detach-sign", date="20240201", data=BOM)
        self.extend(gpg, key)
        gpg("--command-fd", "0", "--edit-key", key, date="20240501", data=b"key 1\nrevkey\ny\n1\n\ny\nsave\n")
        desk.add(gpg("--export", key))
        before, _, after = signature.rpartition(bytes.fromhex(Sig.from_bytes(signature).issuer_key_id))

        assert desk.outcome({".sig": before + bytes.fromhex(key[-16:]) + after}) == "E2005"

    @pytest.mark.parametrize(
        ("kinds", "curve"),
        [
            ("brainpoolP256r1", "brainpoolp256r1"),
            ("secp256k1", "secp256k1"),
            ("ed25519+brainpoolP384r1/ecdsa", "brainpoolp384r1"),
            ("brainpoolP512r1+ed25519", "brainpoolp512r1"),
        ],
    )
    def test_a_curve_that_cannot_be_checked_is_named(self, desk, gpg, kinds, curve):
        key = self.new_key(gpg, kinds)
        desk.add(gpg("--export", key))

        error = self.error(desk, gpg("-u", key, "--detach-sign", data=BOM))

        assert (error["code"], error["details"]["algorithm"]) == ("E2006", curve)
        assert "ECDSA" not in error["remedy"]
        listed = Site(desk.folder).json("trust", "list", "root", schema="trust-output").lines[0]
        assert listed["entries"][0]["status"] == ("trusted" if kinds.startswith("ed25519") else "unsupported")

    def test_a_key_with_weak_self_signatures_is_cured_as_the_remedy_says(self, desk, gpg):
        key = self.new_key(gpg, "rsa2048", "--cert-digest-algo", "SHA1")
        signature = gpg("-u", key, "--detach-sign", date="20240201", data=BOM)
        desk.add(gpg("--export", key))
        error = self.error(desk, signature)
        assert error["code"] == "E2006"
        assert "--quick-set-expire" in error["remedy"]

        desk.add(self.extend(gpg, key))

        assert desk.outcome({".sig": signature}) == "verified"

    def test_a_critical_notation_is_no_tampering(self, desk, gpg):
        desk.add(gpg("--export"))
        signature = {".sig": gpg("--sig-notation", "!terms@acme.example=1", "--detach-sign", data=BOM)}

        assert (desk.outcome(signature), desk.outcome(signature, BOM + b" ")) == ("E2006", "E2001")

    def error(self, desk, signature):
        return desk.lines({NAME: BOM, f"{NAME}.sig": signature})[NAME]["error"]
