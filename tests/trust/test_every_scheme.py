"""The rules that hold whatever the scheme."""

import json
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import cyclonedx
from tests.site import outcome
from tests.trust.desk import NAME, Desk
from tests.trust.schemes import SCHEMES, Vendor


class Delivery(NamedTuple):
    scheme: str
    vendor: Vendor
    files: dict[str, bytes]
    desk: Desk

    def __repr__(self):
        return self.scheme


@pytest.fixture(scope="module", params=SCHEMES)
def delivery(request, tmp_path_factory):
    scheme, make_vendor = SCHEMES[request.param]
    vendor, desk = make_vendor(), Desk(tmp_path_factory.mktemp("desk"))
    desk.add(vendor.public, keyless=vendor.keyless)
    return Delivery(scheme, vendor, vendor.deliver(NAME, cyclonedx()), desk)


def test_the_record_names_scheme_and_key(delivery):
    [line] = delivery.desk.lines(delivery.files).values()

    [signer] = line["result"]["output"]["provenance"]["signers"]
    assert (signer["scheme"], signer["name"]) == (delivery.scheme, "vendor-0.pub")
    assert len(signer["keyId"]) >= 40
    assert line["result"]["sideFiles"] == sorted(delivery.files.keys() - {NAME})


def test_a_stranger_is_refused_and_may_fall_back(delivery, desk):
    desk.trust()

    assert desk.outcomes(delivery.files) == {NAME: "E2003"}
    assert desk.outcomes(delivery.files, allow_untrusted=True) == {NAME: "unsigned"}


def test_revocation_holds_at_any_date(delivery, desk):
    desk.add(delivery.vendor.public, keyless=delivery.vendor.keyless)
    desk.revoke(desk.root.content.entries[0].id)

    for as_of in None, "2020-01-01":
        assert desk.outcomes(delivery.files, as_of=as_of, allow_untrusted=True) == {NAME: "E2005"}


def test_the_sites_end_date_applies(delivery, desk):
    desk.add(delivery.vendor.public, keyless=delivery.vendor.keyless, not_after="2080-01-01T00:00:00Z")

    assert desk.outcomes(delivery.files, as_of="2079-12-31T23:59:59") == {NAME: "verified"}
    assert desk.outcomes(delivery.files, as_of="2080-01-01") == {NAME: "E2004"}


def test_a_scope_applies(delivery, desk):
    desk.add(delivery.vendor.public, keyless=delivery.vendor.keyless, scopes=["acme/*"])
    moved = {name.replace("acme/", "birch/"): data for name, data in delivery.files.items()}

    assert desk.outcomes(delivery.files | moved, allow_untrusted=True) == {
        NAME: "verified",
        "birch/app.cdx.json": "E4008",
    }


def test_one_key_does_not_meet_a_threshold_of_two(delivery):
    assert delivery.desk.outcomes(delivery.files, threshold=2) == {NAME: "E2010"}


def changed(data, draw):
    at = draw(st.integers(0, len(data) - 1))
    byte = draw(st.one_of(st.integers(0, 255), st.sampled_from(b'aA09 "')).filter(lambda byte: byte != data[at]))
    return data[:at] + bytes([byte]) + data[at + 1 :]


@settings(max_examples=60)
@given(st.data())
def test_no_changed_byte_leaves_altered_content_verified(delivery, data):
    altered = changed(delivery.files[NAME], data.draw)

    line = delivery.desk.lines(delivery.files | {NAME: altered})[NAME]

    assert outcome(line) != "E4999"
    if outcome(line) == "verified":  # Only a signature inside the file leaves bytes uncovered: white space and hints.
        assert len(delivery.files) == 1
        original = delivery.desk.lines(delivery.files)[NAME]
        assert line["result"]["output"]["outputHash"] == original["result"]["output"]["outputHash"]
        if delivery.scheme == "jsf":
            assert json.loads(altered) | {"signature": None} == cyclonedx(signature=None)


@settings(max_examples=40)
@given(st.data())
def test_no_damage_to_a_side_file_verifies_another_document_or_breaks_the_kit(delivery, data):
    name = data.draw(st.sampled_from(sorted(delivery.files.keys() - {NAME}) or [NAME]))
    damaged = delivery.files | {name: changed(delivery.files[name], data.draw)}

    assert "E4999" not in delivery.desk.outcomes(damaged).values()
    if name != NAME:
        assert delivery.desk.outcomes(damaged | {NAME: cyclonedx("other")})[NAME] != "verified"
