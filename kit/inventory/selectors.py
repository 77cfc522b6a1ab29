"""One class for each kind of term: where to look for it, and what it matches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from functools import cached_property, lru_cache

from kit.inventory.answer import TermKind
from kit.inventory.view import View
from kit.model import licenses, purl
from kit.model.cpe import cpe_fields
from kit.model.names import Naming, digests_of, index_form, last_segment, namings, plain, pypi_spelling, without_ref
from kit.model.record import Component, Finding
from kit.store import marks

parse_purl = lru_cache(maxsize=4096)(purl.parse)
_WILDCARD = re.compile(r"\[.*\]|[*?]")
_LICENSE_PARTS = re.compile(r"\s+(?:and|or|with)\s+|[()]", re.IGNORECASE)
_LICENSE_RANGE = re.compile(r"(-only|-or-later|\+)\Z", re.IGNORECASE)
_LICENSE_LIKE = re.compile(
    r"""licen[cs]e | clause | :// | \A apache-[12]\.[01] \Z
    | \A (?:gnu\ )? (?: [al]?gpl | gfdl | 0?bsd | asl | [me]pl | cddl | eupl | sspl | mit | isc | cc0? ) (?![a-uw-z])
    | \A (?-i: [A-Z][\w-]*-[0-9]\.[0-9] | Apache[ -] | (?:Zlib|Artistic|NCSA|X11|FTL|WTFPL|HPND|FSF\w+) \Z )""",
    re.IGNORECASE | re.VERBOSE,
)
_POSSIBLE, _CERTAIN = 1, 2
IMPRECISE_LICENSE = "the licence is not stated precisely enough to tell"

Matched = Iterator[tuple[TermKind, Naming]]


def is_glob(term: str) -> bool:
    return bool(_WILDCARD.search(term))


def _test(pattern: str) -> Callable[[str], bool]:
    """Whether a value is the pattern or fits it, whatever its letter case, padding and way of writing accents."""
    wanted = plain(pattern)
    if not is_glob(pattern):
        return lambda value: plain(value) == wanted
    fits = re.compile(translate(wanted)).match
    return lambda value: plain(value) == wanted or bool(fits(plain(value)))


def _longest_word(pattern: str) -> str:
    """Only ASCII letters and digits are spelled alike in a name, a purl and a CPE."""
    return max(re.findall("[a-z0-9]+", plain(_WILDCARD.sub("*", pattern))), key=len, default="")


class PackageSelector(ABC):
    kind: TermKind
    name: str | None = None
    """The one name that it looks for, if there is one."""

    def __init__(self, *, name: str | None = None, mentions: str = "") -> None:
        """Every package that matches has a `name` without a group that fits, or else `mentions` this in some value."""
        self._name_pattern = name and index_form(_WILDCARD.sub("*", name))
        self.name = None if not name or is_glob(name) else name
        self._word = _longest_word(mentions)

    def candidates(self, view: View) -> Iterable[tuple[int, Component]]:
        return view.packages_named(self._name_pattern) if self._name_pattern else view.packages_mentioning(self._word)

    @abstractmethod
    def match(self, package: Component) -> Matched:
        """Each naming of the package that matches, and by what."""

    def doubt(self, package: Component) -> str | None:
        """Why a package that matches may not be what was asked for."""
        return None

    def _itself(self, package: Component, fits: bool) -> Matched:
        if fits:
            yield self.kind, next(namings(package))


class ByName(PackageSelector):
    """Tools name one package `core`, `@angular/core` or `org.example:core`, so each spelling finds the others."""

    kind = "name"

    def __init__(self, term: str) -> None:
        self._fits, self._fits_pypi = _test(term), _test(pypi_spelling(term))
        self._is_qualified = "/" in term or ":" in term
        super().__init__(name=None if self._is_qualified and is_glob(term) else last_segment(term), mentions=term)

    def match(self, package: Component) -> Matched:
        return (("name", naming) for naming in namings(package) if self._is_named(naming))

    def _is_named(self, naming: Naming) -> bool:
        if self._fits(naming.name):
            return True
        stated = naming.purl
        if self._is_qualified:
            pairs = [(naming.group, naming.name), *([(stated.namespace, stated.name)] if stated else [])]
            names = [f"{space}{joint}{name}" for space, name in pairs if space for joint in "/:"]
        else:
            names = [last_segment(naming.name), *([stated.name] if stated else [])]
        if any(map(self._fits, names)):
            return True
        return stated is not None and stated.type == "pypi" and self._fits_pypi(pypi_spelling(stated.name))


class ByPurl(PackageSelector):
    """Qualifiers are not compared, since tools state different ones for the same package."""

    kind = "purl"

    def __init__(self, wanted: purl.Purl) -> None:
        self._is_pypi = wanted.type == "pypi"
        name = pypi_spelling(wanted.name) if self._is_pypi else wanted.name
        # Only a purl is sure to hold the type and the namespace.
        self._needs_purl = is_glob(name)
        place = f"{wanted.namespace or wanted.type}/{name}"
        super().__init__(name=None if self._needs_purl else last_segment(name), mentions=place)
        self._type, self._name = wanted.type, _test(name)
        # An npm package without a scope is another package. Elsewhere people leave the namespace out.
        any_namespace = wanted.type != "npm" or self._needs_purl
        self._namespace = _test(wanted.namespace or ("*" if any_namespace else ""))

    def match(self, package: Component) -> Matched:
        own, *others = namings(package)
        for naming in own, *others:
            if stated := naming.purl:
                name = pypi_spelling(stated.name) if self._is_pypi else stated.name
                if stated.type == self._type and self._name(name) and self._namespace(stated.namespace or ""):
                    yield "purl", naming
            elif not self._needs_purl and self._is_named(naming) and not self._rules_out(own.purl, naming):
                yield "name", naming

    def _is_named(self, naming: Naming) -> bool:
        name = last_segment(naming.name)
        space = naming.group or naming.name[: -len(name) - 1]
        # What tools put in the group of a file that they could not identify is a guess.
        any_space = not space or naming.how == "file_name"
        return self._name(pypi_spelling(name) if self._is_pypi else name) and (any_space or self._namespace(space))

    def _rules_out(self, own: purl.Purl | None, naming: Naming) -> bool:
        """The package's purl shows that it is a namesake, from another ecosystem or namespace."""
        if not own or own.type == "generic" or naming.how == "ancestor":
            return False
        return own.type != self._type or self._name(own.name)


