// A crew's days and stops, drawn from what the phone has stored, and the state of its reports.
import { byId, copyOf, newEntry, openForm, today, words } from "./form.js";
import * as outbox from "./outbox.js";

const RETRY_MS = 30_000;
const REFRESH_MS = 300_000;
const MAPS = /iPhone|iPad|Macintosh/.test(navigator.userAgent) ? "apple" : "android";

let work; // As the server last gave it, if ever.
let stored = []; // Every user's entries.
let line = "sending";
let chosenDay;
let drawn;

const isUnsent = (entry) => entry.state !== "sent";
const ownUnsent = () => stored.filter((entry) => entry.user === work?.user && isUnsent(entry));
const isAbout = (stop) => ({ report }) => report.kind === stop.subject_kind && report.name === stop.subject;
const dayInWords = (day) => new Date(`${day}T12:00`).toLocaleDateString(byId("words").dataset.locale, { day: "numeric", month: "short" });

// The crew's reports as entries, oldest first. The phone's own copy is newer than the server's.
function reports() {
  const sent = work.reports.map((report) => ({ user: work.user, report, blobs: {}, state: "sent", isOnServer: true }));
  const all = [...sent, ...stored.filter((entry) => entry.user === work.user)];
  return [...new Map(all.map((entry) => [entry.report.id, entry])).values()];
}

function titleOf(entry) {
  const stop = work.days.flatMap((day) => day.stops).find((each) => isAbout(each)(entry));
  return stop?.address ?? stop?.name ?? entry.report.name;
}

// Fills a template's [data-show] parts, and drops those that have nothing to show, [data-with] their labels.
function filled(template, values) {
  const card = copyOf(template);
  for (const part of card.querySelectorAll("[data-show]")) {
    const value = values[part.dataset.show];
    if (!value) part.remove();
    else if (typeof value === "function") part.onclick = value;
    else if (part.tagName === "A") part.href = value;
    else part.textContent = value;
  }
  for (const line of card.querySelectorAll("[data-with]")) if (!line.querySelector("[data-show]")) line.remove();
  return card;
}

function said(entry) {
  const { outcome, inspected_on: day } = entry.report;
  return {
    outcome: `${words(outcome ?? "takenBack")} · ${dayInWords(day)}`,
    [entry.state]: words(entry.state),
    why: entry.why,
    correct: (outcome || entry.state === "refused") && (() => openForm(entry, titleOf(entry), sync)),
  };
}

function stopCard(stop, entry) {
  const title = stop.address ?? stop.name ?? stop.subject;
  const mayVisit = stop.state !== "done" && (!entry || entry.report.outcome === "no_access");
  const card = filled("stop", {
    ...stop,
    title,
    who: [stop.address && stop.name, stop.zone].filter(Boolean).join(" · "),
    customer: stop.subject_kind === "customer" && stop.subject,
    outcome: stop.state !== "open" && words(stop.state),
    ...(entry && said(entry)),
    navigate: mayVisit && stop.links?.[MAPS],
    record: mayVisit && (() => openForm(newEntry(work.user, stop), title, sync)),
  });
  card.classList.toggle("over", !mayVisit);
  return card;
}

function drawDays(standing) {
  // An order that the server calls open, though it has an earlier day's report, is a new one.
  const isOld = (stop, { report }) => stop.state === "open" && work.reports.includes(report) && report.inspected_on < today();
  const latestOf = (stop) => standing.filter((entry) => isAbout(stop)(entry) && !isOld(stop, entry)).pop();
  const visited = (day) => day.stops.filter((stop) => stop.state !== "open" || latestOf(stop)).length;
  // The page opens where the crew left off.
  const routes = work.days.filter((day) => day.is_route);
  const ahead = routes.slice(Math.max(routes.map((day) => visited(day) > 0).lastIndexOf(true), 0));
  const next = [...ahead, ...work.days].find((day) => visited(day) < day.stops.length) ?? work.days[0];
  const day = work.days.find((each) => each.name === chosenDay) ?? next;
  chosenDay = day?.name;
  const label = (each) => `${each.name} · ${words("progress", { done: visited(each), all: each.stops.length })}`;
  byId("day").replaceChildren(...work.days.map((each) => new Option(label(each), each.name, false, each === day)));
  byId("stops").replaceChildren(...(day?.stops ?? []).map((stop) => stopCard(stop, latestOf(stop))));
  byId("day").hidden = !day;
  byId("no-stops").hidden = Boolean(day);
}

