// Narrows the page to a team, and makes each table sortable and filterable. The page is whole without it.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const choice = document.querySelector("#show select");

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Returns a function that brings the table's count of rows up to date.
function enhance(box) {
  const body = box.querySelector("tbody");
  const headers = all("th", box);
  const filter = element("input", { type: "search", placeholder: `Filter ${box.dataset.name}` });
  const count = element("output");

  function recount() {
    const [shown, rows] = [all("tr:not([hidden], .elsewhere)", body).length, body.rows.length];
    count.value = shown < rows ? `${shown} of ${rows} rows` : rows > 4 ? `${rows} rows` : "";
  }

  function sortBy(header, column) {
    const isNumber = header.matches(".number") || "sort" in (body.rows[0]?.cells[column].dataset ?? {});
    const first = isNumber ? "descending" : "ascending";
    const order = { ascending: "descending", descending: "ascending" }[header.ariaSort] ?? first;
    for (const other of headers) other.ariaSort = other === header ? order : null;
    const rows = [...body.rows].map((row) => {
      const text = row.cells[column].dataset.sort ?? row.cells[column].textContent.trim();
      return { row, key: isNumber ? parseFloat(text) || 0 : text };
    });
    const compare = isNumber ? (a, b) => a - b : collator.compare;
    rows.sort((a, b) => (order === "ascending" ? compare(a.key, b.key) : compare(b.key, a.key)));
    body.replaceChildren();
    for (const { row } of rows) body.append(row);
  }

  headers.forEach((header, column) => {
    // On a phone a row is a card, whose cells take their titles from here.
    box.style.setProperty(`--title-${column + 1}`, JSON.stringify(`${header.textContent} `));
    const button = element("button", { type: "button", textContent: header.textContent });
    button.addEventListener("click", () => sortBy(header, column));
    header.replaceChildren(button);
  });
  filter.ariaLabel = filter.placeholder;
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of [...body.rows]) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    recount();
  });
  box.prepend(...(body.rows.length > 4 ? [filter] : []), count);
  return recount;
}

const recounts = all(".table").map(enhance);

// An element's data-of lists the choices under which it is shown, by their number.
function narrow() {
  const number = ` ${choice.selectedIndex - 1} `;
  for (const each of all("[data-of]")) {
    each.classList.toggle("elsewhere", choice.value !== "" && !` ${each.dataset.of} `.includes(number));
  }
  for (const cause of all(".cause")) {
    const shown = all(".case:not(.elsewhere)", cause).length;
    cause.hidden = !shown;
    for (const count of all(".count", cause)) count.textContent = shown;
    for (const rest of all(".rest", cause)) rest.open = choice.value !== "";
  }
  const hidden = all(".case.elsewhere").length;
  const lead = all(".cause:not([hidden])").length ? "" : "No error or warning is about this choice. ";
  document.querySelector("#elsewhere").textContent = hidden ? `${lead}Findings about others, not shown: ${hidden}.` : "";
  document.body.classList.toggle("narrowed", choice.value !== "");
  recounts.forEach((recount) => recount());
}

// The address keeps the choice, as in #show=team=retail, also after a link to a section has replaced it.
function remember() {
  const value = encodeURIComponent(choice.value).replaceAll("%3D", "=");
  history.replaceState(null, "", value ? `#show=${value}` : location.href.split("#")[0]);
}

function follow() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("show");
  if (wanted === null && location.hash && choice.value) return remember();
  // An address may name a team that this page lacks. It then shows nothing, and not everyone's rows as that team's.
  if (wanted && ![...choice.options].some((option) => option.value === wanted)) choice.add(new Option(wanted, wanted));
  choice.value = wanted ?? "";
  narrow();
}

choice.addEventListener("change", () => {
  remember();
  narrow();
});
addEventListener("hashchange", follow);
choice.parentElement.hidden = false;
follow();

// Paper cannot be clicked, so every row is printed. A node's pods are printed if it is open.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open], .node)");
  for (const each of closed) each.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
