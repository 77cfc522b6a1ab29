"""Whether what a VEX statement names takes in a product or a package."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import product, zip_longest
from typing import Generic, TypeVar

from kit.inventory.images import IMAGE_PURLS, Image, image_of
from kit.model import purl, stated_cpes
from kit.model.names import pypi_spelling
from kit.model.product_keys import vendor_of
from kit.model.purl import Purl
from kit.model.record import Component, Target
from kit.model.stated_versions import is_range, takes_in
from kit.model.version_index import VersionIndex
from kit.model.versions import plain, with_epoch, without_epoch

T = TypeVar("T")
Key = tuple[object, ...]
"""What statements are looked up by."""
_DIGEST = re.compile(r"(?:^|@)((?:sha|blake|md)[0-9a-z-]+:[0-9a-f]{8,})\Z")
_NUMBER = re.compile(r"[1-9][0-9]*")
_SELECTING = "classifier", "type", "tag"
_EVERYTHING: Key = ()
_UNCERTAIN = ("?",)
"""In a key, for a version that may be any."""


class Thing:
    """A package or a product with all that it is called, as a document lists it or as a statement names it."""

    def __init__(self, stated: Component | Target) -> None:
        further = stated.other_purls if isinstance(stated, Component) else ()
        self.purl = purl.parse(stated.purl) if stated.purl else None
        self.purls = [one for one in (self.purl, *map(purl.parse, further)) if one]
        self.name = (stated.name or stated.ref or "").lower()
        self.group = (stated.group or "").lower()
        self.vendor = vendor_of(stated.supplier)
        self.cpes = [fields for fields in map(stated_cpes.fields, stated.cpes) if fields]
        own = stated.sure_version if isinstance(stated, Component) else stated.version
        versions = [text for text in (own, self.purl and self.purl.version) if text]
        self.is_uncertain = own != stated.version and not versions
        pinned = (_DIGEST.search(text.lower()) for text in (*versions, self.name, stated.ref or ""))
        self.digests = {*stated.hashes, *(found[1] for found in pinned if found)}
        epoch = dict(self.purl.qualifiers).get("epoch") if self.purl else None
        self.versions = [
            text if is_range(text) else with_epoch(text, epoch)
            for text in dict.fromkeys(versions)
            if not _DIGEST.search(text.lower())
        ]
        self.image = image_of(stated, self.purls, self.versions)
        self.is_target = isinstance(stated, Target)

    @property
    def is_definite(self) -> bool:
        """It is one release or one build."""
        return bool(self.versions or self.digests)

    def hashed_with(self) -> set[str]:
        return {digest.partition(":")[0] for digest in self.digests}

    def keys_naming(self, in_doubt: bool) -> set[Key]:
        """Whatever it covers has one of these among its `keys`. Those that end in None give no one version."""
        exact: list[Key | None] = [_coarse(version) for version in self.versions if not is_range(version)]
        uncertain = [_UNCERTAIN] if in_doubt else []
        names: list[Key] = [("name", self.name)]
        if self.purl:
            names = [_package(self.purl), ("without purl", self.purl.name.lower())]
        keys: set[Key] = {(digest,) for digest in self.digests}
        if (image := self._as_image()) and not self.digests:
            keys |= {(("image", name), tag) for name in image.names for tag in image.tags or [None]}
        if exact or not self.digests:
            keys |= {(name, version) for name in names for version in ([*exact, *uncertain] if exact else [None])}
        for fields in self.cpes:
            versions = exact or [None if fields[3] in stated_cpes.ANY else _coarse(fields[3])]
            keys |= {(("cpe", *fields[:3]), version) for version in (*versions, *uncertain)}
        return keys

    def keys(self) -> set[Key]:
        names: list[Key] = [("name", self.name), *map(_package, self.purls), *(("cpe", *f[:3]) for f in self.cpes)]
        if not self.purl:
            names += [("without purl", self.name), ("without purl", re.split("[/:]", self.name)[-1])]
        stated = [*self.versions, *(fields[3] for fields in self.cpes)]
        versions = {None, *(_coarse(text) for version in stated for text in (version, version.rpartition("-")[0]))}
        if self.is_uncertain:
            versions.add(_UNCERTAIN)
        keys: set[Key] = {(name, version) for name in names for version in versions}
        return keys | self.image_keys() | {(digest,) for digest in self.digests}

    def image_keys(self) -> set[Key]:
        image = self.image
        return {(("image", name), tag) for name in image.names for tag in (None, *image.tags)} if image else set()

    def near(self, index: VersionIndex[T], *, by_tag: bool = False) -> Iterator[T]:
        """Those whose version or range may take it in."""
        ecosystem = self.purls[0].type if self.purls and not by_tag else None
        versions = self.image.tags if self.image and by_tag else self.versions
        return (item for version in versions or [""] for item in index.near(ecosystem, version))

    def covers(self, thing: "Thing", *, by_name: bool, in_doubt: bool) -> bool:
        """Without a version or a digest it names every version.

        `by_name` lets a bare name stand for a package that has a purl. `in_doubt` is the answer where a version
        cannot be placed in a range, or is uncertain.
        """
        image = self._as_image() if thing.image else None
        if self.digests & thing.digests:
            return True
        if self.digests and (image or not self.versions or self.hashed_with() & thing.hashed_with()):
            return False
        if image and thing.image:
            if not image.takes_in(thing.image) or (self.purl and thing.purl and _contradicts(self.purl, thing.purl)):
                return False
            return all(self._has(v, None, thing.image.tags, in_doubt) for v in self.versions if is_range(v))
        if not self._is(thing, by_name, in_doubt):
            return False
        return not self.versions or self.has_version_of(thing, in_doubt)

    def has_version_of(self, thing: "Thing", in_doubt: bool) -> bool:
        if thing.is_uncertain:
            return in_doubt
        ecosystem = next((one.type for one in (*thing.purls, *self.purls)), None)
        return any(self._has(version, ecosystem, thing.versions, in_doubt) for version in self.versions)

    @staticmethod
    def _has(stated: str, ecosystem: str | None, versions: Iterable[str], in_doubt: bool) -> bool:
        answers = {takes_in(stated, ecosystem, version) for version in versions or [""]}
        return True in answers or (in_doubt and None in answers)

    def _as_image(self) -> Image | None:
        """A statement may give an image's reference as plain text."""
        if self.image or self.purl or not self.is_target or self.cpes or "://" in self.name:
            return self.image
        return Image.named([self.name], self.versions) if "/" in self.name or ":" in self.name else None

    def _is(self, thing: "Thing", by_name: bool, in_doubt: bool) -> bool:
        if self.purl and thing.purl:
            return any(same_artifact(self.purl, one) for one in thing.purls)
        if self.purl and any(same_artifact(self.purl, one) for one in thing.purls):
            return True
        if self.cpes and thing.cpes:
            pairs = ((wanted, stated) for wanted in self.cpes for stated in thing.cpes)
            may_be_any = in_doubt and thing.is_uncertain
            return any(_same_cpe(one, other, [one[3]] if may_be_any else thing.versions) for one, other in pairs)
        if self.purl:
            return _spells(self.purl, thing)
        if self.is_target and not in_doubt and self.vendor and thing.vendor not in ("", self.vendor):
            return False
        group = thing.group or ((thing.purl and thing.purl.namespace) or "").lower()
        is_namesake = (self.group and group and self.group != group) or (
            not by_name and (thing.purl or self.group != group)
        )
        return bool(self.name) and self.name == thing.name and not is_namesake


