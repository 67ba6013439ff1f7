// What the other scripts share. Text goes into the page as text, never as markup.
const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);
const words = readJson("words");
const { locale } = words;
const { columns, data } = readJson("entries");
const entries = data.map((cells) => Object.fromEntries(columns.map((name, at) => [name, cells[at]])));

const say = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name]);

function formatter(decimals) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const format = new Intl.NumberFormat(locale, { ...digits, useGrouping: "always" });
  // Adding zero turns the -0 of a rounded small negative into 0.
  return (value) => (value === null ? "–" : format.format(Number(value.toFixed(decimals)) + 0));
}
// Never three decimals, which many readers of Spanish would take for thousands.
const [whole, tenths, tenThousandths] = [0, 1, 4].map(formatter);
const percent = (share) => (share === null ? "–" : `${whole(100 * share)}\u00a0%`);
const looksNegative = (value) => value <= -0.5;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

// Puts the entry's axis and lines, which come ready drawn, into a blank chart.
function showChart(chart, { axis, paths }) {
  chart.querySelector(".y-axis").replaceWith(byId("axes").content.firstChild.children[axis].cloneNode(true));
  chart.querySelectorAll(".line").forEach((line, at) => line.setAttribute("d", paths[at]));
  return chart;
}

function why(entry) {
  const source = entry.source && element("span", "tag critical", entry.source);
  const flag = entry.flag && element("span", "tag warning", say(words.flag, entry));
  const reasons = element("span", "figures", source, " ", entry.reasons);
  return [reasons, element("span", "for-crew", entry.facts), " ", flag].filter(Boolean);
}
