import gzip
import hashlib
import os
import socket
import threading

import pytest

from tests.documents import cyclonedx
from tests.sources.packing import SBOM, in_memory, on_disk, tgz, told, zipped


def test_clutter_links_and_pipes_get_a_line_and_fail_nothing(site):
    clutter = ["._a.json", ".DS_Store", "a.json:Zone.Identifier"]
    folders = ["System Volume Information", "__MACOSX", "$RECYCLE.BIN", ".Trash-1000"]
    for name in [*clutter, *(f"{folder}/x.json" for folder in folders)]:
        site.write(name, b"\0\5\x16\7")
    site.write("a.json", SBOM)
    os.mkfifo(site.drop / "pipe.json")
    os.symlink(".", site.drop / "loop")
    os.symlink("absent", site.drop / "dangling.json")

    run = site.ingest()

    others = [*clutter, *folders, "pipe.json", "loop", "dangling.json"]
    assert (run.status, run.outcomes) == (0, {"a.json": "unsigned"} | dict.fromkeys(others, "skipped"))


def test_our_own_store_changes_nothing(site):
    site.write("a.json", SBOM)

    first, second = (site.ingest("--store", "drop/store.json") for _ in range(2))

    assert first.stdout == second.stdout
    assert second.outcomes == {"a.json": "unsigned"}


