"""Dependency-Track as the target. An upload is queued, replaces what its project held, and is never repeated."""

import time
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.errors.retries import delay_ms, is_retryable, max_attempts
from kit.hashing import trace_id
from kit.inventory.state import States
from kit.inventory.view import View
from kit.push import projects
from kit.push.analyses import Analyses, Speakers
from kit.push.endpoint import Body, Endpoint, NoReply, Reply, form
from kit.push.projects import ABSENT, MAY_HAVE_LANDED, POLL_SECONDS, ProjectState, Queue, Receipt
from kit.push.refusals import refusal
from kit.push.run import AcceptedArrival, Project, Push, TargetFailed, concerns_the_target
from kit.push.vex_upload import VexUpload, item_of
from kit.store.deliveries import Delivery
from kit.store.tables import Tables

_LOST_IN_A_ROW = 2
"""One lost reply may be due to the document. More point to the target, and the operator must check each by hand."""
_HEARD = "VEX gets no project. Those of its statements that decide a finding go with that finding's project."
_UNHEARD = "VEX gets no project, and none of its statements decides a finding of a delivered document."
_OPERATOR_DECIDES = (
    "Look at the project in Dependency-Track. Then run `push` with `--mark-delivered ID` if the document is there, "
    "or with `--resend ID` if it is not."
)


class _Taken(Exception):  # noqa: N818
    """Another run claimed the document or its project first."""


def credentials(token: str) -> dict[str, str]:
    return {"X-Api-Key": token}


