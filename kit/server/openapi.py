"""The service's OpenAPI description. Its schemas come from the structs that the answers are made of."""

from functools import cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from kit import __version__
from kit.errors.catalogue import ERRORS
from kit.model import verdict
from kit.model.record import Record
from kit.parsing import jsonio
from kit.server.answers import ATTEMPT_HEADER, CODE_HEADER, JSON, JSON_LINES, PARTLY_REJECTED, TRACE_HEADERS
from kit.server.questions import QUESTIONS, Question

Json = dict[str, Any]
_TEXT: Json = {"type": "string"}
_FILE: Json = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_FILES: Json = {"type": "array", "items": _FILE}
_ANY_REQUEST = 400, 401, 429, 500, 503, 507
_UPLOAD = (*_ANY_REQUEST, 403, 404, 409, 413, 501)


class Health(Struct):
    status: Literal["ok"]


@cache
def description() -> bytes:
    own = verdict.Verdict, verdict.SummaryLine, verdict.ErrorLine, Record, Health
    shapes = list(dict.fromkeys([*own, *(shape for question in QUESTIONS for shape in question.shapes)]))
    references, schemas = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    line, summary, error, record, health, *_ = references

    def operation(name: str, text: str, answers: Json, errors: tuple[int, ...], **more: Any) -> Json:
        failures = {str(status): _response(_causes(status), {JSON: error}, status) for status in errors}
        for status in failures if str(PARTLY_REJECTED) in answers else ():
            failures[status]["content"][JSON_LINES] = _lines(line, summary)
        return {"operationId": name, "summary": text, "responses": failures | answers, **more}

    def asking(question: type[Question]) -> Json:
        lines = _lines(*(references[shapes.index(shape)] for shape in question.shapes))
        return operation(
            question.__name__[0].lower() + question.__name__[1:],
            question.__doc__ or "",
            {"200": _response(f"The lines of `{question.command} --json`.", {JSON_LINES: lines})},
            (*_ANY_REQUEST, 404, 409),
            parameters=_parameters(question),
        )

    batch = {
        "200": _response("The lines of `ingest --json`. Nothing was rejected.", {JSON_LINES: _lines(line, summary)}),
        str(PARTLY_REJECTED): _response(
            "Some documents were accepted and some rejected.", {JSON_LINES: _lines(line, summary)}, PARTLY_REJECTED
        ),
    }
    by_hash = _parameter("inputHash", "path", {"type": "string", "pattern": "^(b3:)?[0-9a-fA-F]{64}$"})
    by_start = _parameter("inputHash", "path", {"type": "string", "pattern": "^(b3:)?[0-9a-fA-F]{1,64}$"})
    name = _parameter("name", "query", _TEXT | {"description": "The input path, which a key's scope must match."})
    paths = {
        "/v1/documents/{inputHash}": {
            "put": operation(
                "putDocument",
                "Judge and store one document. Safe to repeat.",
                {"201": _response("Accepted, and new.", {JSON: line}), "200": _response("Known.", {JSON: line})},
                _UPLOAD,
                parameters=[by_hash, name],
                requestBody=_form({"file": _FILE, "sideFile": _FILES, "name": _TEXT}, or_bytes=True),
            ),
            "get": operation(
                "getDocument",
                "An accepted document's verdict and normalized record.",
                {"200": _response("Both in one object.", {JSON: {"allOf": [line, record]}})},
                (*_ANY_REQUEST, 404, 409),
                parameters=[by_start],
            ),
        },
        "/v1/archives/{inputHash}": {
            "put": operation(
                "putArchive",
                "Judge and store the named members of an archive or JSON Lines file. Safe to repeat.",
                batch,
                _UPLOAD,
                parameters=[by_hash],
                requestBody=_form({"file": _FILE, "sideFile": _FILES, "member": {"type": "array", "items": _TEXT}}),
            )
        },
        "/v1/ingest": {
            "post": operation(
                "ingest", "Judge and store files as a folder.", batch, _UPLOAD, requestBody=_form({"file": _FILES})
            )
        },
        **{question.path: {"get": asking(question)} for question in QUESTIONS},
        "/health": {
            "get": operation(
                "health",
                "Whether the service takes uploads.",
                {"200": _response("It does.", {JSON: health})},
                (400, 409, 500, 503, 507),
                security=[],
            )
        },
        "/openapi.json": {
            "get": operation(
                "describe", "This description.", {"200": _response("OpenAPI 3.1.", {JSON: {}})}, (), security=[]
            )
        },
    }
    return jsonio.pretty(
        {
            "openapi": "3.1.0",
            "info": {"title": "ingest-kit", "version": __version__},
            "security": [{"token": []}],
            "paths": paths,
            "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        }
    )


def _causes(status: int) -> str:
    return ", ".join(f"{code} {code.category}" for code, entry in ERRORS.items() if entry.http_status == status)


def _response(text: str, content: dict[str, Json], status: int = 200) -> Json:
    headers: dict[str, Json] = {name: {"type": "string", "pattern": "^b3:[0-9a-f]{32}$"} for name in TRACE_HEADERS}
    if status != 200:
        headers[CODE_HEADER] = {"type": "string", "enum": list(ERRORS)}
    if status in (429, 503):
        headers |= {name: {"type": "integer", "minimum": 1} for name in ("Retry-After", ATTEMPT_HEADER)}
    return {
        "description": text,
        "headers": {name: {"required": True, "schema": schema} for name, schema in headers.items()},
        "content": {kind: shape if kind == JSON_LINES else {"schema": shape} for kind, shape in content.items()},
    }


def _lines(*shapes: Json) -> Json:
    """OpenAPI 3.1 has no word for a line's schema, so this borrows the one of 3.2."""
    return {"schema": _TEXT, "x-itemSchema": {"anyOf": list(shapes)}}


def _form(fields: dict[str, Json], *, or_bytes: bool = False) -> Json:
    content = {"multipart/form-data": {"schema": {"type": "object", "properties": fields, "required": ["file"]}}}
    return {
        "required": True,
        "content": content | ({"application/octet-stream": {"schema": _FILE}} if or_bytes else {}),
    }


def _parameter(name: str, place: str, schema: Json, *, required: bool = False) -> Json:
    return {"name": name, "in": place, "required": required or place == "path", "schema": schema}


def _parameters(question: type[Question]) -> list[Json]:
    shape = msgspec.json.schema(question)["$defs"][question.__name__]
    return [
        _parameter(
            name,
            "path" if f"{{{name}}}" in question.path else "query",
            schema.get("anyOf", [schema])[0],
            required=name in shape["required"],
        )
        for name, schema in shape["properties"].items()
    ]
