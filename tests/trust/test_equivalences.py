"""Where a scheme takes two byte strings for one, they give the same record and exports, or one is refused."""

import base64
import bz2
import gzip
import json
import re

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kit.export import cyclonedx as cyclonedx_export
from kit.export import original, table
from kit.export import spdx as spdx_export
from kit.ingest import pipeline
from kit.ingest.rules import Rules
from kit.model.arrival import Arrival, SideFile
from kit.model.record import Record
from kit.model.verdict import Basis
from kit.parsing import compress
from kit.parsing.limits import Limits
from kit.sources import lines
from tests.documents import cyclonedx, spdx, syft
from tests.site import as_bytes, dsse, statement
from tests.trust import vendors
from tests.trust.desk import BOM, NAME, Desk
from tests.trust.vendors import Pgp, b64, sums

UNTIDY = cyclonedx(
    components=[
        {"type": "library", "name": "zlib/é", "version": 1.1, "supplier": ["a", {"b": 100, "a": 0.5}]},
        {"type": "library", "name": "ms", "version": 20, "licenses": {"z": "\n", "a": 7}, "purl": "no purl"},
    ]
)
"""Its record quotes the values that cannot be used, so their spelling could leak into it."""
TEXTS = {
    "a.cdx.json": as_bytes(UNTIDY),
    "a.syft.json": as_bytes(syft()),
    "a.spdx.yaml": yaml.safe_dump(spdx(name="two\nlines")).encode(),
    "a.cdx.xml": b"""<bom xmlns="http://cyclonedx.org/schema/bom/1.6">
<components><component type="library"
><name>two\nlines</name><version><![CDATA[1\n2]]></version></component></components></bom>\n""",
    "a.spdx": b"""# Made by hand
SPDXVersion: SPDX-2.3
SPDXID: SPDXRef-DOCUMENT
DocumentName: <text>two\nlines</text>
Creator: Tool: x
Created: 2026-01-01T00:00:00Z

PackageName: zlib
SPDXID: SPDXRef-z
PackageVersion: 1.3
## The next package
PackageName: log4j-core
SPDXID: SPDXRef-l
PackageVersion: 2.14.1
""",
}
LINE_ENDS = [b"\n", b"\r\n"]
DOUBTFUL_LINE_ENDS = [*LINE_ENDS, b"\r", b"\r\r\n", b" \n", b"\t\r\n", b"\0\n"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("desk"))
    desk.pgp, desk.key = Pgp(), desk.trust()
    desk.add(desk.pgp.public)
    return desk


def said(desk, name, data, **side_files):
    """The record and its exports if the document is verified, else None. An export's own id names the bytes."""
    arrival = Arrival(name, data, tuple(SideFile(f"{name}.{suffix}", side) for suffix, side in side_files.items()))
    judged = pipeline.judge(arrival, Rules(Basis(), desk.authority()))
    if not judged.verdict.result:
        assert judged.verdict.error.code != "E4999"
        return None
    assert judged.verdict.result.output.provenance.verified
    assert original.in_folder(arrival)[name.rpartition("/")[2]] == data
    record = compress.unpack(judged.record.packed)
    writers = cyclonedx_export, spdx_export, table
    return record, [one.render(msgspec.json.decode(record, type=Record), "b3:" + "0" * 64) for one in writers]


def with_line_ends(text, ends, draw):
    return re.sub(rb"\n", lambda _: draw(st.sampled_from(ends)), text)


@pytest.mark.parametrize("name", TEXTS)
class TestTextMode:
    @settings(max_examples=15)
    @given(data=st.data())
    def test_lf_and_crlf_say_the_same(self, site, name, data):
        signature = site.pgp.sign_text(TEXTS[name])
        altered = with_line_ends(TEXTS[name], LINE_ENDS, data.draw)

        assert said(site, name, altered, sig=signature) == said(site, name, TEXTS[name], sig=signature) is not None

    @settings(max_examples=30)
    @given(data=st.data())
    def test_any_other_line_end_is_refused(self, site, name, data):
        text, end = TEXTS[name], data.draw(st.sampled_from(DOUBTFUL_LINE_ENDS[2:]))
        at = data.draw(st.sampled_from([found.start() for found in re.finditer(rb"\n(?!\n)", text)]))

        assert said(site, name, text[:at] + end + text[at + 1 :], sig=site.pgp.sign_text(text)) is None