class DependencyTrack:
    def __init__(self, push: Push, endpoint: Endpoint, *, replace: bool, wait: float) -> None:
        self._push, self._endpoint, self._replace, self._wait = push, endpoint, replace, wait
        self._queued: list[tuple[AcceptedArrival, Delivery]] = []
        self._filled: set[Project] = set()
        self._lost_in_a_row = 0

    def deliver(self) -> None:
        """Upload everything, then wait for the imports, which run side by side."""
        first: dict[str, AcceptedArrival] = {}
        statements = []
        for arrival in self._push.arrivals:
            if not self._push.still_accepted(arrival):
                continue
            if arrival.file.kind == "vex" and not arrival.file.summary.inventory:
                statements.append(arrival)
                continue
            if first.setdefault(arrival.hashes.hash, arrival) is not arrival:
                self._push.skipped(arrival, "The same document is sent under another of its names.")
                continue
            try:
                self._deliver(arrival)
            except KitError as error:
                self._push.failed([arrival], error)
                if concerns_the_target(error):
                    raise TargetFailed from error
            if self._lost_in_a_row >= _LOST_IN_A_ROW:
                raise TargetFailed
        self._await_imports()
        view = View(self._push.store)
        speakers = Speakers(view, [arrival.file.arrival.document for arrival in statements])
        self._send_analyses(view, [arrival for arrival in first.values() if self._push.delivery_of(arrival)], speakers)
        for arrival in statements:
            self._push.skipped(arrival, _HEARD if arrival.hashes.hash in speakers.heard else _UNHEARD)

    def _send_analyses(self, view: View, delivered: list[AcceptedArrival], speakers: Speakers) -> None:
        push, states = self._push, States(view)
        is_anything_said = view.read(lambda db: db.findings.any_statements() or bool(db.history.decided()))
        complete = True
        for arrival in delivered:
            sent, input_hash = push.delivery_of(arrival), arrival.hashes.hash
            bom, earlier = (
                view.read(partial(_delivery, push.target, item)) for item in (input_hash, item_of(input_hash))
            )
            assert sent
            sent.findings_left = arrival.file.summary.vulnerability_count
            if not (bom and (is_anything_said or earlier)):
                continue
            try:
                state = self._state(bom)
                if state and not (state.uuid and (state.is_marked(input_hash) or not state.external_references)):
                    continue  # The project is gone, or holds another document by now.
                files = view.files([arrival.file.arrival.document])
                if not (file := next((file for file in files if file.arrival.input == arrival.hashes.input), None)):
                    continue  # It is no longer accepted.
                upload = VexUpload(push, self._endpoint, partial(self._asked, input_hash), bom, self._wait)
                outcome = upload.run(Analyses(view, states, file, speakers), state.uuid if state else None)
                sent.analyses = outcome if outcome.applied or outcome.unconfirmed or outcome.not_applied else None
                complete &= not (outcome.unconfirmed or outcome.not_applied)
            except KitError as error:
                push.failed([arrival], error)
                complete = False
                if is_retryable(error.code) or error.code is Code.CREDENTIALS_INVALID:
                    raise TargetFailed from error
        push.carried_decisions = speakers.decisions if complete else set()

    def _asked(self, input_hash: str, path: str) -> Reply:
        return self._push.retried(lambda: self._get(path), input_hash)

    def _deliver(self, arrival: AcceptedArrival) -> None:
        push, input_hash = self._push, arrival.hashes.hash
        while not (earlier := push.store.read(lambda db: db.deliveries.get(push.target, input_hash))):
            with suppress(_Taken):
                return self._upload(arrival)
        if earlier.state == "delivered":
            push.sent(arrival, "already_delivered", _project_of(earlier))
        elif earlier.state == "accepted":
            self._enqueue(arrival, earlier)
        else:
            push.failed(
                [arrival],
                _unknown(earlier, "An earlier run sent the document, and saw no import."),
            )
            try:
                self._settled(arrival, earlier, self._state(earlier), just_sent=False)
            except KitError as error:  # Whatever keeps us from looking, the outcome is still unknown.
                if concerns_the_target(error):
                    raise TargetFailed from error
        return None

    def _upload(self, arrival: AcceptedArrival) -> None:
        push, input_hash = self._push, arrival.hashes.hash
        record = push.store.read(lambda db: db.documents.record(input_hash))
        product = projects.product_project(record, arrival.hashes)
        project, state = push.retried(lambda: self._choose(product, input_hash, record.inventory), input_hash)
        earlier_import = state.last_import if state else None
        intent = Delivery(
            push.target, input_hash, input_hash, "intended", project.name, project.version, earlier_import
        )
        if state and state.is_marked(input_hash):
            push.save(intent._replace(state="delivered"))
            push.sent(arrival, "already_delivered", project)
            return
        fields = [("autoCreate", "true"), *project.fields()]
        body = form(fields, [("bom", "bom.json", projects.marked_bom(record, input_hash, project))])
        receipt = push.retried(lambda: self._post(arrival, intent, body), input_hash)
        self._filled.add(project)
        if receipt:
            self._lost_in_a_row = 0
            accepted = intent._replace(state="accepted", receipt=str(receipt.token))
            self._enqueue(arrival, accepted)
            push.save(accepted)
        else:
            self._lost_in_a_row = 0 if self._read_back(arrival, intent) else self._lost_in_a_row + 1

    def _choose(self, product: Project, input_hash: str, inventory: bool) -> tuple[Project, ProjectState | None]:
        """The product's project, or one for this document alone if an upload there would replace other components."""
        if inventory and (state := self._look_up(product)):
            free = (self._replace or not state.last_import) and not self._push.store.read(partial(self._held, product))
            if free or state.is_marked(input_hash):
                return product, state
        own = projects.own_project(product, input_hash)
        return own, self._look_up(own)

    def _held(self, project: Project, db: Tables) -> bool:
        """Whether another document of ours is in the project, or on its way there."""
        others = db.deliveries.into_project(self._push.target, project.name, project.version)
        replaceable = self._replace and project not in self._filled
        return any(other.state != "delivered" or not replaceable for other in others)

    def _post(self, arrival: AcceptedArrival, intent: Delivery, body: Body) -> Receipt | None:
        """None if the outcome is unknown. Raises only where nothing can have been processed."""
        claimed = False

        def claim(db: Tables) -> None:
            project = _project_of(intent)
            shared = not projects.is_own(project, intent.hash)
            if db.deliveries.get(intent.target, intent.item) or (shared and self._held(project, db)):
                raise _Taken
            db.deliveries.save(intent)

        def before_sending() -> None:
            nonlocal claimed
            self._push.store.write(claim)
            claimed = True
            # Report it as unknown first, so that the line is right if the push is interrupted.
            self._push.failed([arrival], _unknown(intent, "The document was sent, and no clear answer came."))

        try:
            answer = self._endpoint.exchange("POST", "/api/v1/bom", body, before_sending)
            if answer.ok or answer.status in MAY_HAVE_LANDED:
                return answer.json(Receipt) if answer.ok else None
            raise refusal(answer, self._endpoint, "BOM_UPLOAD, PROJECT_CREATION_UPLOAD and VIEW_PORTFOLIO")
        except NoReply:
            return None
        except KitError as error:
            if claimed:
                self._push.store.write(lambda db: db.deliveries.forget(intent.target, intent.hash))
                self._push.failed([arrival], error)
            raise

    def _read_back(self, arrival: AcceptedArrival, intent: Delivery) -> bool:
        """Look for the import as often, and with the same pauses, as a failed connection is tried."""
        retries, code = self._push.retries, Code.NETWORK_ERROR
        pause = 0
        for retry in range(max_attempts(code, retries) + 1):
            time.sleep(pause / 1000)
            pause = delay_ms(code, retry, trace_id(intent.hash), retries)
            try:
                if self._settled(arrival, intent, self._look_up(_project_of(intent)), just_sent=True):
                    return True
            except KitError as error:
                if not is_retryable(error.code) or (error.retry_after or 0) > self._wait * 1000:
                    break
                pause = max(pause, error.retry_after or 0)
        return False

    def _enqueue(self, arrival: AcceptedArrival, delivery: Delivery) -> None:
        self._queued.append((arrival, delivery))
        error = KitError(
            Code.NETWORK_TIMEOUT,
            "Dependency-Track accepted the document, and has not been seen to import it yet.",
            remedy="Run the command again. It looks for the import, and does not send the document again.",
            **_place(delivery),
        )
        self._push.failed([arrival], error)

    def _await_imports(self) -> None:
        """Until every import has ended, or none has for `wait` seconds."""
        deadline, pause = time.monotonic() + self._wait, POLL_SECONDS[0]
        while True:
            try:
                waiting = [queued for queued in self._queued if not self._import_ended(*queued)]
            except KitError as error:
                if error.stage is Stage.STORE:
                    raise
                return
            if len(waiting) < len(self._queued):
                deadline = time.monotonic() + self._wait
            self._queued = waiting
            if not waiting or time.monotonic() >= deadline:
                return
            time.sleep(pause)
            pause = min(2 * pause, POLL_SECONDS[1])

    def _import_ended(self, arrival: AcceptedArrival, delivery: Delivery) -> bool:
        # The queue is asked first: were the import to end between the two questions, it would seem to have failed.
        path = f"/api/v1/event/token/{delivery.receipt}"
        queue = self._asked(delivery.hash, path).json(Queue)
        state = self._state(delivery)
        if self._settled(arrival, delivery, state, just_sent=True):
            return True
        if queue.processing if queue else state is not None:
            return False
        if state is None:
            self._push.sent(arrival, "unconfirmed", _project_of(delivery))
        else:
            message = "Dependency-Track accepted the document, but its import ended and the project does not show it."
            self._push.failed([arrival], _unknown(delivery, message))
            self._push.save(delivery._replace(state="intended"))
        return True

    def _settled(
        self, arrival: AcceptedArrival, delivery: Delivery, state: ProjectState | None, *, just_sent: bool
    ) -> bool:
        """Record the delivery if the project shows it.

        Our mark is proof. An import that left no references at all counts only where it can be tied to our upload:
        by its time, or because the project is this document's alone.
        """
        if state is None:
            return False
        project = _project_of(delivery)
        imported_since = state.last_import not in ("", delivery.earlier_import)
        tied = projects.is_own(project, delivery.hash) or just_sent
        if not (state.is_marked(delivery.hash) or (imported_since and tied and not state.external_references)):
            return False
        self._push.save(delivery._replace(state="delivered"))
        self._push.sent(arrival, "delivered", project)
        return True

    def _state(self, delivery: Delivery) -> ProjectState | None:
        return self._push.retried(lambda: self._look_up(_project_of(delivery)), delivery.hash)

    def _look_up(self, project: Project) -> ProjectState | None:
        """None if the target will not say, as for a key that may only upload."""
        query = {"name": project.name} | ({"version": project.version} if project.version else {})
        answer = self._get("/api/v1/project/lookup?" + urlencode(query, quote_via=quote))
        return ABSENT if answer.status == 404 else answer.json(ProjectState) if answer.ok else None

    def _get(self, path: str) -> Reply:
        answer = self._endpoint.exchange("GET", path)
        if not answer.ok and (answer.status == 401 or is_retryable(answer.error().code)):
            raise answer.error()
        return answer


def _delivery(target: str, item: str, db: Tables) -> Delivery | None:
    return db.deliveries.get(target, item)


def _project_of(delivery: Delivery) -> Project:
    return Project(delivery.project or "", delivery.version)


def _place(delivery: Delivery) -> dict[str, Any]:
    return {"project": delivery.project, "projectVersion": delivery.version}


def _unknown(delivery: Delivery, message: str) -> KitError:
    return KitError(Code.OUTCOME_UNKNOWN, message, remedy=_OPERATOR_DECIDES, **_place(delivery))
