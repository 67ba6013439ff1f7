// What the phone stores, and its exchanges with the server.
//
// `notes` holds the last work that the server gave, and each user's unfinished form. `outbox` holds
// an entry for each report: { user, report, blobs, state, why }. Its state is "waiting", "refused"
// or "sent". Only the server's word, or its own user's, ever removes an entry.
const PATIENCE_MS = 180_000;
const REFUSALS = [413, 422];

const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open("metersift");
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("notes");
    opening.result.createObjectStore("outbox", { keyPath: ["user", "report.id"] });
  };
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

// Gives the result of the request that `work` returns, once the transaction is on the disk.
async function inStores(work) {
  const transaction = (await database).transaction(["notes", "outbox"], "readwrite", { durability: "strict" });
  const request = work({ notes: transaction.objectStore("notes"), outbox: transaction.objectStore("outbox") });
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

export const storedWork = () => inStores(({ notes }) => notes.get("work"));
export const draftOf = (user) => inStores(({ notes }) => notes.get(["draft", user]));
export const keepDraft = (draft) => inStores(({ notes }) => notes.put(draft, ["draft", draft.user]));
export const dropDraft = (user) => inStores(({ notes }) => notes.delete(["draft", user]));
export const discard = ({ user, report }) => inStores(({ outbox }) => outbox.delete([user, report.id]));

export async function entries() {
  return (await inStores(({ outbox }) => outbox.getAll())).sort((a, b) => a.savedAt - b.savedAt);
}

export function post(entry) {
  return inStores(({ notes, outbox }) => {
    outbox.put({ ...entry, state: "waiting", why: null, savedAt: Date.now() });
    notes.delete(["draft", entry.user]);
  });
}

// Does nothing if the crew has corrected the report since `entry` was read.
function ifUnchanged(entry, change) {
  return inStores(({ outbox }) => {
    outbox.get([entry.user, entry.report.id]).onsuccess = ({ target: { result } }) => {
      if (result?.report.version === entry.report.version) change(outbox, result);
    };
  });
}

class LoginNeeded extends Error {}

async function ask(address, { token, ...options } = {}) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MS);
  const headers = { Accept: "application/json", ...(token && { "X-CSRFToken": token }) };
  const response = await fetch(address, { headers, signal: patience.signal, ...options });
  if ([401, 403, 409].includes(response.status)) throw new LoginNeeded();
  return response;
}

async function answerOf(address) {
  const response = await ask(address);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function send(entry, token) {
  const { user, report, blobs } = entry;
  const body = new FormData();
  body.set("user", user);
  body.set("report", JSON.stringify(report));
  for (const [name, blob] of Object.entries(blobs)) body.set(name, blob);
  const response = await ask("/crew/reports", { method: "POST", body, token });
  const answer = await response.json().catch(() => ({}));
  // A hotel's or a carrier's own page also says 200, so only the report's id counts as a receipt.
  if (answer.id === report.id && answer.version === report.version) {
    await ifUnchanged(entry, (outbox, stored) => outbox.put({ ...stored, state: "sent", isOnServer: true }));
  } else if (REFUSALS.includes(response.status)) {
    const why = answer.error ?? `HTTP ${response.status}`;
    await ifUnchanged(entry, (outbox, stored) => outbox.put({ ...stored, state: "refused", why }));
  }
}

// Sends the signed-in user's reports, and then fetches their work. Calls `onChange` after each step.
// Gives how the line is: "online", "offline", or "login" where somebody must sign in.
export async function exchange(onChange) {
  const own = async (user, state) => (await entries()).filter((e) => e.user === user && e.state === state);
  try {
    const { name, csrf_token: token } = await answerOf("/session");
    if ((await storedWork())?.user !== name) await inStores(({ notes }) => notes.delete("work")).then(onChange);
    for (const entry of await own(name, "waiting")) await send(entry, token).then(onChange);
    const sent = await own(name, "sent");
    const work = await answerOf("/crew/work");
    await inStores(({ notes }) => notes.put(work, "work"));
    for (const entry of sent) await ifUnchanged(entry, (outbox) => outbox.delete([name, entry.report.id]));
    return "online";
  } catch (error) {
    return error instanceof LoginNeeded ? "login" : "offline";
  }
}

// Ends the login and empties the phone, but for what another user has yet to send. Needs a signal.
export async function signOut(user) {
  try {
    const { csrf_token: token } = await answerOf("/session");
    const response = await ask("/logout", { method: "POST", token, redirect: "manual" });
    if (response.status >= 400) throw new Error(response.statusText);
  } catch (error) {
    if (!(error instanceof LoginNeeded)) throw error;
  }
  for (const entry of await entries()) if (entry.state === "sent") await discard(entry);
  await inStores(({ notes }) => ["work", ["draft", user]].forEach((key) => notes.delete(key)));
  if (navigator.serviceWorker) {
    await (await navigator.serviceWorker.getRegistration())?.unregister();
    await caches.delete("crew");
  }
}
