"""RDF/XML as nodes with properties. Names lose their namespace, and nothing is fetched."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from kit.parsing import xmlio
from kit.parsing.limits import Limits

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_XML = "{http://www.w3.org/XML/1998/namespace}"


class Node:
    """All that the document says of one thing, in however many places."""

    __slots__ = ("iri", "values")

    def __init__(self, iri: str = "") -> None:
        self.iri = iri
        """As written, so it may be a bare `#fragment`. Empty for a blank node."""
        self.values: dict[str, list[Node | str]] = {}

    def add(self, name: str, value: "Node | str") -> None:
        self.values.setdefault(name, []).append(value)

    def nodes(self, name: str) -> list["Node"]:
        return [value for value in dict.fromkeys(self.values.get(name, ())) if isinstance(value, Node)]

    def texts(self, name: str) -> list[str]:
        """A node stands as its IRI."""
        return [value if isinstance(value, str) else value.iri for value in self.values.get(name, ())]

    def text(self, name: str) -> str | None:
        first = self.values.get(name, [None])[0]
        return first.iri if isinstance(first, Node) else first


def local_name(name: str) -> str:
    """Of a tag or an IRI."""
    return name[max(map(name.rfind, "}#/")) + 1 :]


class Graph:
    def __init__(self, data: bytes, limits: Limits) -> None:
        """`xmlio.root_tag` must have passed."""
        self.base = ""
        self._named: dict[str, Node] = {}
        self._by_type: defaultdict[str, dict[Node, None]] = defaultdict(dict)
        top = None
        for root, elements in xmlio.children(data, limits):
            self.base = root.get(_XML + "base", "").partition("#")[0]
            if root.tag == _RDF + "RDF":
                for element in elements:
                    self._node(element)
            else:  # A single node may stand without the element around it.
                top = top or self._subject(root)
                self._properties(top, elements)

    def of_type(self, name: str) -> list[Node]:
        return list(self._by_type[name])

    def is_a(self, node: Node, name: str) -> bool:
        return node in self._by_type[name]

    def _find(self, element: Element, attribute: str) -> Node | None:
        if (label := element.get(_RDF + "nodeID")) is not None:
            return self._named.setdefault(f"_:{label}", Node())
        if (iri := element.get(_RDF + attribute)) is None:
            return None
        return self._at(iri.removeprefix(self.base) if iri.startswith(f"{self.base}#") else iri)

    def _at(self, iri: str) -> Node:
        return self._named.get(iri) or self._named.setdefault(iri, Node(iri))

    def _subject(self, element: Element) -> Node:
        fragment = element.get(_RDF + "ID")
        node = self._at(f"#{fragment}") if fragment else self._find(element, "about") or Node()
        self._by_type[local_name(element.tag)][node] = None
        self._attributes(node, element)
        return node

    def _node(self, element: Element) -> Node:
        node = self._subject(element)
        self._properties(node, element[:])
        return node

    def _attributes(self, node: Node, element: Element) -> None:
        for name, value in element.items():
            if name == _RDF + "type":
                self._by_type[local_name(value)][node] = None
            elif not name.startswith((_RDF, _XML)):
                node.add(local_name(name), value)

    def _properties(self, node: Node, elements: list[Element]) -> None:
        for element in elements:
            name, form = local_name(element.tag), element.get(_RDF + "parseType")
            if element.tag == _RDF + "type":
                self._by_type[local_name(element.get(_RDF + "resource", ""))][node] = None
            elif form == "Resource":
                node.add(name, inner := Node())
                self._properties(inner, element[:])
            elif len(element) and form != "Literal":
                for child in element:
                    node.add(name, self._node(child))
            else:
                inner = self._find(element, "resource") or Node()
                self._attributes(inner, element)
                is_node = inner.iri or inner.values or _RDF + "nodeID" in element.attrib
                node.add(name, inner if is_node else "".join(element.itertext()).strip())