@pytest.mark.parametrize("data", [gzip.compress(BOM), bz2.compress(BOM), BOM.decode().encode("utf-16")])
def test_text_mode_vouches_for_no_binary_file(site, data):
    assert site.outcome({".sig": site.pgp.sign_text(data)}, data, allow_untrusted=True) == "E2006"
    assert site.outcome({".sig": site.pgp.sign(data)}, data) == "verified"


@settings(max_examples=20)
@given(data=st.data())
def test_tag_value_reads_alike_with_any_line_ends(site, data):
    text = TEXTS["a.spdx"]
    altered = with_line_ends(text.replace(b"\n\n", b"\n"), [b"\r", b"\r", b"\n", b"\r\n"], data.draw)

    for variant in altered, text.replace(b"\n", b"\r"):
        assert said(site, "a", variant, sig=site.pgp.sign(variant)) == said(site, "a", text, sig=site.pgp.sign(text))


@settings(max_examples=40)
@given(data=st.data())
def test_a_clear_signed_list_vouches_for_the_same_files_however_it_is_spelled(site, data):
    files = {"a.json": BOM, "b.json": as_bytes(cyclonedx("other"))}
    listed = sums(files)
    ends = data.draw(st.sampled_from([[*LINE_ENDS, b" \n", b"\t \r\n"], DOUBTFUL_LINE_ENDS]))
    entries = [data.draw(st.sampled_from([b"", b"- "])) + line for line in listed.splitlines(keepends=True)]
    altered = site.pgp.clear_sign(listed).replace(listed, with_line_ends(b"".join(entries), ends, data.draw))

    outcomes = site.outcomes(files | {"SHA256SUMS.asc": altered})

    found = {outcomes[name] for name in files}
    assert found == {"verified"} or (ends is DOUBTFUL_LINE_ENDS and "verified" not in found)


def spelled(value, draw):
    """Some JSON text of this value."""
    space = draw(st.sampled_from(["", " ", "\n", "\r\n\t"]))
    if isinstance(value, dict):
        members = (f"{spelled(name, draw)}:{spelled(value[name], draw)}" for name in draw(st.permutations(list(value))))
        return f"{{{space}{','.join(members)}}}"
    if isinstance(value, list):
        return f"[{','.join(spelled(item, draw) for item in value)}{space}]"
    if isinstance(value, str):
        escaped = '"' + "".join(f"\\u{ord(letter):04X}" for letter in value) + '"'
        return draw(st.sampled_from([json.dumps(value, ensure_ascii=False), escaped]))
    return draw(st.sampled_from([f"{value}", f"{float(value)}0", f"{value}e0", f"{float(value)}00000000000000000001"]))


@settings(max_examples=30)
@given(data=st.data())
def test_jsf_says_the_same_however_it_is_spelled(site, data):
    signed = vendors.jsf(site.key, UNTIDY)

    assert said(site, NAME, spelled(json.loads(signed), data.draw).encode()) == said(site, NAME, signed) is not None


@pytest.mark.parametrize("first", [b'"components": [], "components"', b'"\\u0063omponents": [], "components"'])
def test_jsf_with_a_repeated_member_is_refused(site, first):
    assert said(site, NAME, vendors.jsf(site.key, cyclonedx()).replace(b'"components"', first, 1)) is None


def test_jsf_does_not_carry_over_to_yaml(site):
    document = json.loads(json.dumps(spdx()).replace("false", '"false"'))
    signed = json.loads(vendors.jsf(site.key, document))

    assert site.outcomes({"a.json": signed, "a.yaml": yaml.safe_dump(signed)}) == {
        "a.json": "verified",
        "a.yaml": "E4009",
    }


def test_a_jws_may_hold_no_payload_but_the_document(site):
    header, _, signature = vendors.jws(site.key, BOM).decode().split(".")

    for payload, expected in (BOM, "verified"), (as_bytes(cyclonedx("forged")), "E2001"):
        copy = base64.urlsafe_b64encode(payload).decode().rstrip("=")
        assert site.outcome({".jws": f"{header}.{copy}.{signature}"}) == expected
        assert site.outcome({".jws": {"protected": header, "payload": copy, "signature": signature}}) == expected


