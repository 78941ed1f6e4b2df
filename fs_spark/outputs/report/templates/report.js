const SCREENFUL = 100;
const [NAME, STATUS, VIF, REASON] = [1, 2, 7, 9];
const rows = JSON.parse(document.getElementById("rows").textContent);
const [search, count, more] = ["search", "count", "more"].map((id) => document.getElementById(id));
const headers = [...document.querySelectorAll("#table th")];
const longestUnbroken = Number(document.getElementById("table").dataset.longest);
let [column, direction, limit] = [0, 1, SCREENFUL];

const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();

function compare(first, second) {
  const [a, b] = [first.values[column], second.values[column]];
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
}

function matching(words) {
  const found = rows.filter((row) => [NAME, STATUS, REASON].some((at) => plain(row.texts[at]).includes(words)));
  const isNamed = (row) => plain(row.texts[NAME]) === words;
  return found.sort((first, second) => isNamed(second) - isNamed(first) || compare(first, second));
}

function fill(shown) {
  const body = document.createElement("tbody");
  for (const row of shown) {
    const line = body.appendChild(document.createElement("tr"));
    line.classList.toggle("selected", row.selected);
    for (const text of row.texts) line.insertCell().appendChild(document.createElement("span")).textContent = text;
    line.cells[NAME].firstChild.className = row.texts[NAME].length > longestUnbroken ? "long" : "whole";
    line.cells[VIF].classList.toggle("alarm", row.collinear);
  }
  document.querySelector("#table tbody").replaceWith(body);
}

function draw() {
  const found = matching(plain(search.value));
  fill(found.slice(0, limit));
  count.textContent = `${Math.min(limit, found.length)} of ${rows.length} shown`;
  more.hidden = found.length <= limit;
  headers.forEach((header, at) => {
    header.ariaSort = at !== column ? null : direction > 0 ? "ascending" : "descending";
  });
}

function showAll() {
  limit = Infinity;
  draw();
}

headers.forEach((header, at) => header.addEventListener("click", () => {
  [column, direction] = [at, at === column ? -direction : at > STATUS && at < REASON ? -1 : 1];
  draw();
}));
search.addEventListener("input", draw);
more.addEventListener("click", showAll);
addEventListener("beforeprint", () => fill(matching("")));
addEventListener("afterprint", draw);
draw();
