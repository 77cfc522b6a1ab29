"""A root that is copied into a kit which pins another."""

import shutil

import pytest

from kit.errors.exception import KitError
from kit.portable.anchor import anchored_root
from kit.portable.media import Media
from tests.trust.desk import Desk


def desk_with(folder, versions):
    folder.mkdir()
    desk = Desk(folder)
    for _ in range(versions - 1):
        desk.trust()
    return desk


@pytest.mark.parametrize(("pinned_versions", "copied_versions"), [(1, 1), (1, 3), (3, 1), (3, 2)])
def test_the_remedy_is_not_to_copy_it_again(tmp_path, pinned_versions, copied_versions):
    pinned, other = desk_with(tmp_path / "pinned", pinned_versions), desk_with(tmp_path / "other", copied_versions)
    kit = Media(tmp_path / "kit", b"", "0", "linux-64", pinned.root.hash, None)
    shutil.copytree(pinned.folder / "root", kit.trust_root)
    assert anchored_root(kit) == pinned.root

    shutil.copytree(other.folder / "root", kit.trust_root, dirs_exist_ok=True)

    with pytest.raises(KitError) as raised:
        anchored_root(kit)
    assert raised.value.code == "E2007"
    assert "`--trust-root`" in raised.value.remedy and "build OUT --trust-root DIR" in raised.value.remedy
