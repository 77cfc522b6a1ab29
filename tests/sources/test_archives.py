import gzip
import random
import stat
import tarfile
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.parsing import compress
from kit.parsing.limits import Limits
from kit.sources import archives
from tests.documents import cyclonedx, spdx
from tests.site import as_bytes
from tests.sources.packing import PACKERS, SBOM, in_memory, on_disk, tarred, tgz, told, zipped

MIB = 1 << 20
RELEASE = {"app/package.json": {"name": "app"}, "app/pom.xml": "<?xml version='1.0'?><project/>", "app/run": b"\0ELF"}
NOISE = random.Random(1).randbytes(300_000)


@pytest.fixture(params=["disk", "memory"])
def read(request, site):
    """Reads files as a folder, and as an upload."""

    def from_disk(files, **limits):
        for name, content in files.items():
            site.write(name, content)
        return on_disk(site.drop, **limits)

    def from_memory(files, **limits):
        return [one for one in in_memory(files | {"~": ""}, **limits) if one.input != "~"]

    return from_disk if request.param == "disk" else from_memory


@pytest.mark.parametrize("name", PACKERS)
def test_an_archive_is_read_like_a_folder(read, name):
    files = {"./a/b.json": SBOM, "./a/b.json.sig": b"sig", "README": "hi", "c.json.sig": b"sig", "__MACOSX/a/._b": "x"}

    found = read({name: PACKERS[name](files)})

    assert told(found) == {
        f"{name}!/a/b.json": SBOM,
        f"{name}!/README": "skipped",
        f"{name}!/c.json": "E4002",
        f"{name}!/__MACOSX": "skipped",
    }
    [arrival] = [one for one in found if one.input.endswith("b.json")]
    assert [(side.name, side.data) for side in arrival.side_files] == [(f"{name}!/a/b.json.sig", b"sig")]
    assert arrival.carrier is None


@pytest.mark.parametrize("pack", [zipped, tgz])
def test_a_release_archive_gets_one_line(read, pack):
    release = pack(RELEASE | {"lib/a.jar": zipped(RELEASE)})

    assert told(read({"app.bin": release, "app.bin.sig": "sig"})) == {"app.bin": "skipped", "app.bin.sig": "skipped"}


def test_a_named_archive_is_never_skipped(site):
    assert told(on_disk(site.write("app.zip", zipped(RELEASE)))) == {"app.zip": "E4003"}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"x.json": "{broken"}, id="nothing but JSON"),
        pytest.param({"x.cdx.json": "", "README": "hi"}, id="an SBOM's name"),
        pytest.param({"x.json": {"pad": "x" * 2 * MIB} | cyclonedx(), "README": "hi"}, id="marker far from the start"),
        pytest.param({"x.json": SBOM.decode().encode("utf-16"), "README": "hi"}, id="UTF-16"),
        pytest.param({"x.dat": gzip.compress(SBOM), "README": "hi"}, id="compressed"),
    ],
)
def test_an_archive_that_may_hold_an_sbom_is_not_skipped(read, files):
    name = next(iter(files))

    assert told(read({"d.zip": zipped(files)}))[f"d.zip!/{name}"] == as_bytes(files[name])


@pytest.mark.parametrize("pack", [zipped, tgz])
def test_archives_nest_four_deep(read, pack):
    def nested(depth):
        return pack({"in.x": nested(depth - 1)} if depth > 1 else {"a.json": SBOM})

    assert told(read({"four": nested(4), "five": nested(5)})) == {
        "four!/in.x!/in.x!/in.x!/a.json": SBOM,
        "five!/in.x!/in.x!/in.x!/in.x": "E4004",
    }


@pytest.mark.parametrize("pack", [zipped, tgz])
def test_a_product_beside_its_sbom_is_skipped_whatever_its_size(read, pack):
    delivery = pack({"sbom.json": SBOM, "product.tar.gz": tgz(RELEASE | {"image": NOISE})})

    found = read({"d": delivery}, max_document_bytes=100_000)

    assert told(found) == {"d!/sbom.json": SBOM, "d!/product.tar.gz": "skipped"}


def test_what_the_first_pass_did_not_keep_is_read_in_a_second(read, monkeypatch):
    monkeypatch.setattr(archives, "_KEPT_IN_ADVANCE", 1)

    found = read({"d.tgz": tgz({"README": "hi", "a.json.sig": "sig", "a.json": SBOM, "z": zipped({"b.json": SBOM})})})

    assert told(found) == {"d.tgz!/README": "skipped", "d.tgz!/a.json": SBOM, "d.tgz!/z!/b.json": SBOM}
    assert [side.data for one in found for side in getattr(one, "side_files", ())] == [b"sig"]


