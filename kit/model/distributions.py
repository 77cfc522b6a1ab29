"""Which distribution and release a deb, rpm or apk package belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from kit.caching import text_cache
from kit.model.purl import Purl
from kit.model.record import Component
from kit.model.versions import as_precise_as

SYSTEM_PURLS = ("pkg:deb/", "pkg:rpm/", "pkg:apk/", "pkg:alpine/")
_LONGEST = 64
"""Of a distribution's name with its release, which is repeated for each of its packages."""


class Distribution(NamedTuple):
    name: str = ""
    """Empty if it is not known, as is the release."""
    release: str = ""


PACKAGE_TYPES = {
    **dict.fromkeys(["alpine", "chainguard", "wolfi"], "apk"),
    **dict.fromkeys(["debian", "ubuntu"], "deb"),
    **dict.fromkeys(["almalinux", "opensuse", "redhat", "rocky", "suse"], "rpm"),
}
"""Of the distributions that we know by name."""
_SPELLINGS = {"almalinux": "alma", "redhat": "red ?hat|rhel|ubi", "suse": "suse|sle|sl-micro"}
_NAME = re.compile("|".join(f"(?P<{name}>{_SPELLINGS.get(name, name)})" for name in PACKAGE_TYPES))
_CODE_NAMES = {
    word: Distribution(name, release)
    for name, listed in {
        "debian": "wheezy=7 jessie=8 stretch=9 buster=10 bullseye=11 bookworm=12 trixie=13 forky=14 duke=15",
        "ubuntu": "trusty=14.04 xenial=16.04 bionic=18.04 focal=20.04 groovy=20.10 hirsute=21.04 impish=21.10 "
        "jammy=22.04 kinetic=22.10 lunar=23.04 mantic=23.10 noble=24.04 oracular=24.10 plucky=25.04 questing=25.10 "
        "resolute=26.04",
        "opensuse": "tumbleweed=tumbleweed",
    }.items()
    for word, _, release in (pair.partition("=") for pair in listed.split())
}
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)*)(?:[ ._-]?sp([0-9]+))?")
_MARKS = re.compile(
    r"[+~](?:deb|bpo)(?P<debian>[0-9]{1,2})[u+]|ubuntu.*[.~](?P<ubuntu>[12][0-9]\.(?:04|10))\b"
    r"|[.+_]el(?P<el>[0-9]{1,2}(?:_[0-9]+)?)"
)
_QUALIFIER = re.compile(r"[?&]distro=([^&#]+)")
_CARRIED_PURLS = ("pkg:pypi/", "pkg:gem/", "pkg:npm/")
_LANGUAGE_PREFIXES = ("python", "py3", "platform-python-", "ruby", "node-", "nodejs-")
_LANGUAGE_PREFIX = re.compile(r"\A(?:(?:platform-)?py(?:thon)?[0-9.]*|ruby(?:gem)?[0-9.]*|node(?:js)?)-")


@text_cache(256)
def named(text: str) -> Distribution:
    """From `debian-10.2`, `3.19.2`, `bookworm`, `Ubuntu 22.04` or `sles-15-SP5`."""
    text = text[:_LONGEST].strip().lower()
    words = re.findall("[a-z]+", text)
    number, known = _NUMBER.search(text), _NAME.match(text)
    by_code_name = next(filter(None, map(_CODE_NAMES.get, words)), None)
    if by_code_name and (known or words[0] in _CODE_NAMES):  # Raspbian and others share Debian's code names.
        return by_code_name
    is_number = not words or text[0].isdigit() or words[0] in ("v", "el")
    name = (known.lastgroup or "") if known else "" if is_number else words[0]
    return Distribution(name, ".".join(filter(None, number.groups())) if number else "")


def _marked(version: str) -> Distribution:
    """What `+deb12u1`, `ubuntu0.22.04.1` or `.el9_2` says. Several distributions use the last."""
    if mark := _MARKS.search(version[:200]):
        name = mark.lastgroup or ""
        return Distribution("" if name == "el" else name, mark[name].replace("_", "."))
    return Distribution("ubuntu" if "ubuntu" in version else "")


def distribution_of(package: Component, stated: Purl) -> Distribution:
    """By the purl's qualifiers, then the document, the version and the purl's namespace."""
    qualifiers = dict(stated.qualifiers)
    hints = [named(qualifiers[key]) for key in ("distro", "distro_name") if key in qualifiers]
    document, mark = named(package.distro or ""), _marked(stated.version or package.version or "")
    namespace = Distribution(named("alpine" if stated.type == "alpine" else stated.namespace or "").name)
    if stated.type == "rpm":  # Its version names the release that it was built for.
        hints += mark, document, namespace
    elif mark.name == "ubuntu":  # Some tools call every deb Debian's.
        hints += document, mark
    else:  # Ubuntu takes some packages over with Debian's mark.
        hints += document, namespace, mark
    name = next((hint.name for hint in hints if hint.name), "")
    return Distribution(name, next((hint.release for hint in hints if hint.release and hint.name in ("", name)), ""))


def add_context(packages: Sequence[Component]) -> None:
    """Give each package what only the rest of its document says, so that it can be matched alone."""
    system = [package for package in packages if package.purl and package.purl.startswith(SYSTEM_PURLS)]
    by_type = defaultdict[str, list[Component]](list)
    for package in system:
        by_type[_type(package)].append(package)
    for type_, alike in by_type.items():
        if unplaced := [package for package in alike if "distro=" not in (package.purl or "")]:
            found = next(filter(None, _stated_systems(packages, alike, type_)), set())
            if len(found) == 1:  # A document about several systems does not say which package is whose.
                text = "-".join(filter(None, found.pop()))
                for package in unplaced:
                    package.distro = text
    if system:
        _mark_packaged(packages, system)


def _type(package: Component) -> str:
    return (package.purl or "")[4:7].replace("alp", "apk")


def _stated_systems(
    packages: Sequence[Component], alike: Sequence[Component], type_: str
) -> Iterator[set[Distribution]]:
    """What the document says about its packages of one type, the best evidence first."""
    systems = (package for package in packages if package.type == "operating-system" and package.name)
    stated = {named(f"{package.name} {package.version or ''}") for package in systems}
    yield {
        each
        for each in stated
        if PACKAGE_TYPES.get(each.name, type_) == type_ and (each.release or each.name in PACKAGE_TYPES)
    }
    placed = (package.purl for package in alike if package.purl and "distro=" in package.purl)
    yield {named(unquote(found[1])) for found in map(_QUALIFIER.search, placed) if found}
    yield {named(f"alpine {package.version}") for package in alike if package.name == "alpine-release"}
    if type_ == "deb":
        marks = {_marked(package.version or "") for package in alike}
        name = "ubuntu" if any(mark.name == "ubuntu" for mark in marks) else "debian"
        yield {mark for mark in marks if mark.name == name and mark.release}


def _mark_packaged(packages: Sequence[Component], system: Sequence[Component]) -> None:
    """`python3-idna` 2.5-5.el8 is what installed `idna` 2.5."""
    if not (carried := [package for package in packages if package.purl and package.purl.startswith(_CARRIED_PURLS)]):
        return
    carriers = (package for package in system if package.name.startswith(_LANGUAGE_PREFIXES))
    by_name = {_LANGUAGE_PREFIX.sub("", carrier.name).lower(): carrier for carrier in carriers}
    for package in carried if by_name else ():
        carrier = by_name.get(package.name.lower())
        if carrier and package.version == as_precise_as(_type(carrier), carrier.version or "", "0"):
            package.packaged_as = carrier.name[:_LONGEST]
