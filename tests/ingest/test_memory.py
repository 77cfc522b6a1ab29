"""What a small file can make us hold, and who pays when memory runs out."""

import bz2
import gzip
import io
import json
import os
import resource
import signal
import sys
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.caching import text_cache
from kit.errors.exception import KitError
from kit.ingest import batch, pipeline
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.parsing import compress, jsonio
from kit.parsing.limits import MIB, Limits
from kit.sources.input_file import InMemory
from kit.sources.reading import FileSource, Origin
from tests.formats.reading import accepted, sample, unmapped
from tests.judging import judge, rules
from tests.site import dsse, finish, statement

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and fork")
GOOD = sample("cyclonedx-json").encode()
MANY = 3_000_000
LONG = "x" * 200_000
XML = '<bom xmlns="http://cyclonedx.org/schema/bom/1.6"%s><components>%s</components></bom>'
TAGS = "SPDXVersion: SPDX-2.3\n"
YAML = "spdxVersion: SPDX-2.3\n"


def items(item, count=MANY):
    return (item + ",") * (count - 1) + item


def cyclonedx(members):
    return '{"bomFormat":"CycloneDX","specVersion":"1.6",' + members + "}"


def spdx3(*graph):
    return json.dumps({"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": graph})


def openvex(**stated):
    statements = [{"vulnerability": "CVE-1", "status": "fixed"} | stated]
    return json.dumps({"@context": "https://openvex.dev/ns/v0.2.0", "statements": statements})


def padded(size=40 * MIB):
    return GOOD + b" " * size


def zipped(files, method=zipfile.ZIP_BZIP2):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return compress.pack(content.getvalue())


def capped(site, cap, *options):
    limit = resource.RLIMIT_AS, (cap, cap)
    return finish(site.start("ingest", "drop", "--json", *options, preexec_fn=lambda: resource.setrlimit(*limit)))


def limits_met(site, cap, *options):
    """Ingest under a cap on memory, between two good files. The limit that each rejected file met."""
    site.write("a.json", GOOD)
    site.write("z.json", GOOD)
    run = capped(site, cap, *options)
    errors = {name: line["error"] for name, line in run.by_input.items() if "error" in line}
    assert (run.outcomes["a.json"], run.outcomes["z.json"]) == ("unsigned", "unsigned")
    assert {error["code"] for error in errors.values()} <= {"E4004"}, errors
    return {name: error["details"]["limit"] for name, error in errors.items()}


def test_millions_of_tiny_items_are_refused_in_every_syntax(site):
    bombs = {
        "refs.json": cyclonedx('"dependencies":[{"ref":"r","dependsOn":[' + items('""') + "]}]"),
        "components.json": cyclonedx('"components":[' + items('{"name":""}', 600_000) + "]"),
        "faults.json": cyclonedx('"services":[' + items("1") + "]"),
        "members.json": cyclonedx(items('"":0')),
        "cut-short.json": "[" + items("{}"),
        "graph.json": spdx3("ITEMS").replace('"ITEMS"', items("{}", 600_000)),
        "lines.jsonl": cyclonedx('"services":[' + items("{}") + "]") + "\n" + cyclonedx('"version":1'),
        "envelope.json": json.dumps(dsse(cyclonedx('"components":[' + items("{}") + "]"))),
        "quoted.json": json.dumps(statement(cyclonedx('"components":[' + items("{}") + "]"))),
        "elements.xml": XML % ("", "<component/>" * 1_200_000),
        "attributes.xml": XML % (' a=""' * MANY, ""),
        "tags.spdx": TAGS + "FileName:\n" * 1_200_000,
        "tags-cr.spdx": TAGS.replace("\n", "\r") + "FileName:\r" * 1_200_000,
        "block.yaml": YAML + "files:\n" + "- a\n" * MANY,
        "flow.yaml": YAML + f"files: [{items('{}')}]",
        "aliases.yaml": f"{YAML}#{LONG * 4}\na: &a [{items('{}', 1000)}]\nfiles: [{items('*a', 1000)}]",
    }
    for name, text in bombs.items():
        site.write(name, text)
    site.write("side.json", GOOD)
    site.write("side.json.bundle", "{}\n" * MANY)
    site.write("SHA256SUMS", "\n" * MANY)

    assert limits_met(site, 400 * MIB, "--jobs", "1") == dict.fromkeys([*bombs, "side.json", "SHA256SUMS"], "maxValues")


