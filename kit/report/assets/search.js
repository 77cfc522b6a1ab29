// Searches, which answer with products, and the packages of one document.

/** A range, a glob, a list, a CPE or a hash. That nothing is found for one says nothing. */
const ONLY_FOR_FIND = /[<>=≤≥*,;|[]|[\s@][~^(]|^(?!pkg:).*\?|^cpe:|[0-9a-f]{32}/;
const PACKAGES_NAMED = 4;
const PACKAGES_SEARCHED_AT_ONCE = 20000;
const TYPING_PAUSE_MS = 200;

function packageFacts({ number, part }, file) {
  const { name, version, otherVersions, purl, texts, label } = packageOf(number);
  const open = openIn(file).filter((finding) => finding.label === label);
  return {
    name: [
      element("span.package", breakable(name || "No name"), " ", element("b", version ?? "")),
      " ",
      severityLinks(open, { document: file.key, package: label }),
    ],
    licences: element("span.licences", texts.join("; ") || "no licence stated"),
    where: spaced(
      [
        otherVersions.length ? `also given as ${otherVersions.join(" and ")}` : !version && "no version stated",
        purl,
        part.input && `listed in ${part.input}`,
        part.doubt && "the link to that file is in doubt",
      ],
      ", ",
    ),
  };
}

/** A row for each product, with what each of its documents holds. `filters` lead to the same packages of one. */
function holdersListing(found, filters, key) {
  const rows = [...groupBy(found, ({ file }) => file.product).values()];
  const holding = ({ file, held }) => {
    const all = held(),
      shown = isPrinting ? all : all.slice(0, PACKAGES_NAMED);
    return element(
      "div.holding",
      element("div", origin(file), file.checked in DOUBTS && badge(DOUBTS[file.checked], "warn")),
      element(
        "ul",
        shown
          .map((one) => packageFacts(one, file))
          .map(({ name, licences, where }) => element("li", name, note(licences, where && `, ${where}`))),
        all.length > shown.length &&
          element(
            "li",
            countLink(
              all.length,
              address("packages", { document: file.key, ...filters }),
              `All ${counted(all.length, "package")}`,
            ),
          ),
      ),
    );
  };
  return listing({
    total: counted(rows.length, "product"),
    header: ["Product, and what it contains"],
    rows,
    key,
    cells: (files) => [files.map(holding)],
  });
}

const subject = (found, one, several) =>
  `${counted(productCount(found), "product")} ${productCount(found) === 1 ? one : several}`;

/** What the text may mean, each with its answer and its list. The likeliest comes first. */
function readings(q) {
  const same = holdings(currentFiles(), packagesNamed(q, true)),
    similar = same.length ? [] : holdings(currentFiles(), packagesNamed(q, false));
  const findings = findingsNamed(q),
    open = findings.filter(({ claim }) => claim.state === "open");
  const licensed = holdings(currentFiles(), packagesLicensedLike(q));
  const named = products().filter(([file]) => plain(file.product).includes(plain(q)));
  return [
    findings.length > 0 && {
      kind: "findings",
      answer: open.length
        ? `${q} is open in ${counted(productCount(open), "product")}`
        : findings.some(({ claim }) => claim.state === "statement")
          ? `VEX statements do not clear ${q}`
          : `Every known finding of ${q} is overruled`,
      list: findingsListing(findings, { key: "findings" }),
    },
    same.length > 0 && {
      kind: "packages",
      answer: `${subject(same, "contains", "contain")} ${q}`,
      list: holdersListing(same, { q }, "page"),
    },
    licensed.length > 0 && {
      kind: "licences",
      answer: `${subject(licensed, "states", "state")} a licence that fits “${q}”`,
      list: holdersListing(licensed, { licensed: q }, "licences"),
    },
    named.length > 0 && {
      kind: "products",
      answer: `${counted(named.length, "product")} with “${q}” in the name`,
      list: productsListing(named, { key: "products" }),
    },
    similar.length > 0 && {
      kind: "packages",
      answer: `${subject(similar, "contains", "contain")} a package with “${q}” in its name`,
      list: holdersListing(similar, { q, like: "yes" }, "page"),
    },
  ].filter(Boolean);
}

/** Under an answer they are a link, and in the place of one a list. */
function nearMisses(q, isListed) {
  const near = holdings(currentFiles(), packagesNear(q));
  if (!near.length) return null;
  const answer = `${subject(near, "contains", "contain")} a package like “${q}”, by another name or at another version`;
  return isListed
    ? { kind: "near", answer, list: holdersListing(near, { q, like: "near" }, "page") }
    : element("p.near", countLink(productCount(near), address("search", { q, like: "near" }), answer));
}

routes.search = ({ q: typed = "", like }) => {
  if (!plain(typed)) return byId("overview");
  const q = typed.trim(),
    near = like && nearMisses(q, true),
    found = near ? [near] : readings(q),
    advisories = advisoriesAbout(q);
  const nothing = ONLY_FOR_FIND.test(plain(q))
    ? `This page cannot search for “${q}”`
    : `No product is known to have “${q}”`;
  const section = ({ kind, answer, list }, i) =>
    element("section", { "data-kind": kind }, element(i ? "h2" : "h1", answer), list);
  return drawn(
    "",
    found.length
      ? [found.map(section), !near && nearMisses(q, false)]
      : [element("h1", nothing), [nearMisses(q, true)].filter(Boolean).map((one) => section(one, 1))],
    advisories.length > 0 &&
      element(
        "p.card.edged.warn.advised",
        element("strong", "A CSAF advisory names it: "),
        `${advisories.join(", ")}. It may be about a product that goes by another name here. `,
        element("code", "ingest-kit find"),
        " lists those that it names.",
      ),
    caveat(!found.length || found[0].kind === "findings"),
    element("p.note", "For version ranges, wildcards, hashes and CPEs, use ", element("code", "ingest-kit find"), "."),
  );
};

routes.licence = ({ name = "" }) =>
  drawn(
    "licences",
    element("p.kicker", link("#licences", "Licences")),
    element("h1", name ? `Products that state ${name}` : "Products with a package that states no licence"),
    holdersListing(holdings(currentFiles(), packagesUnder(name)), { licence: name }),
    caveat(false),
  );

routes.packages = ({ document: key, q, like, licence, licensed }) => {
  const file = fileByKey(key);
  if (!file) return routes.product({});
  const test = plain(q ?? "")
    ? like === "near"
      ? packagesNear(q)
      : packagesNamed(q, !like)
    : licensed
      ? packagesLicensedLike(licensed)
      : licence != null
        ? packagesUnder(licence)
        : () => true;
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const rows = (holdings([file], test)[0]?.held() ?? [])
    .map((one) => ({ ...one, label: packageOf(one.number).label }))
    .sort((one, other) => byName(one.label, other.label));
  const which = q
    ? ` ${like ? "like" : "named"} “${q}”`
    : licensed || licence
      ? ` under ${licensed || licence}`
      : licence === ""
        ? " that state no licence"
        : "";
  return drawn(
    "products",
    element("h1", `Packages${which}`),
    element("p.lead", origin(file), health([file], { document: file.key })),
    listing({
      total: counted(rows.length, "package"),
      header: ["Package", "Licences"],
      rows,
      cells: (one) => {
        const { name, licences, where } = packageFacts(one, file);
        return [[name, note(where)], licences];
      },
    }),
  );
};

let pendingSearch;

addEventListener("input", ({ target }) => {
  if (target.id !== "query") return;
  const search = () => {
    if (here().name !== "search") keepPlace();
    scrollTo(0, 0);
    refine(address("search", { q: target.value }), here().name !== "search");
  };
  clearTimeout(pendingSearch);
  // In a large report, searching at each key would hold up the typing.
  if (data().packages.family.length > PACKAGES_SEARCHED_AT_ONCE) pendingSearch = setTimeout(search, TYPING_PAUSE_MS);
  else search();
});
for (const type of ["DOMContentLoaded", "hashchange"]) {
  addEventListener(type, () => {
    clearTimeout(pendingSearch);
    const { name, filters } = here();
    byId("query").value = name === "search" ? (filters.q ?? "") : "";
  });
}
