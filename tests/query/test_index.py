import random
import shutil
import sqlite3
from contextlib import closing

from kit.store import index, reader
from kit.store.index import Field
from tests.documents import cyclonedx, spdx
from tests.query.stores import ask, bom, licensed, package, store_of

DOCUMENTS = {"a.json": cyclonedx(), "b.json": spdx(), "c.json": bom(*(package(f"p{n:04}x") for n in range(1500)))}


def records_in(db):
    return [(row, reader.record(db, name)) for row, name in db.execute("SELECT id, hash FROM documents ORDER BY id")]


def test_the_index_narrows_a_search(tmp_path):
    with store_of(tmp_path, DOCUMENTS) as store:
        patterns = ["log4j-core", "p0007x", "p00*", "*007x", "*x", "absent", "*absent*"]
        found = [
            store.read(lambda db, pattern=pattern: index.candidates(db, Field.NAME, pattern)) for pattern in patterns
        ]
        assert found == [[1, 2], [3], [3], [3], [1, 2, 3], [], []]
        assert len(ask(store, "*x").matches) == 1500


def test_a_flipped_bit_that_changes_an_answer_is_found_and_repaired(tmp_path):
    with store_of(tmp_path, DOCUMENTS) as store:
        records = store.read(records_in)
        assert store.read(lambda db: index.is_intact(db, records))
    chance, noticed = random.Random(1), 0
    for _ in range(25):
        with closing(sqlite3.connect(shutil.copy(store.path, tmp_path / "copy.db"), isolation_level=None)) as db:
            row, block = chance.choice(db.execute("SELECT id, block FROM terms_data WHERE id > 1").fetchall())
            damaged = bytearray(block)
            damaged[chance.randrange(len(block))] ^= 1 << chance.randrange(8)
            db.execute("UPDATE terms_data SET block = ? WHERE id = ?", (damaged, row))
        with closing(sqlite3.connect(tmp_path / "copy.db")) as db:
            if not index.is_intact(db, records):
                noticed += 1
                index.clear(db)
                for row, record in records:
                    index.add(db, row, index.terms(record))
            assert index.is_intact(db, records)
            assert all(index.candidates(db, Field.NAME, f"p{number:04}x") == [3] for number in range(0, 1500, 7))
    assert noticed > 15


def test_an_index_whose_settings_are_damaged_can_be_rebuilt(tmp_path):
    with store_of(tmp_path, {"a.json": cyclonedx()}) as store:
        store.write(lambda db: db.execute("UPDATE terms_config SET v = 6"))
    with closing(sqlite3.connect(store.path)) as db:
        [(row, record)] = records = records_in(db)
        assert not index.is_intact(db, records)
        index.clear(db)
        index.add(db, row, index.terms(record))
        assert index.is_intact(db, records)


def test_every_character_parts_words_alike_in_the_index_and_in_a_term(tmp_path):
    names = [f"a{number}{chr(number)}b{number}" for number in range(0x200) if chr(number) not in "*?"]
    with store_of(tmp_path, {"a.json": bom(*(licensed(name, name) for name in names))}) as store:
        for field in Field.NAME, Field.LICENSE:
            assert store.read(lambda db, field=field: [n for n in names if not index.candidates(db, field, n)]) == []
