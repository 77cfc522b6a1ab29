"""Suppliers' tables, as spreadsheets save them."""

import gzip
import io
import zipfile
from datetime import date

import msgspec
import pytest
import xlsxwriter
import xlwt

from kit.export import table
from kit.model.policy import ListColumns, Policy
from kit.model.record import Record
from tests.documents import cyclonedx
from tests.formats.reading import accepted, faults, position, rejected, unmapped
from tests.judging import judge
from tests.sources.packing import tgz, zipped
from tests.support.damage import collect

PURL = "pkg:maven/org.apache.logging.log4j/log4j-core@2.10"
ROWS = [
    ["Component", "Version", "Supplier", "Licence", "purl"],
    ["log4j-core", "2.10", "Apache", "Apache-2.0", PURL],
    ["kern", "4.1.0", "Müller Geräte", "MIT", ""],
]
TITLE = [["Software list"], ["Product", "Pump", "Version", "3.0"], []]


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def xlsx(*sheets, edit=lambda sheet: None):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "d-mmm"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
            edit(sheet)
    return stream.getvalue()


def xls(rows):
    stream, book = io.BytesIO(), xlwt.Workbook()
    sheet = book.add_sheet("List")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    book.save(stream)
    return stream.getvalue()


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = f'<office:spreadsheet><table:table table:name="List">{body}</table:table></office:spreadsheet>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content})


def listed(record):
    return [(package["name"], package["version"]) for package in record["components"]]