class ByCpe(PackageSelector):
    kind = "cpe"
    _VERSION = 3

    def __init__(self, term: str) -> None:
        fields = cpe_fields(term)
        super().__init__(mentions=" ".join(reversed(fields[1 : self._VERSION])))  # A product is rarer than its vendor.
        self._tests = [(position, _test(field)) for position, field in enumerate(fields) if field != "*"]

    def candidates(self, view: View) -> Iterable[tuple[int, Component]]:
        return view.packages_marked("cpe", [marks.of_cpe_word(self._word)])

    def match(self, package: Component) -> Matched:
        for fields in map(cpe_fields, package.cpes):
            if self._fits(fields, package.sure_version):
                own = next(namings(package))
                stated = tuple(field for field in fields[self._VERSION :][:1] if field not in "*-")
                yield "cpe", own._replace(versions=own.versions or stated)

    def _fits(self, fields: list[str], version: str | None) -> bool:
        for position, test in self._tests:
            value = fields[position] if position < len(fields) else "*"
            if position == self._VERSION and value == "*":
                value = version or value
            if not (test(value) or (value == "*" and position >= self._VERSION)):
                return False
        return True


class ByHash(PackageSelector):
    kind = "hash"

    def __init__(self, term: str) -> None:
        algorithm, _, self._digest = term.lower().rpartition(":")
        super().__init__()
        self._algorithm = re.sub("[-_]", "", algorithm)

    def candidates(self, view: View) -> Iterable[tuple[int, Component]]:
        return view.packages_marked("hash", [marks.of_digest(self._digest)])

    def match(self, package: Component) -> Matched:
        stated = (digest.replace("-", "").partition(":") for digest in digests_of(package))
        fits = any(digest == self._digest and self._algorithm in ("", algorithm) for algorithm, _, digest in stated)
        return self._itself(package, fits)


