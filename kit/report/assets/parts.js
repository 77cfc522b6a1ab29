// What several views are made of.

const MOST_ON_PAPER = 5000;
const SEVERITY_NAMES = {
  critical: "Critical",
  high: "High",
  medium: "Medium",
  low: "Low",
  negligible: "Negligible",
  none: "None",
  unknown: "Unrated",
};
const DOUBTS = { part: "Partly checked", none: "Not checked" };

const note = (...children) => element("span.note", children);
const badge = (text, tone) => element(`span.badge.${tone}`, text);
const link = (href, ...children) => element("a", { href }, children);
const spaced = (parts, joint = " ") => parts.filter(Boolean).flatMap((part, i) => (i ? [joint, part] : [part]));
/** A long name may break after a slash or a colon, and not just anywhere. */
const breakable = (name) => name.split(/(?<=[/:])/).map((part, i) => [i > 0 && element("wbr"), part]);
const productLink = (name) => element("a.product", { href: address("product", { name }) }, breakable(name));
const packagesOfFile = (file) => file.parts.reduce((sum, part) => sum + part.packages.length, 0);

/** Replaces the view that the script draws. `under` is the entry of the navigation that it belongs to. */
function drawn(under, ...children) {
  const view = byId("drawn"),
    focused = view.contains(document.activeElement) && document.activeElement.name;
  view.dataset.under = under;
  view.replaceChildren(...element("div", children).childNodes);
  if (focused) view.querySelector(`[name="${focused}"]`)?.focus();
  return view;
}

/** A card with a total and a table. A screen gets a page of the rows, and paper all of them. */
function listing({ kind = "plain", total, header, rows, cells, remarks, key, controls }) {
  const { shown, links } = isPrinting ? { shown: rows.slice(0, MOST_ON_PAPER), links: [] } : paged(rows, key);
  const entry = (row) => {
    const said = remarks?.(row) ?? [];
    return element(
      "tbody",
      element(
        "tr",
        cells(row).map((cell) => element("td", cell)),
      ),
      said.length > 0 && element("tr.remarks", element("td", { colspan: header.length }, said)),
    );
  };
  return element(
    `div.card.listing.of-${kind}`,
    controls && element("div.controls", controls),
    setTotal(element("p.total"), rows.length, total),
    isPrinting &&
      rows.length > shown.length &&
      element("p.bad.toned", `Only the first ${figure(shown.length)} are printed. Narrow the list to print the rest.`),
    rows.length > 0 &&
      element(
        "table",
        element(
          "thead",
          element(
            "tr",
            header.map((name) => element("th", name)),
          ),
        ),
        shown.map(entry),
      ),
    element("div.pager", links),
  );
}

function choice(name, label, options) {
  const chosen = here().filters[name] ?? "";
  return element(
    "select",
    { name, "aria-label": label },
    Object.entries(options).map(([value, text]) =>
      element("option", { value }, value === chosen && { selected: "" }, text),
    ),
  );
}

addEventListener("change", ({ target }) => {
  if (!target.matches("#drawn select")) return;
  const { name, filters } = here();
  refine(address(name, { ...filters, [target.name]: target.value || null, page: null }), true);
});

const signedBy = (file) =>
  file.signers?.length ? `signed by ${file.signers.join(", ")}` : element("span.warn.toned", "no trusted signature");

const standingBadges = (file) =>
  spaced([file.standing && badge(file.standing, "muted"), file.newer && badge(`newest is ${file.newer}`, "muted")]);

/** Whose fact it is: the release, its signer and the file that says so. */
const origin = (file) => [
  productLink(file.product),
  " ",
  element("span.release", file.version ?? ""),
  " ",
  standingBadges(file),
  note(file.input !== file.product && [element("span.input", file.input), ", "], signedBy(file)),
];

function toned(anchor, tone) {
  anchor.classList.add("badge", tone);
  return anchor;
}

/** Open findings by severity, each number a link. */
function severityLinks(findings, filters) {
  const groups = groupBy(findings, ({ claim }) => claim.severity);
  return spaced(
    Object.entries(SEVERITY_NAMES)
      .filter(([severity]) => groups.has(severity))
      .map(([severity, name]) => {
        const { length } = groups.get(severity);
        return toned(
          countLink(length, address("findings", { ...filters, severity }), `${figure(length)} ${name.toLowerCase()}`),
          severity,
        );
      }),
  );
}

function checkedState(files) {
  const states = new Set(files.map((file) => file.checked).filter(Boolean));
  return states.size > 1 ? "part" : ([...states][0] ?? "none");
}

/** No finding is good news only where something looked for one. */
function health(files, filters) {
  const isWhole = "product" in filters;
  const open = files.flatMap(openIn),
    state = checkedState(files);
  const exploited = open.filter(({ claim }) => claim.exploited).length;
  const warnings = files.some((file) => filesThatWarn().has(file))
    ? findingsWhere({ ...filters, state: "statement" }).length
    : 0;
  if (!open.length && !warnings && state === "full") return badge("No open finding", "good");
  return spaced([
    exploited > 0 &&
      toned(
        countLink(exploited, address("findings", { ...filters, exploited: "yes" }), `${figure(exploited)} exploited`),
        "solid",
      ),
    open.length > 0 && severityLinks(open, filters),
    warnings > 0 &&
      countLink(warnings, address("findings", { ...filters, state: "statement" }), counted(warnings, "VEX statement")),
    state !== "full" && (isWhole || files[0].checked) && badge(DOUBTS[state], "warn"),
  ]);
}

/** Why an empty answer is no all-clear, if it is none. */
function caveat(isAboutFindings) {
  const { gaps, leftOut, partialLists, only } = data(),
    unchecked = isAboutFindings ? productsThat("unchecked").length : 0;
  const reasons = [
    only.length > 0 && `this report has only ${only.join(", ")}`,
    unchecked > 0 && [
      countLink(unchecked, "#products?show=unchecked", counted(unchecked, "product")),
      " not fully checked",
    ],
    gaps > 0 && countLink(gaps, "#gaps", counted(gaps, "open gap")),
    !isAboutFindings &&
      partialLists > 0 &&
      link("#blind-spots", `${counted(partialLists, "list")} of packages that may be incomplete`),
    leftOut > 0 && link("#blind-spots", `${counted(leftOut, "retired or superseded document")} left out`),
  ].filter(Boolean);
  return (
    reasons.length > 0 &&
    element("p.card.edged.warn.caveat", element("strong", "There may be more: "), spaced(reasons, ", "), ".")
  );
}
