// The list of products, and one product with its releases, findings, licences and quality.

const LICENCES_NAMED = 12;
const PRODUCT_FILTERS = {
  "": ["All products", () => true],
  attention: ["Products with open findings", (files) => files.some((file) => openIn(file).length)],
  unchecked: ["Products that were not fully checked", (files) => checkedState(files) !== "full"],
  unsigned: ["Products with an unsigned document", (files) => files.some((file) => !file.signers?.length)],
  incomplete: [
    "Products whose SBOM lacks an NTIA element",
    (files) => files.some((file) => file.meets?.["ntia-2021"] === false),
  ],
};
const ELEMENT_NAMES = { license: "licence", generationContext: "generation context" };
const STANDARD_NAMES = { "ntia-2021": "NTIA 2021", "cisa-2025": "CISA 2025" };

/** Each product's current files, the one with the most urgent finding first. */
const products = once(() => {
  const urgency = (files) => Math.min(...files.map((file) => openIn(file)[0]?.claim.rank ?? 2 ** 31));
  return [
    ...groupBy(
      currentFiles().filter((file) => !file.isLoose),
      (file) => file.product,
    ).values(),
  ]
    .map((files) => [urgency(files), files])
    .sort(([one], [other]) => one - other)
    .map(([, files]) => files);
});
const productsThat = (show) => products().filter((PRODUCT_FILTERS[show] ?? PRODUCT_FILTERS[""])[1]);

routes.products = ({ show = "" }) => {
  const rows = productsThat(show);
  const titles = Object.fromEntries(Object.entries(PRODUCT_FILTERS).map(([name, [title]]) => [name, title]));
  if (!data().hasQuality) delete titles.incomplete;
  return drawn(
    "products",
    element("h1", titles[show] ?? titles[""]),
    productsListing(rows, { controls: choice("show", "Which products", titles) }),
  );
};

function productsListing(rows, more) {
  const signers = (files) =>
    spaced(
      [
        distinct(files.flatMap((file) => file.signers ?? [])).join(", "),
        files.some((file) => !file.signers?.length) && element("span.warn.toned", "no trusted signature"),
      ],
      ", ",
    );
  return listing({
    total: counted(rows.length, "product"),
    kind: "products",
    header: ["Product", "Releases", "Signed by", "Open findings"],
    rows,
    cells: (files) => [
      productLink(files[0].product),
      distinct(files.map((file) => file.version ?? "no version")).join(", "),
      signers(files),
      health(files, { product: files[0].product }),
    ],
    ...more,
  });
}

function checkedFacts(file) {
  const facts = [
    health([file], { document: file.key }),
    file.checkedBy?.map((number) => note(data().sentences[number])),
  ];
  return file.checked || facts[0].length ? facts : "It adds no open finding.";
}

function licenceLinks(file) {
  const counts = [...licenceCounts([file])].sort(([, one], [, other]) => other - one);
  const items = counts.map(([licence, number]) =>
    element(
      "li",
      countLink(number, address("packages", { document: file.key, licence }), [
        element("span.licence", licence || "None stated"),
        " ",
        element("b", figure(number)),
      ]),
    ),
  );
  const isLong = items.length > LICENCES_NAMED;
  return [
    element(isLong ? "ul.chips.folded" : "ul.chips", items),
    isLong && element("button.unfold", { type: "button" }, `Show all ${items.length} licences`),
  ];
}

function qualityFacts(file) {
  const verdicts = Object.entries(STANDARD_NAMES).map(([standard, name]) =>
    file.meets[standard] ? badge(`Meets ${name}`, "good") : badge(`Falls short of ${name}`, "warn"),
  );
  const lacking = (file.missing ?? []).map(([name, number]) =>
    element(
      "span.lack",
      (ELEMENT_NAMES[name] ?? name) + (number ? ` (${figure(number)} of ${figure(file.described)})` : ""),
    ),
  );
  return [spaced(verdicts), lacking.length > 0 && note("Lacks: ", spaced(lacking, ", "))];
}

function documentCard(file) {
  const held = packagesOfFile(file);
  const facts = {
    File: [element("span.input", file.input), note(`${file.format}, `, element("code", file.hash))],
    ...(file.leftOut
      ? { Contents: ["Left out. ", element("code", "ingest-kit report --all"), " includes it."] }
      : {
          Findings: checkedFacts(file),
          Packages: [
            countLink(held, address("packages", { document: file.key }), counted(held, "package")),
            file.linked?.map((part) => note(`with those of ${part.input}, which it links to`)),
          ],
          Licences: held > 0 && licenceLinks(file),
          Quality: file.meets
            ? qualityFacts(file)
            : file.isSbom &&
              note(
                "Not judged in a report of this size. One of this product alone does it: ",
                element("code", "ingest-kit report REF"),
              ),
        }),
  };
  return element(
    "article.card.document",
    element("h3", file.version ?? "No version", " ", standingBadges(file), " ", element("span.note", signedBy(file))),
    element(
      "dl",
      Object.entries(facts)
        .filter(([, fact]) => fact)
        .map(([name, fact]) => [element("dt", name), element("dd", fact)]),
    ),
  );
}

routes.product = ({ name, state }) => {
  const files = filesByProduct().get(name);
  if (!files)
    return drawn(
      "products",
      element("h1", "This report has no such product"),
      element("p.lead", link("#products", "All products")),
    );
  const current = files.filter((file) => !file.leftOut);
  const findings = findingsWhere({ product: name, state }),
    cleared = findingsWhere({ product: name, state: "overruled" }).length;
  const clearedLink =
    cleared > 0 &&
    countLink(cleared, address("findings", { product: name, state: "overruled" }), `${figure(cleared)} overruled`);
  const { shown, links } = isPrinting ? { shown: files, links: [] } : paged(files, "releases");
  return drawn(
    "products",
    element("p.kicker", link("#products", "Products")),
    element("h1", name),
    element("p.lead", spaced([health(current, { product: name }), clearedLink])),
    element("section", element("h2", "Releases"), shown.map(documentCard), element("div.pager", links)),
    (findings.length > 0 || cleared > 0 || state) &&
      element("section", element("h2", "Findings"), findingsListing(findings, { controls: stateChoice() })),
  );
};

routes.licences = () => {
  const counts = new Map();
  for (const files of groupBy(currentFiles(), (file) => file.product).values()) {
    for (const name of licenceCounts(files).keys()) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const rows = [...counts].sort(([name, one], [otherName, other]) => other - one || (name < otherName ? -1 : 1));
  return drawn(
    "licences",
    element("h1", "Licences"),
    element("p.lead", "As each product's own documents state them. A choice of licences counts under each."),
    listing({
      total: counted(rows.length, "entry", "entries"),
      header: ["Licence", "Stated in"],
      rows,
      cells: ([licence, number]) => [
        licence || "None stated",
        countLink(number, address("licence", { name: licence }), counted(number, "product")),
      ],
    }),
  );
};
