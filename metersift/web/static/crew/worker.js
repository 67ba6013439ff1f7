// Keeps the page and its scripts on the phone, so that it opens with no signal and with no login.
const PAGE = "/crew/";
const FILES = [PAGE, ...["page", "form", "outbox"].map((name) => `/static/crew/${name}.js`)];

// All or none, so that a page never meets another release's scripts. Asking for JSON makes a lost
// login an error, where a browser would be given the login page.
async function keepFiles() {
  const requests = FILES.map((address) => new Request(address, { headers: { Accept: "application/json" } }));
  await (await caches.open("crew")).addAll(requests);
}

const kept = (path) => caches.match(path, { ignoreVary: true });

self.addEventListener("install", (event) => event.waitUntil(keepFiles().then(() => self.skipWaiting())));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const { pathname, search } = new URL(event.request.url);
  if (!FILES.includes(pathname)) return;
  // The kept copy comes first, since a weak signal is slower than none. A query changes the language.
  const answer = search
    ? fetch(event.request).catch(() => kept(pathname))
    : kept(pathname).then((copy) => copy ?? fetch(event.request));
  event.respondWith(answer);
  if (pathname === PAGE) event.waitUntil(answer.then(keepFiles).catch(() => {}));
});
