// The frame of every report: the address says which view is shown, with which filters.
"use strict";

document.documentElement.classList.add("js");

const ROWS_PER_PAGE = 50;
const INVISIBLE = /[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/gu;
/** By the name in the address. Each takes the filters, and brings its part of the page in line with them. */
const routes = Object.create(null);
const byId = (id) => document.getElementById(id);
let isPrinting = false;

const figure = (number) => number.toLocaleString("en-US");
const counted = (number, one, several = `${one}s`) => `${figure(number)} ${number === 1 ? one : several}`;
const plain = (text) => text.normalize("NFC").trim().toLowerCase();
const wordsOf = (text) =>
  plain(text ?? "")
    .split(/\s+/)
    .filter(Boolean);
const visible = (text) => text.replace(INVISIBLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** An element, such as `span.note`. Strings become text, never markup. */
function element(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const made = document.createElement(name);
  if (classes.length) made.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) made.append(child);
    else if (typeof child === "string") made.append(visible(child));
    else if (child) for (const [attribute, value] of Object.entries(child)) made.setAttribute(attribute, value);
  }
  return made;
}

function address(name, filters = {}) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value != null)).toString();
  return query ? `#${name}?${query}` : `#${name}`;
}

function here() {
  const [name, query] = location.hash.slice(1).split(/\?(.*)/);
  return { name, filters: Object.fromEntries(new URLSearchParams(query)) };
}

/** A number that opens the list which it counts. */
const countLink = (number, href, text = figure(number)) => element("a", { href, "data-count": number }, text);
const setTotal = (line, number, ...text) => {
  line.replaceChildren(...element("p", text).childNodes);
  line.dataset.total = number;
  return line;
};

/** The part of a list that the address asks for, and links to the other parts. `key` names its page there. */
function paged(rows, key = "page") {
  const { name, filters } = here();
  const last = Math.max(1, Math.ceil(rows.length / ROWS_PER_PAGE));
  const page = Math.min(Math.max(1, parseInt(filters[key]) || 1), last);
  const start = (page - 1) * ROWS_PER_PAGE,
    shown = rows.slice(start, start + ROWS_PER_PAGE);
  const turn = (to, label) => element("a", { href: address(name, { ...filters, [key]: to }) }, label);
  const links =
    last === 1
      ? []
      : [
          element("span.note", `${figure(start + 1)} to ${figure(start + shown.length)} of ${figure(rows.length)}`),
          ...(page > 1 ? [turn(page - 1, "Previous")] : []),
          ...(page < last ? [turn(page + 1, "Next")] : []),
        ];
  return { shown, links };
}

/** Shows what the address names, and gives that element. */
function draw() {
  const { name, filters } = here();
  const first = document.querySelector(".view");
  const target = routes[name]?.(filters) ?? (byId(name)?.closest(".view") ? byId(name) : first);
  if (name !== "files") routes.files({});
  const view = target.closest(".view");
  for (const other of document.querySelectorAll(".view")) other.classList.toggle("shown", other === view);
  const links = [...document.querySelectorAll("nav a")];
  const current = [name, target.dataset.under, view.id]
    .map((id) => links.find((a) => a.hash === `#${id}`))
    .find(Boolean);
  for (const link of links) link.setAttribute("aria-current", link === current ? "page" : "false");
  document.title = `${document.querySelector(".brand strong").textContent}: ${view.querySelector("h1").textContent}`;
  return target;
}

/** For a control that is being used: the focus stays in it. Keystrokes share one entry of the browser's history. */
function refine(href, isNewEntry) {
  history[isNewEntry ? "pushState" : "replaceState"]({ top: scrollY }, "", href);
  const target = draw();
  byId("announcer").textContent = (target.querySelector(".total") ?? target.querySelector("h1")).textContent;
}

function arrive(event) {
  const target = draw();
  if (event) {
    const heading = target.querySelector("h1, h2");
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
  }
  if (history.state) scrollTo(0, history.state.top);
  else if (target.matches(".view")) scrollTo(0, 0);
  else target.scrollIntoView();
}

const keepPlace = () => history.replaceState({ top: scrollY }, "");

addEventListener("DOMContentLoaded", () => {
  history.scrollRestoration = "manual";
  arrive();
});
addEventListener("hashchange", arrive);
addEventListener("beforeunload", keepPlace);
addEventListener("click", ({ target }) => {
  if (target.closest("a")) keepPlace();
  if (!target.matches(".unfold")) return;
  const list = target.previousElementSibling;
  list.classList.remove("folded");
  target.remove();
  list.tabIndex = -1;
  list.focus({ preventScroll: true });
});
for (const [type, value] of [
  ["beforeprint", true],
  ["afterprint", false],
]) {
  addEventListener(type, () => {
    isPrinting = value;
    draw();
  });
}
