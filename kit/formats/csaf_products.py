"""CSAF's product tree: what each product id stands for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.csaf_versions import as_range
from kit.model import stated_cpes
from kit.model.name_forms import carried
from kit.model.record import Target
from kit.parsing import jsonio
from kit.parsing.wire import Essential

_LONGEST_CHAIN = 8
"""Of products inside products. Real ones have three."""
_LONGEST_NAME = 1000
_STARTS_AS_VERSION = re.compile(r"[vV]?\d+(?:[.(]|\Z)")
_RPM = re.compile(
    r"(\S+)-((?:\d+:)?\d[^-\s]*-\d[^-\s]*?)(?:\.(?:src|noarch|x86_64|i[3-6]86|ia64|aarch64|ppc(?:64)?(?:le)?|s390x?))?"
)
_DOTTED = re.compile(r"\d+(?:\.\d+)+")
_PATCHES = "service_pack", "patch_level"


class Wire(Struct, gc=False):
    pass


class FileHash(Wire):
    value: str
    algorithm: str = "sha256"


class HashedFile(Wire):
    file_hashes: list[FileHash]


class Identifiers(Wire):
    purl: str | None = None
    purls: tuple[str, ...] = ()
    """In place of `purl` from 2.1 on."""
    cpe: str | None = None
    hashes: tuple[HashedFile, ...] = ()
    serial_numbers: tuple[str, ...] = ()


class Product(Wire):
    product_id: str
    name: str
    product_identification_helper: Raw = field(default_factory=Raw)
    """It is read apart, since a statement that lost it clears nothing."""


class Branch(Wire):
    category: str
    name: str
    product: Essential[Product | None] = None
    branches: Essential["tuple[Branch, ...]"] = ()


class Relationship(Wire):
    category: str
    product_reference: str
    relates_to_product_reference: str
    full_product_name: Product


class Group(Wire):
    group_id: str
    product_ids: list[str]


class Tree(Wire):
    """Products are essential: without one, an affected product would pass unnoticed."""

    branches: Essential[tuple[Branch, ...]] = ()
    full_product_names: Essential[tuple[Product, ...]] = ()
    relationships: Essential[tuple[Relationship, ...]] = ()
    product_groups: tuple[Group, ...] = ()


class Named(NamedTuple):
    """One reading of a product id."""

    component: Target
    product: Target | None = None
    installed: bool = False
    is_whole: bool = True
    """It is no wider than what the document means."""


class Products:
    def __init__(self, tree: Tree, out: RecordBuilder) -> None:
        self._out = out
        self._defined: dict[str, list[Named]] = {}
        self._stated: dict[str, tuple[Product, object]] = {}
        self._related: dict[str, Relationship] = {}
        self._readings: dict[str, list[Named]] = {}
        self._ambiguous: set[str] = set()
        self._groups = {group.group_id: group.product_ids for group in tree.product_groups}
        self._walk(tree.branches, {}, "/product_tree/branches")
        for index, product in enumerate(tree.full_product_names):
            self._define(product, {}, f"/product_tree/full_product_names/{index}")
        for index, relationship in enumerate(tree.relationships):
            product = relationship.full_product_name
            self._define(product, relationship, f"/product_tree/relationships/{index}/full_product_name")
            self._related[product.product_id] = relationship

    def of_groups(self, groups: Iterable[str]) -> Iterator[str]:
        for group in groups:
            members = self._groups.get(group, ())
            self._out.count_repeated(8 * len(members))
            yield from members

    def readings(self, product_id: str, at: str) -> list[Named]:
        """An id that the tree does not define is all that is known of its product."""
        if product_id not in self._readings:
            found = [*self._defined.get(product_id, ()), *self._combined(product_id)]
            if not found:
                self._out.unmapped(at, "product_unknown", product_id)
            is_sound = bool(found) and product_id not in self._ambiguous
            found = found or [Named(Target(name=product_id))]
            self._readings[product_id] = found if is_sound else [one._replace(is_whole=False) for one in found]
        return self._readings[product_id]

    def _combined(self, product_id: str) -> list[Named]:
        """The innermost product in each of those around it. Any one of several says less than the document does."""
        if product_id not in self._related:
            return []
        chain: list[str] = []
        waiting, kinds = [product_id], list[str]()
        while waiting and len(kinds) < _LONGEST_CHAIN:
            if relationship := self._related.get(step := waiting.pop()):
                waiting += relationship.relates_to_product_reference, relationship.product_reference
                kinds.append(relationship.category)
            else:
                chain.append(step)
        if waiting and len(chain) < 2:
            return []
        inner, *outer = (self._defined.get(step) or [Named(Target(name=step), is_whole=False)] for step in chain)
        is_pair = len(kinds) == 1 and self._ambiguous.isdisjoint(chain)
        installed = kinds[0].startswith("installed_")
        self._out.count_repeated(64 * len(inner) * sum(map(len, outer)))
        return [
            Named(part.component, whole.component, installed, is_pair and part.is_whole and whole.is_whole)
            for part in inner
            for wholes in outer
            for whole in wholes
        ]

    def _walk(self, branches: Sequence[Branch], above: dict[str, str], at: str) -> None:
        """`above` has the nearest branch's name for each category."""
        for index, branch in enumerate(branches):
            path = above | {branch.category: jsonio.clipped(branch.name.strip(), _LONGEST_NAME)}
            if branch.product:
                self._define(branch.product, path, f"{at}/{index}/product")
            self._walk(branch.branches, path, f"{at}/{index}/branches")

    def _define(self, product: Product, context: dict[str, str] | Relationship, at: str) -> None:
        """A relationship's product counts by itself only if it has identifiers of its own."""
        stated_before = self._stated.get(product.product_id)
        if stated_before == (product, context):  # SUSE repeats some.
            return
        if stated_before:
            self._out.unmapped(f"{at}/product_id", "product_ambiguous", product.product_id)
            self._ambiguous.add(product.product_id)
        self._stated[product.product_id] = product, context
        path = context if isinstance(context, dict) else None
        defined = self._defined.setdefault(product.product_id, [])
        raw = product.product_identification_helper
        if path is None and not raw:
            return
        helper = f"{at}/product_identification_helper"
        stated = Identifiers() if bytes(raw) in (b"", b"null") else jsonio.peek(raw, Identifiers)
        if stated is None:
            self._out.unmapped(helper, "malformed", bytes(raw).decode(errors="replace"))
        named, is_read = self._by_name(product, path or {}, at)
        is_whole = is_read and stated is not None and not stated.serial_numbers and "host_name" not in (path or ())
        for target, is_sound in self._identified(named, stated or Identifiers(), helper):
            if path is not None or target.purl or target.cpes or target.hashes:
                defined.append(Named(target, is_whole=is_whole and is_sound))

    def _by_name(self, product: Product, path: dict[str, str], at: str) -> tuple[Target, bool]:
        """What the branches call it, and whether its range could be read."""
        full = jsonio.clipped(product.name.strip(), _LONGEST_NAME)
        name, version = _name_and_version(full, path)
        in_notation = as_range(version) if version else None
        is_read = bool(in_notation) or "product_version_range" not in path
        if not is_read:
            self._out.unmapped(at.removesuffix("/product") + "/name", "range_unreadable", version or "")
        # CISA gives model numbers as versions.
        model = version if version and is_read and not (in_notation or _STARTS_AS_VERSION.match(version)) else None
        others = tuple(sorted({full, model or full} - {name})) if model or not version else ()
        return Target(
            name=name, other_names=others, supplier=path.get("vendor"), version=in_notation or version
        ), is_read

    def _identified(self, named: Target, stated: Identifiers, at: str) -> Iterator[tuple[Target, bool]]:
        """One for each purl, with whether all identifiers could be read."""
        pairs = {(one.algorithm, one.value) for file in stated.hashes for one in file.file_hashes}
        hashes = self._out.hashes(sorted(pairs), at, "/hashes")
        fields = stated_cpes.fields(stated.cpe) if stated.cpe else None
        if stated.cpe and not fields:
            self._out.unmapped(f"{at}/cpe", "cpe_invalid", stated.cpe)
        named = replace(named, cpes=(stated.cpe,) if stated.cpe and fields else (), hashes=hashes)
        if fields and not named.version:
            named = replace(named, version=_release_in(named.name or "", fields[3]))
        is_sound = len(hashes) == len(pairs) and fields != []
        purls = [text for text in (stated.purl, *stated.purls) if text]
        for text in purls:
            if by_purl := findings.purl_target(text):
                version = by_purl.version or named.version
                yield (
                    Target(cpes=named.cpes, hashes=hashes, name=by_purl.name, purl=by_purl.purl, version=version),
                    is_sound,
                )
            else:
                self._out.unmapped(f"{at}/purl", "purl_invalid", text)
                yield named, False
        if not purls:
            yield named, is_sound


def _name_and_version(full: str, path: dict[str, str]) -> tuple[str, str | None]:
    name, version = path.get("product_name"), path.get("product_version_range", path.get("product_version"))
    if version and not (
        name or "product_version_range" in path or _STARTS_AS_VERSION.match(version) or as_range(version)
    ):
        return _split(version)  # Distributions put a whole package there.
    for patch in filter(None, map(path.get, _PATCHES)):
        version = patch if "." in patch and _STARTS_AS_VERSION.match(patch) else f"{version or ''} {patch}".strip()
    if not version:
        return (name, None) if name else _split(full)
    return name or full.removesuffix(version).strip() or path.get("product_family", full), version


def _split(text: str) -> tuple[str, str | None]:
    if found := _RPM.fullmatch(text):
        return found[1], found[2].removeprefix("0:")
    inner = carried(text)
    return (inner.name, inner.version) if inner and inner.version else (text, None)


def _release_in(name: str, series: str) -> str | None:
    """A CPE may name only the series, such as 7, of a release that the name gives as 7.11.2."""
    return next((found for found in _DOTTED.findall(name) if found.startswith(f"{series}.")), None)
