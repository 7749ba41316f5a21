// Talking to the server, and keeping each edit until the server has saved it.

export const facts = await (await fetch("facts")).json();
const WHILE_WORKING = 250, WHILE_AWAY = 2000; // milliseconds
const NO_ANSWER = "The studio is not answering. Is it still running?";

export const page = Object.assign(new EventTarget(), {
  view: null, // the server's last answer
  stories: [], // those that this browser may open
  unsent: new Map(), // edits that the server has not confirmed, by their place
  notices: [], // the page's own, besides the server's
  refusal: "", // of the last action
  trouble: "", // why nothing is being saved
  transfer: null, // an upload
  changed: () => page.dispatchEvent(new Event("change")),
});

// A page inside another site's may be refused its storage.
function stored(storage, key, value) {
  try {
    if (value === undefined) return JSON.parse(window[storage].getItem(key));
    if (value === null) window[storage].removeItem(key);
    else window[storage].setItem(key, JSON.stringify(value));
  } catch { /* It then only forgets more. */ }
}
const rememberTab = (changes) => stored("sessionStorage", "tab", { ...stored("sessionStorage", "tab"), ...changes });
const rememberEdits = () => stored("localStorage", page.view.id, page.unsent.size ? [...page.unsent] : null);

// The status is 0 if the server did not answer.
export async function ask(method, path, options = {}) {
  try {
    const response = await fetch(path, { method, headers: { "X-Studio": "1" }, ...options });
    return { ok: response.ok, status: response.status, body: await (response.ok ? response.json() : response.text()) };
  } catch {
    return { ok: false, status: 0, body: NO_ANSWER };
  }
}

let turn = Promise.resolve(), nextLook;

// One thing at a time, so that the server gets edits and commands in the order in which they were made.
function inTurn(task) {
  return (turn = turn.then(task).catch(reportError).finally(page.changed));
}

export const act = (action, args) => inTurn(async () => (await saveEdits()) && send(action, args));
export const open = (id) => inTurn(() => show(`stories/${id}/resume`));
export const begin = (query = "") => inTurn(() => show(`stories${query}`));

export function edit(place, change) {
  page.unsent.set(place, change);
  rememberEdits();
  inTurn(saveEdits);
}

export function deleteStory(id) {
  return inTurn(async () => {
    const answer = await ask("DELETE", `stories/${id}`);
    if (!answer.ok && answer.status !== 404) return (page.refusal = answer.body);
    stored("localStorage", id, null);
    await (id === page.view.id ? show("stories?empty") : listStories());
  });
}

export async function listStories() {
  const { ok, body } = await ask("GET", "stories");
  if (ok) page.stories = body;
  page.changed();
}

async function saveEdits() {
  for (const [place, change] of page.unsent) {
    if (!(await send("write", change))) return false;
    if (page.unsent.get(place) === change) page.unsent.delete(place);
    rememberEdits();
  }
  return true;
}

// Whether the server has dealt with it, if only by refusing it.
async function send(action, args = {}) {
  const { ok, status, body } = await ask("POST", `stories/${page.view.id}/${action}`, { body: JSON.stringify(args) });
  if (status === 404) {
    await startOver(body, page.view.isSaved);
    return false;
  }
  const mustRetry = !status || (status >= 500 && action === "write"), wasAway = page.trouble;
  if (ok && wasAway && page.view.job && !body.job) page.notices = ["If the studio did not finish its work, ask for it again."];
  page.trouble = mustRetry ? `${body} What you type is kept in this browser until it can be saved.` : "";
  if (action !== "look") page.refusal = ok || mustRetry ? "" : body;
  if (ok) await accept(body);
  if (ok && wasAway) act("resume");
  lookLater();
  return !mustRetry;
}

// A story that was never changed was never saved, so it is no loss, and what was being typed into it carries over.
async function startOver(why, wasSaved) {
  const typed = wasSaved ? [] : [...page.unsent].filter(([, change]) => !change.id);
  await show("stories");
  if (wasSaved) page.notices = [why];
  for (const [place, change] of typed) edit(place, change);
}

async function show(path, wasSaved = true) {
  const { ok, status, body } = await ask("POST", path);
  if (!ok && !page.view && path !== "stories" && status) return startOver(body, wasSaved);
  if (!ok) return (page.refusal = body);
  Object.assign(page, { view: null, notices: [], refusal: "", trouble: "", unsent: new Map(stored("localStorage", body.id)) });
  await accept(body);
  await saveEdits();
  lookLater();
}

async function accept(view) {
  const before = page.view;
  page.view = { board: before?.board, ...view };
  rememberTab({ id: view.id, isSaved: view.isSaved });
  if (view.ready && view.ready !== before?.ready) {
    Object.assign(document.createElement("a"), { href: `stories/${view.id}/downloads/${view.ready}`, download: "" }).click();
  }
  if (view.isSaved !== before?.isSaved || (before.job && !view.job)) await listStories();
}

function lookLater() {
  clearTimeout(nextLook);
  if (page.trouble || page.view.job) nextLook = setTimeout(() => act("look"), page.trouble ? WHILE_AWAY : WHILE_WORKING);
}

export function connect() {
  const { id, isSaved, isOpen } = stored("sessionStorage", "tab") ?? {};
  // A duplicated tab starts with a copy of the first one's storage, and must not go on sharing its story.
  const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload" || document.wasDiscarded;
  rememberTab({ isOpen: true });
  addEventListener("pageshow", () => rememberTab({ isOpen: true }));
  addEventListener("pagehide", () => rememberTab({ isOpen: false }));
  const path = !id ? "stories" : isOpen && !wasReloaded ? `stories?copy=${id}` : `stories/${id}/resume`;
  return inTurn(() => show(path, isSaved));
}
