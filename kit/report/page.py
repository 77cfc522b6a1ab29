"""Puts the sections, the style, the script and its data into one page."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files

from kit import __version__
from kit.report import contents, data, verdicts
from kit.report.markup import Child, Html, tag
from kit.report.survey import Survey


def render(survey: Survey) -> bytes:
    sections: dict[str, tuple[str, Iterable[Child]]] = {
        "contents": ("Contents", contents.all_charts(survey)),
        "record": ("Record of the transfer", verdicts.transfer_record(survey.verdicts)),
        "rejected": ("Rejected", verdicts.failures(survey)),
        "warnings": ("Warnings", verdicts.warnings(survey.verdicts)),
        "signers": ("Signers", verdicts.signers(survey.verdicts)),
        "blind-spots": ("Blind spots", contents.blind_spots(survey)),
        "vulnerabilities": ("Vulnerabilities", contents.vulnerabilities(survey)),
        "files": ("Files", contents.files(survey)),
        "packages": ("Packages", contents.all_packages(survey)),
    }
    headline, style, script = verdicts.headline(survey), _asset("report.css"), _asset("report.js")
    # The browser then loads nothing, and runs no script but ours, whatever a document holds.
    policy = f"default-src 'none'; style-src {_pin(style)}; script-src {_pin(script)}; base-uri 'none'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Transfer report: {headline}"),
        tag("style", style),
    )
    links = (tag("a", title, href=f"#{name}") for name, (title, _) in sections.items())
    banner = tag("p", tag("strong", "Transfer report"), " ", tag("span", f"ingest-kit {__version__}"))
    main = tag(
        "main",
        tag("section", tag("h1", headline), verdicts.glance(survey), id="verdicts"),
        (tag("section", tag("h2", title, tabindex="-1"), parts, id=name) for name, (title, parts) in sections.items()),
        tag("p", (tag("span", blank) for blank in ("Reviewed by", "Date", "Signature")), class_="signoff"),
    )
    header = tag("header", tag("div", banner, tag("nav", links, aria_label="Sections")))
    body = tag("body", header, main, data.embedded(survey), tag("script", script))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n".encode()


def _asset(name: str) -> Html:
    return Html(files("kit.report").joinpath(name).read_text("utf-8"))


def _pin(asset: str) -> str:
    return f"'sha256-{b64encode(sha256(asset.encode()).digest()).decode()}'"
