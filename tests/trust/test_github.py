"""GitHub's offline procedure: `gh attestation trusted-root` and `gh attestation download`."""

import hashlib
import io
import json
import os
import tarfile

import pytest

from kit.errors.exception import KitError
from tests.documents import cyclonedx
from tests.site import Site, as_bytes, statement
from tests.trust.desk import BOM, NAME
from tests.trust.sigstore import ISSUER, Sigstore
from tests.trust.vendors import sha256, sums

PUBLIC, PRIVATE = Sigstore(), Sigstore(logs=False)
TAGS = "https://github.com/acme/app/.github/workflows/release.yml@refs/tags/*"
TAG = TAGS.replace("*", "v1.0.0")
OTHER, PROGRAM = as_bytes(cyclonedx("other")), b"\x7fELF\0"


def json_lines(*values):
    return "".join(f"{json.dumps(value)}\n" for value in values).encode()


ROOTS = json_lines(json.loads(PUBLIC.trusted_root), json.loads(PRIVATE.trusted_root))


def attest(files, predicate=None, predicate_type="https://slsa.dev/provenance/v1", sigstore=PRIVATE):
    subjects = [{"name": name, "digest": {"sha256": sha256(data)}} for name, data in files.items()]
    return sigstore.attest(statement(predicate or {}, predicate_type) | {"subject": subjects}, TAG)


def download(data, *bundles, folder="acme/", separator="-"):
    return {f"{folder}sha256{separator}{sha256(data)}.jsonl": json_lines(*bundles)}


OF_THE_SBOM = download(BOM, attest({"app.cdx.json": BOM}))


@pytest.fixture
def trusting(desk):
    desk.add(ROOTS, keyless=(TAGS, ISSUER))
    return desk


@pytest.mark.parametrize("sigstore", [PUBLIC, PRIVATE], ids=["public", "private"])
def test_from_end_to_end(tmp_path, sigstore):
    site, signing = Site(tmp_path), ("--root-key", "root.key")
    provenance = attest({"app": PROGRAM}, sigstore=sigstore)
    sbom = attest({"app": PROGRAM}, cyclonedx("inside"), "https://cyclonedx.org/bom", sigstore)
    separator = "-" if os.name == "nt" else ":"
    [of_program] = files = download(PROGRAM, provenance, sbom, folder="", separator=separator)
    files |= download(BOM, attest({"app.cdx.json": BOM}, sigstore=sigstore), folder="", separator=separator)
    for name, content in (files | {"app": PROGRAM, "app.cdx.json": BOM, "trusted_root.jsonl": ROOTS}).items():
        site.write(name, content)
    site.json("trust", "init", "root", *signing)
    site.json("trust", "add", "root", "drop/trusted_root.jsonl", "--identity", TAGS, "--issuer", ISSUER, *signing)

    run = site.ingest("--require-signature")

    assert run.status == 0
    assert len(run.lines) == len(run.outcomes) + 1  # No file has two lines.
    assert run.outcomes == {
        "app": "skipped",
        "app.cdx.json": "verified",
        of_program: "skipped",
        f"{of_program}#2": "verified",
        "trusted_root.jsonl": "skipped",
    }
    assert site.ingest(path="drop/app.cdx.json").outcomes == {"app.cdx.json": "verified"}
    listed = site.json("list").lines
    assert site.run("recheck", "--trust-root", "root").status == 0
    assert site.json("list").lines == listed


def test_in_an_archive(tmp_path, trusting):
    site, packed = Site(tmp_path / "site"), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, data in ({"acme/renamed.json": BOM} | OF_THE_SBOM).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    site.write("drop.tgz", packed.getvalue())

    assert site.ingest("--trust-root", trusting.folder / "root").outcomes == {"drop.tgz!/acme/renamed.json": "verified"}


