const SCREENFUL = 100;
const SELECTED = 9;
const rows = JSON.parse(document.getElementById("rows").textContent);
const [search, count, more] = ["search", "count", "more"].map((id) => document.getElementById(id));
const headers = [...document.querySelectorAll("#table th")];
const fixed = (digits) => (value) => value.toFixed(digits);
const formats = [
  String, String, (status) => status.replace("_", " "), String, fixed(3), fixed(3),
  (share) => `${(100 * share).toFixed(1)}%`, (vif) => (vif < 1000 ? vif.toFixed(1) : "> 1000"), String,
];
let [column, direction, limit] = [0, 1, SCREENFUL];

function compare(first, second) {
  const [a, b] = [first[column], second[column]];
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
}

function draw() {
  const words = search.value.toLowerCase();
  const found = rows.filter((row) => `${row[1]}\n${row[2]}\n${row[8]}`.toLowerCase().includes(words)).sort(compare);
  const body = document.createElement("tbody");
  for (const row of found.slice(0, limit)) {
    const line = body.appendChild(document.createElement("tr"));
    line.classList.toggle("selected", row[SELECTED]);
    formats.forEach((format, at) => { line.insertCell().textContent = row[at] === null ? "" : format(row[at]); });
  }
  document.querySelector("#table tbody").replaceWith(body);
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
  [column, direction] = [at, at === column ? -direction : at >= 3 && at <= 7 ? -1 : 1];
  draw();
}));
search.addEventListener("input", draw);
more.addEventListener("click", showAll);
addEventListener("beforeprint", showAll);
draw();
