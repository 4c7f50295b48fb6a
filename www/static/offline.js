// The service worker. The build puts RELEASE and FILES above this. Each release has a cache of its own, which is used
// only once it is complete. The GPU's code, retired models and the real maps are kept only if the page asks for them.

const SITE = registration.scope;
const CACHE = `${SITE} ${RELEASE}`;
const PATIENCE_MS = 4000;

/** @param {string} address @returns {Request} */
const fresh = (address) => new Request(address, { cache: "no-cache" });

/** @returns {Promise<void>} */
async function install() {
  const page = await fetch(fresh(SITE));
  if (!(await page.clone().text()).includes(RELEASE)) throw new Error("the site is being replaced");
  const cache = await caches.open(CACHE);
  await cache.addAll(FILES.map(fresh));
  await cache.put(SITE, page);
  await skipWaiting();
}

/** Open tabs may still run the release before this one. @returns {Promise<void>} */
async function activate() {
  const older = (await caches.keys()).filter((name) => name.startsWith(`${SITE} `) && name !== CACHE);
  await Promise.all(older.slice(0, -1).map((name) => caches.delete(name)));
  await clients.claim();
}

/** The newest page that can be had. @returns {Promise<Response>} */
async function page() {
  const [online, kept] = [fetch(fresh(SITE)), await caches.match(SITE, { cacheName: CACHE })];
  if (!kept) return online;
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, kept));
  return Promise.race([online.then((response) => (response.ok && !response.redirected ? response : kept), () => kept), late]);
}

/** @param {Request} request @returns {Promise<Response>} */
async function file(request) {
  const kept = await caches.match(request, { ignoreVary: true });
  if (kept) return kept;
  const response = await fetch(request);
  if (response.ok && request.url.includes(RELEASE)) {
    const copy = response.clone();
    caches.open(CACHE).then((cache) => cache.put(request, copy)).catch(() => {});
  }
  return response;
}

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(activate()));
addEventListener("fetch", (event) => {
  const { mode, url } = event.request;
  if (!url.startsWith(SITE)) return;
  const path = url.slice(SITE.length);
  if (mode === "navigate" && /^(index\.html)?([?#]|$)/.test(path)) event.respondWith(page());
  else if (/(^|\?)release-/.test(path)) event.respondWith(file(event.request));
});
