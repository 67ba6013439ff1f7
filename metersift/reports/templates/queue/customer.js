// One customer, in a dialog.
const MS_A_DAY = 86_400_000;
const dates = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeZone: "UTC" });
const dateOf = (day) => (day === null ? "" : dates.format(day * MS_A_DAY));
let histories; // Read on first use: it is most of the file.

// Each month of the chart gets its tooltip, and shows its mark if it had a visit.
function showMonths({ use }, visits) {
  const visited = visits.map(([day]) => new Date(day * MS_A_DAY).toISOString().slice(0, 7));
  const tips = [...document.querySelectorAll("[data-month]")].map((month, at) => {
    month.querySelector(".visit").toggleAttribute("hidden", !visited.includes(month.dataset.month));
    return (month.querySelector("title").textContent = `${month.dataset.name}: ${whole(use[at])} kWh`);
  });
  document.querySelector("#customer-chart svg").ariaLabel = tips.join(", ");
}

function fillTable(id, rows) {
  const table = byId(id);
  const cell = (content, at) => element("td", table.tHead.rows[0].cells[at].className, ...[content].flat());
  table.tBodies[0].replaceChildren(...rows.map((cells) => element("tr", "", ...cells.map(cell))));
  table.hidden = !rows.length;
}

function showFacts(entry) {
  const figure = (format, value) => (value === null ? "" : format(value));
  const facts = {
    ...entry,
    route: entry.crew && `${say(words.crew, entry)}, ${say(words.turn, entry)}`,
    rank: whole(entry.rank),
    probability: figure(percent, entry.probability),
    expected_kwh: figure(whole, entry.expected_kwh),
    expected_value: figure(whole, entry.expected_value),
  };
  for (const fact of document.querySelectorAll("[data-fact]")) {
    fact.lastChild.textContent = facts[fact.dataset.fact];
    fact.hidden = !facts[fact.dataset.fact];
  }
  byId("customer-title").textContent = [entry.customer_id, entry.name].filter(Boolean).join(" · ");
  byId("customer-why").replaceChildren(...why(entry));
  byId("customer-negative").hidden = !looksNegative(entry.expected_value);
}

function showHistory(entry) {
  histories ??= readJson("histories");
  const rowsOf = (table) => (Object.hasOwn(table, entry.customer_id) ? table[entry.customer_id] : []);
  const [bills, visits, events] = [histories.bills, histories.visits, histories.events].map(rowsOf);
  const billCells = ([last, first, meter, kwh, isEstimated]) => [
    [dateOf(first), dateOf(last)].filter(Boolean).join(" – "),
    meter,
    [isEstimated && element("span", "tag warning", words.estimated), " ", whole(kwh)],
  ];
  fillTable("bills", bills.map(billCells));
  fillTable("visits", visits.map(([day, outcome, crew, kwh]) => [dateOf(day), outcome, crew, whole(kwh)]));
  fillTable("events", events.map(([day, kind, note]) => [dateOf(day), kind, note]));
  byId("no-visits").hidden = visits.length > 0;
  byId("has-events").hidden = !events.length;
  byId("negative-bill").hidden = !bills.some(([, , , kwh]) => looksNegative(kwh));
  showMonths(entry, visits);
}

function openCustomer(entry) {
  showFacts(entry);
  showChart(byId("customer-chart"), entry);
  showHistory(entry);
  byId("customer").showModal();
  byId("customer").scrollTop = 0;
}

byId("customer").addEventListener("click", ({ target }) => {
  const isOnBackdrop = target === byId("customer");
  if (isOnBackdrop) target.close();
});
