import hashlib
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from shutil import copytree

import pytest

from kit.errors.exception import KitError
from kit.push.endpoint import Address, Reply
from tests.documents import cyclonedx, spdx
from tests.push.pushing import OPTIONS, outcomes, push
from tests.push.stand_in import cut_short, drop, drop_unread, hang, login_page, refusing, standing_in, status
from tests.server.certificates import write_certificates
from tests.server.serving import READER, WRITER, serving
from tests.site import Site, as_bytes, needs_shared
from tests.trust.test_corpus import SIGNED, site_trusting


@pytest.fixture
def receiver(site, sender, tmp_path):
    (site.folder / "key").write_text(WRITER)
    return Site(tmp_path / "receiver")


def arrivals(site):
    with closing(sqlite3.connect(site.store)) as db:
        query = "SELECT input, hashes, provenance FROM arrivals WHERE provenance IS NOT NULL ORDER BY input"
        return [(name, hashes, json.loads(provenance)) for name, hashes, provenance in db.execute(query)]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, document in files.items():
            archive.writestr(name, as_bytes(document))
    return content.getvalue()


def test_the_receiver_verifies_what_it_is_sent(site, receiver):
    key = site.trust()
    receiver.trust(key)
    site.write("acme/signed.json", cyclonedx("signed"), signed_by=key)
    site.write("acme/copy.json", cyclonedx("signed"))
    site.write('odd "na\\\\me" ü\n.json', spdx("odd"), signed_by=key)
    members = {"a.json": cyclonedx("a"), "b/b.json": spdx("b"), "broken.json": "{"}
    site.write("signed.zip", zipped(members), signed_by=key)
    site.write("plain.zip", zipped({"c.json": cyclonedx("c")}))
    site.write("lines.jsonl", "\n".join(json.dumps(cyclonedx(name)) for name in "de"), signed_by=key)
    listed = {name: site.write(f"sums/{name}", cyclonedx(name)).read_bytes() for name in ("f.json", "g.json")}
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in listed.items())
    site.write("sums/SHA256SUMS", sums, signed_by=key)
    ingested = site.ingest().outcomes
    assert {ingested[name] for name in ("signed.zip!/a.json", "lines.jsonl#2", "sums/f.json")} == {"verified"}

    with serving(receiver) as server:
        verified, rest, again = (push(site, server.url, *more) for more in (["--require-signature"], [], []))

    totals = [
        (run.status, *map(run.lines[-1]["summary"].get, ("delivered", "skipped"))) for run in (verified, rest, again)
    ]
    assert totals == [(0, 8, 2), (0, 2, 0), (0, 0, 0)]
    assert arrivals(receiver) == arrivals(site)
    assert "broken.json" not in receiver.run("list", "--rejected").text


@needs_shared
def test_every_signature_scheme_survives_the_way(tmp_path):
    keys, cases = [*(SIGNED / "keys").iterdir(), *(SIGNED / "crl").iterdir()], SIGNED / "cases"
    site, receiver = site_trusting(tmp_path / "sender", keys, "2026-01-01"), Site(tmp_path / "receiver")
    copytree(site.root, receiver.root)
    (site.folder / "key").write_text(WRITER)
    site.policy("{}")
    command = site.ingest(path=cases)
    files = {path.relative_to(cases).as_posix(): path.read_bytes() for path in cases.rglob("*") if path.is_file()}

    with serving(receiver) as server:
        assert push(site, server.url).status == 0
        assert arrivals(receiver) == arrivals(site) != []
        assert server.post(files).body == command.stdout


def test_a_rejection_there_costs_one_document(site, receiver):
    site.write("a.json", cyclonedx("a"), signed_by=site.trust())
    site.write("b.json", cyclonedx("b"))
    site.ingest()
    with serving(receiver) as server:
        run = push(site, server.url)
        text = site.run("push", server.url, *OPTIONS).text
        resent = push(site, server.url, "--resend", "all")

    assert (outcomes(run), run.status) == (["E4013", "delivered"], 1)
    assert run.by_input["a.json"]["error"]["details"]["remoteCode"] == "E2003"
    assert "explain E2003" in text and "0 delivered, 1 already there, 1 failed" in text
    assert outcomes(resent) == outcomes(run)


def test_what_recheck_rejects_is_not_sent(site, sender, target):
    site.write("a.json", cyclonedx("a"))
    site.ingest()
    assert site.run("recheck", "--require-signature").status == 1
    run = push(site, target.url)
    assert (run.status, outcomes(run), target.uploads) == (0, [], [])


