// Keep the page up to date. It is fetched again, and only what differs is changed.

import { morph } from "./morph.js";

const INTERVAL_MS = 5000;
const PATIENCE_MS = 30000;
// A page that is slow to make is fetched less often, so that it cannot keep the ledger busy.
const RESTS_PER_FETCH = 5;

let nextAt = performance.now() + INTERVAL_MS;
let isFetching = false;

async function refreshIfDue() {
  if (isFetching || document.hidden || performance.now() < nextAt) return;
  const began = performance.now();
  isFetching = true;
  try {
    await refresh();
  } catch {
    warn("The server cannot be reached.");
  } finally {
    const now = performance.now();
    const rest = Math.min(RESTS_PER_FETCH * (now - began), PATIENCE_MS);
    nextAt = now + Math.max(INTERVAL_MS, rest);
    isFetching = false;
  }
}

async function refresh() {
  const response = await fetch(location.href, {
    headers: { Accept: "text/html" },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.status === 401) return warn("You are signed out. Reload the page to sign in.");
  if (!response.ok) return warn(`The server answers with HTTP ${response.status}.`);
  show(new DOMParser().parseFromString(await response.text(), "text/html"));
  document.getElementById("out-of-date")?.remove();
}

function show(fresh) {
  const update = (selector) => morph(document.querySelector(selector), fresh.querySelector(selector));
  // Rows may shift, and the selection would then be of other text. Notices do not wait for that.
  const isHeld = hasSelection("main");
  if (!hasSelection("#notices")) update("#notices");
  if (!isHeld) ["header", "main"].forEach(update);
  document.getElementById("as-of").toggleAttribute("data-held", isHeld);
}

function hasSelection(selector) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(document.querySelector(selector), true);
}

function warn(problem) {
  const asOf = document.querySelector("#as-of time").textContent;
  const text = `${problem} This page is as of ${asOf}, and keeps trying to refresh.`;
  const shown = document.getElementById("out-of-date");
  if (shown?.textContent === text) return;
  shown?.remove();
  const notice = document.createElement("p");
  Object.assign(notice, { id: "out-of-date", className: "trouble bad", textContent: text });
  notice.setAttribute("role", "alert");
  document.getElementById("own-notices").append(notice);
}

setInterval(refreshIfDue, 500);
