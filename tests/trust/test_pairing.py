from hashlib import sha256

import pytest

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.sources.pairing import pair
from kit.sources.source import Unread
from tests.documents import cyclonedx
from tests.site import as_bytes, dsse, new_key, sign, statement
from tests.trust import vendors
from tests.trust.desk import BOM, NAME, Desk

KEY = new_key()
HOLDS_SBOM = as_bytes(vendors.sigstore_bundle(vendors.hint(KEY), dsseEnvelope=dsse(statement(cyclonedx()), KEY)))
OVER_A_FILE = as_bytes(vendors.sigstore_bundle(vendors.hint(KEY), messageSignature=vendors.message_signature(KEY, b"")))
PROVENANCE = vendors.provenance(KEY, {"app.tar.gz": b""})


def sort(files):
    pairing = pair(files, files.__getitem__)
    return pairing.documents, {
        line.input: line.error.code if isinstance(line, Unread) else "skipped" for line in pairing.leftovers
    }


@pytest.mark.parametrize(
    "suffix",
    [".sig", ".SIG", ".asc", ".jws", ".alice.sig", "-keyless.sig", ".pem", ".chain.pem", ".cosign.bundle", ".sha256"],
)
def test_a_side_file_finds_its_document_or_reports_it_missing(suffix):
    side = {f"a/app.json{suffix}": b"data"}

    assert sort({"a/app.json": b"{}"} | side) == ({"a/app.json": tuple(side)}, {})
    assert sort(side) == ({}, {"a/app.json": "E4002"})


