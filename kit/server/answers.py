"""The status, headers and body that each outcome is answered with."""

import math
from collections.abc import Iterable, Sequence

from starlette.responses import Response

from kit.errors.catalogue import ERRORS, Code, exit_status
from kit.hashing import b3, trace_id
from kit.model.verdict import ErrorLine, Failure, Summary, SummaryLine, Verdict
from kit.parsing import jsonio

JSON, JSON_LINES = "application/json", "application/x-ndjson"
TRACE_HEADERS = "X-Trace-Id", "X-Stellaops-Trace-Id"
CODE_HEADER, ATTEMPT_HEADER = "X-Stellaops-Error-Code", "X-Stellaops-Retry-Attempt"
PARTLY_REJECTED = 207


def http_status(code: Code) -> int:
    return ERRORS[code].http_status or 500


def answer(body: bytes, input_hash: str | None = None, status: int = 200, media_type: str = JSON) -> Response:
    """An answer about no one document has the trace ID of its own body."""
    return _response(body, status, media_type, trace_id(input_hash or b3(body)))


def json_lines(values: Iterable[object]) -> bytes:
    return b"".join(jsonio.encode(value) + b"\n" for value in values)


def error_answer(error: Failure, status: int | None = None) -> Response:
    return _failed(json_lines([ErrorLine(error)]), status or http_status(error.code), JSON, error)


def batch_answer(verdicts: Sequence[Verdict]) -> Response:
    """The lines of `ingest --json`. The headers are those of the failure that would decide the command's status."""
    summary = Summary()
    for verdict in verdicts:
        summary.count(verdict)
    body = json_lines([*verdicts, SummaryLine(summary)])
    results, errors = [v.result for v in verdicts if v.result], [v.error for v in verdicts if v.error]
    if not errors:
        return answer(body, results[0].diagnostics.input_hash if len(results) == 1 else None, 200, JSON_LINES)
    status = exit_status(error.code for error in errors)
    deciding = next(error for error in errors if exit_status([error.code]) == status)
    return _failed(body, PARTLY_REJECTED if results else http_status(deciding.code), JSON_LINES, deciding)


def _failed(body: bytes, status: int, media_type: str, error: Failure) -> Response:
    response = _response(body, status, media_type, error.diagnostics.trace_id)
    response.headers[CODE_HEADER] = error.code
    if status in (429, 503):
        response.headers["Retry-After"] = str(max(1, math.ceil((error.retry_after or 0) / 1000)))
        response.headers[ATTEMPT_HEADER] = str(error.attempt or 1)
    elif status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _response(body: bytes, status: int, media_type: str, trace: str) -> Response:
    headers = {**dict.fromkeys(TRACE_HEADERS, trace), "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    return Response(body, status, headers, media_type)
