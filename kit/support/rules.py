"""The rules that reproducers are judged by, when a bundle is made and when it is replayed."""

from datetime import datetime

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import Stage
from kit.ingest.rules import Rules
from kit.model.policy import Policy, Signatures
from kit.model.verdict import Basis
from kit.parsing.dates import parse_instant
from kit.parsing.limits import Limits
from kit.support.contents import Cause
from kit.trust.authority import Authority
from kit.trust.root import FORMAT, Content, TrustRoot

_EPOCH = "1970-01-01T00:00:00Z"
_TRUSTS_NOBODY = TrustRoot(Content(FORMAT, "site", 1, None, _EPOCH, None, 1, (), ()), ("",))


def reproducer_rules(policy: Policy, basis: Basis, cause: Cause, root: TrustRoot | None = None) -> Rules:
    """The recorded policy and date. Without the site's root, no signature is asked for.

    A skeleton names no tool and lists next to nothing, so those rules apply only where they are the cause.
    """
    refuses_tool = (cause.code, cause.stage) == (Code.VERSION_UNSUPPORTED, Stage.NORMALIZATION)
    policy = replace(
        policy,
        signatures=policy.signatures if root else Signatures(allow_untrusted=True),
        accepted_tools=policy.accepted_tools if refuses_tool else (),
        warnings_as_errors=tuple(code for code in policy.warnings_as_errors if code == cause.details.get("warning")),
        limits=_capped(policy.limits),
    )
    as_of = parse_instant(basis.as_of or "") or datetime.fromisoformat(_EPOCH)
    return Rules(Basis(), Authority(root or _TRUSTS_NOBODY, policy, as_of, None))


def _capped(limits: Limits) -> Limits:
    """A bundle cannot lift the limits of the host that replays it. The type of `max_depth` bounds that one."""
    usual = Limits(max_depth=limits.max_depth)
    return Limits(*(min(getattr(limits, name), getattr(usual, name)) for name in Limits.__struct_fields__))
