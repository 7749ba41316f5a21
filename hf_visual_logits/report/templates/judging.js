const albums = [...document.querySelectorAll(".album")];
const byId = (id) => document.getElementById(id);
const questionsOf = (album) => [...album.querySelectorAll("fieldset")];
const isOpen = (question) => !question.querySelector(":checked");
const newJudge = () => ({ judge: crypto.getRandomValues(new Uint32Array(2)).join("-"), at: 0, answers: {} });

function withStorage(use) {
  try {
    return use(localStorage, `hf-visual-logits ${study.study}`);
  } catch {
    byId("kept").firstChild.textContent = "This browser keeps nothing for this page: save before you leave. ";
  }
}

let state = withStorage((storage, key) => JSON.parse(storage.getItem(key))) ?? newJudge();

function update() {
  for (const [at, album] of albums.entries()) {
    album.hidden = at !== state.at;
    for (const input of album.querySelectorAll("input")) {
      input.checked = state.answers[at]?.[input.closest("fieldset").dataset.question] === input.value;
    }
  }
  const judged = albums.filter((album) => !questionsOf(album).some(isOpen)).length;
  const summary = judged === albums.length ? "all judged: save your answers" : `${judged} judged`;
  byId("progress").textContent = `Album ${state.at + 1} of ${albums.length} · ${summary}`;
  byId("previous").disabled = state.at === 0;
  byId("next").disabled = state.at === albums.length - 1;
  withStorage((storage, key) => storage.setItem(key, JSON.stringify(state)));
}

function focus(question, options) {
  (question.querySelector(":checked") ?? question.querySelector("input")).focus(options);
}

function show(at) {
  state.at = Math.min(Math.max(at, 0), albums.length - 1);
  update();
  const questions = questionsOf(albums[state.at]);
  focus(questions.find(isOpen) ?? questions[0], { preventScroll: true });
  scrollTo(0, 0);
}

// A key answers the question in focus, and moves on to the next.
function answer(choice) {
  const questions = questionsOf(albums[state.at]);
  const question = questions.find((q) => q.contains(document.activeElement)) ?? questions.find(isOpen) ?? questions[0];
  question.querySelectorAll("input")[choice].click();
  focus(questions[questions.indexOf(question) + 1] ?? question);
}

function save() {
  const file = JSON.stringify({ ...study, judge: state.judge, answers: state.answers }, null, 1);
  const href = URL.createObjectURL(new Blob([file], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `answers-${state.judge}.json` }).click();
}

const actions = { previous: () => show(state.at - 1), next: () => show(state.at + 1), save };
const keys = { 1: () => answer(0), 2: () => answer(1), 3: () => answer(2), p: actions.previous, n: actions.next, s: save };

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("restart").addEventListener("click", () => {
  if (!confirm("Clear the answers in this browser? Files that you have saved stay as they are.")) return;
  state = newJudge();
  show(0);
});
document.addEventListener("change", ({ target }) => {
  (state.answers[state.at] ??= {})[target.closest("fieldset").dataset.question] = target.value;
  update();
});
document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) keys[event.key.toLowerCase()]?.();
});
show(state.at);
