"""Whether a period holds at the authority's dates."""

from collections.abc import Sequence
from datetime import timedelta

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.parsing.dates import rfc3339
from kit.trust.authority import Authority
from kit.trust.claims import Period

_FRESH_ROOT = timedelta(days=7)


def date_error(periods: Sequence[Period], authority: Authority) -> KitError | None:
    """Why one of the periods does not hold, if one does not."""
    bounded = [period for period in periods if period.starts or period.ends]
    if not bounded:
        return None
    as_of = rfc3339(authority.as_of)
    for period in bounded:
        if period.ends and as_of >= period.ends:
            return KitError(period.expired, notAfter=period.ends)
    for period in bounded:
        if period.starts and period.starts > authority.latest_start:
            return in_the_future("The key, certificate or signature", period.starts, authority)
        if period.ends and authority.clock and rfc3339(authority.clock) >= period.ends:
            message = "This holds at the trust root's date, but has expired by this host's clock."
            return KitError(Code.DATE_REQUIRED, message, notAfter=period.ends)
    return None


def in_the_future(what: str, starts: str, authority: Authority) -> KitError:
    if authority.clock:
        message = f"{what} is dated over a day ahead of this host's clock."
        remedy = "If the clock is wrong, give today's date with `--as-of YYYY-MM-DD`. Otherwise ask the supplier."
    else:
        message = f"{what} is dated after the day that `--as-of` gives."
        remedy = "Give a later date, or `--as-of today`. If it lies in the future, ask the supplier."
    return KitError(Code.DATE_REQUIRED, message, remedy=remedy, notBefore=starts)


def require_date_for_freshness(authority: Authority) -> None:
    """Age is judged at the root's date, so an old root would make old documents look fresh."""
    if authority.policy.freshness.max_age_days is None or not authority.clock:
        return
    if authority.clock - authority.as_of > _FRESH_ROOT:
        raise KitError(
            Code.DATE_REQUIRED,
            "The policy judges freshness, and the trust root's date is over 7 days behind this host's clock.",
            remedy="Give `--as-of today`, or the date to judge by.",
            stage=Stage.TRUST_ROOT,
        )
