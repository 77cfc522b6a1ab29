import msgspec
from hypothesis import given
from hypothesis import strategies as st

from kit.inventory.excerpts import Excerpts
from kit.model.record import Record
from kit.parsing import compress
from tests.query.stores import add, ask, bom, package, store_of, vulnerability

PIECES = [
    "},{",
    '},{"a',
    '"',
    "\\",
    ',"unmapped":[',
    '],"format":',
    ',"ref":',
    "\n",
    "\0",
    "É",
    "ß",
    "a",
    "B",
    "/",
    " ",
    "|h",
]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).filter(lambda name: name == name.strip())


def test_text_that_looks_like_structure_is_found_and_read_as_text(tmp_path):
    with store_of(tmp_path, {}) as store:

        @given(st.lists(names, min_size=1, max_size=4, unique=True))
        def check(listed):
            packages = [package(name, name, group=name) for name in listed]
            findings = [vulnerability(name, entry["bom-ref"]) for name, entry in zip(listed, packages, strict=True)]
            [judgement] = add(store, {"a.json": bom(*packages, product=listed[0], vulnerabilities=findings)})
            canonical = compress.unpack(judgement.normalized.packed)
            record, excerpts = msgspec.json.decode(canonical, type=Record), Excerpts(canonical)

            assert (excerpts.packages(), excerpts.findings()) == (record.packages(), record.findings)
            assert [excerpts.package(each.ref) for each in record.components] == record.components
            for kind in "name", "vulnerability":
                matches = ask(store, listed[-1], kind=kind).matches
                assert (judgement.evidence.hash, listed[-1]) in {(m.input_hash, m.component.version) for m in matches}

        check()
