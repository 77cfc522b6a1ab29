// The searchable tables. Their rows come from kit/report/data.py, and reach the page only as text nodes.
"use strict";

const PAGE_ROWS = 20;
const MOST_PRINTED_ROWS = 1000;
const ITEMS_SHOWN = 3;
const STATUSES = {
  rejected: ["Rejected", "bad"],
  accepted_with_warnings: ["With warnings", "warn"],
  accepted: ["Accepted", "good"],
  skipped: ["Skipped", "muted"],
};
const STATES = { open: ["Open", "bad"], overruled: ["Overruled", "good"], statement: ["Statement only", "muted"] };

const rowsOf = (name) => JSON.parse(document.getElementById(`${name}-data`).textContent);
const formatted = (number) => number.toLocaleString("en-US");
const shortDigests = (text) => text.replace(/([0-9a-f]{12})[0-9a-f]{52}/g, "$1…");
const searchText = (...parts) => parts.flat().join("\n").toLowerCase();

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children.flat().filter(Boolean));
  return made;
}

const note = (text) => text && element("span", "note", text);
const badge = ([label, tone]) => element("span", `badge ${tone}`, label);

function button(className, text, label, action) {
  const made = element("button", className, text);
  made.type = "button";
  if (label) made.setAttribute("aria-label", `${text}: ${label}`);
  made.addEventListener("click", action);
  return made;
}

/** The first items, those that the search hit before others, and a button for the rest. */
function few(items, words, separator = ", ") {
  const isHit = (item) => words.some((word) => item.toLowerCase().includes(word));
  const shown = [...items.filter(isHit), ...items.filter((item) => !isHit(item))].slice(0, ITEMS_SHOWN);
  const made = element("span", "", shown.join(separator));
  if (items.length > shown.length) {
    made.append(" ", button("link", `and ${formatted(items.length - shown.length)} more`, "", () => {
      made.textContent = items.join(separator);
      made.tabIndex = -1;
      made.focus();
    }));
  }
  return made;
}

/** Lists of documents are written as steps from one number to the next. */
function documentsIn(steps) {
  let number = 0;
  return new Set(steps.map((step) => (number += step)));
}

function holds(steps, wanted) {
  let number = 0;
  return steps.some((step) => (number += step) === wanted);
}

/** One table with its search, filter, order and pages. Only the page in view is ever in the DOM. */
class Listing {
  constructor(name, { rows, columns, matches, choiceOf, printedRows }) {
    Object.assign(this, { name, rows, columns, matches, choiceOf, printedRows });
    this.section = document.getElementById(name);
    const part = (selector) => this.section.querySelector(`.listing ${selector}`);
    [this.search, this.choice, this.chip, this.body, this.status] =
      ["input", "select", ".scope", "tbody", "[role=status]"].map(part);
    this.turns = this.section.querySelectorAll("[data-turn]");
    this.headers = columns.map((column) => this.header(column));
    part("thead").append(element("tr", "", this.headers));

    this.search.addEventListener("input", () => this.filter());
    this.choice.addEventListener("change", () => this.filter());
    this.chip.addEventListener("click", () => {
      this.scope = null;
      this.filter();
      this.search.focus();
    });
    for (const turn of this.turns) turn.addEventListener("click", () => this.turn(Number(turn.dataset.turn)));
    addEventListener("beforeprint", () => this.drawForPaper());
    addEventListener("afterprint", () => this.draw());
    this.filter();
    this.section.querySelector(".listing").hidden = false;
  }

  header(column) {
    const cell = element("th", column.numeric && "number");
    cell.scope = "col";
    cell.style.width = column.width ?? "";
    cell.append(column.key ? button("", column.label, "", () => this.sort(column, cell)) : column.label);
    return cell;
  }

