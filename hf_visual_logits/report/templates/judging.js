const albums = [...document.querySelectorAll(".album")];
const byId = (id) => document.getElementById(id);
const questionsOf = (album) => [...album.querySelectorAll("fieldset")];
const isOpen = (question) => !question.querySelector('[aria-pressed="true"]');
const isJudged = (album) => !questionsOf(album).some(isOpen);
const newJudge = () => ({ judge: crypto.getRandomValues(new Uint32Array(2)).join("-"), at: 0, answers: {} });
const storageKey = `hf-visual-logits ${study.study}`;

let state = newJudge();
let at = 0;
let storageWorks = true;

function withStorage(use) {
  try {
    if (storageWorks) return use(localStorage);
  } catch {
    storageWorks = false;
    byId("kept").textContent = "This browser keeps nothing for this page: save before you leave.";
  }
}

// Tabs share one set of answers, so each change starts from what is stored. Only the album on show is a tab's own.
function sync(change) {
  state = withStorage((storage) => JSON.parse(storage.getItem(storageKey))) ?? state;
  if (change) {
    change();
    withStorage((storage) => storage.setItem(storageKey, JSON.stringify(state)));
  }
  draw();
}

function draw() {
  for (const [place, album] of albums.entries()) {
    album.hidden = place !== at;
    for (const button of album.querySelectorAll("button")) {
      const given = state.answers[place]?.[button.closest("fieldset").dataset.question];
      button.setAttribute("aria-pressed", given === button.value);
    }
  }
  const judged = albums.filter(isJudged).length;
  const summary = judged === albums.length ? "all judged: save your answers" : `${judged} judged`;
  byId("progress").textContent = `Album ${at + 1} of ${albums.length} · ${summary}`;
  byId("previous").disabled = at === 0;
  byId("next").disabled = at === albums.length - 1;
}

function show(place) {
  at = Math.min(Math.max(place, 0), albums.length - 1);
  sync(() => (state.at = at));
  byId("notice").textContent = "";
  (questionsOf(albums[at]).find(isOpen) ?? albums[at]).focus({ preventScroll: true });
  scrollTo(0, 0);
}

// The focus leaves the question, so that no later key can change its answer by accident.
function answer(button) {
  const question = button.closest("fieldset").dataset.question;
  sync(() => ((state.answers[at] ??= {})[question] = button.value));
  const open = questionsOf(albums[at]).find(isOpen);
  (open ?? albums[at]).focus({ preventScroll: !open });
}

function goOn() {
  const next = [...albums.slice(at + 1), ...albums].find((album) => !isJudged(album));
  if (next) show(albums.indexOf(next));
  else byId("notice").textContent = "That was the last question. Save your answers.";
}

function answerByKey(choice) {
  const questions = questionsOf(albums[at]);
  const question = questions.find((one) => one.contains(document.activeElement)) ?? questions.find(isOpen);
  const isCorrection = question && !isOpen(question);
  if (question) answer(question.querySelectorAll("button")[choice]);
  if (!isCorrection && isJudged(albums[at])) goOn();
}

function save() {
  sync();
  if (albums.flatMap(questionsOf).every(isOpen)) {
    byId("notice").textContent = "There is nothing to save yet: you have not answered a question.";
    return;
  }
  const left = albums.filter((album) => !isJudged(album)).length;
  if (left && !confirm(`You have not finished ${left} of the ${albums.length} albums. Save anyway?`)) return;
  const file = JSON.stringify({ ...study, judge: state.judge, answers: state.answers }, null, 1);
  const href = URL.createObjectURL(new Blob([file], { type: "application/json" }));
  const download = `answers-${state.judge}${left ? "-unfinished" : ""}.json`;
  Object.assign(document.createElement("a"), { href, download }).click();
  byId("notice").textContent = `Your answers are in ${download}, among your downloads.`;
}

function restart() {
  if (!confirm("Clear the answers in this browser? Files that you have saved stay as they are.")) return;
  sync(() => (state = newJudge()));
  show(0);
}

const actions = { previous: () => show(at - 1), next: () => show(at + 1), save, restart };
const keys = { p: actions.previous, n: actions.next, s: save };
for (const choice of [0, 1, 2]) keys[choice + 1] = () => answerByKey(choice);

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
for (const button of document.querySelectorAll("fieldset button")) {
  button.addEventListener("click", () => answer(button));
}
document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) keys[event.key.toLowerCase()]?.();
});
addEventListener("storage", () => sync());
sync();
show(state.at);
