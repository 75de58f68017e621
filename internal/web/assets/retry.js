// Loads the page again once the app is there. The gateway answers these probes
// itself, so a forgotten tab keeps no box awake.

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** @returns {Promise<boolean>} */
async function stillWaiting() {
  try {
    const reply = await fetch("/", { method: "HEAD", headers: { "Boxgate-Probe": "1" }, cache: "no-store" });
    return reply.status >= 500;
  } catch {
    return true;
  }
}

// Someone who comes back to the tab wants the box woken.
document.addEventListener("visibilitychange", () => document.hidden || location.reload());

for (let pause = 200; await stillWaiting(); pause = Math.min(pause * 1.1, 5000)) {
  await sleep(pause);
}
location.reload();