def test_products_of_lists_and_repeated_values_are_refused(site):
    names = [f"p{number}" for number in range(2000)]
    in_xml = '<v:vulnerabilities xmlns:v="http://cyclonedx.org/schema/ext/vulnerability/1.0">%s</v:vulnerabilities>'
    vulnerability = {"id": "CVE-1", "affects": [{"ref": "r", "versions": [{"version": name} for name in names]}]}
    scan = {"scanner": {"uri": "s", "result": [{"id": name} for name in names]}}
    long_id = {"type": "software_Package", "@id": "l", "spdxId": LONG}
    license_set = {"type": "expandedlicensing_ConjunctiveLicenseSet", "expandedlicensing_member": ["l"] * 5000}
    many_rows = {
        "statements.json": openvex(products=names, subcomponents=names),
        "subjects.json": statement(scan, "vulns") | {"subject": [{"name": name} for name in names]},
    }
    long_rows = {
        "justification.json": openvex(products=names, justification=LONG),
        "versions.json": cyclonedx(
            f'"components":[{{"name":"{LONG}","bom-ref":"r"}}],"vulnerabilities":[{json.dumps(vulnerability)}]'
        ),
        "inline.xml": XML % ("", f'<component bom-ref="{LONG}">{in_xml % ("<v:vulnerability/>" * 5000)}</component>'),
        "edges.json": spdx3(long_id, *({"relationshipType": "dependsOn", "from": name, "to": "l"} for name in names)),
        "licences.json": spdx3(
            {"type": "software_Package", "spdxId": "p"},
            {"type": "License", "spdxId": "l", "name": "x" * 4000},
            {"relationshipType": "hasDeclaredLicense", "from": "p", "to": [license_set]},
        ),
    }
    for name, content in (many_rows | long_rows).items():
        site.write(name, content)
    site.write("namespace.xml", XML % (f' xmlns:n="{LONG}"', "".join(f"<n:{name}/>" for name in names)))
    policy = site.policy("limits: {maxValues: 100000, maxRepeatedBytes: 8000000}")

    assert limits_met(site, 250 * MIB, "--jobs", "1", *policy) == (
        dict.fromkeys(many_rows, "maxValues")
        | dict.fromkeys(long_rows, "maxRepeatedBytes")
        | {"namespace.xml": "xmlNamespace"}
    )


def test_padding_buys_a_tiny_file_nothing(site):
    site.write("alone.json.bz2", bz2.compress(padded()))
    site.write("in.zip", zipped({"bomb.json": padded(), "good.json": GOOD, "disk.img": b"\1" * (40 * MIB)}))
    site.write("in.tar.zst", tarred({"bomb.json": padded(), "good.json": GOOD}))
    site.write("twice.zip", zipped({"bomb.json.gz": gzip.compress(padded(), 1), "good.json": GOOD}))
    site.write("nested.zip", zipped({"inner.zip": zipped({"bomb.json": padded()}, zipfile.ZIP_STORED)}))
    site.write("names.tar.zst", tarred({f"{LONG}{number}.json": GOOD for number in range(20)}))

    assert limits_met(site, 400 * MIB, "--jobs", "1", *site.policy("limits: {maxArchiveMembers: 100}")) == {
        "alone.json.bz2": "maxExpansion",
        "in.zip!/bomb.json": "maxExpansion",
        "in.tar.zst!/bomb.json": "maxExpansion",
        "twice.zip!/bomb.json.gz": "maxExpansion",
        "nested.zip!/inner.zip": "maxExpansion",
        "names.tar.zst": "archiveNames",
    }


def test_the_policy_admits_a_file_that_expands_far():
    packed = compress.pack(padded())

    assert judge(packed)[0]["details"] == {"limit": "maxExpansion", "maximum": 500}
    assert judge(packed, policy=Policy(limits=Limits(max_expansion=100_000)))[1]


def test_side_files_are_limited_together(site):
    site.write("m.json", GOOD)
    for signer in "abcdef":
        site.write(f"m.json.{signer}.sig", "A" * 1000)

    assert limits_met(site, 400 * MIB, *site.policy("limits: {maxSideFileBytes: 1000}")) == {
        "m.json": "maxSideFileBytes"
    }


@pytest.mark.parametrize(
    "name", ["cyclonedx-json", "cyclonedx-xml", "spdx-json", "spdx-yaml", "spdx-tag-value", "spdx3-json", "trivy-json"]
)
def test_an_ordinary_document_passes_on_its_size_alone(name):
    policy = Policy(limits=Limits(max_values=1, max_repeated_bytes=1))

    assert judge(sample(name, 50), "sbom", policy)[1] == accepted(sample(name, 50))


TEXT = st.text(',]}"\\a', max_size=12)


@given(st.lists(TEXT | st.dictionaries(TEXT, TEXT, min_size=1, max_size=3), min_size=1, max_size=6), st.integers(1, 9))
def test_values_are_counted_whatever_their_strings_hold(listed, piece_bytes):
    objects = [item for item in listed if isinstance(item, dict)]
    weight = max(len(listed) + sum(map(len, objects)), 4 * len(objects))
    text = json.dumps(listed).encode()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonio, "_PIECE_BYTES", piece_bytes)
        jsonio.parse(text, Limits(max_values=weight))
        if weight - 1 >= len(text) // 8:
            with pytest.raises(KitError):
                jsonio.parse(text, Limits(max_values=weight - 1))


