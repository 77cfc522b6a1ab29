"""The endpoints."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from kit.api.site import Site
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, classify
from kit.hashing import whole_hash
from kit.ingest.rules import Rules
from kit.inventory.arrivals import best
from kit.inventory.documents import Document, document
from kit.model.verdict import Failure, Result, Verdict, failure
from kit.parsing import jsonio
from kit.server import openapi
from kit.server.answers import JSON_LINES, answer, batch_answer, error_answer, json_lines
from kit.server.auth import AccessControl, Slot
from kit.server.openapi import Health
from kit.server.questions import QUESTIONS, Question
from kit.server.readers import Readers
from kit.server.uploads import Upload, UploadKind, current
from kit.server.workers import Workers
from kit.server.writer import Writer
from kit.store.tables import Tables

Handler = Callable[[Request], Awaitable[Response]]


class Service:
    def __init__(
        self,
        site: Site,
        rules: Rules,
        access: AccessControl,
        workers: Workers,
        writer: Writer,
        readers: Readers,
        log: Callable[[Result | Failure], None],
    ) -> None:
        self._clock, self._rules, self._access, self._write_log = site.clock, rules, access, log
        self._workers, self._writer, self._readers = workers, writer, readers

    def app(self) -> Starlette:
        routes = [
            Route("/v1/documents/{inputHash}", self._guarded(self._document), methods=["GET", "PUT"]),
            Route("/v1/archives/{inputHash}", self._guarded(partial(self._several, "archive")), methods=["PUT"]),
            Route("/v1/ingest", self._guarded(partial(self._several, "batch")), methods=["POST"]),
            *(Route(question.path, self._guarded(partial(self._ask, question))) for question in QUESTIONS),
            Route("/health", self._answering(self._health)),
            Route("/openapi.json", self._answering(self._description)),
        ]
        app = Starlette(routes=routes, exception_handlers={HTTPException: self._no_route})
        app.router.redirect_slashes = False
        return app

    def _answering(self, handler: Handler) -> Handler:
        async def answering(request: Request) -> Response:
            try:
                return await handler(request)
            except Exception as raised:
                error = classify(raised)
                return self._refusal(error, error.details.get("actual") or _hash_in(request))

        return answering

    def _guarded(self, handler: Callable[[Request, Slot], Awaitable[Response]]) -> Handler:
        async def guarded(request: Request) -> Response:
            with self._access.admit(request) as slot:
                return await handler(request, slot)

        return self._answering(guarded)

    async def _no_route(self, request: Request, error: Exception) -> Response:
        remedy = "GET /openapi.json lists the endpoints."
        if isinstance(error, HTTPException) and error.status_code == 405:
            refused = KitError(Code.USAGE_INVALID, "The endpoint does not take this method.", remedy=remedy)
            response = self._refusal(refused, status=405)
            response.headers["Allow"] = ", ".join(sorted((error.headers or {})["Allow"].split(", ")))
            return response
        return self._refusal(KitError(Code.NOT_FOUND, "There is no such endpoint.", remedy=remedy))

    def _refusal(self, error: KitError, input_hash: str | None = None, status: int | None = None) -> Response:
        described = failure(error, self._rules.basis, self._rules.authority.policy.retries, input_hash=input_hash)
        self._log(described)
        return error_answer(described, status)

    def _log(self, outcome: Result | Failure) -> None:
        with suppress(KitError):  # The answer must tell what became of the request, whatever becomes of the log.
            self._write_log(outcome)

    async def _take(self, kind: UploadKind, request: Request, slot: Slot) -> tuple[list[Verdict], bool]:
        """The verdicts, which are durable by then, and whether the first document was known."""
        input_hash = _hash_in(request)
        if kind != "batch" and not input_hash:
            remedy = "Write the document's BLAKE3 hash there, as b3: and 64 hex digits."
            raise KitError(Code.USAGE_INVALID, "The address holds no input hash.", remedy=remedy)
        body = await self._access.body(request, slot)
        content_type, name = request.headers.get("content-type", ""), request.query_params.get("name")
        upload = Upload(kind, content_type, body, self._clock(), input_hash, name)
        judged = await self._workers.judge(upload)
        verdicts, known = await self._writer.save(judged, more_coming=self._workers.have_backlog)
        for verdict in verdicts:
            if outcome := verdict.result or verdict.error:
                self._log(outcome)
        return verdicts, known

    async def _document(self, request: Request, slot: Slot) -> Response:
        if request.method != "PUT":
            return await self._readers.ask(request, partial(_stored_document, request.path_params["inputHash"]))
        [verdict], known = await self._take("document", request, slot)
        if verdict.error:
            return error_answer(verdict.error)
        return answer(json_lines([verdict]), _hash_in(request), 200 if known or verdict.skipped else 201)

    async def _several(self, kind: UploadKind, request: Request, slot: Slot) -> Response:
        verdicts, _ = await self._take(kind, request, slot)
        return batch_answer(verdicts)

    async def _ask(self, kind: type[Question], request: Request, slot: Slot) -> Response:
        question = kind.of(request)

        def answered(site: Site) -> Response:
            return answer(json_lines(site.until_cancelled(question.lines(site))), None, 200, JSON_LINES)

        return await self._readers.ask(request, answered)

    async def _health(self, request: Request) -> Response:
        """Fails when no upload can succeed until the service is started again."""
        self._access.require_open()
        current(self._rules, self._clock())
        if self._writer.conflict:
            raise copy(self._writer.conflict)
        return answer(json_lines([Health("ok")]))

    async def _description(self, request: Request) -> Response:
        return answer(openapi.description())


def _hash_in(request: Request) -> str | None:
    return whole_hash(request.path_params.get("inputHash", ""))


def _stored_document(identifier: str, site: Site) -> Response:
    """The normalized record, with the `input` and `result` of its best-attested arrival in front."""

    def read(db: Tables) -> tuple[Document, Verdict]:
        found = document(db, identifier)
        return found, db.arrivals.verdict(best(found.arrivals))

    with site.opened() as store:
        found, verdict = store.read(read)
    body = b"".join([jsonio.encode(verdict)[:-1], b",", memoryview(found.canonical)[1:], b"\n"])
    return answer(body, found.input_hash)
