"""A document's faults against a JSON Schema, in our own words."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count, islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

import jsonschema_rs
import msgspec
from blake3 import blake3
from msgspec import Raw

from kit.errors.exception import Fault, FaultCode
from kit.parsing import jsonio
from kit.parsing.jsonio import Members, pointer_token

_LISTS = frozenset(
    {"components", "services", "dependencies", "vulnerabilities", "packages", "files", "relationships", "@graph"}
)
"""The top-level arrays that grow with a product. Checking them in slices bounds memory and the library's errors."""
_SLICE = 500
_SEARCHED_VALUES = 20_000
"""List items in one entry. The library makes all its errors at once, and each takes kilobytes."""
_NESTING = "components", "services"
"""An item of these may hold a list of the same name and rules."""
_SHIPPED_AS = {
    f"cvss-v{major}.{minor}.json": f"cvss_v{major}_{minor}.json" for major, minor in ((2, 0), (3, 0), (3, 1))
}
_LICENSE_ID = "SPDX licence id"
_SENTENCES = {
    "enum": (FaultCode.FORMAT_INVALID, "The value is not one that this field allows."),
    "const": (FaultCode.FORMAT_INVALID, "The value is not the one that this field must have."),
    "pattern": (FaultCode.FORMAT_INVALID, "The text does not have the form that this field requires."),
    "anyOf": (FaultCode.CONSTRAINT_VIOLATED, "The value has none of the allowed forms."),
    "oneOf": (FaultCode.CONSTRAINT_VIOLATED, "The value does not have exactly one of the allowed forms."),
    "uniqueItems": (FaultCode.CONSTRAINT_VIOLATED, "An item occurs twice in this list."),
    "minLength": (FaultCode.CONSTRAINT_VIOLATED, "The text is too short."),
    "maxLength": (FaultCode.CONSTRAINT_VIOLATED, "The text is too long."),
    "minItems": (FaultCode.CONSTRAINT_VIOLATED, "The list has too few items."),
    "maxItems": (FaultCode.CONSTRAINT_VIOLATED, "The list has too many items."),
    "additionalItems": (FaultCode.CONSTRAINT_VIOLATED, "The list has too many items."),
    "minimum": (FaultCode.CONSTRAINT_VIOLATED, "The number is too small."),
    "maximum": (FaultCode.CONSTRAINT_VIOLATED, "The number is too large."),
}
_MISSING = FaultCode.REQUIRED_MISSING, "A required field is missing."
_OTHER = FaultCode.CONSTRAINT_VIOLATED, "The value breaks a rule of the schema."
_TYPES = {"object": "an object", "array": "an array", "integer": "an integer", "null": "null"}
_SPDX_3_CONTEXT = r"^https://spdx\.org/rdf/3\.0\.\d+/spdx-context\.jsonld$"

Place = tuple[str | int, ...]
Found = tuple[Place, FaultCode, str]
_decode = msgspec.json.Decoder(float_hook=lambda text: max(-1e308, min(float(text), 1e308))).decode


@cache
def _load(path: Path) -> tuple[Any, jsonschema_rs.Validator]:
    schema = msgspec.json.decode(path.read_bytes())
    if context := schema["properties"].get("@context"):  # The one schema that we hold stands for every 3.0.x.
        context.clear()
        context.update(type="string", pattern=_SPDX_3_CONTEXT)
    licenses: set[str] = set()

    def beside(uri: str) -> Any:
        name = uri.rpartition("/")[2]
        referred = msgspec.json.decode(path.with_name(_SHIPPED_AS.get(name, name)).read_bytes())
        if "enum" in referred:  # The licence list, of which each error would hold a copy.
            licenses.update(referred.pop("enum"))
            referred["format"] = _LICENSE_ID
        return referred

    partial = schema | {"required": []}  # So that it can also check one list alone.
    # Without a mask the library would print each failing value, however large, into a message that we do not use.
    return schema, jsonschema_rs.validator_for(
        partial, validate_formats=True, formats={_LICENSE_ID: licenses.__contains__}, retriever=beside, mask="value"
    )


def faults(members: Members, schema_path: Path) -> Iterator[Fault]:
    """Those of the top level first, then those of each long list."""
    schema, validator = _load(schema_path)
    lists = {name: items for name in members if name in _LISTS and (items := jsonio.peek(members[name], list[Raw]))}
    frame: dict[str, Any] = {name: [] if name in lists else _decode(raw) for name, raw in members.items()}
    missing: list[Found] = [((name,), *_MISSING) for name in schema["required"] if name not in members]
    emptied = {((name,), *_SENTENCES["minItems"]) for name in lists}
    yield from starmap(_fault, sorted({*missing, *_check(validator, frame)} - emptied, key=_order))
    for name, items in lists.items():
        unique = schema["properties"].get(name, {}).get("uniqueItems", False)
        yield from starmap(_fault, _List(validator, name, unique).faults(map(_decode, items), (name,)))