@pytest.mark.parametrize(("token", "code"), [("wrong", "E4007"), (READER, "E4008")])
def test_a_token_that_may_not_write_ends_the_run(site, sender, receiver, token, code):
    sender(3)
    (site.folder / "key").write_text(token)
    with serving(receiver) as server:
        run = push(site, server.url)
    assert (outcomes(run), run.status) == ([code, "skipped", "skipped"], 3)


@pytest.mark.parametrize(
    ("fault", "code", "requests"),
    [
        pytest.param(hang, "E1002", 4, id="time-out"),
        pytest.param(status(429), "E1003", 6, id="429"),
        pytest.param(status(503), "E1004", 4, id="503"),
        pytest.param(drop_unread, "E1001", 4, id="dropped before sending"),
        pytest.param(drop, "E1001", 4, id="dropped after sending"),
        pytest.param(status(500), "E1004", 4, id="500"),
        pytest.param(status(502), "E1004", 4, id="502"),
        pytest.param(status(504), "E1002", 4, id="504"),
        pytest.param(login_page, "E1001", 4, id="login page"),
        pytest.param(status(503, Retry_After=7200), "E1004", 1, id="asked to wait for hours"),
    ],
)
def test_a_put_is_retried_for_one_round_in_all(site, sender, target, fault, code, requests):
    sender(3)
    target.always = fault
    run = push(site, target.url, *(["--timeout", "1"] if fault is hang else []))
    assert (outcomes(run), run.status, len(target.uploads)) == ([code, "skipped", "skipped"], 10, requests)
    assert run.lines[-1]["summary"]["notTried"] == 2


def test_a_refused_connection_is_transient(site, sender):
    sender()
    with refusing() as url:
        run = push(site, url)
    assert (run.status, run.only["code"], run.only["attempt"], run.only["maxAttempts"]) == (10, "E1001", 3, 3)


def test_a_4xx_is_final_even_when_cut_short(site, sender, target):
    sender(3)
    target.always = cut_short(400)
    run = push(site, target.url)
    assert (outcomes(run), run.status, len(target.uploads)) == (["E4013"] * 3, 1, 3)


@pytest.mark.parametrize("to", ["kit", "dependency-track"])
def test_the_token_follows_no_redirect(site, sender, target, to):
    sender(3)
    with standing_in() as elsewhere:
        target.always = target.on_lookup = status(307, Location=elsewhere.url + "/api/v1/bom")
        run = push(site, target.url, to=to)
    assert (outcomes(run), len(target.uploads)) == (["E4013", "skipped", "skipped"], 1)
    assert (elsewhere.uploads, elsewhere.questions) == ([], 0)


def test_retry_after_is_waited_for(site, sender, receiver):
    """With back-offs of a millisecond, only the wait that the service names gets past its limit."""
    sender()
    with serving(receiver, "--rate-limit", "60") as server:
        assert any(server.ask("GET", "/v1/documents/0").status == 429 for _ in range(200))
        assert outcomes(push(site, server.url)) == ["delivered"]


@pytest.mark.parametrize(
    ("stated", "expected"), [("7", 7000), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None), ("-1", None)]
)
def test_retry_after_in_each_spelling(stated, expected):
    assert Reply(429, {"Retry-After": stated}, b"").error().retry_after == expected


def test_tls_is_verified(site, sender, receiver):
    sender()
    write_certificates(receiver.folder)
    trusting = "--ca-file", receiver.folder / "ca.pem"
    with serving(receiver, "--tls-cert", "server.pem", "--tls-key", "server.key") as server:
        unknown_ca = push(site, server.url)
        other_name = push(site, server.url.replace("127.0.0.1", "localhost"), *trusting)
        trusted = push(site, server.url, *trusting)
    assert [outcomes(run) for run in (unknown_ca, other_name, trusted)] == [["E4007"], ["E4007"], ["delivered"]]


@pytest.mark.parametrize(
    "url", ["kit.example", "ftp://kit.example", "https://me:secret@kit.example", "http://kit.example", "https://[", ""]
)
def test_an_address_that_is_unfit_for_a_token(url):
    with pytest.raises(KitError) as refused:
        Address.parse(url, allow_plain_http=False)
    assert refused.value.code == "E4001"


def test_a_target_has_one_identity():
    spellings = "https://DT.example/dt", "https://dt.example:443/dt/api/v1/bom", "http://dt.example/dt/"
    assert len({Address.parse(url, allow_plain_http=True).identity for url in spellings}) == 1