  sort({ key, numeric }, header) {
    const current = header.getAttribute("aria-sort");
    const sign = (current ? current === "ascending" : numeric) ? -1 : 1;
    for (const other of this.headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    this.rows.sort((one, other) => sign * ((key(one) > key(other)) - (key(one) < key(other))));
    this.filter();
  }

  /** Go to this table, with a view of its own. A scope is `{label, test}`. */
  reveal({ search = "", choice = "*", scope = null }) {
    this.search.value = search;
    this.choice.value = choice;
    this.scope = scope;
    this.filter();
    this.section.querySelector("h2").focus({ preventScroll: true });
    this.section.scrollIntoView();
  }

  filter() {
    // A purl's qualifiers are not kept, and versions and Maven groups are words of their own.
    const typed = this.search.value.toLowerCase().replace(/(pkg:\S+?)[?#]\S*/g, "$1");
    this.words = typed.split(/[\s@:]+/).filter(Boolean);
    const { words, scope } = this, choice = this.choice.value;
    this.narrowing = [words.length && `“${this.search.value}”`, choice !== "*" && choice, scope?.label].filter(Boolean);
    this.found = !this.narrowing.length ? this.rows : this.rows.filter((row) =>
      (choice === "*" || this.choiceOf(row) === choice)
      && words.every((word) => this.matches(row, word))
      && (!scope || scope.test(row)));
    this.chip.hidden = !scope;
    this.chip.textContent = scope?.label ?? "";
    this.chip.setAttribute("aria-label", `Remove the filter: ${this.chip.textContent}`);
    this.first = 0;
    this.draw();
  }

  canTurn(pages) {
    const first = this.first + pages * PAGE_ROWS;
    return first >= 0 && first < this.found.length;
  }

  turn(pages) {
    if (!this.canTurn(pages)) return;
    this.first += pages * PAGE_ROWS;
    this.draw();
  }

  drawForPaper() {
    this.draw(0, this.narrowing.length ? MOST_PRINTED_ROWS : this.printedRows);
  }

  draw(first = this.first, count = PAGE_ROWS) {
    const shown = this.found.slice(first, first + count);
    const cell = (row) => (column) => element("td", column.numeric && "number", column.cell(row, this.words));
    this.body.replaceChildren(...shown.map((row) => element("tr", "", this.columns.map(cell(row)))));
    const place = shown.length
      ? `${formatted(first + 1)} to ${formatted(first + shown.length)} of ${formatted(this.found.length)}`
      : `No ${this.name}`;
    this.status.textContent = this.narrowing.length
      ? `${place} matching ${this.narrowing.join(", ")} (${formatted(this.rows.length)} in all)`
      : place;
    // Not `disabled`, which would take the focus away from somebody who has paged to the end.
    for (const turn of this.turns) turn.setAttribute("aria-disabled", !this.canTurn(Number(turn.dataset.turn)));
  }
}

const listings = {};

function documentsColumn(labelOf) {
  const cell = (row) => button("link", formatted(row.documents.length), `list files with ${labelOf(row)}`, () => {
    const holders = documentsIn(row.documents);
    listings.files.reveal({ scope: { label: `With ${labelOf(row)}`, test: (file) => holders.has(file.document) } });
  });
  return { label: "Documents", width: "8em", numeric: true, key: (row) => row.documents.length, cell };
}

function contentsColumn(label, width, field, listing) {
  function cell(file) {
    if (!file[field]) return file[field] === 0 && "0";
    const scope = { label: `In ${file.name}`, test: (row) => holds(row.documents, file.document) };
    return button("link", formatted(file[field]), `list ${listing} in ${file.name}`, () => listings[listing].reveal({ scope }));
  }
  return { label, width, numeric: true, key: (file) => file[field] ?? -1, cell };
}

function fileListing() {
  const rows = rowsOf("files").map((file) => ({ codes: [], signers: [], product: "", ...file }));
  const signedBy = (file) => file.signers.join(", ") || (file.format ? "unverified" : "");
  for (const f of rows) f.text = searchText(f.name, f.id, f.product, f.format, f.reason, f.codes, signedBy(f));
  const verdictOrder = Object.keys(STATUSES);
  return new Listing("files", {
    rows,
    printedRows: MOST_PRINTED_ROWS,
    matches: (file, word) => file.text.includes(word),
    choiceOf: (file) => file.status,
    columns: [
      { label: "File", key: (file) => file.name, cell: (file) => [file.name, note(file.reason ?? file.format)] },
      {
        label: "Verdict",
        width: "10.5em",
        key: (file) => verdictOrder.indexOf(file.status),
        cell: (file) => [badge(STATUSES[file.status]), note(file.codes.join(" "))],
      },
      { label: "Product", width: "17%", key: (file) => file.product, cell: (file) => shortDigests(file.product) },
      { label: "Signer", width: "10%", key: signedBy, cell: signedBy },
      contentsColumn("Components", "9em", "components", "packages"),
      contentsColumn("Vulns", "5.5em", "vulnerabilities", "vulnerabilities"),
      { label: "ID", width: "10em", cell: (file) => file.id && element("code", "whole", file.id.slice(0, 15)) },
    ],
  });
}

function vulnerabilityListing() {
  const rows = rowsOf("vulnerabilities");
  for (const v of rows) v.text = searchText(v.id, v.aliases, v.packages, v.marks, STATES[v.state][0]);
  const partly = (v) => v.open && v.open < v.documents.length && `in ${formatted(v.open)} of ${formatted(v.documents.length)} documents`;
  return rows.length && new Listing("vulnerabilities", {
    rows,
    printedRows: 100,
    matches: (v, word) => v.text.includes(word),
    choiceOf: (v) => v.severity,
    columns: [
      { label: "Vulnerability", width: "17%", key: (v) => v.id, cell: (v, words) => [v.id, note(few(v.aliases, words))] },
      { label: "Severity", width: "8em", key: (v) => v.rank, cell: (v) => badge([v.severity, v.severity]) },
      { label: "Packages", cell: (v, words) => few(v.packages, words) },
      { label: "Fixed in", width: "16%", cell: (v) => few(v.fixes, [], "; ") },
      {
        label: "State",
        width: "22%",
        key: (v) => v.state,
        cell: (v, words) => [badge(STATES[v.state]), note(partly(v)), note(few(v.marks, words, "; "))],
      },
      documentsColumn((v) => v.id),
    ],
  });
}

function packageListing() {
  const { families, licenses } = rowsOf("packages");
  const terms = licenses.map((shown) => ({ shown, text: shown.toLowerCase() }));
  const rows = [];
  for (const [name, purl, versions, licensed, documents] of families) {
    const family = { name, purl, ecosystem: purl.slice("pkg:".length).split("/")[0], order: name.toLowerCase() };
    family.text = searchText(name, purl, decodeURIComponent(purl));
    versions.forEach((version, at) => rows.push({ family, version, terms: terms[licensed[at]], documents: documents[at] }));
  }
  return new Listing("packages", {
    rows,
    printedRows: PAGE_ROWS,
    matches: (p, word) => p.family.text.includes(word) || p.version.toLowerCase().includes(word) || p.terms.text.includes(word),
    choiceOf: (p) => p.family.ecosystem,
    columns: [
      { label: "Package", width: "24%", key: (p) => p.family.order, cell: (p) => p.family.name },
      { label: "Version", width: "14%", cell: (p) => p.version },
      { label: "Package URL", key: (p) => p.family.purl, cell: (p) => element("code", "", p.family.purl) },
      { label: "Licences", width: "18%", key: (p) => p.terms.text, cell: (p) => p.terms.shown },
      documentsColumn((p) => `${p.family.name} ${p.version}`.trim()),
    ],
  });
}

listings.files = fileListing();
listings.vulnerabilities = vulnerabilityListing();
listings.packages = packageListing();
for (const link of document.querySelectorAll("a[data-choice], a[data-search]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    listings.files.reveal(link.dataset);
  });
}
