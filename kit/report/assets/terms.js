// What answers to the text in the search box. The tests hold each reading to `find`.

const ARCHIVE_ENDING = /\.(?:[jwera]ar|[hj]pi|whl|egg|gem|crate|nupkg|rpm|deb|apk|zip|tgz|tar(?:\.\w+)?|dll|exe)$/;
/** A shorter word stands inside too many others. */
const TELLING_LENGTH = 4;

/** The text itself, and each id in it, as it may be pasted from a list or from a PDF. */
function idsIn(text) {
  const whole = plain(text).replace(/[\u2010-\u2015\u2212]/g, "-");
  return distinct([whole, ...(whole.match(/\b(?:cve-\d+-\d+|ghsa(?:-\w{4}){3}|[a-z]{2,}-\d{4}[-:][\w-]+)/g) ?? [])]);
}

const byPlainName = (pairs) => new Map(pairs.map(([name, values]) => [plain(name), values]));
const aliases = once(() => byPlainName(data().aliases));
const advised = once(() => byPlainName(data().advised));
const namesMeant = (text) => idsIn(text).flatMap((id) => [id, ...(aliases().get(id) ?? []).map(plain)]);

/** The CSAF advisories that name the vulnerability and do not clear it. */
const advisoriesAbout = (text) => distinct(namesMeant(text).flatMap((name) => advised().get(name) ?? []));

/** The findings with this id or a true alias of it or, if there are none, those whose ids start with the text. */
function findingsNamed(text) {
  const [wanted] = idsIn(text),
    names = new Set(namesMeant(text)),
    claims = data().claims;
  for (const one of claims) one.plainNames ??= [one.id, ...(one.aliases ?? []), ...(one.related ?? [])].map(plain);
  const answering = (fits) => new Set(claims.filter((claim) => claim.plainNames.some(fits)));
  let found = answering((name) => names.has(name));
  // A whole id that nothing has must not be answered with a longer one.
  if (!found.size && /\d|^ghsa/.test(wanted) && /^[a-z]+-/.test(wanted) && !/^cve-\d{4}-\d{4}/.test(wanted)) {
    found = answering((name) => name.startsWith(wanted));
  }
  return found.size ? allFindings().filter(({ claim }) => found.has(claim)) : [];
}

const asPypi = (name) => name.replace(/[_.]/g, "-");
const unescaped = (text) => text.replace(/%[2-7][0-9a-f]/g, decodeURIComponent);
const familyNames = once(() => data().packages.families.map(([name, , further]) => `\n${plain(name)}\n${further}\n`));
const foldedNames = once(() => familyNames().map(asPypi));
const lastSegment = (name) => name.split(/[/:]/).at(-1);

/** Whether a family, given by its number, has a name, or a name that holds this one. */
function nameTest(name, isExact) {
  const { families } = data().packages,
    [names, folded] = [familyNames(), foldedNames()];
  const spellings = distinct([name, name.replace(":", "/")]).map((one) => (isExact ? `\n${one}\n` : one)),
    loose = spellings.map(asPypi);
  return (family) =>
    loose.some((one) => folded[family].includes(one)) &&
    (!isExact || families[family][1].startsWith("pkg:pypi/") || spellings.some((one) => names[family].includes(one)));
}

/** As in `find`, a package without a purl answers by its name, and only npm needs the namespace. */
function purlTest(wanted, isExact) {
  const [type, ...path] = unescaped(wanted).slice("pkg:".length).split("/");
  const hasName = nameTest(path.at(-1) ?? "", isExact),
    hasPath = nameTest(path.join("/"), isExact);
  return (family) => {
    if (!hasName(family)) return false;
    const [, purl] = data().packages.families[family];
    if (!purl || purl.startsWith("pkg:generic/")) return true;
    if (path.length > 1) return hasPath(family);
    return purl.startsWith(`pkg:${type}/`) && !(type === "npm" && purl.split("/").length > 2);
  };
}

