// Findings: each row is one vulnerability in one package of one document.

function vulnerabilityCell({ claim }) {
  const others = distinct([...(claim.aliases ?? []), ...(claim.advisories ?? [])]).filter((name) => name !== claim.id);
  return [element("a.id", { href: address("search", { q: claim.id }) }, claim.id), note(others.join(", "))];
}

function severityCell({ claim }) {
  const odds = claim.epss != null && `EPSS ${claim.epss < 0.001 ? "under 0.1" : (100 * claim.epss).toFixed(1)}%`;
  return [
    element(`span.badge.severity.${claim.severity}`, SEVERITY_NAMES[claim.severity]),
    " ",
    claim.exploited && element("span.badge.solid.exploited", "Exploited"),
    note(spaced([claim.score != null && `score ${claim.score}`, odds], ", ")),
  ];
}

function packageCell({ claim, label }) {
  return [
    element("span.package", breakable(label || "No package named")),
    claim.fix ? note("fixed in ", element("b.fix", claim.fix)) : note("no fix stated"),
  ];
}

function stateCell({ claim }) {
  const [text, tone] = { open: ["Open", "bad"], overruled: ["Overruled", "good"], statement: ["Statement", "warn"] }[
    claim.state
  ];
  return [element(`span.badge.state.${tone}`, text), " ", claim.uncertain && badge("Uncertain", "warn")];
}

const remarksOn = ({ claim, path }) =>
  [
    claim.uncertain && note("Uncertain: ", element("span.doubt", claim.uncertain)),
    ...(claim.notes ?? []).map((line) => element("span.note.said", line)),
    claim.foundIn && note("Listed in ", element("span.found-in", claim.foundIn), ", which this file links to."),
    path && note(`Brought in by ${path}`),
  ].filter(Boolean);

function findingsListing(findings, more = {}) {
  const lines = findings.filter(({ claim }) => claim.state === "statement"),
    real = findings.filter(({ claim }) => claim.state !== "statement");
  const total = [
    real.length > 0 && `${counted(real.length, "finding")} in ${counted(productCount(real), "product")}`,
    lines.length > 0 && counted(lines.length, "VEX statement"),
  ];
  return listing({
    total: findings.length ? spaced(total, ", and ") : "No finding is known",
    kind: "findings",
    remarks: remarksOn,
    header: ["Product", "Vulnerability", "Severity", "Package", "State"],
    rows: findings,
    cells: (finding) => [
      origin(finding.file),
      vulnerabilityCell(finding),
      severityCell(finding),
      packageCell(finding),
      stateCell(finding),
    ],
    ...more,
  });
}

const stateChoice = () =>
  choice("state", "State", {
    "": "Open",
    overruled: "Overruled",
    statement: "VEX that does not clear",
    all: "Any state",
  });

routes.findings = (filters) => {
  const file = fileByKey(filters.document);
  const title = spaced([
    { overruled: "Overruled", statement: "VEX", all: "All" }[filters.state] ?? "Open",
    SEVERITY_NAMES[filters.severity]?.toLowerCase(),
    filters.uncertain === "yes" && "uncertain",
    filters.state === "statement" ? "statements that do not clear" : "findings",
    filters.id && `of ${filters.id}`,
    filters.package && `in ${filters.package}`,
    (filters.product || file) && `in ${filters.product ?? file.input}`,
    filters.exploited === "yes" && "that are known to be exploited",
  ]);
  const controls = [
    stateChoice(),
    choice("severity", "Severity", { "": "Any severity", ...SEVERITY_NAMES }),
    data().hasKev && choice("exploited", "Exploitation", { "": "Exploited or not", yes: "Known to be exploited" }),
    Object.keys(filters).some((name) => name !== "page") && link("#findings", "Remove the filters"),
  ];
  return drawn(
    "findings",
    element("h1", title),
    element("p.lead", "The most urgent first."),
    findingsListing(findingsWhere(filters), { controls }),
    caveat(true),
  );
};
