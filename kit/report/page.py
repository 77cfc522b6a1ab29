"""Fills the templates, and puts the style, the script and its data into the one page."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from io import BytesIO
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kit import __version__
from kit.inventory import wording
from kit.inventory.view import View
from kit.model.facts import facts_of, unmet_lines
from kit.model.verdict import Summary
from kit.report import data
from kit.report.overview import Overview
from kit.report.record import FileRecord, of_delivery, of_site
from kit.report.survey import Survey
from kit.store.database import Store
from kit.text import counted, visible

_REMEMBERED_PACKAGES = 10_000
"""Fewer than for a question: most packages are asked for only while their first document is read."""
_SCRIPTS = "frame.js", "record.js"
_INVENTORY_SCRIPTS = "inventory.js", "terms.js", "parts.js", "findings.js", "products.js", "search.js"


def of(store: Store, refs: Sequence[str], run: int | None, *, everything: bool) -> tuple[bytes, str, Summary]:
    """The page, its headline, and its files' verdicts in sum. A run's page has no products but those of `refs`."""
    view = View(store, _REMEMBERED_PACKAGES)
    delivery = None if run is None else of_delivery(view, run)
    if delivery and not refs:
        return _render(delivery, None, None), delivery.headline, delivery.summary
    survey = Survey(view, refs, everything=everything)
    overview, named = Overview(survey), survey.named
    record = delivery or of_site(view, None if named is None else {file.arrival.id for file in named})
    return _render(record, survey, overview), (delivery or overview).headline, record.summary


def _render(record: FileRecord, survey: Survey | None, overview: Overview | None) -> bytes:
    style = _asset("report.css")
    script = Markup("\n").join(map(_asset, (*_SCRIPTS, *(_INVENTORY_SCRIPTS if survey else ()))))
    # The browser then loads nothing, and runs no script but ours, whatever a document holds.
    policy = f"default-src 'none'; style-src {_pin(style)}; script-src {_pin(script)}; base-uri 'none'"
    page, values = BytesIO(), {"record": record, "survey": survey, "overview": overview}
    for part in _templates().get_template("page.html").generate(values, style=style, script=script, policy=policy):
        page.write(part.encode())
    # The data go past the template as bytes: as text they would take up to four times the memory.
    if survey and overview:
        page.write(b'<script type="application/json" id="data">')
        page.writelines(data.encoded(survey, overview))
        page.write(b"</script>\n")
    page.write(b"</body>\n</html>\n")
    return page.getvalue()


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("kit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"counted": counted}
    templates.globals |= {
        "version": __version__,
        "address": _address,
        "every_fact": lambda error: list(facts_of(error, len(error.errors))),
        "unmet_lines": unmet_lines,
        "wording": wording,
    }
    return templates


def _shown(value: object) -> object:
    if type(value) is int:
        return f"{value:,}"
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _address(view: str, **filters: str | None) -> str:
    query = urlencode({name: value for name, value in filters.items() if value is not None}, quote_via=quote)
    return f"#{view}?{query}" if query else f"#{view}"


def _asset(name: str) -> Markup:
    return Markup(files("kit.report").joinpath("assets", name).read_text("utf-8"))


def _pin(asset: str) -> str:
    return f"'sha256-{b64encode(sha256(asset.encode()).digest()).decode()}'"
