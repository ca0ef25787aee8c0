// Makes each table sortable and filterable, and shows a long one a part at a time. The page is whole without it.
"use strict";

const FIRST_ROWS = 25;
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function enhance(box) {
  const body = box.querySelector("tbody");
  const headers = [...box.querySelectorAll("th")];
  const rows = [...body.rows].map((row) => ({
    row,
    text: [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase(),
  }));
  const filter = element("input", { type: "search", placeholder: `Filter ${box.dataset.name}` });
  filter.ariaLabel = filter.placeholder;
  const count = element("output");
  const more = element("button", { type: "button", textContent: "Show more" });
  let limit = FIRST_ROWS;

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = rows.filter(({ text }) => words.every((word) => text.includes(word)));
    body.replaceChildren(...matching.slice(0, limit).map(({ row }) => row));
    count.value = body.rows.length < rows.length ? `${body.rows.length} of ${matching.length} matching` : "";
    more.hidden = matching.length <= limit;
  }

  function sortBy(header, column) {
    const isNumber = header.matches(".number") || "sort" in (rows[0]?.row.cells[column].dataset ?? {});
    const first = isNumber ? "descending" : "ascending";
    const order = { ascending: "descending", descending: "ascending" }[header.ariaSort] ?? first;
    for (const other of headers) other.ariaSort = other === header ? order : null;
    for (const entry of rows) {
      const cell = entry.row.cells[column];
      entry.key = cell.dataset.sort ?? cell.textContent.trim();
    }
    const compare = isNumber ? (a, b) => a - b : collator.compare;
    rows.sort((a, b) => (order === "ascending" ? compare(a.key, b.key) : compare(b.key, a.key)));
    show();
  }

  headers.forEach((header, column) => {
    const button = element("button", { type: "button", textContent: header.textContent });
    button.addEventListener("click", () => sortBy(header, column));
    header.replaceChildren(button);
  });
  filter.addEventListener("input", () => {
    limit = FIRST_ROWS;
    show();
  });
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  if (rows.length > 4) box.prepend(filter, count);
  box.append(more);
  show();
}

document.querySelectorAll(".table").forEach(enhance);
