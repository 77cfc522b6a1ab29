"""The one YAML reader. It builds plain data only, from the parser's events, and bounds nesting and aliases."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from kit.errors.exception import KitError, syntax_error
from kit.parsing import jsonio
from kit.parsing.limits import OBJECT_WEIGHT, Limits, past_fixed_limit

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_is_integer = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,30})").fullmatch
_PLAIN_TAGS = frozenset(
    {None, "!", *(f"tag:yaml.org,2002:{name}" for name in "str int float bool null timestamp seq map".split())}  # noqa: SIM905
)
_ALIAS_GROWTH = 10
"""What aliases repeat may be this many times the file's size, or `_ALIAS_FLOOR` characters if that is more."""
_ALIAS_FLOOR = 1 << 20
_DEFAULT_LIMITS = Limits()


def load(data: bytes, limits: Limits = _DEFAULT_LIMITS, *, as_text: bool = False) -> Any:
    """Versions such as 1.10, dates and keys stay text. With `as_text`, so do whole numbers and booleans."""
    text = jsonio.to_utf8(data)
    limits.check_values(text.count(b",") + text.count(b"\n"), len(text))  # A quick estimate, before parsing.
    parser = yaml.CBaseLoader(text)
    try:
        return _Reader(parser.get_event, limits, as_text, len(text)).document()
    except yaml.reader.ReaderError as error:
        message = "This byte is not valid in YAML. Save the file as UTF-8 text."
        raise syntax_error("YAML", message, *jsonio.position(text, error.position)) from error
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):  # The scanner reads ahead, and has a limit of its own.
            limits.check("max_depth", limits.max_depth + 1)
        cut_short = "end of stream" in (error.problem or "")
        message = "The text ends too early: the file was cut short." if cut_short else "The text is not valid here."
        raise _fault(message, error.problem_mark) from error
    finally:
        parser.dispose()


def _fault(message: str, mark: Any) -> KitError:
    return syntax_error("YAML", message, mark.line + 1, mark.column + 1)


class _Reader:
    def __init__(self, next_event: Callable[[], Any], limits: Limits, as_text: bool, size: int) -> None:
        self.next_event = next_event
        self.limits = limits
        self.as_text = as_text
        self.alias_budget = max(_ALIAS_FLOOR, _ALIAS_GROWTH * size)
        self.most_values = limits.most_values(size)
        self.values = 0
        """Those read so far, with those that aliases stand for."""
        self.repeated = 0
        """The characters that aliases have stood for so far."""
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        """Each value, and its size and number of values with the aliases in it written out."""

    def document(self) -> Any:
        values: list[Any] = []
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and (value := self.value(event, 1)) is not None:
                if values:
                    raise _fault("A second document starts here. Give each its own file.", event.start_mark)
                values.append(value)
        return values[0] if values else None

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event)
        if event.tag not in _PLAIN_TAGS:
            raise _fault("A tag asks for something other than plain data.", event.start_mark)
        repeated_before, values_before, last = self.repeated, self.values, event
        self.values += OBJECT_WEIGHT if event.anchor or kind is yaml.MappingStartEvent else 1
        if self.values > self.most_values:
            raise self.limits.exceeded("max_values", self.most_values)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag == "tag:yaml.org,2002:str" else self._plain(event.value)
        else:
            self.limits.check("max_depth", depth)
            value, last = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._sequence(depth + 1)
        if event.anchor:
            size = last.end_mark.index - event.start_mark.index + self.repeated - repeated_before
            self.anchors[event.anchor] = value, size, self.values - values_before
        return value

    def _plain(self, text: str) -> Any:
        if text in _NULLS:
            return None
        if self.as_text:
            return text
        return int(text) if _is_integer(text) else _BOOLEANS.get(text.lower(), text)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _fault("An alias names no value that ends before it.", event.start_mark)
        value, size, values = self.anchors[event.anchor]
        self.repeated += size
        self.values += values
        if self.repeated > self.alias_budget:
            message = "The file's aliases stand for far more text than the file holds."
            remedy = "Ask the producer for the document as JSON, or as YAML without aliases."
            raise past_fixed_limit(message, remedy, "yamlAliases", self.alias_budget)
        if self.values > self.most_values:
            raise self.limits.exceeded("max_values", self.most_values)
        return value

    def _sequence(self, depth: int) -> tuple[list[Any], Any]:
        items = []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            items.append(self.value(event, depth))
        return items, event

    def _mapping(self, depth: int) -> tuple[dict[str, Any], Any]:
        members: dict[str, Any] = {}
        while type(key := self.next_event()) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                raise _fault("A key must be plain text.", key.start_mark)
            if key.value in members:
                raise _fault("A key occurs twice.", key.start_mark)
            members[key.value] = self.value(self.next_event(), depth)
        if "<<" in members:
            merged = members.pop("<<")
            for defaults in merged if isinstance(merged, list) else [merged]:
                if not isinstance(defaults, dict):
                    raise _fault("Only a mapping can be merged with `<<`.", key.start_mark)
                members |= {name: value for name, value in defaults.items() if name not in members}
        return members, key
