// Talking to the server. The page's scripts are run as one, and Gradio gives them `element`, `props` and `server`.

const root = element.querySelector("#studio");
const facts = props.facts;
const TYPING_PAUSE = 400, WHILE_WORKING = 250, WHILE_AWAY = 3000, WHILE_IDLE = 600000; // milliseconds

const page = {
  view: null, // the server's last answer
  unsent: new Map(), // edits that the server has not confirmed, by their place
  notices: [], // the page's own, besides the server's
  transfer: null, // an upload or a download
  isAway: false,
};

// sessionStorage is the tab's own and outlasts a reload. A page inside another site's may be refused it.
const memory = {
  read() {
    try { return JSON.parse(sessionStorage.getItem("studio")) ?? {}; } catch { return {}; }
  },
  write(changes) {
    try { sessionStorage.setItem("studio", JSON.stringify({ ...this.read(), ...changes })); } catch { /* as above */ }
  },
};

let turn = Promise.resolve(), nextLook, nextSave;

// One thing at a time, so that the server gets edits and commands in the order in which they were made.
function inTurn(task) {
  return (turn = turn.then(task).catch(console.error));
}

function act(action, args = {}) {
  return inTurn(async () => (await saveEdits()) && send(action, args));
}

async function send(action, args = {}, key = page.view?.key) {
  const answer = await server.call({ key, action, arguments: args }); // undefined if the request failed
  page.isAway = !answer;
  if (answer?.gone) return send("open");
  if (answer?.error) page.notices = [answer.error];
  else if (answer) accept(answer, action === "open" && key && answer.key !== key);
  clearTimeout(nextLook);
  const wait = page.isAway ? WHILE_AWAY : page.view?.job ? WHILE_WORKING : WHILE_IDLE;
  nextLook = setTimeout(() => (page.view ? act("look") : inTurn(() => send(action, args, key))), wait);
  draw();
  return !page.isAway;
}

function accept(answer, wasForgotten) {
  if (wasForgotten) {
    page.unsent.clear();
    page.notices = ["The studio was restarted, or this tab was away too long. To go on, open your story file or add the photos again."];
  }
  if (page.view?.job && !answer.job) announce(answer.notices.length ? "" : "Finished.");
  page.view = { board: page.view?.board, ...answer };
  memory.write({ key: answer.key });
}

function edit(place, change) {
  page.unsent.set(place, change);
  memory.write({ unsent: [...page.unsent] });
  clearTimeout(nextSave);
  nextSave = setTimeout(() => inTurn(saveEdits), TYPING_PAUSE);
}

async function saveEdits() {
  for (const [place, change] of page.unsent) {
    if (!(await send("write", change))) return false;
    if (page.unsent.get(place) === change) page.unsent.delete(place);
    memory.write({ unsent: [...page.unsent] });
  }
  return true;
}

function connect() {
  const { key, unsent, isOpen } = memory.read();
  // A duplicated tab starts with a copy of the first one's storage, and must not go on sharing its photos.
  const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload" || document.wasDiscarded;
  page.unsent = new Map(unsent ?? []);
  memory.write({ isOpen: true });
  addEventListener("pageshow", () => memory.write({ isOpen: true }));
  addEventListener("pagehide", () => memory.write({ isOpen: false }));
  inTurn(async () => (await send(isOpen && !wasReloaded ? "copy" : "open", {}, key)) && saveEdits());
}

function address(path) {
  return new URL(`studio/${page.view.key}/${path}`, document.baseURI);
}
