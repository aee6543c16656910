"use strict";
// The page reads without this script, which only adds searching and sorting.
const table = document.getElementById("patterns");
const headings = [...table.tHead.rows[0].cells];
const search = document.getElementById("search");
const fold = (text) => text.normalize("NFKC").toLowerCase();
const rows = [...table.tBodies[0].rows].map((element) => ({
  element,
  names: [...element.querySelectorAll("bdi")].map((name) => fold(name.textContent)),
}));

// A number finds that number alone, or searching for item 1 would find nearly everything.
function holds(name, word) {
  return /^\d+$/.test(word) && /^\d+$/.test(name) ? name === word : name.includes(word);
}

function filter() {
  const words = fold(search.value).split(/[\s,]+/).filter(Boolean);
  let shown = 0;
  for (const { element, names } of rows) {
    element.hidden = !words.every((word) => names.some((name) => holds(name, word)));
    shown += !element.hidden;
  }
  document.getElementById("status").textContent = words.length
    ? `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows match.`
    : "Click a heading to sort by it.";
}

function sortBy(heading) {
  const numeric = heading.classList.contains("number");
  const last = heading.getAttribute("aria-sort");
  const bestIsLargest = numeric && !/^(rank|log10_p)/.test(heading.textContent);
  const descending = last ? last === "ascending" : bestIsLargest;
  const key = ({ element }) => {
    const cell = element.cells[heading.cellIndex];
    return numeric ? Number(cell.dataset.value.replace("inf", "Infinity")) : cell.textContent;
  };
  const compare = numeric ? (a, b) => (a > b) - (a < b) : new Intl.Collator("en", { numeric: true }).compare;
  const keyed = rows.map((row) => [key(row), row.element]);
  keyed.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)));
  table.tBodies[0].replaceChildren(...keyed.map(([, element]) => element));
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

for (const heading of headings) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => sortBy(heading));
}
search.addEventListener("input", filter);
document.getElementById("controls").hidden = false;
filter();
