// The list, and the filter that the tiles and the map follow. One page of rows is drawn at a time.
const PAGE_ROWS = 25;
const FILTERS = ["search", "zone", "crew"];
const FIRST_VIEW = { search: "", zone: "", crew: "", sort: "rank", page: "1" };
const headings = [...byId("queue").tHead.rows[0].cells];
const sortable = headings.filter((heading) => heading.querySelector("button"));
const listTitle = byId("list-title").textContent;
const collator = new Intl.Collator(locale, { numeric: true });
let view, found;

const CELLS = {
  rank: (entry) => [whole(entry.rank)],
  customer_id: (entry) => [
    element("button", "open", entry.customer_id),
    entry.meter_id && element("span", "print-only", ` · ${words.meter} ${entry.meter_id}`),
    element("small", "", entry.name),
    element("small", "", entry.address),
  ],
  zone: (entry) => [entry.zone],
  route: (entry) => [say(words.crew, entry), element("small", "", say(words.turn, entry))],
  probability: (entry) => [percent(entry.probability)],
  score: (entry) => [tenThousandths(entry.score)],
  expected_kwh: (entry) => [whole(entry.expected_kwh)],
  expected_value: (entry) => [whole(entry.expected_value)],
  chart: (entry) => [showChart(byId("small-chart").content.firstChild.cloneNode(true), entry)],
  why,
};

function row(entry) {
  const cell = ({ className, dataset }) => element("td", className, ...CELLS[dataset.key](entry));
  const node = element("tr", "", ...headings.map(cell));
  node.addEventListener("click", () => {
    if (getSelection().toString()) return; // The reader is copying text.
    node.querySelector("button").focus({ preventScroll: true });
    openCustomer(entry);
  });
  return node;
}

// Words alone, with a space at each end. Without case or accents: "munoz" finds "Muñoz".
function plain(text) {
  const letters = (text ?? "").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return ` ${letters} `.replace(/[^\p{L}\p{N}]+/gu, " ");
}

function textsOf(entry) {
  const { customer_id, name, address, zone, meter_id, tariff, flag, source } = entry;
  entry.texts ??= {
    who: [customer_id, name, address, zone, meter_id, tariff, flag, source].map(plain).join("|"),
    why: plain(entry.reasons),
  };
  return entry.texts;
}

// The entries whose id, name or address has the words just as typed. Only if there is none, those
// that have them in any order, or in part.
function search(typed) {
  const phrase = plain(typed);
  const parts = phrase.split(" ").filter(Boolean);
  if (!parts.length) return entries;
  const exact = entries.filter((entry) => textsOf(entry).who.includes(phrase));
  if (exact.length) return exact;
  // Beside other words, 62 is a house's number. It is not in 162, nor in "fell 62 %".
  const isHouseNumber = (part) => parts.length > 1 && /^\d+$/.test(part);
  return entries.filter((entry) => {
    const { who, why } = textsOf(entry);
    const has = (part) => (isHouseNumber(part) ? who.includes(` ${part} `) : (who + why).includes(part));
    return why.includes(phrase) || parts.every(has);
  });
}

const isChosen = ({ zone, crew }) => (!view.zone || zone === view.zone) && (!view.crew || String(crew) === view.crew);

const byRoute = (a, b) => a.crew - b.crew || a.day - b.day || a.stop - b.stop;

// `sort` is a column's key, with a minus before it for descending order.
function inOrder(sort) {
  const [key, direction] = [sort.replace("-", ""), sort.startsWith("-") ? -1 : 1];
  if (key === "route") return (a, b) => direction * byRoute(a, b);
  const isText = typeof entries[0][key] === "string";
  return (a, b) => direction * (isText ? collator.compare(a[key], b[key]) : a[key] - b[key]);
}

function drawTiles(isFiltered) {
  const sum = (key) => found.reduce((total, entry) => total + entry[key], 0);
  for (const tile of document.querySelectorAll("[data-total]")) {
    const key = tile.dataset.total;
    const total = key === "visits" ? found.length : sum(key);
    tile.firstChild.textContent = key === "probability" && total < 10 ? tenths(total) : whole(total);
  }
  byId("negative-total")?.toggleAttribute("hidden", !looksNegative(sum("expected_value")));
  document.querySelector(".whole-queue-note")?.toggleAttribute("hidden", isFiltered);
}

function drawRows(shown) {
  byId("queue").tBodies[0].replaceChildren(...shown.map(row));
  labelCells(byId("queue"));
  byId("negative-value").hidden = !shown.some((entry) => looksNegative(entry.expected_value));
}

