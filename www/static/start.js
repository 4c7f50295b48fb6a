import start from "./page.js";

await start();
// A moment later, so that the first result has the connection to itself. A page that can't register works online.
setTimeout(() => navigator.serviceWorker?.register("offline.js").catch(() => {}), 1000);
