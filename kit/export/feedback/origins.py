"""Whom a document names as its supplier and its author. That may tell two files apart, but never joins them."""

from contextlib import suppress
from typing import Any, NamedTuple

from kit.errors.exception import KitError, Stage, during
from kit.formats.parties import party
from kit.ingest.mapping import open_document
from kit.model.arrival import Arrival
from kit.model.summary import RecordSummary
from kit.parsing import jsonio
from kit.parsing.limits import Limits


class Origin(NamedTuple):
    supplier: str = ""
    author: str = ""


def of_accepted(summary: RecordSummary) -> Origin:
    return _origin(summary.subject.supplier if summary.subject else None, summary.author)


def of_rejected(arrival: Arrival) -> Origin:
    """It has no record, but the head of CycloneDX or SPDX in JSON can often still be read."""
    members: jsonio.Members = {}
    with suppress(KitError), during(Stage.READ):
        members = open_document(arrival, Limits()).outer.members
    metadata = jsonio.peek(members.get("metadata"), jsonio.Members) or {}

    def first(*paths: str) -> str:
        return next(filter(None, (jsonio.peek_at(metadata, *path.split("/"), "name") for path in paths)), "")

    authors = jsonio.peek(metadata.get("authors"), list[dict[str, Any]]) or []
    creation = jsonio.peek(members.get("creationInfo"), jsonio.Members) or {}
    creators = jsonio.peek(creation.get("creators"), list[str]) or []
    named = [
        *(author.get("name") for author in authors),
        first("manufacturer", "supplier", "manufacture"),
        *(party(one) for one in creators if not one.lstrip().lower().startswith("tool:")),
    ]
    return _origin(first("component/supplier", "supplier", "manufacture"), next(filter(None, named), None))


def differ(origins: set[Origin]) -> bool:
    """Naming nobody contradicts nobody."""
    return any(len(set(names) - {""}) > 1 for names in zip(*origins, strict=True))


def _origin(*names: object) -> Origin:
    return Origin(*(" ".join(str(name or "").casefold().split()) for name in names))