def test_members_carry_every_signed_archive_around_them(read):
    inner = tgz({"a.json": SBOM})
    outer = zipped({"in.tgz": inner, "in.tgz.sig": "inner"})

    [arrival] = read({"d.zip": outer, "d.zip.sig": "outer"})

    assert (arrival.carrier.input, arrival.carrier.data) == ("d.zip!/in.tgz", inner)
    assert (arrival.carrier.carrier.input, arrival.carrier.carrier.data) == ("d.zip", outer)
    assert arrival.side_file_names() == ["d.zip!/in.tgz.sig", "d.zip.sig"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("pack", [zipped, tgz])
def test_a_name_that_occurs_twice_loses_neither_file(read, pack):
    found = read({"d": pack([("a.json", SBOM), ("a.json", spdx()), ("a.json.sig", "sig")])})

    assert [(one.data, len(one.side_files)) for one in found] == [(SBOM, 1), (as_bytes(spdx()), 1)]


def test_links_and_odd_names_stay_inside_the_archive(read, site):
    link, pipe, zip_link = tarfile.TarInfo("link.json"), tarfile.TarInfo("pipe.json"), zipfile.ZipInfo("link.json")
    link.type, link.linkname, pipe.type = tarfile.SYMTYPE, "../a.json", tarfile.FIFOTYPE
    zip_link.external_attr = stat.S_IFLNK << 16
    unflagged = zipped({"cafXX.json": SBOM, "a\\b.json": SBOM, zip_link: "../a.json"}).replace(b"XX", "é".encode())
    tar = tarred({"../up.json": SBOM, "/root.json": SBOM, "caf\udce9.json": SBOM}, link, pipe)

    assert told(read({"t": tar, "z": unflagged})) == {
        **dict.fromkeys(["t!/../up.json", "t!/root.json", "t!/caf\\xe9.json", "z!/café.json", "z!/a/b.json"], SBOM),
        **dict.fromkeys(["t!/link.json", "t!/pipe.json", "z!/link.json"], "skipped"),
    }
    assert not list(site.folder.rglob("up.json"))


TWO = {"a.json": SBOM, "b.json": SBOM}


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("cut.zip", zipped(TWO)[:-30], "E2008"),
        ("cut.tgz", tgz(TWO | {"noise": NOISE})[:-6], "E2008"),
        ("cut-between-members.tar", tarred(TWO)[: 512 + -(-len(SBOM) // 512) * 512], "E2008"),
        ("bad-header.tar", tarred(TWO).replace(b"b.json", b"c.json"), "E2008"),
        ("two-joined.tar", tarred(TWO) * 2, "E2008"),
        ("empty.zip", b"", "E2008"),
        ("zeros.zip", bytes(4096), "E2008"),
        ("d.7z", b"7z\xbc\xaf\x27\x1c\0\4", "E4009"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_cannot_be_read_through_is_rejected_whole(read, name, content, code):
    assert told(read({name: content})) == {name: code}


def test_a_bad_zip_member_costs_only_itself(read):
    content = bytearray(zipped({"a.json": SBOM, "b.json": spdx(), "c.json": SBOM}, zipfile.ZIP_STORED))
    content[content.index(b"SPDX-2.3")] ^= 1
    content[content.rindex(b"PK\1\2") + 8] |= 1  # Marks c.json as encrypted.

    assert told(read({"d": bytes(content)})) == {"d!/a.json": SBOM, "d!/b.json": "E2008", "d!/c.json": "E4009"}


@pytest.mark.parametrize(
    ("content", "limits", "limit"),
    [
        (zipped({f"{n}.json": "{}" for n in range(11)}), {"max_archive_members": 10}, "maxArchiveMembers"),
        (tgz({f"{n}.json": "{}" for n in range(11)}), {"max_archive_members": 10}, "maxArchiveMembers"),
        (zipped({f"{n}": zipped(TWO) for n in range(4)}), {"max_archive_members": 10}, "maxArchiveMembers"),
        (tgz({"a.json": SBOM, "noise": NOISE}), {"max_archive_bytes": 200_000}, "maxArchiveBytes"),
        (zipped({f"{n}.json": bytes(MIB) for n in range(3)}), {}, "maxDecompressedBytes"),
        (tgz({"zeros": bytes(3 * MIB)}), {}, "maxDecompressedBytes"),
        (zipped({f"{n}.json.gz": gzip.compress(bytes(MIB)) for n in range(3)}), {}, "maxDecompressedBytes"),
    ],
    ids=["zip members", "tar members", "nested members", "content", "zip bomb", "tar bomb", "many small bombs"],
)
def test_an_archive_past_a_limit_is_refused(read, content, limits, limit):
    [refused] = read({"d": content}, max_decompressed_bytes=2 * MIB, **limits)

    assert (refused.input, refused.error.code, refused.error.details["limit"]) == ("d", "E4004", limit)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_gives_no_more_than_it_declares(read, method):
    content = zipped({"a.json": bytes(24 * MIB)}, method).replace((24 * MIB).to_bytes(4, "little"), b"\xff\x0f\0\0")

    found, peak = traced(lambda: read({"d": content}))

    assert told(found) == {"d!/a.json": "E2008"}
    assert peak < 8 * MIB


def test_a_compressed_bomb_is_refused_without_being_held():
    bomb = compress.pack(bytes(8 * MIB)) * 200

    found, peak = traced(lambda: in_memory({"a.json.zst": bomb}))

    assert told(found) == {"a.json.zst": "E4004"}
    assert peak < 64 * MIB


def test_a_very_repetitive_document_under_the_limit_is_whole():
    assert compress.decompress(compress.pack(b"x" * 40 * MIB), Limits(max_expansion=MIB)) == b"x" * 40 * MIB


def test_a_large_release_archive_is_not_held_in_memory(site):
    site.write("app.tar.gz", tgz(RELEASE | {"image": NOISE * 80}))
    site.write("app.tar.gz.sig", "sig")

    found, peak = traced(lambda: on_disk(site.drop))

    assert set(told(found).values()) == {"skipped"}
    assert peak < 8 * MIB


def traced(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["d.zip", "bzip2.zip", "lzma.zip", "d.tar", "d.tgz"])
@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_never_changes_a_document_or_goes_unclassified(name, changes):
    content = bytearray(PACKERS[name]({"a.json": SBOM, "in.zip": zipped({"b.json": SBOM})}).rstrip(b"\0") + bytes(1536))
    for place, value in changes:
        content[int(place * (len(content) - 1536))] = value

    outcomes = told(in_memory({name: bytes(content)})).values()

    assert outcomes
    assert "E4999" not in outcomes
    assert name == "d.tar" or all(one in (SBOM, content) for one in outcomes if isinstance(one, bytes))


@pytest.mark.parametrize("pack", [zipped, tgz])
def test_workers_share_a_large_archive_and_report_in_order(site, pack):
    noise = random.Random(2)
    files = {f"{n}.json": cyclonedx(f"p{n}", note=noise.randbytes(60_000).hex()) for n in reversed(range(40))}
    site.write("d.zip" if pack is zipped else "d.tgz", pack(files))
    site.write("d.json", SBOM)

    alone, shared = site.ingest("--jobs", 1, "--dry-run"), site.ingest("--jobs", 2)

    assert list(shared.outcomes.values()) == ["unsigned"] * 41
    assert list(shared.outcomes) == sorted(shared.outcomes)
    assert shared.stdout == alone.stdout


@pytest.mark.parametrize("name", ["d.zip", "d.tar.gz"])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeff\r\n<!DOCTYPE html><title>Sign in</title>",
        "<!-- proxy -->\n<html>404</html>",
        "Not Found",
        "version https://git-lfs.github.com/spec/v1\n",
    ],
)
def test_what_a_failed_download_left_under_an_archives_name_is_rejected(read, name, content):
    assert told(read({name: content, "page.html": content})) == {name: "E2008", "page.html": "skipped"}


def test_a_stand_in_is_rejected_in_a_delivery_and_does_not_make_one_of_a_release(read):
    pointer = {"t/x.zip": "version https://git-lfs.github.com/spec/v1\n"}
    archives = {
        "release.zip": zipped(RELEASE | pointer),
        "alone.tgz": tgz(pointer),
        "named.zip": zipped({"README": "", "sboms.zip": "Not Found", "sbom.zip": "Not Found"}),
        "d.zip": zipped({"a.json": SBOM} | pointer),
    }

    assert told(read(archives)) == {
        "release.zip": "skipped",
        "named.zip!/README": "skipped",
        "d.zip!/a.json": SBOM,
        **dict.fromkeys(
            ["alone.tgz!/t/x.zip", "named.zip!/sboms.zip", "named.zip!/sbom.zip", "d.zip!/t/x.zip"], "E2008"
        ),
    }


@pytest.mark.parametrize(("name", "start"), [("d.exe", b"MZ"), ("d", b"\x7fELF"), ("d.zip", b"MZ"), ("d.zip", b"PK00")])
def test_a_self_extracting_zip_is_read(read, name, start):
    program = start + (b"" if start == b"PK00" else NOISE + b"PK\x05\x06" + NOISE[:100])
    files = {name: program + zipped({"a.json": SBOM}), "setup.exe": program + zipped(RELEASE), "app.exe": program}

    assert told(read(files)) == {f"{name}!/a.json": SBOM, "setup.exe": "skipped", "app.exe": "skipped"}


@pytest.mark.parametrize("last", [{"b.json": SBOM}, RELEASE, {}], ids=["delivery", "release", "empty"])
@pytest.mark.parametrize(("name", "pack"), [("d.zip", zipped), ("d.tar", tarred)])
def test_joined_archives_lose_no_member_in_silence(read, name, pack, last):
    found = told(read({name: pack({"a.json": SBOM}) + pack(last)}))

    assert found == ({f"{name}!/a.json": SBOM} if pack is tarred and not last else {name: "E2008"})