/** Each way to take the text as a name or a purl, and perhaps a version. */
function namesAndVersions(text) {
  const whole = wordsOf(text).join(" ");
  if (whole.startsWith("pkg:")) {
    const [, name, at] = whole.replace(/[?#].*/, "").match(/^(.*?)(?:(?<=[^/])[@ ]([^/@]+))?$/);
    return [[name, at && unescaped(at)]];
  }
  const stem = ARCHIVE_ENDING.test(whole) ? whole.replace(ARCHIVE_ENDING, "").replace(/.*[/\\]/, "") : whole;
  const joints = stem.matchAll(/(?<=[^/ ])(?:(?: ?@ ?| )(?=[^/@ ]+$)|:(?=v?\d[^/ ]*$)|[-_](?=v?\d+\.\d\S*$))/g);
  const parted = [...joints].map(({ 0: joint, index }) => [stem.slice(0, index), stem.slice(index + joint.length)]);
  return [...distinct([whole, stem || whole]).map((name) => [name]), ...parted];
}

/** 2.14 finds 2.14.1 and not 2.140. A package whose version is not known may be at any. */
function versionTest(wanted) {
  const bare = (version) => plain(version).replace(/^(?:\d+:)?(?:(?:v|go)(?=\d))?/, "");
  const trimmed = (version) => version.replace(/(?:\.0)+(?=$|[-+~])/, "");
  const starts = (version, start) => version.startsWith(start) && !/^\d\d/.test(version.slice(start.length - 1));
  const start = bare(wanted).replace(/\.x$/, ""),
    isNumber = (version) => /^\d/.test(version);
  return (stated) => {
    const versions = [stated].flat().filter(Boolean).map(bare);
    return (
      versions.some((one) => starts(one, start) || trimmed(one).split(/[-+~]/)[0] === trimmed(start)) ||
      (isNumber(start) && !versions.some(isNumber))
    );
  };
}

/** A test of packages by number. Unless `isExact`, a name need only hold each word of the one that was typed. */
function packagesNamed(text, isExact) {
  const { families, versions, family, version } = data().packages;
  const tests = namesAndVersions(text).map(([name, at]) => {
    const parts = name.startsWith("pkg:")
      ? [purlTest(name, isExact)]
      : (isExact ? [name] : name.split(" ")).map((part) => nameTest(part, isExact));
    const fits = families.map((_, number) => parts.every((test) => test(number))),
      isAt = at ? versionTest(at) : () => true;
    return (number) => fits[family[number]] && isAt(versions[version[number]]);
  });
  return (number) => tests.some((test) => test(number));
}

/** Those that may be meant, though they do not answer: at another version, or under a name like that one. */
function packagesNear(text) {
  const names = namesAndVersions(text).map(([name]) => asPypi(lastSegment(unescaped(name))));
  const wordsIn = (name) => name.match(/[\p{L}\d]+/gu) ?? [];
  const isTelling = (word) => word.length >= TELLING_LENGTH && /\D/.test(word);
  // A package's name starts with its project. In prose, the project may stand anywhere.
  const isProse = names.at(-1).includes(" "),
    words = wordsIn(names.at(-1))
      .slice(0, isProse ? undefined : 1)
      .filter(isTelling);
  const sharesWord = (word, name) =>
    name === word || ((isProse || name.includes(" ")) && wordsIn(lastSegment(name)).includes(word));
  const fits = foldedNames().map(
    (all) =>
      names.some((name) => name && all.includes(name.length < TELLING_LENGTH ? `\n${name}` : name)) ||
      words.some((word) => all.includes(word) && all.split("\n").some((name) => sharesWord(word, name))),
  );
  const { family } = data().packages,
    [isSame, isLike] = [true, false].map((isExact) => packagesNamed(text, isExact));
  return (number) => (fits[family[number]] || isLike(number)) && !isSame(number);
}

/** The site's SPDX ids that a licence's name, abbreviation or URL stands for. */
function licenceIdsNamed(text) {
  const { filler, abbreviations, ids } = data().packages.spellings,
    name = plain(text);
  // Whoever looks for expat or apache2 does not want all that is under MIT or Apache-2.0.
  if (/^\p{L}+\d?$/u.test(name)) return [];
  const url = name.match(/^(?:https?:\/\/|(?=www\.))(?:www\.)?(\S+?)(?:\.(?:html?|txt|php|md|json|en)|\/)*$/)?.[1];
  const words = (some) => some.replace(/v\.?(?=\d)/g, " ").match(/\d+(?:\.\d+)*|\p{L}+|\+/gu) ?? [];
  const long = words(url?.split("/").at(-1) ?? name.replace("gnu public", "general public"))
    .filter((word) => !filler.includes(word))
    .map((word) => word.replace(/\.0$/, ""))
    .join(" ");
  const short = abbreviations.reduce((all, [form, to]) => all.replace(new RegExp(`\\b(?:${form})\\b`, "g"), to), long);
  const key = distinct(short.split(" ")).join(" ");
  const found = [url, key, key.replace(" +", "")].find((one) => Object.hasOwn(ids, one));
  return found ? ids[found].filter((id) => !(name.includes("only") && id.endsWith("-or-later"))) : [];
}

/** By its id, or by whole words, so that GPL finds no LGPL, and however a version is joined on: GPLv3 is GPL-3. */
function packagesLicensedLike(text) {
  const words = (name) =>
    ` ${
      plain(name)
        .replace(/v(?=\d)/g, " ")
        .match(/\p{L}+|\d+/gu)
        ?.join(" ") ?? name
    } `;
  const wanted = words(text),
    ids = licenceIdsNamed(text);
  return packagesStating((lists) => lists.flat().some((one) => ids.includes(one) || words(one).includes(wanted)));
}
