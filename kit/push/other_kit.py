"""Another kit's `serve` as the target. It gets the originals, and verifies them itself."""

from functools import partial

from msgspec import Struct

from kit.errors.catalogue import ERRORS, Code
from kit.errors.exception import KitError, Stage
from kit.errors.retries import is_retryable
from kit.hashing import b3
from kit.parsing import jsonio
from kit.push.endpoint import Endpoint, Reply, form
from kit.push.run import AcceptedArrival, Push, TargetFailed, concerns_the_target
from kit.store.deliveries import Delivery
from kit.store.pending import ArrivalHashes
from kit.store.tables import Tables

_ERROR_CODES = {code.value: code for code in ERRORS}


class _Diagnostics(Struct, rename="camel"):
    input_hash: str | None = None
    stage: str | None = None


class _Outcome(Struct):
    diagnostics: _Diagnostics
    code: str | None = None


class _Line(Struct):
    """The little that we read of an answer, so that a newer kit can say more."""

    input: str | None = None
    result: _Outcome | None = None
    error: _Outcome | None = None
    skipped: dict[str, object] | None = None


def credentials(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def deliver(push: Push, endpoint: Endpoint) -> None:
    shipments: dict[ArrivalHashes, list[AcceptedArrival]] = {}
    for arrival in push.arrivals:
        if push.store.read(partial(_delivery, push.target, arrival)):
            push.sent(arrival, "already_delivered")
        else:
            shipments.setdefault(_outermost(arrival.hashes), []).append(arrival)
    for hashes, arrivals in shipments.items():
        if wanted := [arrival for arrival in arrivals if push.still_accepted(arrival)]:
            _send(push, endpoint, hashes, wanted)


def _delivery(target: str, arrival: AcceptedArrival, db: Tables) -> Delivery | None:
    return db.deliveries.get(target, _item(arrival))


def _item(arrival: AcceptedArrival) -> str:
    """The same bytes under another name or with other side files are another arrival there too."""
    return b3(jsonio.encode(arrival.hashes))


def _outermost(hashes: ArrivalHashes) -> ArrivalHashes:
    """A signature on an archive can only be checked with the archive, so that is sent, once for all its members."""
    return _outermost(hashes.carrier) if hashes.carrier else hashes


def _send(push: Push, endpoint: Endpoint, hashes: ArrivalHashes, arrivals: list[AcceptedArrival]) -> None:
    members = [("member", arrival.hashes.input) for arrival in arrivals if arrival.hashes.carrier]
    path = f"/v1/{'archives' if members else 'documents'}/{hashes.hash}"
    try:
        original = push.store.read(lambda db: db.blobs.arrival(hashes))
        side_files = [("sideFile", side.name, side.data) for side in original.side_files]
        body = form(members, [("file", original.input, original.data), *side_files])
        refusals = push.retried(lambda: _refusals(endpoint.exchange("PUT", path, body), arrivals), hashes.hash)
    except KitError as error:
        push.failed(arrivals, error)
        if concerns_the_target(error) or error.code is Code.ACCESS_DENIED:
            raise TargetFailed from error
        return
    taken = [arrival for arrival in arrivals if arrival.id not in refusals]
    rows = [Delivery(push.target, _item(arrival), arrival.hashes.hash, "delivered") for arrival in taken]
    for arrival in arrivals:
        if arrival.id in refusals:
            push.failed([arrival], refusals[arrival.id])
        else:
            push.sent(arrival, "delivered")
    push.save(*rows)


def _refusals(answer: Reply, arrivals: list[AcceptedArrival]) -> dict[int, KitError]:
    """The arrivals that the target rejected. Raises unless it gave a verdict on each of them."""
    lines = [line for text in answer.body.splitlines() if (line := answer._replace(body=text).json(_Line))]
    verdicts = {(line.input, _hash_in(line)): line for line in lines}
    refusals = {}
    for arrival in arrivals:
        name, input_hash = arrival.hashes.input, arrival.hashes.hash
        keys = (name, input_hash), (name, None), (None, input_hash)
        line = next((verdicts[key] for key in keys if key in verdicts), None)
        if len(arrivals) == 1:  # The target may spell a name otherwise.
            line = line or next((line for line in lines if _hash_in(line) == input_hash), None)
        if line and line.error and _is_verdict(line.error):
            refusals[arrival.id] = _rejected(line.error, answer)
        elif answer.ok and line and line.skipped:
            message = "The receiving kit has removed this document, or another in its signed archive."
            remedy = "`ingest-kit store restore` there lets it in again."
            refusals[arrival.id] = KitError(Code.REMOTE_REFUSED, message, remedy=remedy, httpStatus=answer.status)
        elif not (answer.ok and line and line.result):
            raise _without_verdict(answer, lines)
    return refusals


def _hash_in(line: _Line) -> str | None:
    outcome = line.result or line.error
    return outcome.diagnostics.input_hash if outcome else None


def _is_verdict(error: _Outcome) -> bool:
    """Whether the target judged the document, rather than turning the request away."""
    code = _ERROR_CODES.get(error.code or "")
    turned_away = code in (Code.CREDENTIALS_INVALID, Code.STATE_CONFLICT, Code.STORAGE_FAILED, Code.OUTCOME_UNKNOWN)
    by_token = code is Code.ACCESS_DENIED and error.diagnostics.stage != Stage.SIGNATURE
    return not (code is None or is_retryable(code) or turned_away or by_token)


def _rejected(error: _Outcome, answer: Reply) -> KitError:
    code = _ERROR_CODES[error.code or ""]
    return KitError(
        Code.REMOTE_REFUSED,
        "The receiving kit rejected the document under its own trust root and policy.",
        remedy=f"`ingest-kit explain {code}` gives the cause. Correct it there, then push again.",
        remoteCode=code,
        httpStatus=answer.status,
    )


def _without_verdict(answer: Reply, lines: list[_Line]) -> KitError:
    if answer.ok:
        message = "The target answered, but not as a kit does. A login page may be in the way."
        return KitError(Code.NETWORK_ERROR, message, httpStatus=answer.status)
    error = answer.error()
    if lines and lines[0].error and lines[0].error.code in _ERROR_CODES:
        error.details["remoteCode"] = lines[0].error.code
    return error
