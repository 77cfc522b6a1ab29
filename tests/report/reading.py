"""What a person would read off the page, and the same facts out of a command's JSON."""

from collections import Counter
from urllib.parse import urlencode

GO = """async (view) => {
  if (location.hash === view) return;
  const arrived = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  location.hash = view;
  await arrived;
}"""
FINDINGS = """() => [...document.querySelectorAll(".shown tbody:has(.state)")].map((row) => {
  const text = (selector) => row.querySelector(selector)?.innerText ?? null;
  const facts = ".product .release .input .id .severity .package .fix .state .doubt .found-in".split(" ");
  return { facts: [...facts.map(text), Boolean(text(".exploited"))], text: row.innerText };
})"""
_HOLDINGS = """(kind) => [...document.querySelectorAll(`.shown [data-kind=${kind}] li:has(.package)`)]
.map((item) => [
  ...[".product", ".input"].map((selector) => item.closest(".holding").querySelector(selector).innerText),
  ...[".package", ".licences"].map((selector) => item.querySelector(selector).innerText),
])"""


def address(view, **filters):
    return f"#{view}?{urlencode(filters)}" if filters else f"#{view}"


def go(page, view, **filters):
    page.evaluate(GO, view if view.startswith("#") else address(view, **filters))


def as_facts(rows):
    return Counter(tuple(row["facts"]) for row in rows)


def finding_of(match):
    finding, release = match["finding"], match["release"]
    return (
        release["product"],
        release.get("version", ""),
        match["input"],
        finding["id"],
        finding["severity"].replace("unknown", "unrated").capitalize(),
        _label(match["component"]),
        finding.get("fixedVersion"),
        match["state"].capitalize(),
        match.get("uncertain"),
        match.get("foundIn", {}).get("input"),
        bool(finding.get("exploited")),
    )


def holdings_shown(page, kind):
    return set(map(tuple, page.evaluate(_HOLDINGS, kind)))


def holding_of(match):
    licences = "; ".join(match["component"].get("licenses", [])) or "no licence stated"
    return match["release"]["product"], match["input"], _label(match["component"]), licences


def _label(component):
    name = "/".join(filter(None, [component.get("group"), component["name"]]))
    return " ".join(filter(None, [name, component["version"]]))