function drawReports(id, entries) {
  byId(id).hidden = !entries.length;
  const cards = entries.map((entry) => filled("report", { title: titleOf(entry), ...said(entry) }));
  byId(id).querySelector("ul").replaceChildren(...cards);
}

function drawState() {
  const unsent = ownUnsent();
  const refused = unsent.filter((entry) => entry.state === "refused").length;
  const waiting = unsent.length - refused;
  const counts = [waiting && words("unsent", { count: waiting }), refused && words("refusedCount", { count: refused })];
  const text = counts.filter(Boolean).join(" · ") || (work ? words("allSent") : "");
  for (const [id, now] of [["sending", text], ["line", line === "online" ? "" : words(line)]]) {
    if (byId(id).textContent !== now) byId(id).textContent = now;
  }
  byId("state").className = refused ? "bad" : waiting || line === "login" ? "due" : "";
  byId("sign-in").hidden = line !== "login";
  byId("send").hidden = line === "login";
  byId("send").textContent = words(waiting ? "send" : "refresh");
  const others = new Set(stored.filter((e) => work && e.user !== work.user && isUnsent(e)).map((e) => e.user));
  byId("others").textContent = others.size ? words("others", { names: [...others].join(", ") }) : "";
}

async function draw() {
  const fresh = await Promise.all([outbox.storedWork(), outbox.entries()]);
  if (fresh[0]?.user !== work?.user) greet(fresh[0]?.user);
  [work, stored] = fresh;
  drawState();
  // Drawing what has not changed would take the button from under a finger.
  const now = JSON.stringify([work, stored, chosenDay]);
  if (now === drawn) return;
  drawn = now;
  byId("work").hidden = !work;
  byId("user").textContent = work?.user ?? "";
  if (!work) return;
  const all = reports();
  const standing = all.filter((entry) => entry.report.outcome);
  const focused = document.activeElement.closest("#stops li");
  const at = [...byId("stops").children].indexOf(focused);
  document.querySelector("h1").textContent = words("crew", work);
  drawDays(standing);
  drawReports("refused", all.filter((entry) => entry.state === "refused"));
  drawReports("waiting", all.filter((entry) => entry.state === "waiting"));
  drawReports("sent", standing.filter((entry) => entry.state === "sent").reverse());
  byId("stops").children[at]?.focus({ preventScroll: true });
}

// A form that its user left unfinished opens again. Another user's is put away, and stays stored.
async function greet(user) {
  byId("visit").close();
  const draft = user && (await outbox.draftOf(user));
  if (draft) openForm(draft, draft.title, sync);
}

// One exchange at a time: a call during one asks for another after it.
let exchanges = Promise.resolve();
let pending = 0;
let refreshedAt = 0;
function sync() {
  if (pending < 2) {
    pending += 1;
    exchanges = exchanges.then(async () => {
      line = "sending";
      drawState();
      line = await outbox.exchange(draw);
      if (line === "online") refreshedAt = Date.now();
      pending -= 1;
      await draw().catch(() => {});
    });
  }
  return draw().then(() => exchanges);
}

function syncIfDue() {
  const isDue = line !== "online" || ownUnsent().some((entry) => entry.state === "waiting");
  if (!pending && !document.hidden && (isDue || Date.now() - refreshedAt > REFRESH_MS)) sync();
}

byId("send").onclick = sync;
window.addEventListener("online", sync);
document.addEventListener("visibilitychange", syncIfDue);
setInterval(syncIfDue, RETRY_MS);

byId("day").onchange = () => {
  chosenDay = byId("day").value;
  draw();
};
byId("off-list").onclick = () => openForm(newEntry(work.user), byId("off-list").textContent, sync);
byId("sign-out").onclick = async () => {
  await sync();
  if (ownUnsent().length) return alert(words("sendFirst"));
  await outbox.signOut(work?.user ?? "").then(() => location.assign("/login"), () => alert(words("needsSignal")));
};

byId("online-only").hidden = Boolean(navigator.serviceWorker);
navigator.serviceWorker?.register("/crew/worker.js").catch(() => {
  byId("online-only").hidden = Boolean(navigator.serviceWorker.controller);
});
navigator.storage?.persist?.();
sync().catch(() => (byId("sending").textContent = words("notStored")));
