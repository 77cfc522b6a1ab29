"""The list of words that may leave a site: what goes into it, and that nothing else decides."""

import pytest

from kit.portable.integrity import package_files
from kit.support import vocabulary
from tools import allowlist

READER = '''
"""About zqdocstring."""
from zqmodule import zqimport

class Part:
    zq_field: str

def read(zqparameter):
    if zqparameter == "zqValue" or re.match(rb"(zqpattern)+", zqparameter):
        raise Error(f"The zqsentence is {zqparameter!r:>5} long.")
'''


@pytest.fixture
def tree(tmp_path, monkeypatch):
    files = {
        "top/readers/one.py": READER,
        "top/stage.py": 'fail("zqmessage", zqDetail=1)',
        "top/other/page.py": '"zqpage".title()',
        "top/other/check.py": '"zqnearest".title()',
    }
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    table = {"top/other/check.py": "messages", "top/other": "nothing", "top/readers": "documents", "top": "messages"}
    monkeypatch.setattr(allowlist, "SOURCES", table)
    return tmp_path


@pytest.fixture
def use_list(tmp_path, monkeypatch):
    def use_list(content):
        (tmp_path / "list.txt").write_bytes(content)
        monkeypatch.setattr(vocabulary, "ALLOWLIST", tmp_path / "list.txt")
        forget()

    def forget():
        for cached in vocabulary._groups, vocabulary.of_documents, vocabulary.of_messages:
            cached.cache_clear()

    yield use_list
    forget()


def planted(entries):
    return {entry for entry in entries if entry.startswith("zq")}


def test_the_kit_keeps_what_the_list_has_and_nothing_from_its_own_code(tree, use_list):
    use_list(allowlist.allowlist(tree))
    documents, messages = vocabulary.of_documents(False), vocabulary.of_messages()

    assert planted(documents.names) == {"zqfield", "zqvalue"}
    assert planted(documents.words) == {"zq", "zqvalue", "zqpattern"}
    assert planted(messages.words) == planted(documents.words) | {"zqsentence", "zqmessage", "zqdetail", "zqnearest"}
    assert not documents.has_name("bomFormat")
    assert vocabulary.of_documents(True).has_name("bomFormat")  # From the official schemas.
    assert not messages.has_word("masked")  # It stands in the list's comments.


def test_moving_a_module_within_its_entry_changes_nothing(tree):
    before = allowlist.allowlist(tree)
    (tree / "top/ingest").mkdir()
    (tree / "top/stage.py").rename(tree / "top/ingest/renamed.py")

    assert allowlist.allowlist(tree) == before


@pytest.mark.parametrize(("moved", "entry"), [("top/readers/one.py", "top/readers"), ("top/other/check.py",) * 2])
def test_an_entry_whose_source_has_moved_stops_the_generator(tree, moved, entry):
    (tree / moved).rename(tree / "top/moved.py")

    with pytest.raises(FileNotFoundError, match=f"^{entry} holds no source"):
        allowlist.allowlist(tree)


def test_the_list_is_among_the_files_that_are_shipped_and_hashed():
    assert str(vocabulary.ALLOWLIST) in package_files().values()
