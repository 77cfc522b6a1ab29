"""How far anything looked for vulnerabilities in a document. Only then is "no finding" good news."""

from collections import Counter
from typing import Literal

from kit.inventory.products import ProductFile
from kit.text import counted

Checked = Literal["full", "part", "none"]


def how_checked(
    file: ProductFile, causes: Counter[str | None], *, has_loose_end: bool, has_weak_link: bool
) -> tuple[Checked, list[str]]:
    """With the sentences that say why. `causes` counts its packages, with None for those that the feeds checked."""
    summary, checked = file.summary, causes[None]
    doubts = [f"Not checked, since {cause}: {counted(n, 'package')}." for cause, n in causes.most_common() if cause]
    doubts += ["It lists no package to check."] * (summary.inventory and not (causes and summary.component_count))
    doubts += ["It was scanned or read only in part."] * summary.partial
    doubts += ["It links to a document that is absent or in doubt."] * has_loose_end
    doubts += ["It links to a document that is empty, partial or no SBOM, or has a broken link."] * has_weak_link
    doubts += ["It is no SBOM, so the feeds see only the packages that it names."] * (not summary.inventory)
    sources = [f"The feeds checked {counted(checked, 'package')}."] * bool(checked)
    if summary.has_findings or file.kind != "sbom":
        when = f", as of {summary.created[:10]}" if summary.created else ""
        sources.append(f"It states {'findings of its own' if summary.has_findings else 'no findings'}{when}.")
    state: Checked = "full" if not doubts else "part" if checked or summary.has_findings else "none"
    return state, sources + doubts