def test_a_name_that_is_not_utf8_gets_the_same_record_in_every_locale(site):
    site.write("caf\udce9/\udcff.json", SBOM)
    site.write("café.json", SBOM)

    run = site.ingest()

    assert run.outcomes == {"caf\\xe9/\\xff.json": "unsigned", "café.json": "unsigned"}
    assert site.ingest(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").stdout == run.stdout


@pytest.mark.parametrize(
    ("name", "content", "skipped"),
    [
        ("manual.pdf", b"%PDF-1.7\0", True),
        ("README.md", "An example:\n\n" + SBOM.decode(), True),
        ("tool.py", 'x = {"bomFormat": "CycloneDX"}\n', True),
        ("notes.txt.gz", gzip.compress(b"notes"), True),
        ("empty", b"", True),
        ("sbom", SBOM, False),
        ("sbom.md", SBOM, False),
        ("scan.log", b"INFO scanning\n" + SBOM, False),
        ("sbom.txt", "# made by hand\nSPDXVersion: SPDX-2.3\n", False),
        ("sbom.out", "<!-- generated -->\n<bom/>", False),
        ("bom.bin", b"\n\x031.6\x10\x01", False),
        ("sbom.ttl", "@prefix spdx: <http://spdx.org/rdf/terms#> .", False),
        ("sbom.gz", gzip.compress(SBOM), False),
        ("cut.gz", gzip.compress(SBOM)[:20], False),
        ("empty.json", b"", False),
        ("BINARY.XML", b"\0\1", False),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_only_what_plainly_is_no_sbom_is_skipped(site, name, content, skipped):
    path = site.write(name, content)

    assert told(on_disk(site.drop)) == {name: "skipped" if skipped else path.read_bytes()}
    assert told(on_disk(path)) == told(in_memory({name: content})) == {name: path.read_bytes()}


def test_input_names(site):
    one, two = site.write("one/sub/a.json", SBOM).parent.parent, site.write("two/b.json", SBOM).parent

    assert list(told(on_disk(one))) == list(told(on_disk(one, f"{one}/"))) == ["sub/a.json"]
    assert list(told(on_disk(one / "sub" / "a.json"))) == ["a.json"]
    assert list(told(on_disk(f"{two}/.", one, two / "b.json"))) == ["b.json", "one/sub/a.json", "two/b.json"]


def test_named_files_take_their_side_files_as_a_shell_glob_gives_them(site):
    paths = [site.write(name, SBOM) for name in ("a.json", "a.json.sig", "b.json", "gone.json.sig")]
    site.write("b.json.sig", "sig")
    site.write("unnamed.json.sig", "sig")

    found = on_disk(*paths)

    assert told(found) == {"a.json": SBOM, "b.json": SBOM, "gone.json": "E4002"}
    assert [one.side_file_names() for one in found[:2]] == [["a.json.sig"], ["b.json.sig"]]


def test_exclude_reaches_into_archives_and_makes_no_document_look_missing(site):
    for name in "a.json", "old.json", "old.json.sig", "sub/tmp/b.json":
        site.write(name, SBOM)
    site.write("d.zip", zipped({"c.json": SBOM, "old.json": SBOM, "tmp/d.json": SBOM}))

    found = told(on_disk(site.drop, exclude=["old.json", "tmp/"]))

    skipped = ["old.json", "old.json.sig", "sub/tmp", "d.zip!/old.json", "d.zip!/tmp"]
    assert found == {"a.json": SBOM, "d.zip!/c.json": SBOM} | dict.fromkeys(skipped, "skipped")


def test_a_folder_without_documents_is_not_found_even_beside_another(site):
    site.write("full/a.json", SBOM)
    site.write("bare/README", "hi")

    assert site.ingest(path="drop/bare").error["code"] == "E4002"
    run = site.ingest("drop/full", path="drop/bare")
    assert (run.status, run.outcomes) == (4, {"bare": "E4002", "bare/README": "skipped", "full/a.json": "unsigned"})


@pytest.mark.parametrize(
    ("content", "expected"),
    [(SBOM, {"-": "unsigned"}), (zipped({"a.json": SBOM}), {"-!/a.json": "unsigned"}), (b"", {"-": "E2008"})],
    ids=["document", "archive", "nothing"],
)
def test_standard_input(site, content, expected):
    assert site.ingest(path="-", stdin=content).outcomes == expected


def test_standard_input_is_bounded(site):
    limit = site.policy("limits: {maxDocumentBytes: 100}")

    assert site.ingest(*limit, path="-", stdin=SBOM).outcomes == {"-": "E4004"}


def test_a_named_pipe_is_read_and_never_waited_for(site, monkeypatch):
    monkeypatch.chdir(site.drop)
    os.mkfifo("idle")
    reader, writer = os.pipe()
    threading.Timer(0.05, lambda: (os.write(writer, SBOM), os.close(writer))).start()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        found = told(on_disk("idle", f"/dev/fd/{reader}", "socket"))
    os.close(reader)

    assert found == {"idle": b"", str(reader): SBOM, "socket": "E4001"}


def test_an_upload_gives_what_a_folder_gives(site):
    files = {
        "a/x.json": cyclonedx(),
        "a/x.json.sig": "sig",
        "__MACOSX/a/._x.json": "x",
        "d.zip": zipped({"y.json": SBOM}),
        "manual.pdf": "%PDF",
        "manual.pdf.sig": "sig",
    }
    for name, content in files.items():
        site.write(name, content)

    assert in_memory(files) == on_disk(site.drop)
    assert told(in_memory(files))["manual.pdf.sig"] == "skipped"


def checksum_list(files):
    return "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        pytest.param(
            {"a.pdf": b"%PDF", "b.zip": zipped({"README": ""})}, ["SHA256SUMS", "a.pdf", "b.zip"], id="unused"
        ),
        pytest.param({"a.pdf": b"%PDF", "b.zip": zipped({"b.json": SBOM})}, ["a.pdf", "b.zip!/b.json"], id="archive"),
        pytest.param({"a.pdf": b"%PDF", "b.json": SBOM}, ["a.pdf", "b.json"], id="document"),
    ],
)
def test_a_checksum_list_has_a_line_only_if_no_record_names_it(site, files, lines):
    files = files | {"SHA256SUMS": checksum_list(files)}
    for name, content in files.items():
        site.write(name, content)

    assert sorted(one.input for one in on_disk(site.drop)) == lines
    if "b.json" in files:
        assert sorted(one.input for one in in_memory({"d": zipped(files)})) == [f"d!/{name}" for name in lines]


def test_a_named_file_is_held_to_its_folders_checksum_list(site):
    files = {"a.json": SBOM, "sub/b.json": SBOM}
    site.write("SHA256SUMS", checksum_list(files))
    site.write("sub/b.json", SBOM)
    site.write("a.json", SBOM + b" ")

    assert site.ingest(path="drop/a.json").outcomes == {"a.json": "E2007"}
    assert site.ingest("drop/SHA256SUMS", path="drop/a.json").outcomes == {"a.json": "E2007"}


def test_a_long_checksum_list_is_read_once_for_all_its_files(site):
    files = {f"{number}.json": SBOM for number in range(300)}
    site.write("d.tgz", tgz(files | {"SHA256SUMS": checksum_list(files)}))

    found = on_disk(site.drop)

    assert (len(found), len({id(one.side_files[0].data) for one in found})) == (300, 1)


def test_an_archives_signature_vouches_for_its_members_and_is_never_ignored(site):
    key = site.trust()
    for name in "good.zip", "changed.zip":
        site.write(name, zipped({"a.json": SBOM}), signed_by=key)
    site.write("changed.zip", zipped({"a.json": SBOM + b" "}))

    assert site.ingest().outcomes == {"changed.zip!/a.json": "E2003", "good.zip!/a.json": "verified"}