@lru_cache(maxsize=4096)
def thing_of(target: Target) -> Thing:
    """Many statements name one product, and each stored version of a package meets the same targets."""
    return Thing(target)


class ByThing(Generic[T]):
    """Values, by what statements name, so that a package or product meets only those that may cover it."""

    def __init__(self, new: Callable[[], T]) -> None:
        self._values: defaultdict[Key, T] = defaultdict(new)
        self._ranges: defaultdict[Key, VersionIndex[Key]] = defaultdict(VersionIndex)

    def __bool__(self) -> bool:
        return bool(self._values)

    def slots(self, named: Thing | None, in_doubt: bool) -> Iterator[T]:
        """The values to add to. None is for everything."""
        if not named:
            yield self._values[_EVERYTHING]
            return
        ranges = tuple(filter(is_range, named.versions))
        for key in named.keys_naming(in_doubt):
            if not (ranges and key[-1] is None):
                yield self._values[key]
                continue
            ecosystem = named.purl and named.purl.type
            if (narrower := (*key, ecosystem, ranges)) not in self._values:
                for stated, order in product(ranges, {ecosystem, None}):
                    self._ranges[key].add(narrower, stated, order)
            yield self._values[narrower]

    def find(self, things: Iterable[tuple[Thing, set[Key]]]) -> Iterator[T]:
        """Each thing comes with its keys."""
        found = {_EVERYTHING} & self._values.keys()
        for thing, keys in things:
            found |= self._values.keys() & keys
            for key in self._ranges.keys() & keys:
                found.update(thing.near(self._ranges[key], by_tag=key in thing.image_keys()))
        return (self._values[key] for key in found)


