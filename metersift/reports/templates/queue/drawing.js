// The customers' charts and the map's marks.
const CREW_COLOURS = ["#0f766e", "#c2570c", "#2563eb", "#9333ea", "#be185d", "#4d7c0f", "#0891b2", "#78350f"];
const colourOf = (crew) => CREW_COLOURS[((crew ?? 1) - 1) % CREW_COLOURS.length];
const MOST_ROUTES_DRAWN = 40;
const REACH_PIXELS = 20;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Round levels of kWh that take in zero and every value.
function levelsFor({ use, peers }) {
  const lowest = Math.min(0, ...use, ...peers);
  const highest = Math.max(2, ...use, ...peers);
  const roughStep = (highest - lowest) / 2;
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [5, 2, 1].find((digit) => digit * power <= roughStep);
  const first = Math.floor(lowest / step);
  return Array.from({ length: Math.ceil(highest / step) - first + 1 }, (_, at) => (first + at) * step);
}

// Both in percent of the plot.
const across = (position) => (100 * position) / (months.length - 1);
const down = (kwh, levels) => (100 * (levels.at(-1) - kwh)) / (levels.at(-1) - levels[0]);

function lines(entry, levels) {
  const path = (values) =>
    values.map((kwh, at) => {
      const isAfterGap = values[at - 1] == null;
      return kwh === null ? "" : `${isAfterGap ? "M" : "L"}${across(at)} ${down(kwh, levels)}h0`;
    });
  return shape(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    shape("path", { class: "line peers grey dashed", d: path(entry.peers).join("") }),
    shape("path", { class: "line use teal", d: path(entry.use).join("") }),
  );
}

const levelLabel = (kwh, levels) =>
  shape("text", { x: -6, y: `${down(kwh, levels)}%`, dy: 4, "text-anchor": "end" }, whole(kwh));

function smallChart(entry) {
  const levels = levelsFor(entry);
  const labels = [levels[0], levels.at(-1)].map((kwh) => levelLabel(kwh, levels));
  return element("div", "chart small", shape("svg", { "aria-hidden": true }, ...labels, lines(entry, levels)));
}

// `visitMonths` are positions among the months.
function fullChart(entry, visitMonths) {
  const levels = levelsFor(entry);
  const description = months.map((month, at) => `${month}: ${whole(entry.use[at])}`).join(", ");
  const chart = shape("svg", { role: "img", "aria-label": description });
  for (const kwh of levels) {
    const y = `${down(kwh, levels)}%`;
    chart.append(shape("line", { class: "rule", x2: "100%", y1: y, y2: y }), levelLabel(kwh, levels));
  }
  for (const at of visitMonths.filter((at) => at >= 0 && at < months.length)) {
    const x = `${across(at)}%`;
    chart.append(shape("line", { class: "mark", x1: x, x2: x, y2: "100%" }));
    chart.append(shape("text", { x, y: -3, "text-anchor": "middle" }, words.visit));
  }
  chart.append(lines(entry, levels));
  const labelEvery = Math.ceil(months.length / (innerWidth > 720 ? 8 : 4));
  months.forEach((month, at) => {
    const [x, kwh] = [`${across(at)}%`, entry.use[at]];
    if ((months.length - 1 - at) % labelEvery === 0) {
      chart.append(shape("text", { x, y: "100%", dy: 18, "text-anchor": "middle" }, month));
    }
    if (kwh !== null) {
      const tip = shape("title", {}, `${month}: ${whole(kwh)} kWh`);
      chart.append(shape("circle", { cx: x, cy: `${down(kwh, levels)}%`, r: 3 }, tip));
    }
  });
  return chart;
}

const isOnMap = (entry) => entry.x != null;
const routeOf = (entry) => entry.crew && `${entry.crew}/${entry.day}`;
const byRoute = (a, b) => a.crew - b.crew || a.day - b.day || a.stop - b.stop;

function groupsOf(some, keyOf) {
  const groups = new Map(some.map((entry) => [keyOf(entry), []]));
  for (const entry of some) groups.get(keyOf(entry)).push(entry);
  return [...groups.values()];
}

// A crew's dots are one path, which stays quick with thousands of them.
function drawMap(found) {
  const size = entries.length > 500 ? 3.5 : 7;
  const dots = (some, className, stroke) => {
    const d = some.map(({ x, y }) => `M${x} ${y}h0`).join("");
    return shape("path", { class: className, d, stroke, "stroke-width": size });
  };
  const route = (stops) => {
    const d = `M${stops.map(({ x, y }) => `${x} ${y}`).join("L")}`;
    return shape("path", { class: "route", d, stroke: colourOf(stops[0].crew) });
  };
  const chosen = found.filter(isOnMap);
  const shownRoutes = new Set(chosen.map(routeOf).filter(Boolean));
  const stops = entries.filter((entry) => isOnMap(entry) && shownRoutes.has(routeOf(entry))).sort(byRoute);
  byId("marks")?.replaceChildren(
    dots(entries.filter(isOnMap), "others", "#cfd6dd"),
    ...(shownRoutes.size <= MOST_ROUTES_DRAWN ? groupsOf(stops, routeOf).map(route) : []),
    ...groupsOf(chosen, (entry) => entry.crew).map((some) => dots(some, "chosen", colourOf(some[0].crew))),
  );
}

function entryUnder(click, found) {
  const toScreen = byId("marks").getScreenCTM();
  const distance = ({ x, y }) => {
    const point = new DOMPoint(x, y).matrixTransform(toScreen);
    return Math.hypot(point.x - click.clientX, point.y - click.clientY);
  };
  const near = found.filter((entry) => isOnMap(entry) && distance(entry) < REACH_PIXELS);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}

for (const dot of document.querySelectorAll(".dot")) dot.style.background = colourOf(dot.dataset.crew);
