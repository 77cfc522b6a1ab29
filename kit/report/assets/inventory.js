// The page's data, and the lists that views and counts share. No fact is decided here: each comes with its document.

function once(make) {
  let made;
  return () => (made ??= make());
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item),
      group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const distinct = (values) => [...new Set(values)];
const productCount = (found) => new Set(found.map(({ file }) => file.product)).size;

const data = once(() => {
  const parsed = JSON.parse(byId("data").textContent);
  parsed.claims.forEach((claim, number) => (claim.rank = parsed.ranks[number]));
  for (const file of parsed.documents) {
    file.key = `${file.hash.slice(3, 15)}:${file.input}`;
    file.parts = [{ packages: file.packages ?? [] }, ...(file.linked ?? [])];
    for (const { packages } of file.parts) for (let i = 1; i < packages.length; i++) packages[i] += packages[i - 1];
  }
  return parsed;
});
const currentFiles = once(() => data().documents.filter((file) => !file.leftOut));
const filesByProduct = once(() => groupBy(data().documents, (file) => file.product));
const fileByKey = (key) => data().documents.find((file) => file.key === key);

/** Most urgent first. */
const allFindings = once(() => {
  const { claims, affected, paths } = data(),
    byRank = claims.map(() => []);
  for (const file of currentFiles()) {
    const numbers = file.findings ?? [];
    for (let i = 0; i < numbers.length; i += 3) {
      const claim = claims[numbers[i]];
      byRank[claim.rank].push({ file, claim, label: affected[numbers[i + 1]], path: paths[numbers[i + 2]] });
    }
  }
  return byRank.flat();
});
const openByFile = once(() =>
  groupBy(
    allFindings().filter(({ claim }) => claim.state === "open"),
    ({ file }) => file,
  ),
);
const openIn = (file) => openByFile().get(file) ?? [];
const filesThatWarn = once(() => new Set(findingsWhere({ state: "statement" }).map(({ file }) => file)));

const FINDING_FILTERS = {
  severity: ({ claim }, value) => claim.severity === value,
  exploited: ({ claim }, value) => Boolean(claim.exploited) === (value === "yes"),
  id: ({ claim }, value) => claim.id === value,
  fix: ({ claim }, value) => (claim.fix ?? "") === value,
  uncertain: ({ claim }, value) => Boolean(claim.uncertain) === (value === "yes"),
  package: ({ label }, value) => label === value,
  product: ({ file }, value) => file.product === value,
  document: ({ file }, value) => file.key === value,
};

function findingsWhere(filters) {
  const tests = Object.entries(FINDING_FILTERS).filter(([name]) => filters[name] != null);
  return allFindings().filter(
    (finding) =>
      (filters.state === "all" || finding.claim.state === (filters.state ?? "open")) &&
      tests.every(([name, test]) => test(finding, filters[name])),
  );
}

function packageOf(number) {
  const { families, versions, licenses, family, version, stated } = data().packages;
  const [name, purl, furtherNames] = families[family[number]],
    [texts, licences] = licenses[stated[number]];
  const [at, ...otherVersions] = [versions[version[number]]].flat();
  return { name, purl, furtherNames, version: at, otherVersions, texts, licences, label: at ? `${name} ${at}` : name };
}

function packagesStating(fits) {
  const { licenses, stated } = data().packages,
    fitting = licenses.map(fits);
  return (number) => fitting[stated[number]];
}

const packagesUnder = (licence) => packagesStating(([, names]) => (licence ? names.includes(licence) : !names.length));

/** Each of the files that holds a package which passes the test, with the part of it that lists each. */
function holdings(files, test) {
  const passing = new Uint8Array(data().packages.family.length);
  for (let number = 0; number < passing.length; number++) passing[number] = test(number) ? 1 : 0;
  if (!passing.includes(1)) return [];
  const holds = (number) => passing[number];
  return files
    .filter((file) => file.parts.some((part) => part.packages.some(holds)))
    .map((file) => ({
      file,
      held: () => file.parts.flatMap((part) => part.packages.filter(holds).map((number) => ({ number, part }))),
    }));
}

/** For each licence that the files' packages state, how many packages do. The empty name stands for none. */
function licenceCounts(files) {
  const { licenses, stated } = data().packages,
    byStated = new Map(),
    counts = new Map();
  for (const file of files) {
    for (const part of file.parts)
      for (const number of part.packages) byStated.set(stated[number], (byStated.get(stated[number]) ?? 0) + 1);
  }
  for (const [number, packages] of byStated) {
    const names = licenses[number][1];
    for (const name of names.length ? names : [""]) counts.set(name, (counts.get(name) ?? 0) + packages);
  }
  return counts;
}
