"""From a request's body to verdicts. This runs in a worker process."""

import io
import posixpath
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, classify, during
from kit.hashing import PREFIX, b3
from kit.ingest import batch
from kit.ingest.rules import Rules
from kit.model.arrival import Arrival, SideFile
from kit.model.policy import Policy
from kit.parsing.limits import Limits
from kit.server.form import Part, is_form, parts_of, text_of
from kit.sources import lines
from kit.sources.input_file import check_side_file, look
from kit.sources.memory import found_in
from kit.sources.source import Found, SkippedFile, Unread
from kit.store.pending import PendingVerdict, packing_once
from kit.trust.validity import require_date_for_freshness
from kit.trust.verify import check_authority

_MAX_NAME_LENGTH = 4096
_SYNTAX = re.compile(r"[^;]*[/+](json|xml|yaml)\s*(;|$)", re.IGNORECASE)
UploadKind = Literal["document", "archive", "batch"]


class Upload(NamedTuple):
    kind: UploadKind
    content_type: str
    body: bytes
    received: datetime
    input_hash: str | None = None
    name: str | None = None


def current(rules: Rules, now: datetime) -> Rules:
    """The rules at this time: a key or the root may expire while the service runs."""
    rules = rules.at(now)
    with during(Stage.TRUST_ROOT):
        check_authority(rules.authority)
        require_date_for_freshness(rules.authority)
    return rules


def judge_upload(rules: Rules, upload: Upload) -> list[PendingVerdict] | KitError:
    """An error is about the request as a whole, and nothing of it is stored."""
    try:
        rules = current(rules, upload.received)
        read = {"document": _document, "archive": _archive, "batch": _batch}[upload.kind]
        pack = packing_once()
        verdicts = [batch.judge_found(found, rules, pack) for found in read(upload, rules.authority.policy)]
        if all(pending.verdict.skipped for pending in verdicts):
            remedy = "Send SBOMs or scan reports, with their side files."
            raise KitError(Code.NOT_FOUND, "No SBOM or scan report was found.", remedy=remedy, skipped=len(verdicts))
    except Exception as error:
        return classify(error)
    return sorted(verdicts, key=lambda pending: pending.verdict.input)


def _batch(upload: Upload, policy: Policy) -> Iterable[Found]:
    return found_in(_files(parts_of(upload.content_type, upload.body, policy.limits)), policy)


def _document(upload: Upload, policy: Policy) -> Iterable[Found]:
    """Every other file is a side file, whatever its name, so a checksum list may name files that are not sent."""
    limits = policy.limits
    if is_form(upload.content_type):
        parts = parts_of(upload.content_type, upload.body, limits)
    else:
        parts = [Part("file", None, upload.body)]
    names, parts = _take_field(parts, "name")
    document = _addressed(parts, upload)
    given = next(iter(names), None) or upload.name
    name = _input_name(given or document.file_name or _name_of_nameless(upload))
    sides = _files(part for part in parts if part is not document)
    if given:  # Side files that came without a folder lie beside the document.
        sides = {side if "/" in side else posixpath.join(posixpath.dirname(name), side): sides[side] for side in sides}
    return [_single(Arrival(name, document.data, tuple(SideFile(*side) for side in sorted(sides.items()))), limits)]


def _name_of_nameless(upload: Upload) -> str:
    """A suffix decides how a file that is nothing recognisable is rejected, as it does in a folder."""
    syntax = _SYNTAX.match(upload.content_type)
    return (upload.input_hash or "").removeprefix(PREFIX) + (f".{syntax[1].lower()}" if syntax else "")


def _single(arrival: Arrival, limits: Limits) -> Arrival:
    limits.check("max_document_bytes", len(arrival.data))
    for side in arrival.side_files:
        check_side_file(side.data, limits)
    is_archive = look(arrival.input, io.BytesIO(arrival.data)).is_archive
    if is_archive or len(lines.split(arrival, limits)) > 1:
        raise _invalid("The file is an archive or JSON Lines, not one document.", "Send it to POST /v1/ingest.")
    return arrival


def _archive(upload: Upload, policy: Policy) -> Iterable[Found]:
    """The named members alone: the sender may have rejected the others."""
    members, parts = _take_field(parts_of(upload.content_type, upload.body, policy.limits), "member")
    archive, wanted, missing = _addressed(parts, upload), set(members), set(members)
    if not members:
        raise _invalid("No member is named.", "Add a `member` field for each document, or use POST /v1/ingest.")
    cause = KitError(Code.NOT_FOUND, "The archive holds no such document.")
    for found in found_in(_files(parts), policy):
        if found.input in wanted and not isinstance(found, SkippedFile):
            missing.discard(found.input)
            yield found
        elif isinstance(found, Unread) and found.input == archive.file_name:
            cause = found.error
    yield from (Unread(name, cause) for name in missing)


def _take_field(parts: list[Part], field: str) -> tuple[list[str], list[Part]]:
    values = [text_of(part.data) for part in parts if part.field == field and not part.file_name]
    return values, [part for part in parts if part.field != field or part.file_name]


def _addressed(parts: list[Part], upload: Upload) -> Part:
    if found := next((part for part in parts if b3(part.data) == upload.input_hash), None):
        return found
    if not parts:
        raise _invalid("The request holds no file.", "Send the document as a part.")
    raise KitError(
        Code.HASH_MISMATCH,
        "The document does not have the hash in the address.",
        remedy="Send the bytes unchanged (`curl --data-binary`), under their BLAKE3 hash.",
        expected=upload.input_hash,
        actual=b3(parts[0].data),
    )


def _files(parts: Iterable[Part]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for part in parts:
        if not part.file_name:
            raise _invalid("A part has no file name.", "Send each file as `curl -F file=@NAME` does.", field=part.field)
        if files.setdefault(name := _input_name(part.file_name), part.data) != part.data:
            remedy = 'Give each its path, as `curl -F "file=@a/x.json;filename=a/x.json"` does.'
            raise _invalid("Two different files have one name.", remedy, file=name)
    return files


def _input_name(stated: str) -> str:
    """A key's scope is matched against the name, so it must be one that a folder could give."""
    path, separator, member = stated.partition("!/")
    steps = [step for step in path.split("/") if step not in ("", ".")]
    if not steps or ".." in steps or path.startswith("/") or "\0" in stated or len(stated) > _MAX_NAME_LENGTH:
        raise _invalid("A file's name is no relative path.", "Name it like acme/app.cdx.json, without `..`.")
    return "/".join(steps) + separator + member


def _invalid(message: str, remedy: str, **details: Any) -> KitError:
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, **details)