class _List(NamedTuple):
    """Checks items as if they were all of a document's top-level list."""

    validator: jsonschema_rs.Validator
    name: str
    unique: bool

    def faults(self, items: Iterator[Any], at: Place) -> Iterator[Found]:
        seen: set[bytes] = set()
        start = 0
        while values := list(islice(items, _SLICE)):
            fit = self.validator.is_valid({self.name: values})
            for index, value in enumerate(values, start):
                if self.unique:
                    digest = blake3(jsonio.encode(value)).digest(16)
                    if digest in seen:
                        yield (*at, index), *_SENTENCES["uniqueItems"]
                    seen.add(digest)
                if not fit:
                    yield from self._item_faults(value, (*at, index))
            start += len(values)

    def _item_faults(self, value: Any, at: Place) -> Iterator[Found]:
        nests = self.name in _NESTING and isinstance(value, dict) and isinstance(value.get(self.name), list)
        alone = {self.name: [value | {self.name: []} if nests else value]}
        for place, code, message in _check(self.validator, alone, (self.name, 0)):
            if place[:2] == (self.name, 0):
                yield (*at, *place[2:]), code, message
        if nests:
            yield from self.faults(iter(value[self.name]), (*at, self.name))


def _check(validator: jsonschema_rs.Validator, instance: dict[str, Any], at: Place = ()) -> list[Found]:
    """`at` is blamed if the faults lie beyond the part that is searched for them."""
    if validator.is_valid(instance):
        return []
    errors = validator.iter_errors(_first_values(instance, count()))
    return sorted(set(islice(_described(errors), _SEARCHED_VALUES)), key=_order) or [(at, *_OTHER)]


def _first_values(value: Any, seen: Iterator[int]) -> Any:
    """A copy whose lists end early once it has `_SEARCHED_VALUES`."""
    if isinstance(value, dict):
        return {name: _first_values(member, seen) for name, member in value.items()}
    if not isinstance(value, list):
        return value
    items = []
    for item in value:
        items.append(_first_values(item, seen))
        if next(seen) >= _SEARCHED_VALUES:
            break
    return items


def _order(found: Found) -> tuple[Any, ...]:
    return [(isinstance(step, str), step) for step in found[0]], found[1:]


def _fault(place: Place, code: FaultCode, message: str) -> Fault:
    return Fault("".join("/" + pointer_token(step) for step in place), code, message)


def _described(errors: Iterable[jsonschema_rs.ValidationError]) -> Iterator[Found]:
    placed = [(tuple(error.instance_path), error.kind) for error in errors]
    causes = [place for place, kind in placed if kind.name != "unevaluatedProperties"]
    failing = {place[:length] for place in causes for length in range(len(place) + 1)}
    for place, kind in placed:
        name, facts = kind.name, kind.as_dict() if kind.name not in ("anyOf", "oneOf") else {}
        if name == "required":
            yield (*place, facts["property"]), *_MISSING
        elif name == "unevaluatedProperties" and place in failing:
            continue  # Once an object fails, all its fields count as unknown.
        elif name in ("additionalProperties", "unevaluatedProperties"):
            for field in facts["unexpected"]:
                yield (*place, field), FaultCode.UNKNOWN_FIELD, "The schema has no such field here."
        elif name == "type":
            expected = " or ".join(_TYPES.get(one, f"a {one}") for one in sorted(facts["types"]))
            yield place, FaultCode.TYPE_MISMATCH, f"Expected {expected}."
        elif name == "format":
            yield place, FaultCode.FORMAT_INVALID, f"Expected a valid {facts['format']}."
        elif branch := _intended(getattr(kind, "context", ()), len(place)):
            yield from _described(branch)
        else:
            yield place, *_SENTENCES.get(name, _OTHER)


def _intended(branches: Iterable[list[jsonschema_rs.ValidationError]], depth: int) -> list[Any] | None:
    """The errors of the one form that the value was evidently meant to have, since they say more."""

    def reach(errors: list[jsonschema_rs.ValidationError]) -> int:
        if any(len(error.instance_path) == depth and error.kind.name in ("type", "const") for error in errors):
            return -1
        return max(len(error.instance_path) for error in errors)

    forms = list(branches)
    if not forms or not all(forms):  # Several forms fit.
        return None
    furthest = max(map(reach, forms))
    best = [errors for errors in forms if reach(errors) == furthest]
    return best[0] if len(best) == 1 and furthest >= 0 else None