def test_unmapped_values_are_all_counted_and_the_first_kept():
    document = cyclonedx(f'"dependencies":[{{"ref":"{LONG}","dependsOn":[' + items('"gone"', 99) + "]}]")

    result, record = judge(document, policy=Policy(limits=Limits(max_unmapped=2)))

    [details] = [warning["details"] for warning in result["warnings"] if warning["code"] == "W3004"]
    assert (details["count"], len(details["places"])) == (100, 2)
    assert unmapped(record) == [
        ("/dependencies/0/ref", "ref_dangling", "x" * 4096 + "…"),
        ("/dependencies/0/dependsOn/0", "ref_dangling", "gone"),
        ("", "not_listed", "98"),
    ]


def test_a_long_member_name_is_cut_in_pointers():
    record = accepted({"manifest_hash": "sha256:" + "ab" * 32, "package_vulnerabilities": {LONG: ["gone"] * 100}})

    assert unmapped(record)[-1] == (f"/package_vulnerabilities/{'x' * 256}…/99", "ref_dangling", "gone")


def test_one_long_value_is_not_split_into_millions_of_parts(site):
    component = {"name": "a", "purl": "pkg:x/a?" + "a=b&" * MANY, "licenses": [{"expression": "ab OR " * MANY + "c"}]}
    site.write("m.json", cyclonedx(f'"components":[{json.dumps(component | {"licenses": []})}]'))
    site.write("n.json", cyclonedx(f'"components":[{json.dumps(component | {"purl": None})}]'))

    assert limits_met(site, 700 * MIB, "--jobs", "1") == {}


def test_strict_does_not_make_an_error_of_each_of_a_million_items(site):
    component = '"components":[{"type":"library","name":"a","tags":[%s]}]'
    site.write("early.json", cyclonedx(component % items("1", 1_000_000)))
    site.write("late.json", cyclonedx(component % (items('"a"', 30_000) + ",1")))

    run = capped(site, 500 * MIB, "--strict")

    assert {name: line["error"]["errors"][0]["path"] for name, line in run.by_input.items()} == {
        "early.json": "/components/0/tags/0",
        "late.json": "/components/0",
    }


def test_a_cache_keeps_one_long_value_at_most():
    length = text_cache(4096)(len)

    assert [length(LONG + str(number)) for number in range(3)] == [len(LONG) + 1] * 3
    assert length.cache_info().currsize == 1


def sources(**files):
    return [FileSource(InMemory.of(f"{name}.json", data), (), Origin()) for name, data in files.items()]


def test_the_faults_of_one_files_many_documents_are_capped():
    line = cyclonedx('"components":[1,1,1]') + "\n"
    policy = Policy(limits=Limits(max_faults=3))

    errors = [one.verdict.error for one in batch.run(sources(m=line.encode() * 1010), rules(policy), None, 1)]

    listed = sorted((len(error.errors), "faultsTruncated" in error.details) for error in errors)
    assert listed == [(1, True)] * 10 + [(3, False)] * 1000


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_under_a_cap_only_the_file_that_needs_more_pays(site, jobs):
    site.write("m.json", spdx3("ITEMS").replace('"ITEMS"', items("{}", 2_000_000)))
    site.write("n.json", cyclonedx('"components":[' + items('{"name":"a"}', 150_000) + "]"))
    policy = site.policy("limits: {maxValues: 100000000}")

    assert limits_met(site, 450 * MIB, "--jobs", jobs, *policy) == {"m.json": "memory"}


def no_memory(*_):
    raise MemoryError


def test_packing_without_memory_gives_a_verdict(monkeypatch):
    monkeypatch.setattr(compress, "pack", no_memory)

    assert pipeline.judge(Arrival("m.json", GOOD), rules()).verdict.error.details == {"limit": "memory"}


class Unsendable:
    __reduce__ = no_memory


class Unreceivable:
    def __reduce__(self):
        return no_memory, ()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("fate", [lambda: os.kill(os.getpid(), signal.SIGKILL), Unsendable, Unreceivable])
def test_a_lost_answer_costs_one_file_of_those_in_its_task(monkeypatch, fate, jobs):
    real, parent = pipeline.judge, os.getpid()

    def judge_or_fail(arrival, *rest):
        assert os.getpid() != parent
        pending = real(arrival, *rest)
        return type(pending)(pending.verdict, fate()) if arrival.input == "m.json" else pending

    monkeypatch.setattr(pipeline, "judge", judge_or_fail)

    judged = batch.run(sources(a=GOOD, m=GOOD, n=GOOD, z=padded(16 * MIB)), rules(), None, jobs)

    assert [one.verdict.error and one.verdict.error.code for one in judged] == [None, "E4999", None, None]
