import gzip
import json

import pytest

from kit.hashing import b3
from tests.documents import cyclonedx, spdx, syft
from tests.server.serving import READER, WRITER, address_of, multipart, serving
from tests.site import Site, as_bytes, dsse, new_key, outcome, sign, statement, validator


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("service"))
    site.key = site.trust()
    return site


@pytest.fixture(scope="module")
def server(home):
    with serving(home, "--log", "log.jsonl") as running:
        yield running


def test_put_then_get(home, server):
    document = cyclonedx("put")
    new, known = server.put(document), server.put(document, "?name=acme/put.json")
    read = server.ask("GET", address_of(document), token=READER)

    assert (new.status, known.status, read.status) == (201, 200, 200)
    validator("ingest-output").validate(new.json)
    assert known.json["input"] == "acme/put.json"
    assert new.headers["X-Trace-Id"] == read.headers["X-Trace-Id"] == b3(as_bytes(document))[:35]
    stored = read.json
    assert {name: stored.pop(name) for name in ("input", "result")} in (new.json, known.json)
    assert stored == home.record(new.json["result"])


def test_the_records_are_those_of_the_command(home, server):
    home.write("acme/signed.json", cyclonedx("signed"), signed_by=home.key)
    home.write("stranger.json", cyclonedx("stranger"), signed_by=new_key())
    home.write("envelope.json", dsse(statement(cyclonedx("envelope")), home.key))
    home.write("packed.json.gz", gzip.compress(as_bytes(spdx("packed"))))
    home.write("invalid.json", syft(artifacts=[{}]))
    home.write("future.json", cyclonedx(specVersion="2.0"))
    home.write("empty.json", b"")
    home.write("absent.json.sig", "AAAA")
    home.write("README.md", "Release notes")
    files = {path.relative_to(home.drop).as_posix(): path.read_bytes() for path in home.drop.rglob("*.*")}
    command = home.ingest("--dry-run")

    batch = server.post(files)
    assert (batch.status, batch.body) == (207, command.stdout)
    assert batch.headers["X-Stellaops-Error-Code"] == "E2003"

    for name, line in command.by_input.items():
        if name in files and "skipped" not in line:
            single = server.put_files({part: files[part] for part in (name, f"{name}.sig") if part in files})
            if "error" in line:
                assert (single.refusal, single.json["error"]) == ((400, outcome(line)), line["error"])
            else:
                assert (single.status, single.json) == (200, line)


def test_the_status_of_a_batch(server):
    good, bad = server.post({"a.json": cyclonedx("a")}), server.post({"a.json": "{", "b.json": "{ "})
    assert (good.status, good.headers["X-Stellaops-Error-Code"]) == (200, None)
    assert (bad.status, bad.headers["X-Stellaops-Error-Code"], len(bad.lines)) == (400, "E2008", 3)
    assert server.post({"a.pdf": "%PDF-1.7", "b.md": "Notes"}).refusal == (404, "E4002")


def test_a_name_field_places_the_document_and_its_side_files(home, server):
    document = as_bytes(cyclonedx("named"))
    form = multipart({"x.json": document, "x.json.sig": sign(home.key, document)}, [("name", "acme/x.json")])
    line = server.ask("PUT", address_of(document), **form).json
    assert (line["input"], outcome(line), line["result"]["sideFiles"]) == (
        "acme/x.json",
        "verified",
        ["acme/x.json.sig"],
    )


def test_bytes_under_another_hash_are_not_stored(server):
    document = cyclonedx("mismatch")
    assert server.ask("PUT", address_of("other"), as_bytes(document)).refusal == (400, "E2007")
    assert server.ask("GET", address_of(document)).refusal == (404, "E4002")


def test_a_form_that_is_cut_short_never_loses_its_signature_quietly(server):
    document = cyclonedx("cut")
    form = multipart({"cut.json": document, "cut.json.sig": "A" * 96})
    form["body"] = form["body"][:-80]
    assert server.ask("PUT", address_of(document), **form).refusal == (400, "E4001")


@pytest.mark.parametrize("name", ["acme/../other/x.json", "/etc/x.json", "."])
def test_a_name_cannot_leave_its_scope(server, name):
    assert server.post({name: cyclonedx()}).refusal == (400, "E4001")


@pytest.mark.parametrize(
    ("method", "path", "more", "expected"),
    [
        ("GET", "/v1/find?term=ms", {"token": None}, (401, "E4007")),
        ("GET", "/v1/find?term=ms", {"token": WRITER[:-1]}, (401, "E4007")),
        ("GET", "/v1/find?term=ms", {"token": "read-only"}, (401, "E4007")),
        ("PUT", address_of("{}"), {"token": READER, "body": "{}"}, (403, "E4008")),
        ("POST", "/v1/ingest", {"token": READER}, (403, "E4008")),
        ("POST", "/v1/ingest", {"body": "{}"}, (400, "E4001")),
        ("POST", "/v1/ingest", multipart({}, [("signature", "AAAA")]), (400, "E4001")),
        ("POST", "/v1/ingest", multipart({"a.json": "{}", "./a.json": "[]"}), (400, "E4001")),
        ("PUT", "/v1/documents/abc", {"body": "{}"}, (400, "E4001")),
        ("PUT", address_of("{}"), {"headers": {"Content-Length": str(1 << 40)}}, (413, "E4004")),
        ("GET", "/v1/find", {}, (400, "E4001")),
        ("GET", "/v1/find?term=ms&verifed=true", {}, (400, "E4001")),
        ("GET", "/v1/find/", {}, (404, "E4002")),
        ("DELETE", address_of("{}"), {}, (405, "E4001")),
    ],
)
def test_requests_that_are_turned_away(server, method, path, more, expected):
    assert server.ask(method, path, **more).refusal == expected


def test_a_media_type_stands_in_for_a_suffix(server):
    assert server.put("words").refusal == (400, "E4003")
    assert server.put("words", headers={"Content-Type": "application/vnd.cyclonedx+json"}).refusal == (400, "E2008")


def test_several_documents_are_no_put(server):
    lines = "\n".join(json.dumps(cyclonedx(name)) for name in "ab")
    assert server.put(lines).refusal == (400, "E4001")
    assert server.post({"two.jsonl": lines}).lines[-1]["summary"]["acceptedWithWarnings"] == 2


def test_find_answers_as_the_command_does(home, server):
    server.put(cyclonedx("found"))
    found = server.ask("GET", "/v1/find?term=log4j-core&version=%3C2.17", token=READER)
    assert (found.status, found.body) == (200, home.json("find", "log4j-core", "--version", "<2.17").stdout)
    assert "found" in [line["match"]["subject"]["name"] for line in found.lines[:-1]]
    several = server.ask("GET", "/v1/find?term=log4j-core&term=absent", token=READER)
    assert several.body == home.json("find", "log4j-core", "absent").stdout
    assert several.lines[-1]["summary"]["termsNotFound"] == ["absent"]


def test_health_needs_no_token(server):
    assert server.ask("GET", "/health", token=None).json == {"status": "ok"}


def test_no_token_is_written_anywhere(home, server):
    refused = server.put(cyclonedx("logged"), token=READER + "x")
    server.put(cyclonedx("logged"))
    log = (home.folder / "log.jsonl").read_bytes()

    for line in log.splitlines():
        validator("log").validate(json.loads(line))
    assert b"E4007" in log and b"was accepted" in log
    for token in WRITER, READER:
        assert token.encode() not in log + refused.body + home.store.read_bytes()
