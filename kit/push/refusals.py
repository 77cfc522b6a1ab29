"""Why Dependency-Track refused an upload."""

from msgspec import Struct

from kit.errors.exception import KitError
from kit.push.endpoint import Endpoint, Reply
from kit.text import visible

_MOST_REASONS, _LONGEST_REASON = 20, 500


class _Problem(Struct):
    """RFC 9457, with the schema's faults."""

    title: str | None = None
    detail: str | None = None
    errors: list[str] | None = None


class _Violation(Struct):
    message: str


def refusal(answer: Reply, endpoint: Endpoint, permissions: str) -> KitError:
    """The target's words are details, cut and escaped, and only where they have the form that it gives its reasons."""
    error = answer.error()
    if answer.status in (401, 403):  # It also answers 401 to a good key that may not create projects.
        error.remedy = f"Check the key, and that its team has {permissions}."
    elif answer.status == 400:
        problem = answer.json(_Problem) or _Problem(errors=[one.message for one in answer.json(list[_Violation]) or ()])
        if reasons := list(filter(None, [problem.title, problem.detail, *(problem.errors or ())])):
            shown = (endpoint.masked(reason)[:_LONGEST_REASON] for reason in reasons[:_MOST_REASONS])
            error.details["remoteReasons"] = list(map(visible, shown))
            error.details["moreRemoteReasons"] = len(reasons[_MOST_REASONS:]) or None
    return error