def _coarse(version: str) -> tuple[str, ...]:
    """The same for all spellings of one version."""
    return tuple(_NUMBER.findall(without_epoch(plain(version))))


def _package(stated: Purl) -> Key:
    namespace, name = stated.namespace or "", pypi_spelling(stated.name) if stated.type == "pypi" else stated.name
    ignores_case = stated.type in ("nuget", "golang")
    return (stated.type, namespace.lower(), name.lower()) if ignores_case else (stated.type, namespace, name)


def same_artifact(wanted: Purl, stated: Purl) -> bool:
    if _package(wanted) != _package(stated) or wanted.subpath not in (None, stated.subpath):
        return False
    qualifiers = ({"type": "jar"} if stated.type == "maven" else {}) | dict(stated.qualifiers)
    selected = all(qualifiers.get(key) == value for key, value in wanted.qualifiers if key in _SELECTING)
    return selected and not _contradicts(wanted, stated)


def _contradicts(wanted: Purl, stated: Purl) -> bool:
    qualifiers = dict(stated.qualifiers)
    return any(not _agrees(key, value, qualifiers[key]) for key, value in _describing(wanted) if key in qualifiers)


def _describing(stated: Purl) -> Iterator[tuple[str, str]]:
    elsewhere = ("tag", "repository_url") if stated.type in IMAGE_PURLS else ()
    return ((key, value) for key, value in stated.qualifiers if key not in ("package-id", *elsewhere))


def _agrees(key: str, wanted: str, stated: str) -> bool:
    if key == "distro":  # debian-12 and debian-12.5.
        return f"{wanted}.".startswith(f"{stated}.") or stated.startswith(f"{wanted}.")
    return wanted == stated or (key == "arch" and wanted in ("source", "src"))


def _spells(wanted: Purl, thing: Thing) -> bool:
    """Of a package without a purl. Its name alone does not say that it is of this ecosystem."""
    if wanted.subpath or any(key in _SELECTING for key, _ in wanted.qualifiers):
        return False
    namespace, name = (wanted.namespace or "").lower(), wanted.name.lower()
    if not namespace:
        return wanted.type == "generic" and name == thing.name
    return (namespace, name) == (thing.group, thing.name) or thing.name in (
        f"{namespace}/{name}",
        f"{namespace}:{name}",
    )


def _same_cpe(wanted: list[str], stated: list[str], versions: list[str]) -> bool:
    own = versions if stated[3] in stated_cpes.ANY else [stated[3]]
    same_version = wanted[3] in stated_cpes.ANY or any(takes_in(wanted[3], None, version) for version in own)
    rest = zip_longest(wanted[4:], stated[4:], fillvalue="")
    return wanted[:3] == stated[:3] and same_version and all(one in (*stated_cpes.ANY, other) for one, other in rest)
