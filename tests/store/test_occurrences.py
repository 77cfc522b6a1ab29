import random

from kit.store.database import Store


def test_occurrences_agree_with_a_plain_model_across_blocks(tmp_path):
    draw = random.Random(1)
    packages = [1, 2, 255, 256, 257, 70_000, 2**31 - 2, 2**31 - 1]
    held = {document: draw.choices(packages, k=3) for document in (1, 2, 255, 256, 257, 511, 512, 70_000)}
    with Store(tmp_path / "store.db", create=True) as store:
        store.write(lambda db: [db.occurrences.save(*entry) for entry in held.items()])

        def holding(package):
            return store.read(lambda db: db.occurrences.documents_holding([package], db.occurrences.blocks()))

        while held:
            for package in packages:
                assert sorted(holding(package)) == [document for document in held if package in held[document]]
            del held[gone := draw.choice(list(held))]
            store.write(lambda db: db.occurrences.drop(gone))
        assert not store.read(lambda db: db.occurrences.blocks())
