// The map is drawn with every visit in grey. This lights up those that the filter finds.
const MOST_ROUTES_SHOWN = 40;
const REACH_PIXELS = 20;
const isOnMap = (entry) => entry.x != null;

// A crew's dots are one path, which stays quick with thousands of them.
function highlightOnMap(found) {
  const chosen = found.filter(isOnMap);
  for (const dots of document.querySelectorAll("#marks .chosen")) {
    const ofCrew = chosen.filter(({ crew }) => String(crew ?? "") === dots.dataset.crew);
    dots.setAttribute("d", ofCrew.map(({ x, y }) => `M${x} ${y}h0`).join(""));
  }
  const routes = new Set(chosen.map(({ crew, day }) => `${crew}/${day}`));
  for (const route of document.querySelectorAll("#marks .route")) {
    route.toggleAttribute("hidden", routes.size > MOST_ROUTES_SHOWN || !routes.has(route.dataset.route));
  }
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
