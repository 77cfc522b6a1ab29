import pytest

from tests.documents import cyclonedx
from tests.judging import judge


def package(purl):
    name, _, version = purl.partition("?")[0].rpartition("/")[2].partition("@")
    return {"type": "library", "name": name, "version": version, "purl": f"pkg:{purl}"}


def system(name, version):
    return {"type": "operating-system", "name": name, "version": version}


def mapped(first, *others):
    _, record = judge(cyclonedx(components=[package(first) | {"bom-ref": "first"}, *others], dependencies=[]))
    return next(each for each in record["components"] if each.get("ref") == "first")


@pytest.mark.parametrize(
    ("purl", "others", "expected"),
    [
        ("deb/debian/pen@1-1", [system("Debian GNU/Linux", "12.4")], "debian-12.4"),
        ("deb/debian/pen@1-1", [system("ubuntu", "22.04"), system("alpine", "3.20")], "ubuntu-22.04"),
        ("deb/debian/pen@1-1", [system("debian", "11"), system("debian", "12")], None),
        ("deb/debian/pen@1-1?distro=debian-11", [system("debian", "12")], None),
        ("deb/debian/pen@1-1", [package("deb/debian/ink@1-1?distro=bookworm")], "debian-12"),
        ("deb/debian/pen@1-1", [package("deb/debian/ink@1-1+deb11u2")], "debian-11"),
        ("deb/ubuntu/pen@1-1ubuntu1", [package("deb/ubuntu/ink@1-1+deb11u2")], None),
        ("apk/alpine/pen@1-r0", [package("apk/alpine/alpine-release@3.17.3-r0")], "alpine-3.17.3"),
        ("rpm/redhat/pen@1-1", [system("debian", "12"), package("apk/alpine/ink@1-r0?distro=3.20")], None),
        ("npm/pen@1.0.0", [system("debian", "12")], None),
    ],
)
def test_a_package_gets_its_documents_distribution(purl, others, expected):
    assert mapped(purl, *others).get("distro") == expected


def test_a_language_package_knows_the_system_package_that_holds_it():
    holder = package("rpm/redhat/python3-pen@2.5-5.el8")
    assert mapped("pypi/pen@2.5", holder)["packagedAs"] == "python3-pen"
    assert "packagedAs" not in mapped("pypi/pen@2.6", holder)
