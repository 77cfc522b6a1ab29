"""CycloneDX XML, rewritten as its JSON form, whose validation and mapping it shares. Pointers name that form."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element

from msgspec import Raw

from kit.formats import cyclonedx
from kit.formats.builder import RecordBuilder
from kit.formats.cyclonedx import ADAPTER_VERSION, normalize
from kit.formats.document import members_of
from kit.parsing import jsonio, xmlio

__all__ = ["ADAPTER_VERSION", "normalize", "validate"]

Json = dict[str, Any]
_VULNERABILITY_EXTENSION = "{http://cyclonedx.org/schema/ext/vulnerability/1.0}"
_DEPENDENCY_EXTENSION = "{http://cyclonedx.org/schema/ext/dependency-graph/1.0}"


def validate(out: RecordBuilder) -> cyclonedx.Bom:
    namespace = out.document.root.removesuffix("bom")
    stated: Json = {"bomFormat": "CycloneDX"}
    if version := namespace.partition("/schema/bom/")[2].strip("/}"):
        cyclonedx.VERSIONS.check(version, "/specVersion", out)
        stated["specVersion"] = version
    attributes = xmlio.root_attributes(bytes(out.document.data))
    stated |= {name: attributes.get(name) for name in ("serialNumber", "version")}
    reader = _Reader(namespace, out)
    for section, entries in xmlio.entries(bytes(out.document.data), out.limits):
        reader.add(section, entries)
    lists = {name: Raw(b"[%b]" % b",".join(parts)) for name, parts in reader.lists.items()}
    return out.decode(cyclonedx.Bom, members_of(stated | {"metadata": reader.metadata}) | lists)


def _text(element: Element) -> str:
    return (element.text or "").strip()


def _namespace(element: Element) -> str:
    return element.tag[: element.tag.find("}") + 1]


def _texts(element: Element) -> Json:
    """The text of each child in the element's own namespace, by name."""
    namespace = _namespace(element)
    return {child.tag[len(namespace) :]: _text(child) for child in element if child.tag.startswith(namespace)}


def _items(element: Element, *path: str) -> list[Element]:
    """The elements at a path of names in the element's own namespace."""
    found, namespace = [element], _namespace(element)
    for name in path:
        found = [child for parent in found for child in parent.findall(namespace + name)]
    return found


class _Reader:
    def __init__(self, namespace: str, out: RecordBuilder) -> None:
        self.metadata: Json = {}
        self.lists: dict[str, list[bytes]] = {}
        """The items of each top-level list, already as JSON, which takes far less memory."""
        self._namespace = namespace
        self._out = out
        self._inline: list[Json] = []
        self._refs_made = 0
        simple = "name", "group", "version", "purl", "cpe", "publisher"
        self._text_fields = {namespace + name: name for name in simple}
        nested: dict[str, Callable[[Element], Any]] = {
            "supplier": _texts,
            "manufacturer": _texts,
            "swid": lambda element: {"tagId": element.get("tagId", "")},
            "swhid": lambda element: [_text(element)],
            "omniborId": lambda element: [_text(element)],
            "hashes": _hashes,
            "licenses": _licenses,
            "evidence": _evidence,
            "pedigree": _pedigree,
            "properties": lambda element: [{"name": child.get("name"), "value": _text(child)} for child in element],
            "externalReferences": _references,
            "components": lambda element: [self._component(child) for child in _items(element, "component")],
        }
        self._nested_fields = {namespace + name: (name, read) for name, read in nested.items()}

    def add(self, section: str, entries: list[Element]) -> None:
        """Take some children of one of the root's children. Other namespaces are extensions, and are passed over."""
        namespace = section[: section.find("}") + 1]
        if namespace not in (self._namespace, _VULNERABILITY_EXTENSION, _DEPENDENCY_EXTENSION):
            return

        def named(name: str) -> Iterator[Element]:
            return (entry for entry in entries if entry.tag == namespace + name)

        match section[len(namespace) :]:
            case "metadata":
                self._metadata(entries)
            case "components":
                self._extend("components", [self._component(entry) for entry in named("component")])
            case "services":
                self._extend("services", [_service(entry) for entry in named("service")])
            case "externalReferences":
                self._extend("externalReferences", _references(entries))
            case "dependencies":
                self._extend("dependencies", [edge for entry in named("dependency") for edge in _dependencies(entry)])
            case "vulnerabilities":
                self._extend("vulnerabilities", [_vulnerability(entry) for entry in named("vulnerability")])
        self._extend("vulnerabilities", self._inline)
        self._inline.clear()

    def _extend(self, name: str, items: list[Json]) -> None:
        if items:
            self.lists.setdefault(name, []).append(jsonio.encode(items)[1:-1])

    def _metadata(self, entries: list[Element]) -> None:
        for entry in entries:
            match name := entry.tag.removeprefix(self._namespace):
                case "timestamp":
                    self.metadata[name] = _text(entry)
                case "tools":
                    paths = ["tool"], ["components", "component"], ["services", "service"]
                    self.metadata[name] = [_texts(tool) for path in paths for tool in _items(entry, *path)]
                case "lifecycles":
                    self.metadata[name] = [_texts(phase) for phase in _items(entry, "lifecycle")]
                case "authors":
                    self.metadata[name] = [_texts(author) for author in entry]
                case "supplier" | "manufacturer" | "manufacture":
                    self.metadata[name] = _texts(entry)
                case "component":
                    self.metadata[name] = self._component(entry)

    def _component(self, element: Element) -> Json:
        component: Json = {"type": element.get("type"), "bom-ref": element.get("bom-ref")}
        for child in element:
            if name := self._text_fields.get(child.tag):
                component[name] = (child.text or "").strip()
            elif nested := self._nested_fields.get(child.tag):
                component[nested[0]] = nested[1](child)
            elif child.tag == _VULNERABILITY_EXTENSION + "vulnerabilities":
                if not component["bom-ref"]:  # Its findings need a name for it.
                    self._refs_made += 1
                    component["bom-ref"] = f"unnamed-component-{self._refs_made}"
                affects = {"affects": [{"ref": component["bom-ref"]}]}
                self._out.count_repeated(len(child) * len(component["bom-ref"]))
                self._inline += [_vulnerability(entry) | affects for entry in _items(child, "vulnerability")]
        return component


