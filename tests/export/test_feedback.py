"""A note tells one supplier what to fix, and nothing else."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from kit.errors.catalogue import ERRORS, WARNINGS
from kit.errors.exception import KitError
from kit.export.feedback import advice
from kit.model.policy import Policy
from kit.model.verdict import Basis, failure
from kit.store.database import Store
from tests.documents import cyclonedx
from tests.export.gate import BROKEN, Gate, bom, signed, tree, zipped
from tests.site import as_bytes, dsse, new_key, statement
from tests.trust import vendors

FOR_THE_OPERATOR = re.compile(r"ingest-kit|trust root|policy|scope|--(?!detach-sign)|\bkit\b|warningsAs", re.IGNORECASE)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def notes(gate, name="notes", **options):
    gate.site.feedback(output=gate.folder / name, **options)
    found = {file: data.decode() for file, data in tree(gate.folder / name).items()}
    assert not any(map(FOR_THE_OPERATOR.search, found.values()))
    return found


def holding(found, marker):
    return sorted(file for file, text in found.items() if marker in file + text)


def test_a_note_has_every_fault_warning_and_missing_element(gate):
    odd = [{"type": "library", "name": "leftpad", "purl": "npm/leftpad"}]
    gate.deliver(
        {
            "acme/bad.json": as_bytes(cyclonedx(components=[17] * 30)).decode().encode("utf-16"),
            "acme/cut.json": bom("cut")[:200],
            "acme/odd.json": b"\xef\xbb\xbf" + bom("odd", components=odd, specVersion="1.2"),
            "acme/SBOM.pdf": b"%PDF-1.7",
            "acme/SHA256SUMS": vendors.sums({"absent.json": b""}),
        }
    )

    [(file, note)] = notes(gate).items()

    assert file == "acme.md"
    assert "We checked 5 files: 4 not accepted, 1 accepted with remarks." in note
    assert all(f"At `/components/{number}`: Expected an object" in note for number in range(30))
    for words in "At line ", "did not arrive", "may list components", "(W3001)", "(W3005)", "not a valid purl":
        assert words in note
    assert re.search(r"Package version \(NTIA 2021, CISA 2025\).* 1 package: `leftpad`", note)


@pytest.mark.parametrize("as_errors", ["[]", "[W3006]"])
def test_requirements_are_told_without_the_rest_of_the_policy(gate, as_errors):
    gate.set_policy(
        f"licenses: {{deny: [Apache-2.0, SSPL-1.0]}}\nminimumElements: [supplier]\nwarningsAsErrors: {as_errors}"
    )
    gate.deliver({"acme/a.json": bom("a")})

    [note] = notes(gate).values()

    assert "`log4j-core@2.14.1`: `Apache-2.0` is not a licence that we accept" in note
    assert note.lower().count("supplier name") == 1
    assert "SSPL" not in note


def test_scoped_suppliers_learn_nothing_of_each_other(gate):
    acme, birch = gate.trust(scopes=["acme/*", "SCOPEMARK/*"]), gate.trust(scopes=["birch/*"])
    gate.deliver(
        signed(acme, {"acme/A1.json": bom("a"), "acme/A2.json": BROKEN, "birch/secret/A3.json": bom("a3")})
        | signed(birch, {"birch/B1.json": bom("b"), "acme/B2.json": bom("b2"), "acme/B3.json": BROKEN})
        | signed(new_key(), {"acme/A4.json": bom("a4")})
        | {"birch/B4.json": bom("b4"), "cedar/C1.json": bom("c")}
    )

    found = notes(gate)

    assert sorted(found) == ["acme.md", "birch.md", "cedar.md"]
    for file, markers in {"acme.md": "acme A1 A2 A3 A4", "birch.md": "birch B1 B2 B3 B4", "cedar.md": "C1"}.items():
        assert [holding(found, marker) for marker in markers.split()] == [[file]] * len(markers.split())
    assert [holding(found, marker) for marker in ("SCOPEMARK", "vendor-", "secret")] == [[], [], []]


def test_suppliers_under_one_common_folder(gate):
    acme, birch = gate.trust(scopes=["in/acme/*"]), gate.trust(scopes=["in/birch/*"])
    files = signed(acme, {"in/acme/A1.json": bom("a"), "in/birch/A2.json": bom("a2")})
    gate.deliver(
        files | signed(birch, {"in/birch/B1.json": bom("b")}) | {"in/cedar/C1.json": BROKEN, "in/D1.json": BROKEN}
    )

    found = notes(gate)

    assert [holding(found, marker) for marker in ("A2", "birch", "C1", "D1")] == [
        ["acme.md"],
        ["birch.md"],
        ["cedar.md"],
        ["D1.json.md"],
    ]


def inputs_by_note(site, *options):
    lines = site.json("feedback", "--output", f"notes{len(options)}", *options).lines[:-1]
    return sorted(line["note"]["inputs"] for line in lines)


def test_a_malformed_file_goes_to_its_signer_without_a_trust_root(site):
    acme, birch = site.trust(name="acme"), site.trust(name="birch")
    site.write("acme/a.json", bom("a"), signed_by=acme)
    site.write("acme/bad.json", BROKEN, signed_by=acme)
    site.write("acme/of-birch.json", BROKEN, signed_by=birch)
    site.write("acme/wrapped.json", dsse(statement(json.loads(BROKEN)), birch))
    site.ingest()

    assert inputs_by_note(site) == [["acme/a.json", "acme/bad.json"], ["acme/of-birch.json", "acme/wrapped.json"]]


def test_without_any_keys_a_signed_malformed_file_stands_alone(site):
    site.write("acme/a.json", bom("a"), signed_by=(acme := site.trust(name="acme")))
    site.write("acme/bad.json", BROKEN, signed_by=acme)
    site.ingest()
    with Store(site.store) as store:
        store.write(lambda db: db.settings.set("keys", b""))

    assert "The signer of 1 signed file is unchecked" in site.run("feedback", "--output", "text").text
    assert inputs_by_note(site) == [["acme/a.json"], ["acme/bad.json"]]
    assert inputs_by_note(site, "--trust-root", "root") == [["acme/a.json", "acme/bad.json"]]


@pytest.mark.parametrize("above", ["WRAP/", "WRAP/2026/WRAP/"])
@pytest.mark.parametrize("is_packed", [False, True])
def test_folders_above_the_suppliers_are_passed_over(gate, above, is_packed):
    names = "acme/A1.json", "acme/A2.json", "acme/valve/A3.json", "birch/B1.json", "C1.json", "D1.json"
    files = {above + name: BROKEN for name in names}
    gate.deliver({"drop.zip": zipped(files)} if is_packed else files)

    found = notes(gate)

    assert holding(found, "A1") == holding(found, "A2") == ["acme.md"]
    assert holding(found, "A3") == ["valve.md"]
    assert holding(found, "WRAP") == []
    assert len({holding(found, f"{letter}1")[0] for letter in "ABCD"}) == 4


@pytest.mark.parametrize("evidence", ["scope", "signers", "earlier delivery"])
def test_a_folder_that_holds_a_known_suppliers_folder_is_passed_over(gate, evidence):
    if evidence == "scope":
        gate.trust(scopes=["usb/acme/*"])
    elif evidence == "signers":
        files = signed(gate.trust(), {"usb/x/X.json": bom("x")}) | signed(gate.trust(), {"usb/y/Y.json": bom("y")})
        gate.deliver(files | {"elm/E1.json": BROKEN})
    else:
        gate.deliver({"acme/A0.json": BROKEN})
    gate.deliver({"usb/acme/A1.json": BROKEN, "usb/birch/B1.json": BROKEN, "cedar/C1.json": BROKEN})

    assert holding(notes(gate), "B1") == holding(notes(gate, "again"), "birch") == ["birch.md"]


def test_a_known_supplier_that_delivers_alone_keeps_one_note(gate):
    gate.deliver({"acme/A1.json": BROKEN, "birch/B1.json": BROKEN})
    gate.deliver({"acme/A2.json": BROKEN, "acme/A3.json": BROKEN})

    assert sorted(notes(gate)) == ["acme.md", "birch.md"]


def test_all_below_a_signers_folder_shares_its_note(gate):
    acme = gate.trust(scopes=["acme/*"])
    gate.deliver(signed(acme, {"acme/pump/A1.json": bom("a")}) | {"acme/valve/A2.json": BROKEN})

    assert sorted(notes(gate)) == ["acme.md"]


def test_a_misplaced_file_gives_its_signer_nothing_of_the_folder(gate):
    gate.deliver({"acme/A1.json": BROKEN, "acme/A2.json": bom("a"), **signed(gate.trust(), {"acme/B1.json": bom("b")})})

    found = notes(gate)

    assert holding(found, "acme") == holding(found, "A1") == holding(found, "A2") == ["acme.md"]
    assert [file.startswith("signer-") for file in holding(found, "B1")] == [True]


def test_a_shared_archive_and_loose_files_are_not_one_supplier(gate):
    archive = zipped({"acme/A1.json": BROKEN, "birch/B1.json": BROKEN})
    gate.deliver({"acme-and-birch.zip": archive, "C1.json": BROKEN, "D1.json": BROKEN})

    found = notes(gate)

    assert sorted(found) == ["C1.json.md", "D1.json.md", "acme.md", "birch.md"]
    assert holding(found, "birch") == ["birch.md"]


def test_the_sites_decisions_change_no_note(gate):
    gate.deliver({"acme/a.json": bom("a"), "acme/b.json": bom("b"), "acme/bad.json": BROKEN})
    before = notes(gate)

    gate.site.product_retire("a")
    gate.site.product_rename("b", "NAMEMARK")
    gate.site.store_dismiss("acme/bad.json", reason="REASONMARK")

    assert notes(gate, "after") == before


def test_what_was_made_good_is_told_only_for_its_own_run(gate):
    gate.deliver({"acme/a.json": bom("a")[:99]})
    gate.deliver({"acme/a.json": bom("a")})

    assert "Not accepted" not in notes(gate)["acme.md"]
    assert "Not accepted" in notes(gate, "first", run=1)["acme.md"]


def test_users_text_stays_text(gate):
    hostile = "`` <img src=x> [a](http://x.example) `\n# **b** \u202e\x1b[31m"
    name = hostile.replace("/", "")
    document = bom("a", components=[{"type": "library", "name": hostile}])
    folders = name, "..", "CON", "con", "-rf"
    gate.deliver({"d.zip": zipped({f"{folder}/{name}.json": document for folder in folders})})

    found = notes(gate)

    assert len({file.lower() for file in found}) == len(folders)
    for file, note in found.items():
        assert not re.search(r'[<>:"/\\|?*\x00-\x1f\u202e]|^[-.]|^con\.', file, re.IGNORECASE)
        assert not re.search("[\u202e\x1b]", note)
        page = MarkdownIt().render(note)
        assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "h3", "p", "ul", "li", "strong", "code"}
        assert "img" not in re.sub("<code>.*?</code>", "", page)


def test_every_code_has_words_for_a_supplier_and_keeps_other_details_out():
    details = dict.fromkeys(["keyName", "keyId", "scopes", "notAfter", "fallbackOptions", "sideFile", "file"], "MARK")
    errors = [failure(KitError(code, **details), Basis(), Policy().retries) for code in ERRORS]
    told = [*map(advice.on_error, errors), *(advice.on_warning(code, details) for code in WARNINGS)]

    assert all(told[: len(ERRORS)])
    assert "MARK" not in repr(told)
    assert not FOR_THE_OPERATOR.search(repr(told))


def test_the_command_tells_the_operator_whose_each_note_is(site):
    site.write("acme/a.json", bom("a"), signed_by=site.trust(name="acme"))
    site.write("acme/bad.json", BROKEN)
    site.ingest()

    [line, _] = site.json("feedback", "--output", "notes").lines

    assert line["note"] == {
        "file": "acme.md",
        "supplier": "acme.pub",
        "inputs": ["acme/a.json", "acme/bad.json"],
        "notAccepted": 1,
        "withRemarks": 1,
    }
    assert "Wrote 1 note to text." in site.run("feedback", "--run", "1", "--output", "text").text
    assert tree(site.folder / "text") == tree(site.folder / "notes")


@pytest.mark.parametrize(
    "names",
    [
        ["usb1/acme/A1.json", "usb1/birch/B1.json", "usb2/C1.json"],
        ["usb1/in/acme/A1.json", "usb1/in/birch/B1.json", "usb1/C1.json", "usb2/D1.json"],
        ["usb1/acme.zip", "usb1/birch.zip", "usb2/C1.json"],
    ],
)
def test_unsigned_files_in_different_places_share_no_note(site, names):
    for name in names:
        site.write(name, zipped({"a.json": BROKEN}) if name.endswith(".zip") else BROKEN)
    site.ingest()

    assert list(map(len, inputs_by_note(site))) == [1] * len(names)
    found = {file: data.decode() for file, data in tree(site.folder / "notes0").items()}
    assert len(holding(found, "acme")) == len(holding(found, "birch")) == 1
    assert holding(found, "acme") != holding(found, "birch")


def naming(name, supplier, member="supplier", **changes):
    document = cyclonedx(name, **changes)
    document["metadata"][member] = [{"name": supplier}] if member == "authors" else {"name": supplier}
    return document


@pytest.mark.parametrize("member", ["supplier", "manufacturer", "authors"])
@pytest.mark.parametrize("changes", [{}, {"components": [17]}], ids=["accepted", "rejected"])
def test_files_in_one_folder_are_told_apart_by_whom_they_name(site, member, changes):
    site.write("in/a1.json", naming("a1", "Acme", member))
    site.write("in/a2.json", naming("a2", "ACME ", member, **changes))
    site.write("in/cut.json", "{")
    site.write("in/cut2.json", "[")
    site.ingest()
    assert inputs_by_note(site) == [["in/a1.json", "in/a2.json", "in/cut.json", "in/cut2.json"]]

    site.write("in/b.json", naming("b", "Birch", member, **changes))
    site.ingest()

    expected = [["in/a1.json", "in/a2.json"], ["in/b.json"], ["in/cut.json"], ["in/cut2.json"]]
    assert inputs_by_note(site, "--run", "2") == expected
    assert "in (birch)" in site.run("feedback", "--output", "text").text
