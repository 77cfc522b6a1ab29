// The list of files. A filter only marks the rows that a screen shows, so paper always gets every one.

routes.files = (filters) => {
  const section = byId("files"),
    words = wordsOf(filters.q);
  const all = [...section.querySelector("tbody").children];
  const hasCode = (row) => [...row.querySelectorAll("b")].some((code) => code.textContent === filters.code);
  const fitting = all.filter(
    (row) =>
      ["verdict", "signed"].every((name) => !filters[name] || row.dataset[name] === filters[name]) &&
      (!filters.code || hasCode(row)) &&
      words.every((word) => plain(row.textContent).includes(word)),
  );
  const { shown, links } = paged(fitting);
  for (const row of section.querySelectorAll("tr.on")) row.classList.remove("on");
  for (const row of shown) row.classList.add("on");
  for (const control of section.querySelectorAll("[name]")) control.value = filters[control.name] ?? "";
  section.querySelector(".pager").replaceChildren(...links);

  const total = section.querySelector(".total");
  if (fitting.length === all.length || isPrinting) {
    setTotal(total, all.length, counted(all.length, "file"));
  } else {
    const which = [filters.code && ` with ${filters.code}`, filters.signed && " accepted without a trusted signature"];
    setTotal(total, fitting.length, counted(fitting.length, "file"), which, ", of ", countLink(all.length, "#files"));
  }
  return section;
};

addEventListener("input", ({ target }) => {
  if (!target.closest("#files")) return;
  const { name, filters } = here();
  const changed = { ...(name === "files" && filters), [target.name]: target.value || null, page: null };
  refine(address("files", changed), name !== "files" || target.name !== "q" || !filters.q);
});