SAVED_AS = {
    "plain.csv": text(ROWS).encode(),
    "excel.csv": text([*TITLE, ROWS[0], [""] * 5, *ROWS[1:]], ";", "\r\n").encode("utf-8-sig"),
    "hint.csv": ("sep=;\n" + text(ROWS, ";")).encode(),
    "unicode.txt": text(ROWS, "\t", "\r\n").encode("utf-16"),
    "mac.tsv": text(ROWS, "\t", "\r").encode(),
    "typed.CSV": text([[cell.upper() for cell in ROWS[0]], *ROWS[1:]], ", ").encode(),
    "guarded.csv": text(ROWS).replace(",2.10,", ',"=""2.10""",').encode(),
    "pages.csv": text([*ROWS[:2], [], ROWS[0][::-1], ROWS[2][::-1]]).encode(),
    "list.csv.gz": gzip.compress(text(ROWS).encode()),
    "stdin": text(ROWS).encode(),
    "really-text.xls": text(ROWS, "\t").encode(),
    "second-sheet.xlsx": xlsx(TITLE, TITLE + ROWS),
    "two-lists.xlsx": xlsx(ROWS[:2], [], [ROWS[0][::-1], ROWS[2][::-1]]),
    "history.xlsx": xlsx([["Version", "Date", "Name"], ["A", "May", "Editor"]], ROWS),
    "calc.ods": ods(TITLE + ROWS),
    "old.xls": xls(TITLE + ROWS),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_list_reads_the_same_however_it_was_saved(name):
    record = accepted(SAVED_AS[name], name)

    assert record["components"] == [
        {"name": "kern", "version": "4.1.0", "supplier": "Müller Geräte", "licenses": ["MIT"], "purl": None},
        {"name": "log4j-core", "version": "2.10", "supplier": "Apache", "licenses": ["Apache-2.0"], "purl": PURL},
    ]
    assert record["unmapped"] == []


def test_a_windows_code_page_costs_only_its_letters():
    record = accepted(text(ROWS).encode("cp1252"), "a.csv")

    assert (record["components"][0]["supplier"], unmapped(record)[0][1]) == ("M\ufffdller Ger\ufffdte", "not_unicode")


def test_packages_may_be_called_like_headings():
    rows = [["Name", "Version", "Kind"], ["purl", "1.6", "library"], ["version", "0.1", "package"], ["cpe", "", ""]]

    assert listed(accepted(text(rows), "a.csv")) == [("cpe", None), ("purl", "1.6"), ("version", "0.1")]


def test_a_cell_that_spans_rows_holds_for_each():
    book = xlsx([["Name", "Version"], ["", "1.2.13"], ["", "1.3.1"]], edit=lambda s: s.merge_range("B3:B4", "zlib"))

    assert listed(accepted(book, "a.xlsx")) == [("zlib", "1.2.13"), ("zlib", "1.3.1")]


def test_a_sheet_of_versions_under_no_header_is_reported():
    record = accepted(xlsx(ROWS, [["zlib", "1.3"], ["ms", "2.1.3"], ["kern", "4.0"]]), "a.xlsx")

    assert (record["partial"], unmapped(record)) == (True, [("/sheets/2", "rows_unread", "3")])


LIST = [["Component", "Version", "License"], ["zlib", "1.3.1", "Zlib"]]


@pytest.mark.parametrize(
    "rows",
    [
        "Component (name);Version (as shipped);Version (latest)\nlib;1.2.0;9.0.0",
        "Product;Third-party component;Version\nPump;lib;1.2.0",
        "Module;OTS software;Version\nUI;lib;1.2.0",
        "Component;Product version;OSS ver.\nlib;9.0.0;1.2.0",
        "Component name;Version;Component version\nlib;9.0.0;1.2.0",
        "Nr.;Bezeichnung;Versionsnummer;Hersteller\n1;lib;1.2.0;Acme",
        "Produkt;Bibliothek;Version\nPumpe;lib;1.2.0",
    ],
)
def test_the_right_columns_are_read(rows):
    record = accepted(rows, "a.csv")

    assert (listed(record), record["unmapped"]) == ([("lib", "1.2.0")], [])


def test_lists_may_stand_side_by_side():
    rows = [["Component name", "Version", "", "Library", "Version"], ["a", "1.0", "", "b", "2.0"], ["c", "3.0"]]

    assert listed(accepted(xlsx(rows), "a.xlsx")) == [("a", "1.0"), ("b", "2.0"), ("c", "3.0")]


def test_further_licences_may_have_rows_of_their_own():
    rows = [["Component", "Version", "Open source license"], ["a", "1.0", "MIT"], ["", "", "GPL-3.0-only"]]

    assert accepted(xlsx(rows), "a.xlsx")["components"][0]["licenses"] == ["GPL-3.0-only", "MIT"]


@pytest.mark.parametrize(
    "rows",
    [
        "Component;Version\nApache Commons Text;1.2.0",
        "Component;Version;Vendor\nAcme commons-text;1.2.0;Acme Inc.",
        "Component;Version\nzlib, commons-text;1.2.0",
        "Component;Version\ncommons-text (patched);1.2.0",
        "Component;Version\ncommons-text;9.0.0\n;1.2.0",
        "Component;;Version\nTomcat;;9.0.0\n;commons-text;1.2.0",
        "Product;Item;Version\nPump;commons-text;1.2.0",
        "Component;Product version\ncommons-text;9.0.0",
        "Component;Version;Software version\ncommons-text;1.2.0;9.0.0",
        "Component;Version\ncommons-text;1.1+",
        "Component;Version\ncommons-text;1.1-1.4",
        "Component;Version\ncommons-text;46063",
        "Component,Version,Notes,More\ncommons-text,1,2,,",
    ],
)
def test_a_package_is_found_as_people_write_it(site, rows):
    site.write("a.csv", rows)
    site.ingest()

    assert site.run("find", "commons-text", "--version", ">= 1.2, < 1.3", "--exit-code").status == 20


def test_rows_without_a_name_do_not_multiply_a_long_one():
    record = accepted("Component,Version\n" + "a" * 100_000 + ",1.0\n" + ",2.0\n" * 100, "a.csv")

    assert len(msgspec.json.encode(record)) < 200_000


def without_values(book):
    """As a program that works out no formulas saves it."""
    with zipfile.ZipFile(io.BytesIO(book)) as members:
        return zipped({name: members.read(name).replace(b"</f><v>0</v>", b"</f><v/>") for name in members.namelist()})


READ_IN_PART = {
    "short sheet": xlsx(LIST, [["Werkzeug", "Stand"], ["lib", "1.2.0"]]),
    "table below": xlsx([*LIST, [], ["No", "Tool", "State"], [1, "lib", "1.2.0"]]),
    "table beside": xlsx([[*LIST[0], "", "Tool", "State"], [*LIST[1], "", "lib", "1.2.0"]]),
    "shifted row": xlsx([*LIST, ["Acme", "lib", "1.2.0"]]),
    "formula saved as 0": xlsx([*LIST, ["=Z1", "1.2.0"]]),
    "formula without a value": without_values(xlsx([*LIST, ["=Z1", "=Z2"]])),
}


@pytest.mark.parametrize("case", READ_IN_PART)
def test_rows_that_were_not_understood_give_no_all_clear(site, case):
    site.write("a.xlsx", READ_IN_PART[case])
    site.ingest()

    assert site.run("find", "lib", "--exit-code").status == 21


def test_a_cover_sheet_and_a_column_of_newer_versions_leave_no_gap():
    rows = [[*LIST[0], "Latest"], [*LIST[1], "1.4.0"], ["v8", "n/a", "", "12.1"], ["Tools"], LIST[0], ["a", "main"]]

    assert accepted(xlsx([["Pump"], ["Firmware version:", "3.0.1"]], rows), "a.xlsx")["unmapped"] == []


def test_a_list_without_versions_identifies_little():
    result, _ = judge("Component,Manufacturer\nzlib,Acme\n", "a.csv")

    assert [warning["code"] for warning in result["warnings"]] == ["W3001", "W3002"]


def test_a_version_that_became_a_number_or_a_date_is_in_every_range(site):
    site.write("a.xlsx", xlsx([["Name", "Version"], ["a", 2.10], ["a", date(2026, 2, 10)], ["a", "2.10"], ["a", 3]]))
    site.write("b.csv", "Name;Version\na;10-Feb\na;2,1\na;02.10.2026\na;1.0 / 1.1\na;2026.2.10\n")
    site.ingest()

    def found(*arguments):
        lines = site.run("find", *arguments, "--json").lines
        return sorted(line["match"]["component"]["version"] for line in lines if "match" in line)

    uncertain = ["02.10.2026", "1.0 / 1.1", "10-Feb", "2,1", "2.1", "2026-02-10", "3"]
    assert found("a", "--version", ">= 2.9, < 2.11") == found("a@2.10") == sorted([*uncertain, "2.10"])


@pytest.mark.parametrize(
    ("content", "row", "cause"),
    [
        ("Title\nName,Version,Version\na,1,2\n", 2, "Columns 2 and 3 could each hold the version"),
        ("Component,Package,Version\na,b,1\n", 1, "Columns 1 and 2 could each hold the name"),
        ("Supplier,Name,Version\nAcme, Inc.,zlib,1.3\n", 2, "more cells than the header"),
    ],
)
def test_an_ambiguous_list_is_refused_with_the_cause(content, row, cause):
    error = rejected(content, "a.csv")

    assert faults(error) == [(f"/sheets/1/rows/{row}", "format_invalid")]
    assert cause in error["errors"][0]["message"]


def test_an_open_quotation_mark_swallows_no_rows():
    assert position(rejected('Name,Version\n"a,1\nb,2\n', "a.csv")) == (2, 1)


def test_the_policy_adds_headings_and_settles_a_doubt(site):
    site.write("a.csv", "Bezeichnung;Stand\nzlib;1.3\n")
    policy = Policy(list_columns=ListColumns(version=("version (shipped)",)))

    assert listed(judge("Name,Version (latest),Version (shipped)\na,2,1\n", "a.csv", policy)[1]) == [("a", "1")]
    chosen = site.policy("listColumns: {name: [bezeichnung], version: [Stand]}")
    assert site.ingest(*chosen).outcomes == {"a.csv": "unsigned"}


def test_our_own_export_reads_back():
    document = cyclonedx()
    document["components"] += [
        {"name": "@scope/a;-b", "group": "g", "version": "-1", "hashes": [{"alg": "MD5", "content": "ab" * 16}]},
        {"name": "version", "type": "library", "licenses": [{"expression": "MIT AND (ISC OR 0BSD)"}]},
    ]
    before = accepted(document)

    after = accepted(table.render(msgspec.convert(before, Record), "b3:" + "0" * 64), "a.csv")

    assert after["components"] == [{k: v for k, v in one.items() if k != "ref"} for one in before["components"]]
    assert [after["subject"][key] for key in ("name", "version")] == [before["subject"][k] for k in ("name", "version")]


def test_other_tables_are_skipped_and_lists_are_signed_and_packed_like_any_document(site):
    key, book, people = site.trust(), xlsx(ROWS), [["Name", "Supplier", "Phone"], ["A", "B", "1"]]
    site.write("list.xlsx", book, signed_by=key)
    site.write("changed.csv", text(ROWS), signed_by=key)
    site.write("changed.csv", text(ROWS[:2]))
    site.write("signed.zip", zipped({"list.xlsx": book, "people.csv": text(people)}), signed_by=key)
    site.write("drop.tgz", tgz({"list.csv": text(ROWS)}))
    site.write("release.zip", zipped({"people.xlsx": xlsx(people), "package.json": "{}"}))
    site.write("people.xlsx", xlsx(people))
    site.write("notes.txt", "The name, version and so on.\n")
    site.write("cut.xlsx", book[:999])

    assert site.ingest().outcomes == {
        **dict.fromkeys(["list.xlsx", "signed.zip!/list.xlsx"], "verified"),
        **dict.fromkeys(["signed.zip!/people.csv", "release.zip", "people.xlsx", "notes.txt"], "skipped"),
        "changed.csv": "E2003",
        "drop.tgz!/list.csv": "unsigned",
        "cut.xlsx": "E2008",
    }
    assert site.ingest(path="drop/people.xlsx").outcomes == {"people.xlsx": "E4003"}


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1000000"])
def test_a_huge_sparse_sheet_is_refused(cell):
    error = rejected(xlsx(ROWS, edit=lambda sheet: sheet.write(cell, "x")), "a.xlsx")

    assert (error["code"], error["details"]["limit"]) == ("E4004", "workbookCells")


def test_a_workbook_that_expands_too_far_is_not_opened():
    with zipfile.ZipFile(io.BytesIO(xlsx(ROWS))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    members["xl/worksheets/sheet1.xml"] += b" " * (40 << 20)

    assert rejected(zipped(members), "a.xlsx")["details"]["limit"] == "maxExpansion"


def test_a_support_bundle_holds_no_cell():
    rows = [["Hushname"], ["Name", "Version", "purl", "Hushhead"], ["hushlib", 77.31, "hushpurl", "hushnote"]]
    start = "Name,Version,Hushhead\nhushlib,77.31"
    verdicts, files = collect(
        [
            ("a.xlsx", xlsx(rows)),
            ("b.xlsx", xlsx(rows)[:2000]),
            ("c.csv", f'{start},"hushopen\n'),
            ("d.csv", f"{start},hush,hush\n"),
            ("e.txt", "Hushhead,hush\n"),
            ("stdin", f'{start},"hushopen\n'),
        ]
    )

    assert [bool(verdict.error) for verdict in verdicts] == [False, *[True] * 5]
    everything = b"".join(files.values()).lower()
    assert not any(cell in everything or cell.hex(" ").encode() in everything for cell in (b"hush", b"77.31"))


STRAY_QUOTES = {
    "rows between": 'Component,Version,Notes\na,1.0,"open\nlib,2.14.1,\nb,2.0,disk 3"\n',
    "ditto marks": 'Component;Version;Vendor\r\na;1.0;"\r\nlib;2.0;"\r\n',
    "in the names": 'Component,Version\n"a,1.0\nlib,2\ndisk 3",2.0\n',
    "before the version": 'Component\tNotes\tVersion\na\t"x\t1.0\nlib\ty"\t2.0\n',
    "typed with spaces": 'Component, Version, Notes\na, 1.0, "x\nlib, 2.0, 3"\n',
    "short rows with spaces": 'Component, Version, Vendor, Notes\na, 1.0, "x\nlib, 2.0\nb"\n',
    "above the header": '"Server\nComponent,Version\nlib,2.0\nClient"\nComponent,Version\na,1.0\n',
    "short rows": 'Component,Version,Vendor,Notes\na,1.0,"x\nlib,2.0\nb"\n',
    "no versions": 'Component,Manufacturer\na,"Acme\nlib,Birch"\n',
    "purls": 'Notes,purl,More\nx,pkg:npm/a@1,"y\n,pkg:npm/lib@1"\n',
    "in the header": 'Component,Version,"Notes\nlib,1.0,3"\na,1.0,\n',
    "saved as a workbook": xls([["Component", "Version", "Notes"], ["a", "1.0", "open\nlib;2.14.1;\nb;2.0;disk 3"]]),
}


@pytest.mark.parametrize("case", STRAY_QUOTES)
def test_rows_between_two_stray_quotes_are_a_gap(case):
    record = accepted(STRAY_QUOTES[case], "a.xls" if "workbook" in case else "a.csv")

    assert record["partial"]
    assert "rows_in_quotes" in [entry["reason"] for entry in record["unmapped"]]


def test_rows_between_two_stray_quotes_give_no_all_clear(site):
    site.write("a.csv", STRAY_QUOTES["rows between"])

    assert "stray quotes" in site.ingest().text
    assert site.run("find", "lib", "--exit-code").status == 21


@pytest.mark.parametrize(
    "rows",
    [
        'Component,Version,Notes\na,1.0,5" disk\nlib,2.0,3" disk\n',
        'Component,Version,Notes\na,1.0,"Copyright 2019, 2020, 2021 Acme\nAlice, Bob, Carol\n\n2.0\n"\nlib,2.0,\n',
        'Component,Version,Notes,More\na,1.0,"Speaks\nTLS 1.1, 1.2\nApache License, 2.0",\nlib,2.0,,\n',
        'Component\tVersion\tNotes\na\t1.0\t"Terms\n1.\tScope\n\t\tAll of it"\nlib\t2.0\t\n',
        'Notes,Component,Version\n"Apache License\nVersion 2.0, January 2004",a,1.0\n,lib,2.0\n',
    ],
)
def test_inch_marks_and_cells_of_several_lines_are_read(rows):
    record = accepted(rows, "a.csv")

    assert (listed(record), record["partial"]) == ([("a", "1.0"), ("lib", "2.0")], False)