class TestRoots:
    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
    def test_as_a_shell_saves_them(self, desk, encoding):
        desk.add(ROOTS.decode().replace("\n", "\r\n").encode(encoding), keyless=(TAGS, ISSUER))
        desk.add(ROOTS, keyless=(TAGS, ISSUER))

        assert len(desk.root.content.entries) == 2
        assert desk.outcomes({NAME: BOM} | OF_THE_SBOM) == {NAME: "verified"}

    @pytest.mark.parametrize("content", [ROOTS[:-40], ROOTS + b"{}\n", ROOTS + b"[]\n"], ids=["cut", "object", "list"])
    def test_one_bad_line_refuses_the_file(self, desk, content):
        with pytest.raises(KitError, match="E4001"):
            desk.add(content, keyless=(TAGS, ISSUER))

    def test_one_in_the_delivery_is_not_trusted_and_its_name_hides_nothing(self, desk):
        files = {NAME: BOM, "acme/trusted_root.jsonl": ROOTS, "acme/trusted_root.json": OTHER} | OF_THE_SBOM

        assert desk.outcomes(files) == {
            NAME: "E2003",
            "acme/trusted_root.jsonl": "skipped",
            "acme/trusted_root.json": "unsigned",
        }


class TestDownloads:
    @pytest.mark.parametrize("separator", [":", "-", "_", "\uf03a"])
    def test_it_vouches_for_its_subject_alone(self, trusting, separator):
        files = {NAME: BOM, "acme/other.json": OTHER} | download(
            BOM, attest({"app.cdx.json": BOM}), separator=separator
        )

        assert trusting.outcomes(files) == {NAME: "verified", "acme/other.json": "unsigned"}

    def test_by_sha512(self, trusting):
        digest = hashlib.sha512(BOM).hexdigest()
        about = statement({}, "https://slsa.dev/provenance/v1") | {"subject": [{"digest": {"sha512": digest}}]}
        files = {NAME: BOM, f"acme/sha512:{digest}.jsonl": json_lines(PUBLIC.attest(about, TAG))}

        assert trusting.outcomes(files) == {NAME: "verified"}

    def test_a_changed_document(self, trusting):
        assert trusting.outcomes({NAME: OTHER} | OF_THE_SBOM, allow_untrusted=True) == {NAME: "E2007"}

    def test_the_name_of_the_download_proves_nothing(self, trusting):
        assert trusting.outcomes({NAME: OTHER} | download(OTHER, attest({"x.json": BOM}))) == {NAME: "E2007"}

    def test_two_releases_that_were_attested_under_one_name(self, trusting):
        files = {"acme/old.json": BOM, NAME: OTHER} | OF_THE_SBOM | download(OTHER, attest({"app.cdx.json": OTHER}))

        assert trusting.outcomes(files) == {"acme/old.json": "verified", NAME: "verified"}
        del files["acme/old.json"]
        assert trusting.outcomes(files) == {next(iter(OF_THE_SBOM)): "skipped", NAME: "verified"}

    def test_the_sbom_as_one_of_several_subjects(self, trusting):
        bundle = attest({"app": PROGRAM, "app.cdx.json": BOM, "windows.cdx.json": OTHER})

        assert trusting.outcomes({NAME: BOM} | download(PROGRAM, bundle)) == {NAME: "verified"}

    def test_an_absent_subject_is_missed_only_if_it_is_an_sbom(self, trusting):
        of_program = download(PROGRAM, attest({"app": PROGRAM}))

        assert trusting.outcomes(OF_THE_SBOM) == {NAME: "E4002"}
        assert trusting.outcomes(of_program) == dict.fromkeys(of_program, "skipped")

    def test_a_cut_download_is_no_fallback(self, trusting):
        [(name, content)] = OF_THE_SBOM.items()

        assert trusting.outcomes({NAME: BOM, name: content[:-50]}) == {NAME: "E2001", name: "E2008"}

    def test_an_attested_checksum_list(self, trusting):
        listing = sums({"app.cdx.json": BOM})
        files = {NAME: BOM, "acme/checksums.txt": listing} | download(listing, attest({"checksums.txt": listing}))
        swapped = {NAME: OTHER, "acme/checksums.txt": sums({"app.cdx.json": OTHER})}

        assert trusting.outcomes(files) == {NAME: "verified"}
        assert trusting.outcomes(files | swapped) == {NAME: "E2007"}

    @pytest.mark.parametrize(
        ("line", "expected"),
        [(cyclonedx(), "unsigned"), (attest({"app": PROGRAM}, cyclonedx(), "https://acme.example/parts"), "verified")],
        ids=["plain", "under a type of its own"],
    )
    def test_an_sbom_in_a_file_of_that_name_is_never_skipped(self, trusting, line, expected):
        files = download(PROGRAM, line)

        assert trusting.outcomes(files) == dict.fromkeys(files, expected)
