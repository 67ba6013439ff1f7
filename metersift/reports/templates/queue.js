// Only one page of rows is ever in the document, and text goes in as text, never as markup.
const PAGE_ROWS = 25;
const { months, entries } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const view = { key: "rank", direction: 1, page: 0 };

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter((child) => child));
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function chart({ use, peers }) {
  const top = Math.max(...use, ...peers, 1);
  const point = (kwh, at) => `${36 + (152 * at) / (use.length - 1)},${45 - (41 * kwh) / top}`;
  const line = (values) =>
    values.map((kwh, at) => (kwh === null ? "" : `${values[at - 1] == null ? "M" : "L"}${point(kwh, at)}h0`)).join("");
  const label = (y, kwh) => shape("text", { x: 32, y, "text-anchor": "end" }, whole.format(kwh));
  return shape(
    "svg",
    { viewBox: "0 0 190 48", role: "img" },
    shape("title", {}, months.map((month, at) => `${month}: ${use[at] ?? "no read"} (peers ${peers[at] ?? "–"})`).join("\n")),
    shape("path", { class: "peers", d: line(peers) }),
    shape("path", { class: "use", d: line(use) }),
    label(9, top),
    label(47, 0),
  );
}

function row(entry) {
  const amount = (value) => element("td", "number", value === null ? "–" : whole.format(value));
  const chance = entry.probability === null ? entry.score.toFixed(3) : `${(100 * entry.probability).toFixed(0)} %`;
  return element(
    "tr",
    "",
    amount(entry.rank),
    element("td", "", element("b", "", entry.customer_id), element("small", "", entry.name), element("small", "", entry.address)),
    element("td", "", entry.zone),
    element("td", "number", chance),
    amount(entry.expected_kwh),
    amount(entry.expected_value),
    element("td", "", chart(entry)),
    element("td", "", entry.reasons, " ", entry.flags && element("span", "tag warning", `${entry.flags.replace("_", " ")}?`)),
  );
}

function matching() {
  const words = byId("search").value.toLowerCase();
  const zone = byId("zone").value;
  const text = (e) => [e.customer_id, e.name, e.address, e.zone, e.reasons, e.flags].join(" ").toLowerCase();
  const value = (entry) => entry[view.key] ?? "";
  return entries
    .filter((entry) => (!zone || entry.zone === zone) && text(entry).includes(words))
    .sort((a, b) => view.direction * ((value(a) > value(b)) - (value(a) < value(b))));
}

function draw(everyPage = false) {
  const found = matching();
  const first = everyPage ? 0 : view.page * PAGE_ROWS;
  const shown = everyPage ? found : found.slice(first, first + PAGE_ROWS);
  document.querySelector("#queue tbody").replaceChildren(...shown.map(row));
  byId("shown").textContent = found.length ? `${first + 1} to ${first + shown.length} of ${whole.format(found.length)}` : "No entry matches.";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + shown.length >= found.length;
}

function goTo(page) {
  view.page = page;
  draw();
}

for (const zone of [...new Set(entries.map((entry) => entry.zone))].filter(Boolean).sort()) {
  byId("zone").add(new Option(zone, zone));
}
for (const heading of document.querySelectorAll("#queue th[data-key]")) {
  heading.addEventListener("click", () => {
    view.direction = view.key === heading.dataset.key ? -view.direction : 1;
    view.key = heading.dataset.key;
    document.querySelector("#queue th[aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    goTo(0);
  });
}
byId("search").addEventListener("input", () => goTo(0));
byId("zone").addEventListener("change", () => goTo(0));
byId("previous").addEventListener("click", () => goTo(view.page - 1));
byId("next").addEventListener("click", () => goTo(view.page + 1));
byId("print").addEventListener("click", () => print());
addEventListener("beforeprint", () => draw(true));
addEventListener("afterprint", () => draw());
draw();
