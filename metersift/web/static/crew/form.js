// The form of one visit. It is stored at every change: a cheap phone closes its browser to open the camera.
import * as outbox from "./outbox.js";

const LONGEST_SIDE = 1600;
const TEXTS = ["inspected_on", "meter_read", "seals", "note", "kind", "name"];

export const byId = (id) => document.getElementById(id);
export const copyOf = (template) => byId(template).content.firstElementChild.cloneNode(true);
export const words = (name, values = {}) =>
  byId("words").dataset[name].replace(/{(\w+)}/g, (_, key) => values[key]);

const dialog = byId("visit");
const form = dialog.querySelector("form");
const fields = form.elements;
let draft; // An entry of the outbox in the making, with its `title`, and `isOffList` and `isChanged`.
let onPosted;

const newId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");

export function today() {
  const now = new Date();
  return new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

// Without a stop, the crew says where it was.
export function newEntry(user, stop) {
  const subject = { kind: stop?.subject_kind ?? "meter", name: stop?.subject ?? "" };
  const report = { id: newId(), version: 0, ...subject, inspected_on: today(), photos: [] };
  return { user, report, blobs: {}, isOffList: !stop };
}

export function openForm(entry, title, whenPosted) {
  draft = { ...entry, report: { ...entry.report }, blobs: { ...entry.blobs }, title };
  onPosted = whenPosted;
  const { report } = draft;
  form.reset();
  for (const name of [...TEXTS, "outcome", "finding"]) fields[name].value = report[name] ?? "";
  // Once the server may have it, a report's subject is fixed: the crew takes it back instead.
  const isUnknown = !report.version || (entry.state === "refused" && !entry.isOnServer);
  byId("whom").hidden = byId("whom").disabled = !(entry.isOffList && isUnknown);
  byId("visit-title").textContent = title;
  byId("take-back").hidden = !report.version;
  byId("take-back").textContent = words(entry.state === "refused" ? "discard" : "takeBack");
  showProblem(entry.why);
  showFindings();
  showPhotos();
  dialog.showModal();
  dialog.scrollTop = 0;
}

function showProblem(text) {
  byId("problem").textContent = text ?? "";
  if (text) byId("problem").scrollIntoView({ block: "center" });
}

function showFindings() {
  for (const kinds of form.querySelectorAll("[data-of]")) {
    kinds.hidden = kinds.disabled = kinds.dataset.of !== fields.outcome.value;
  }
}

function showPhotos() {
  const { report, blobs } = draft;
  for (const image of byId("photos").querySelectorAll("img")) URL.revokeObjectURL(image.src);
  const cards = report.photos.map((name, at) => {
    const card = copyOf("photo");
    const [image, button] = card.children;
    image.alt = words("photo", { number: at + 1 });
    image.src = blobs[name] ? URL.createObjectURL(blobs[name]) : `/crew/photos/${report.report_id}/${name}`;
    button.onclick = () => {
      report.photos = report.photos.filter((each) => each !== name);
      delete blobs[name];
      showPhotos();
      keep();
    };
    return card;
  });
  byId("photos").replaceChildren(...cards);
  byId("camera").hidden = cards.length >= fields.camera.dataset.most;
}

// Reads the form into the draft, and stores that.
function keep() {
  const given = new FormData(form);
  for (const name of TEXTS.filter((each) => given.has(each))) draft.report[name] = given.get(name).trim();
  Object.assign(draft.report, { outcome: given.get("outcome"), finding: given.get("finding") });
  draft.isChanged = true;
  return outbox.keepDraft(draft).catch(() => showProblem(words("notStored")));
}

// A camera's own file would take minutes to send.
async function shrunk(file) {
  const image = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  image.close();
  return new Promise((resolve, reject) => canvas.toBlob((blob) => (blob ? resolve(blob) : reject()), "image/jpeg", 0.8));
}

fields.camera.onchange = async () => {
  const { report, blobs } = draft;
  byId("save").disabled = true;
  showProblem(null);
  for (const file of [...fields.camera.files].slice(0, fields.camera.dataset.most - report.photos.length)) {
    try {
      const name = newId();
      blobs[name] = await shrunk(file);
      report.photos = [...report.photos, name];
    } catch {
      showProblem(words("notAPhoto"));
    }
  }
  fields.camera.value = "";
  await keep();
  showPhotos();
  byId("save").disabled = false;
};

form.oninput = () => {
  showFindings();
  keep();
};

async function post(changes) {
  const { user, report, blobs, isOffList, isOnServer } = draft;
  const read = String(report.meter_read ?? "").replace(",", ".");
  const next = { ...report, version: report.version + 1, meter_read: read ? Number(read) : null, ...changes };
  try {
    await outbox.post({ user, report: next, blobs: next.outcome ? blobs : {}, isOffList, isOnServer });
  } catch {
    return showProblem(words("notStored"));
  }
  dialog.close();
  onPosted();
}

form.onsubmit = (event) => {
  event.preventDefault();
  keep();
  post({});
};

byId("take-back").onclick = async () => {
  if (!confirm(words("sure"))) return;
  if (draft.state !== "refused") return post({ outcome: null, photos: [] });
  await outbox.discard(draft);
  await outbox.dropDraft(draft.user);
  dialog.close();
  onPosted();
};

function leave(event) {
  event.preventDefault();
  if (draft.isChanged && !confirm(words("leave"))) return;
  outbox.dropDraft(draft.user);
  dialog.close();
}
byId("leave").onclick = dialog.oncancel = leave;