function drawPage() {
  const pages = Math.max(Math.ceil(found.length / PAGE_ROWS), 1);
  const page = Math.min(Math.max(parseInt(view.page) || 1, 1), pages);
  const [first, last] = [(page - 1) * PAGE_ROWS, Math.min(page * PAGE_ROWS, found.length)];
  view.page = String(page);
  drawRows(found.slice(first, last));
  const range = { first: whole(first + 1), last: whole(last), count: whole(found.length) };
  byId("shown").textContent = found.length ? say(words.range, range) : words.noMatch;
  // A button that is really disabled would lose the focus.
  byId("previous").setAttribute("aria-disabled", page === 1);
  byId("next").setAttribute("aria-disabled", page === pages);
}

function draw() {
  const [typed, isForCrew] = [view.search.trim(), Boolean(view.zone || view.crew)];
  found = search(typed).filter(isChosen).sort(inOrder(view.sort));
  const crew = view.crew && say(words.crew, view);
  const chosen = [view.zone, crew, typed && `“${typed}”`].filter(Boolean);
  const count = `${whole(found.length)} ${found.length === 1 ? words.visit : words.visits}`;
  byId("list-title").textContent = [...(chosen.length ? chosen : [listTitle]), count].join(" · ");
  byId("print-for-crew").hidden = !isForCrew;
  document.body.classList.toggle("is-filtered", chosen.length > 0);
  document.body.classList.toggle("is-searched", Boolean(typed));
  document.body.classList.toggle("is-for-crew", isForCrew);
  for (const heading of sortable) {
    const key = heading.dataset.key;
    heading.ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[view.sort] ?? null;
  }
  drawTiles(chosen.length > 0);
  highlightOnMap(found);
  drawPage();
}

// The view lives in the address, so that Back, a reload and a link all bring it back.
function readAddress() {
  view = { ...FIRST_VIEW, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  for (const name of [...FILTERS, "sort"]) {
    byId(name).value = view[name];
    const isOnOffer = byId(name).value === view[name];
    if (!isOnOffer) view[name] = byId(name).value = FIRST_VIEW[name];
  }
  draw();
}

function change(changes) {
  Object.assign(view, { page: "1" }, changes);
  byId("sort").value = view.sort;
  draw();
  const changed = Object.entries(view).filter(([name, value]) => value !== FIRST_VIEW[name]);
  history.replaceState(null, "", `#${new URLSearchParams(changed)}`);
}

function turnPage({ currentTarget }, by) {
  if (currentTarget.getAttribute("aria-disabled") === "true") return;
  change({ page: String(Number(view.page) + by) });
  byId("list").scrollIntoView();
}

for (const heading of sortable) {
  const [key, name] = [heading.dataset.key, heading.textContent];
  const orders = [key, `-${key}`];
  heading.addEventListener("click", () => change({ sort: orders[view.sort === orders[0] ? 1 : 0] }));
  for (const order of orders) byId("sort").add(new Option(`${name} ${order === key ? "▲" : "▼"}`, order));
}
for (const name of [...FILTERS, "sort"]) {
  byId(name).addEventListener("input", () => change({ [name]: byId(name).value }));
}
byId("previous").addEventListener("click", (click) => turnPage(click, -1));
byId("next").addEventListener("click", (click) => turnPage(click, 1));
byId("print-for-crew").addEventListener("click", () => print());
byId("print").addEventListener("click", () => {
  document.body.classList.remove("is-for-crew");
  print();
});
document.querySelector(".map")?.addEventListener("click", (click) => {
  const entry = entryUnder(click, found);
  if (entry) openCustomer(entry);
});

const byPlace = (a, b) =>
  byRoute(a, b) || collator.compare(a.address ?? "", b.address ?? "") || collator.compare(a.customer_id, b.customer_id);

// Any order by a figure would show a crew the random visits, so place stands in for it, and breaks ties.
function inOrderForCrew() {
  const inPlaceOrder = [...found].sort(byPlace);
  const isByFigure = byId("queue").querySelector("th.figures[aria-sort]");
  return isByFigure ? inPlaceOrder : inPlaceOrder.sort(inOrder(view.sort));
}

addEventListener("beforeprint", () => {
  drawRows(document.body.classList.contains("is-for-crew") ? inOrderForCrew() : found);
});
addEventListener("afterprint", draw);
addEventListener("hashchange", readAddress);
// On a phone the totals would push the list three screens down.
byId("totals").open = !matchMedia("(max-width: 720px)").matches;
readAddress();
