"""Whether a period holds at the authority's dates."""

from collections.abc import Sequence
from datetime import time

from kit.catalogue import Code
from kit.dates import rfc3339
from kit.errors import KitError
from kit.trust.evidence import Authority, Period


def lapse(periods: Sequence[Period], authority: Authority) -> KitError | None:
    """Why one of the periods does not hold, if one does not."""
    bounded = [period for period in periods if period.starts or period.ends]
    if not bounded:
        return None
    as_of = rfc3339(authority.as_of)
    for period in bounded:
        if period.ends and as_of >= period.ends:
            return KitError(period.expired, notAfter=period.ends)
    # A date without a time takes in what began during that day, such as a key made just before the root.
    latest_start = as_of.replace("00:00:00", "23:59:59") if authority.as_of.time() == time.min else as_of
    for period in bounded:
        if period.starts and period.starts > latest_start:
            return KitError(
                Code.DATE_REQUIRED,
                "The key, certificate or signature is not yet valid at the date of judging.",
                remedy="Give today's date with `--as-of YYYY-MM-DD`, or redate the root with `ingest-kit trust renew`.",
                notBefore=period.starts,
            )
        if period.ends and authority.clock and rfc3339(authority.clock) >= period.ends:
            message = "This holds at the trust root's date, but has expired by this host's clock."
            return KitError(Code.DATE_REQUIRED, message, notAfter=period.ends)
    return None