def test_a_signature_of_the_compressed_file_is_not_the_plain_ones():
    assert sort({"app.json": b"{}", "app.json.gz.sig": b""}) == ({"app.json": ()}, {"app.json.gz": "E4002"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.tar.gz.sig", b""),
        ("app.tar.gz.sigstore.json", OVER_A_FILE),
        ("app.tar.gz.intoto.jsonl", PROVENANCE),
        ("vendor.pub.pem", b""),
        ("SHA256SUMS.asc", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_side_file_of_no_sbom_is_skipped(name, content):
    assert sort({name: content}) == ({}, {name: "skipped"})


@pytest.mark.parametrize("beside", [{}, {"app.tar.gz": b""}, {"app.cdx": b"{}"}], ids=["alone", "product", "SBOM"])
@pytest.mark.parametrize("name", ["app.tar.gz.sigstore.json", "app.cdx.sigstore.json"])
def test_a_bundle_that_holds_an_sbom_is_a_document(name, beside):
    assert sort({name: HOLDS_SBOM} | beside) == (dict.fromkeys([name, *beside], ()), {})


@pytest.mark.parametrize("content", [HOLDS_SBOM[:200], b"", b"garbage", as_bytes(cyclonedx())], ids=len)
def test_other_json_named_like_a_bundle_is_left_for_the_pipeline_to_judge(content):
    assert sort({"app.bundle.json": content}) == ({"app.bundle.json": ()}, {})


def test_a_file_that_cannot_be_read_is_never_skipped():
    def refuse(name):
        raise KitError(Code.LIMIT_EXCEEDED)

    pairing = pair(["app.tar.gz.sigstore.json", "a.json", "a.json.sha256", "SHA256SUMS"], refuse)

    assert pairing.documents == {"a.json": ("a.json.sha256",), "app.tar.gz.sigstore.json": ()}
    assert [(line.input, line.error.code) for line in pairing.leftovers] == [("SHA256SUMS", "E4004")]


def test_checksums_of_side_files_change_nothing():
    files = {"a.json": b"{}", "a.json.asc": b"", "a.json.asc.md5": b"0" * 32}

    assert sort(files) == ({"a.json": ("a.json.asc",)}, {"a.json.asc.md5": "skipped"})


def test_a_clear_signed_list_that_cannot_be_read_is_no_skipped_file():
    def denied(name):
        raise KitError(Code.ACCESS_DENIED)

    [line] = pair(["a.json", "SHA256SUMS.asc"], denied).leftovers

    assert (line.input, line.error.code) == ("SHA256SUMS.asc", "E4008")


@pytest.mark.parametrize("earlier", ["bom.json", "tmp.Xa81", "dist/bom.json", "/build/APP.CDX.JSON"])
def test_a_renamed_document_is_held_to_the_checksum_that_is_named_after_it(tmp_path, earlier):
    desk, line = Desk(tmp_path), f"{sha256(BOM).hexdigest()}  {earlier}\n".encode()
    signed = {".sha256": line, ".sha256.sig": sign(desk.trust(), line)}

    assert desk.outcome(signed) == desk.outcome({".sha256": line}) == desk.outcome({})
    assert desk.outcome(signed, BOM + b" ") == desk.outcome({".sha256": line}, BOM + b" ") == "E2007"


@pytest.mark.parametrize("listed", [["other.json"], ["app.cdx.json.gz"], ["a.bin", "b.bin"]])
def test_the_checksum_of_another_file_is_not_taken_for_a_renamed_ones(listed):
    lines = "".join(f"{'0' * 64}  {name}\n" for name in listed).encode()

    assert sort({NAME: BOM, "acme/other.json": BOM, f"{NAME}.sha256": lines})[0][NAME] == ()


@pytest.mark.parametrize("start", [b"\xa3\x01", b"\x90\x0d", b"\x85\x01", b"\x8c\x0d", b"\xc1\x5e", b"\xc4\x0d"])
def test_a_binary_openpgp_message_is_no_signature_of_an_absent_document(start):
    assert sort({"app.json.gpg": start}) == ({}, {"app.json.gpg": "E4009"})
    assert sort({"app.json.sig": start}) == sort({"app.json.gpg": b"\x88\x75"}) == ({}, {"app.json": "E4002"})


HEX, ROW = sha256(BOM).hexdigest(), "\r\nAlgorithm  Hash  Path\r\n---------  ----  ----\r\nSHA256     {}       {}\r\n"


@pytest.mark.parametrize(
    "listing",
    [
        ROW.format(HEX.upper(), "C:\\build\\a.json").encode("utf-16"),
        f"{HEX}  b.bin\r{HEX}  a.json\r",
        f"\ufeff{HEX}  b.bin\n\ufeff{HEX}  a.json\n",
        f"{HEX} \t  a.json",
        f'{HEX}  "a.json"',
        f"Commit: {'1' * 40}\n# {HEX} was old.json\nFiles such as a.json:\n{HEX}  a.json",
        f"RMD160 (a.json) = {'1' * 40}\nSHA256 (a.json) = {HEX}\n",
    ],
    ids=["Get-FileHash", "CR", "joined", "aligned", "quoted", "prose", "a further algorithm"],
)
def test_a_list_is_checked_however_it_was_saved(tmp_path, listing):
    desk, files = Desk(tmp_path), {"a.json": BOM, "SHA256SUMS": listing}

    assert desk.outcomes(files)["a.json"] == "unsigned"
    assert "SHA256SUMS" not in desk.outcomes(files)
    assert desk.outcomes(files | {"a.json": BOM + b" "})["a.json"] == "E2007"


@pytest.mark.parametrize(
    "listing",
    [
        ROW.format(HEX, "C:\\Users\\bui..."),
        ROW.format(HEX, "C:\\b.json") + f"SHA256     {HEX}       C:\\Users\\bui\u2026",
        f"SHA256 hash of a.json:\r\n{HEX}\r\nCertUtil: -hashfile command completed successfully.\r\n",
        f"{HEX}  b.json\n{HEX[1:]}  a.json\n",
        f"{HEX}  b.json\na.json: {HEX}\n",
        f"{HEX}  b.json\nBLAKE2s (a.json) = {HEX}\n",
        f"{HEX}  -\n",
        "<html>Sign in</html>",
        "",
    ],
    ids=["cut path", "one cut", "certutil", "short digest", "name first", "algorithm", "no name", "web page", "empty"],
)
def test_a_list_that_cannot_be_read_fails_the_run(site, listing):
    for name, content in {"a.json": BOM, "b.json": BOM, "SHA256SUMS": listing}.items():
        site.write(name, content)

    assert site.ingest().outcomes == {"SHA256SUMS": "E4003", "a.json": "unsigned", "b.json": "unsigned"}
    assert site.ingest(path="drop/a.json").outcomes == {"SHA256SUMS": "E4003", "a.json": "unsigned"}


def test_what_is_only_named_like_a_list_or_lies_apart_from_the_documents_is_no_fault():
    files = {"a.json": BOM, "sha256sum": b"\x7fELF", "shasum": b"#!/usr/bin/perl", "bin/checksums.txt": b"To do"}

    assert sort(files) == (dict.fromkeys(files, ()), {})


@pytest.mark.parametrize(
    ("here", "side", "listed"),
    [
        ("app.json", "SHA256SUMS", "APP.JSON"),
        ("caf\xe9.json", "SHA256SUMS", "cafe\u0301.json"),
        ("app.json", "App.json.sig", "App.json"),
        ("app.json", "app.json.sha256", "bom.json"),
    ],
)
def test_a_document_under_another_name_is_not_blamed_on_the_transfer(here, side, listed):
    files = {here: BOM, side: f"{HEX}  {listed}".encode()}

    [line] = pair(files, files.__getitem__).leftovers

    assert (line.input, line.error.code, line.error.details["found"]) == (listed, "E4002", here)


def test_an_encrypted_archive_is_no_spare_signature():
    assert sort({"drop.zip.gpg": b"\x85\x01"}) == ({}, {"drop.zip.gpg": "E4009"})
    assert sort({"drop.zip.gpg": b"\x88\x75"}) == ({}, {"drop.zip.gpg": "skipped"})
