"""Sends statements and triage through Dependency-Track's VEX endpoint: it ignores those in a BOM."""

import time
from collections.abc import Callable

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.push.analyses import Analyses, Analysis, Plan, TheirFinding, vex
from kit.push.endpoint import Endpoint, NoReply, Reply, form
from kit.push.projects import MAY_HAVE_LANDED, POLL_SECONDS, Queue, Receipt
from kit.push.refusals import refusal
from kit.push.run import AppliedAnalyses, Project, Push
from kit.store.deliveries import Delivery
from kit.store.table import decoded
from kit.store.tables import Tables

_PAGE = 1000


def item_of(input_hash: str) -> str:
    """Its row holds the analyses that were last sent in `earlier_import`."""
    return f"vex {input_hash}"


class VexUpload:
    """For one delivered document. `get` asks the target, with retries."""

    def __init__(self, push: Push, endpoint: Endpoint, get: Callable[[str], Reply], bom: Delivery, wait: float) -> None:
        self._push, self._endpoint, self._get, self._bom, self._wait = push, endpoint, get, bom, wait

    def run(self, analyses: Analyses, project_id: str | None) -> AppliedAnalyses:
        self._await(self._bom.receipt)  # The search for vulnerabilities follows the import, under the same token.
        earlier = self._push.store.read(self._earlier)
        sent_before = decoded((earlier.earlier_import or "[]").encode(), list[Analysis]) if earlier else []
        theirs = self._findings(project_id)
        plan = analyses.unseen(sent_before) if theirs is None else analyses.against(theirs)
        if not plan.to_send:
            if earlier and earlier.state == "intended" and theirs is not None:
                self._push.save(earlier._replace(state="delivered"))
            return AppliedAnalyses(plan.applied, 0, plan.not_applied)
        listed = jsonio.encode(plan.to_send).decode()
        delivery = Delivery(
            self._bom.target, item_of(self._bom.hash), self._bom.hash, "intended", earlier_import=listed
        )
        if earlier and earlier.earlier_import == listed and (earlier.state == "intended" or theirs is None):
            delivery = earlier
        else:
            try:
                delivery = self._push.retried(lambda: self._post(delivery, earlier, vex(plan.to_send)), delivery.hash)
            except KitError as error:
                if error.details.get("httpStatus") not in (401, 403):
                    raise
                refused = (analysis.not_applied("not_permitted") for analysis in plan.to_send)
                return AppliedAnalyses(plan.applied, 0, [*plan.not_applied, *refused])
        return self._read_back(delivery, plan, analyses, project_id if theirs is not None else None)

    def _read_back(self, delivery: Delivery, plan: Plan, analyses: Analyses, project_id: str | None) -> AppliedAnalyses:
        is_done = bool(project_id) and self._await(delivery.receipt)
        if (theirs := self._findings(project_id)) is not None:
            plan = analyses.against(theirs)
        if not plan.to_send:
            self._push.save(delivery._replace(state="delivered"))
        elif delivery.state == "intended":
            raise KitError(
                Code.OUTCOME_UNKNOWN,
                "The document was delivered. Its analyses were sent, and no clear answer came.",
                remedy="Look at the project's findings. Then run `push` with `--mark-delivered ID` or `--resend ID`.",
                project=self._bom.project,
                projectVersion=self._bom.version,
            )
        if is_done and theirs is not None:
            ignored = (analysis.not_applied("ignored") for analysis in plan.to_send)
            return AppliedAnalyses(plan.applied, 0, [*plan.not_applied, *ignored])
        return AppliedAnalyses(plan.applied, len(plan.to_send), plan.not_applied)

    def _post(self, intent: Delivery, earlier: Delivery | None, content: bytes) -> Delivery:
        """Still `intended` if the outcome is unknown. Raises only where nothing can have been processed."""
        body = form(Project(self._bom.project or "", self._bom.version).fields(), [("vex", "vex.json", content)])
        try:
            answer = self._endpoint.exchange("POST", "/api/v1/vex", body, lambda: self._push.save(intent))
            if not (answer.ok or answer.status in MAY_HAVE_LANDED):
                raise refusal(answer, self._endpoint, "VULNERABILITY_ANALYSIS")
        except NoReply:
            return intent
        except KitError:
            self._push.save(earlier or intent._replace(state="delivered", earlier_import=None))
            raise
        if not (receipt := answer.json(Receipt) if answer.ok else None):
            return intent
        self._push.save(accepted := intent._replace(state="accepted", receipt=str(receipt.token)))
        return accepted

    def _findings(self, project_id: str | None) -> list[TheirFinding] | None:
        """None if the key may not read them. Version 5 gives a page at a time, and version 4 all at once."""
        found: list[TheirFinding] = []
        for number in range(1, _PAGE) if project_id else ():
            answer = self._get(
                f"/api/v1/finding/project/{project_id}?suppressed=true&pageSize={_PAGE}&pageNumber={number}"
            )
            if (page := answer.json(list[TheirFinding]) if answer.ok else None) is None:
                break
            found += page
            if len(page) != _PAGE or answer.headers.get("X-Total-Count") == str(len(found)):
                return found
        return None

    def _await(self, receipt: str | None) -> bool:
        """Whether the queue is done with it."""
        deadline, pause = time.monotonic() + self._wait, POLL_SECONDS[0]
        while receipt and (queue := self._get(f"/api/v1/event/token/{receipt}").json(Queue)):
            if not queue.processing or time.monotonic() >= deadline:
                return not queue.processing
            time.sleep(pause)
            pause = min(2 * pause, POLL_SECONDS[1])
        return False

    def _earlier(self, db: Tables) -> Delivery | None:
        return db.deliveries.get(self._bom.target, item_of(self._bom.hash))
