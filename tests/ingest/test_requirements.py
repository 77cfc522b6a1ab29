"""The policy's `licenses` and `minimumElements`, and `find` by licence, as an operator uses them."""

import json
import zipfile

import pytest

from kit.errors.exception import KitError
from kit.model.policy_file import parse_policy
from tests.documents import cyclonedx, spdx, spdx_package
from tests.site import warning_codes

STATED = {"zephyrine": "GPLv3+", "quillon": "GPL", "marrow": "MIT OR GPL-3.0", "tansy": "Apache License, Version 2.0"}
IMAGE = cyclonedx(
    components=[
        {"type": "library", "name": name, "version": "1.0", "licenses": [{"license": {"name": stated}}]}
        for name, stated in STATED.items()
    ],
    dependencies=[],
)
DENY = "licenses:\r\n  deny: [GPL-3.0, Wrenfield-EULA]\r\n"


def unmet(result):
    return next(warning["details"] for warning in result["warnings"] if warning["code"] == "W3006")


def test_find_knows_spellings_and_doubts_a_family(site):
    site.write("image.json", IMAGE)
    site.ingest()

    def found(*terms):
        matches = (line["match"] for line in site.json("find", *terms).lines[:-1])
        return {
            match["component"]["name"]: (*match["component"]["licenses"], "uncertain" in match) for match in matches
        }

    gpl_3 = {"zephyrine": ("GPLv3+", False), "quillon": ("GPL", True), "marrow": ("MIT OR GPL-3.0", False)}
    assert found("GPL-3.0") == found("gplv3") == gpl_3
    assert found("GPL-2.0") == {"quillon": ("GPL", True)}
    assert found("GPL-*") == found("GPL") == gpl_3 | {"quillon": ("GPL", False)}
    assert list(found("Apache-2.0")) == list(found("apache2", "--kind", "license")) == ["tansy"]
    assert found("apache2") == found("apache@2.0") == found("apache>=2.0") == found("Expat") == found("LGPL-3.0") == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_breach_names_its_packages(site, encoding):
    site.write("image.json", json.dumps(IMAGE, indent=1).replace("\n", "\r\n").encode(encoding))
    policy = site.policy(DENY.encode(encoding))

    assert unmet(site.ingest(*policy).only) == {
        "licenseCount": 2,
        "licenses": [
            {"package": "zephyrine@1.0", "license": "GPLv3+", "reason": "denied"},
            {"package": "quillon@1.0", "license": "GPL", "reason": "denied", "uncertain": True},
        ],
    }
    assert "quillon@1.0: GPL is possibly denied" in site.run("ingest", "drop", *policy).text


def test_the_same_bytes_are_judged_by_the_policy_in_force(site):
    site.write("image.json", IMAGE)
    assert warning_codes(site.ingest().only) == ["W3001"]

    first = site.ingest(*site.policy(DENY))
    assert warning_codes(first.only) == ["W3001", "W3006"]
    assert site.ingest(*site.policy(DENY)).lines[0] == first.lines[0]
    assert site.run("store", "check").status == 0
    assert unmet(site.ingest(*site.policy("licenses: {deny: [Apache-2.0]}")).only)["licenseCount"] == 1

    rejected = site.ingest(*site.policy(f"{DENY}warningsAsErrors: [W3006]"))
    assert (rejected.status, rejected.only["code"], rejected.only["details"]["licenseCount"]) == (1, "E2010", 2)
    assert warning_codes(site.ingest().only) == ["W3001"]


def test_an_allow_list_needs_a_licence_of_each_package_but_not_of_the_product(site):
    site.write("a.json", cyclonedx())

    details = unmet(site.ingest(*site.policy("licenses: {allow: [Apache-2.0]}")).only)

    assert details["licenses"] == [{"package": "ms@2.1.3", "license": None, "reason": "missing"}]


def test_an_spdx_id_does_not_hide_a_denied_licence_in_a_choice(site):
    packages = [spdx_package("a", "1", licenseDeclared="AGPL-3.0-only OR LicenseRef-7")]
    names = [{"licenseId": "LicenseRef-7", "name": "GPLv3+", "extractedText": "See COPYING."}]
    site.write("a.json", spdx(packages=packages, relationships=[], hasExtractedLicensingInfos=names))

    [breach] = unmet(site.ingest(*site.policy("licenses: {deny: [GPL-3.0, AGPL-3.0]}")).only)["licenses"]

    assert (breach["license"], breach["reason"]) == ("AGPL-3.0-only OR LicenseRef-GPLv3-plus", "denied")


def test_licences_and_elements_share_one_warning(site):
    site.write("a.json", cyclonedx())

    result = site.ingest(*site.policy("licenses: {deny: [ASL 2.0]}\nminimumElements: [version, hash, author]")).only

    assert warning_codes(result) == ["W3001", "W3006"]
    assert unmet(result)["licenseCount"] == 1
    assert unmet(result)["missingElements"] == [
        {"element": "author", "count": 0, "packages": []},
        {"element": "hash", "count": 2, "packages": ["ms@2.1.3", "gateway@1.0.0"]},
    ]
    by_standard = unmet(site.ingest(*site.policy("minimumElements: ntia")).only)["missingElements"]
    assert [entry["element"] for entry in by_standard] == ["supplier", "identifier", "author"]


@pytest.mark.parametrize("rest", ["", "warningsAsErrors: [W3006]"])
def test_a_bundle_holds_no_list_and_no_package(site, rest):
    site.write("image.json", IMAGE)
    policy = site.policy(f"{DENY}minimumElements: cisa-2025\n{rest}")

    site.ingest(*policy, "--bundle", "run.zip")
    site.run("bundle", "create", "--output", "stored.zip")

    for name in "run.zip", "stored.zip":
        with zipfile.ZipFile(site.folder / name) as archive:
            held = b"".join(map(archive.read, archive.namelist())).decode().lower()
        assert "w3006" in held
        assert not [word for word in (*STATED, "gpl", "wrenfield", "gateway", "cisa") if word in held]
    site.run("bundle", "create", "--output", "inputs.zip", "--include-inputs")
    assert "not_replayable" in site.run("bundle", "replay", "inputs.zip", "--json").text


@pytest.mark.parametrize(
    ("text", "path", "advice"),
    [
        ("licenses: {deny: [MIT, GLP-3.0]}", "/licenses/deny/1", "LicenseRef-"),
        ("licenses: {deny: [Apach-2.0]}", "/licenses/deny/0", "`Apache-2.0`"),
        ("licenses: {allow: [MIT OR ISC]}", "/licenses/allow/0", "one licence"),
        ("licenses: {deny: GPL-3.0}", "/licenses/deny", "array"),
        ("licences: {deny: [MIT]}", "/licences", "`licenses`"),
        ("minimumElements: [ntia, hashes]", "/minimumElements/1", "hash,"),
        ("minimumElements: true", "/minimumElements", "ntia-2021"),
    ],
)
def test_a_list_that_would_check_nothing_is_refused(text, path, advice):
    with pytest.raises(KitError) as raised:
        parse_policy(text.encode())

    [fault] = raised.value.faults
    assert (fault.path, advice in fault.message) == (path, True)


def test_names_outside_the_spdx_list_are_taken():
    names = "Proprietary", "Commercial", "Commons-Clause", "Public Domain", "LicenseRef-GLP-3.0", "NOASSERTION", "CC-*"

    assert parse_policy(json.dumps({"licenses": {"deny": names}}).encode()).licenses.deny == names