class ByLicense(PackageSelector):
    """Finds a licence however it is spelled. `GPL-2.0` finds `-only`, `-or-later` and `+`."""

    kind = "license"

    def __init__(self, term: str, *, is_guess: bool = False) -> None:
        """With `is_guess`, the term may as well be a package's name."""
        term = without_ref(term)
        stem = _LICENSE_RANGE.sub("", term)
        super().__init__(mentions=stem)
        endings = {"": ("", "-only", "-or-later", "+"), "-only": ("", "-only")}
        spellings = [stem + ending for ending in endings.get(term[len(stem) :].lower(), ("-or-later", "+"))]
        self._tests = list(map(_test, spellings))
        # Whoever looks for apache2 or Expat does not want all that is under Apache-2.0 or MIT.
        self._term = None if is_guess and not _LICENSE_LIKE.search(term) else term
        self._certainty = lru_cache(maxsize=4096)(self._certainty_of)

    def is_stated(self, view: View) -> bool:
        return bool(self._stated(view))

    def candidates(self, view: View) -> Iterable[tuple[int, Component]]:
        stated = list(map(marks.of_license, self._stated(view)))
        return view.packages_marked("license", stated) if stated else ()

    def match(self, package: Component) -> Matched:
        return self._itself(package, any(map(self._certainty, package.licenses)))

    def doubt(self, package: Component) -> str | None:
        return None if _CERTAIN in map(self._certainty, package.licenses) else IMPRECISE_LICENSE

    def _stated(self, view: View) -> list[str]:
        texts = view.read(lambda db: db.packages.licenses_with("" if self._ids else self._word))
        return list(filter(self._certainty, texts))

    @cached_property
    def _ids(self) -> frozenset[str]:
        """The SPDX ids that the term asks for."""
        if not self._term:
            return frozenset()
        from kit.model import license_names, license_reading

        if is_glob(self._term):
            return frozenset(one for one in license_names.all_ids() if any(test(one) for test in self._tests))
        named = license_reading.read(self._term)
        if isinstance(named, license_reading.Joined) or named.addition:
            return frozenset()
        return license_reading.ids_named(self._term, named)

    def _certainty_of(self, stated: str) -> int:
        parts = licenses.ids_in(stated) if licenses.is_expression(stated) else _LICENSE_PARTS.split(stated)
        if any(test(without_ref(name.strip())) for name in (stated, *parts) for test in self._tests):
            return _CERTAIN
        if not self._ids:
            return 0
        from kit.model.license_reading import licenses_in, read

        fitting = (one for one in licenses_in(read(stated)) if one.ids & self._ids)
        return max((_POSSIBLE if one.is_variant or one.ids - self._ids else _CERTAIN for one in fitting), default=0)


class ByVulnerability:
    kind: TermKind = "vulnerability"

    def __init__(self, term: str) -> None:
        self.term, self._fits = term, _test(term)
        self.pattern = _WILDCARD.sub("*", term).upper()

    def candidates(self, view: View) -> list[tuple[int, int]]:
        """The document and package's position of each stated finding that may match."""
        return view.read(lambda db: db.findings.named(self.pattern))

    def advisories(self, view: View) -> list[str]:
        """The ids of the feeds' records that may match."""
        return view.read(lambda db: db.feeds.ids_like(self.pattern))

    def matches(self, finding: Finding) -> bool:
        return any(map(self._fits, (*finding.names, *finding.related)))