def _hashes(element: Element) -> list[Json]:
    return [{"alg": child.get("alg"), "content": _text(child)} for child in element]


def _licenses(element: Element) -> list[Json]:
    return [
        {"license": _texts(child)}
        if child.tag.endswith("license")
        else {"expression": child.get("expression") or _text(child)}
        for child in element
    ]


def _evidence(element: Element) -> Json:
    identities = [
        _texts(identity) | {"methods": list(map(_texts, _items(identity, "methods", "method")))}
        for identity in _items(element, "identity")
    ]
    return {"identity": identities, "licenses": next(map(_licenses, _items(element, "licenses")), None)}


def _pedigree(element: Element) -> Json:
    ancestors = [
        _texts(ancestor) | {"pedigree": next(map(_pedigree, _items(ancestor, "pedigree")), None)}
        for ancestor in _items(element, "ancestors", "component")
    ]
    issues = _items(element, "patches", "patch", "resolves", "issue")
    return {
        "ancestors": ancestors,
        "patches": [{"resolves": [_texts(one) | {"type": one.get("type")} for one in issues]}],
    }


def _references(references: Iterable[Element]) -> list[Json]:
    return [
        {"type": "bom", "url": _texts(one).get("url"), "hashes": next(map(_hashes, _items(one, "hashes")), None)}
        for one in references
        if one.get("type") == "bom"
    ]


def _service(element: Element) -> Json:
    return {"bom-ref": element.get("bom-ref"), "services": list(map(_service, _items(element, "services", "service")))}


def _dependencies(element: Element) -> Iterator[Json]:
    """XML may nest the graph, where JSON lists it."""
    children = element.findall(element.tag)
    yield {"ref": element.get("ref"), "dependsOn": [child.get("ref") for child in children]}
    for child in filter(len, children):
        yield from _dependencies(child)


def _vulnerability(element: Element) -> Json:
    """Since 1.4, or in the extension that came before."""
    affects = [
        {"ref": _texts(target).get("ref"), "versions": list(map(_texts, _items(target, "versions", "version")))}
        for target in _items(element, "affects", "target")
    ]
    return {
        "id": next(map(_text, _items(element, "id")), None),
        "references": list(map(_texts, _items(element, "references", "reference"))),
        "ratings": list(map(_rating, _items(element, "ratings", "rating"))),
        "analysis": next(map(_analysis, _items(element, "analysis")), None),
        "affects": affects or ([{"ref": ref}] if (ref := element.get("ref")) else []),
    }


def _analysis(element: Element) -> Json:
    return _texts(element) | {"response": list(map(_text, _items(element, "responses", "response")))}


def _rating(element: Element) -> Json:
    rating = _texts(element)
    return rating | {"score": rating.get("score") or next(map(_text, _items(element, "score", "base")), None)}
