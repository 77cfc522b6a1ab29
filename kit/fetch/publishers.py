"""Which files there are to fetch, and where their publishers keep them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from kit.advisories.ecosystems import ORDERS
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.feeds import FeedKind

_FIRST_NVD_YEAR = 2002


class Published(NamedTuple):
    feed: str
    kind: FeedKind
    path: str
    """Below the output folder, and below a mirror."""
    url: str
    is_required: bool = False
    """A source that lacks it is at fault. A mirror need have only what is asked for by its feed's name."""


def chosen(names: Sequence[str], mirror: str | None, year: int) -> list[Published]:
    """Each name is a feed's, or `osv` for all of osv.dev's. With none, all files."""
    files, wanted = list(_published(year)), {name.lower() for name in names}
    if unknown := wanted - {name.lower() for file in files for name in (file.feed, file.kind)}:
        known = sorted({file.feed for file in files})
        message, remedy = "No feed of this name can be fetched.", "Give `osv`, or one of the listed names."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, feed=min(unknown), feeds=known)
    return [
        file._replace(
            url=f"{mirror.rstrip('/')}/{quote(file.path)}" if mirror else file.url,
            is_required=(file.feed.lower() in wanted and file.kind != "nvd") or (file.is_required and not mirror),
        )
        for file in files
        if not wanted or wanted & {file.feed.lower(), file.kind}
    ]


def _published(year: int) -> Iterator[Published]:
    name = "epss_scores-current.csv.gz"
    yield Published("epss", "epss", f"epss/{name}", f"https://epss.empiricalsecurity.com/{name}", True)
    name = "known_exploited_vulnerabilities.json"
    yield Published("kev", "kev", f"kev/{name}", f"https://www.cisa.gov/sites/default/files/feeds/{name}", True)
    for each in range(_FIRST_NVD_YEAR, year + 1):  # This year's may not be there yet.
        name = f"nvdcve-2.0-{each}.json.gz"
        yield Published("nvd", "nvd", f"nvd/{name}", f"https://nvd.nist.gov/feeds/json/cve/2.0/{name}", each < year)
    for ecosystem in sorted(ORDERS):
        url = f"https://osv-vulnerabilities.storage.googleapis.com/{quote(ecosystem)}/all.zip"
        yield Published(f"osv/{ecosystem}", "osv", f"osv/{ecosystem}/all.zip", url)