HOLDERS = {
    "bare": lambda key, envelope: envelope,
    "Sigstore bundle": lambda key, envelope: json.dumps(
        vendors.sigstore_bundle(vendors.hint(key), dsseEnvelope=0)
    ).replace(": 0}", f": {envelope}}}"),
    "cosign bundle": lambda key, envelope: json.dumps({"base64Signature": b64(envelope.encode())}),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
class TestEnvelopes:
    @settings(max_examples=10)
    @given(data=st.data())
    def test_spelling_does_not_count(self, site, hold, data):
        envelope = dsse(statement(UNTIDY), site.key)
        payload = base64.b64decode(envelope["payload"])
        encode = data.draw(st.sampled_from([base64.urlsafe_b64encode, base64.encodebytes]))
        altered = spelled(envelope | {"payload": encode(payload).decode().rstrip("=")}, data.draw)

        expected = said(site, NAME, as_bytes(envelope))
        assert said(site, NAME, hold(site.key, altered).encode()) == expected is not None

    @settings(max_examples=40)
    @given(data=st.data())
    def test_no_member_can_be_added(self, site, hold, data):
        envelope = dsse(statement(cyclonedx()), site.key)
        forged = dsse(statement(cyclonedx("forged")))
        others = {"Payload": forged["payload"], "dsseEnvelope": forged, "sbom": spdx(), "signature": {}}
        extra = data.draw(st.sampled_from([*(cyclonedx("forged") | spdx() | forged | others).items()]))

        def add(text):
            return "{" + json.dumps(dict([extra]))[1:-1] + "," + text[1:]

        for altered in add(hold(site.key, json.dumps(envelope))), hold(site.key, add(json.dumps(envelope))):
            assert said(site, NAME, altered.encode()) is None

    def test_the_payload_type_is_signed(self, site, hold):
        altered = dsse(statement(cyclonedx()), site.key) | {"payloadType": "application/json"}

        assert said(site, NAME, hold(site.key, json.dumps(altered)).encode()) is None


def test_the_unsigned_members_are_named(site):
    error = site.lines({NAME: dsse(statement(cyclonedx()), site.key) | {"components": []}})[NAME]["error"]

    assert (error["code"], [fault["path"] for fault in error["errors"]]) == ("E2008", ["/components"])


@pytest.mark.parametrize("other", [b"\xff", b"\xe4", rb"\ud800"])
def test_what_is_not_unicode_does_not_pass_for_a_signed_replacement_character(site, other):
    def spelled_with(text, replacement):
        return json.dumps(json.loads(text)).encode().replace(rb"\ufffd", replacement)

    document = cyclonedx("gate\ufffdway")
    signed = vendors.jsf(site.key, document)

    assert said(site, NAME, spelled_with(signed, "\ufffd".encode())) is not None
    assert said(site, NAME, spelled_with(signed, other)) is None
    altered = spelled_with(as_bytes(document), other)
    assert said(site, NAME, altered, sig=site.pgp.sign(spelled_with(as_bytes(document), "\ufffd".encode()))) is None
    assert said(site, NAME, altered, sig=site.pgp.sign(altered)) is not None


@pytest.mark.parametrize(
    "whole",
    [
        b"".join(json.dumps(cyclonedx(name), indent=2).encode() for name in "ab"),
        as_bytes({platform: {"SPDX": spdx(name=platform)} for platform in ("linux/amd64", "linux/arm64")}),
    ],
    ids=["one after another", "buildx"],
)
def test_a_signature_covers_all_documents_of_a_file(site, whole):
    signature = SideFile("x.json.sig", site.pgp.sign(whole))

    for data, is_verified in (whole, True), (whole + b" ", False):
        parts = lines.split(Arrival("x.json", data, (signature,)), Limits())
        verdicts = [pipeline.verdict_for(part, Rules(Basis(), site.authority())) for part in parts]
        assert [bool(verdict.result) for verdict in verdicts] == [is_verified] * 2
        for part in parts:
            assert original.in_folder(part).items() >= {("x.json", data), ("x.json.sig", signature.data)}
