import shutil
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta

import pytest

from kit.errors import KitError
from tests.documents import cyclonedx
from tests.site import as_bytes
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


@pytest.mark.parametrize("armor", [True, False])
def test_several_signatures_in_one_file(desk, key, armor):
    second = Pgp()
    signatures = {".sig": second.sign(BOM, armor) + key.sign(BOM, armor) * 2}
    assert (desk.outcome(signatures), desk.outcome(signatures, threshold=2)) == ("verified", "E2010")

    desk.add(second.public)

    assert desk.outcome(signatures, threshold=2) == "verified"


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
        assert desk.outcome(signed(date="20240901")) == "E4010"
        assert desk.outcome(signed(date="20240901"), as_of="2024-09-01") == "verified"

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

    def test_a_signature_from_before_the_keys_expiry_was_extended(self, desk, gpg):
        signature, before = {".sig": gpg("--detach-sign", date="20240201", data=BOM)}, gpg("--export")
        gpg("--quick-set-expire", gpg.fingerprint, "2080-01-01", date="20240401")
        desk.add(gpg("--export"))
        assert desk.outcome(signature, allow_untrusted=True) == "E2001"

        desk.add(before)

        assert desk.outcome(signature) == "verified"
        assert desk.outcome(signature, as_of="2081-01-01") == "E2004"
