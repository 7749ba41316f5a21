// What each button, key and drop does.

import { act, begin, connect, deleteStory, edit, facts, listStories, open, page } from "./connection.js";
import { draw, drawSpare, find, findAll, fitTexts, megabytes, placeOf } from "./drawing.js";
import { droppedFiles, photosAmong, upload } from "./files.js";

const root = document.body, shelf = find(".shelf");

// A button that goes away with its photo or story hands the focus to its neighbour.
async function handingOnFocus(button, fallback, action) {
  const alike = findAll(`[data-do=${button.dataset.do}]`), at = alike.indexOf(button);
  await action;
  if (document.activeElement !== document.body) return;
  [alike[at + 1], alike[at - 1], ...findAll(fallback)].find((other) => other?.offsetParent)?.focus();
}

async function thenFocus(selector, action) {
  await action;
  const control = findAll(selector).find((each) => each.offsetParent);
  control?.focus();
  if (control?.matches("input")) control.select();
}

function switchTo(action) {
  shelf.open = false;
  return thenFocus(".shelf summary", action);
}

const commands = {
  earlier: ({ id }) => act("move", { id, by: -1 }),
  later: ({ id }) => act("move", { id, by: 1 }),
  remove: ({ id }, button) => handingOnFocus(button, ".spare summary", act("remove", { id })),
  include: ({ id }, button) => handingOnFocus(button, "[data-do=tell]", act("include", { id })),
  retell: ({ id, line }) => act("retell", { id, line }),
  keep_photo: ({ id }) => thenFocus(`.card[data-id="${id}"] :is(textarea, button)`, act("keep_photo", { id })),
  split: ({ id }) => thenFocus(`.chapter[data-id="${id}"] input`, act("split", { id })),
  join: ({ id }) => thenFocus(`.card[data-id="${id}"] [data-do=split]`, act("join", { id })),
  cover: ({ id }, button) => act("cover", { id: button.ariaPressed === "true" ? null : id }),
  stop: () => (page.transfer ? page.transfer.stop() : act("stop")),
  open: ({ id }) => switchTo(open(id)),
  new: () => switchTo(begin()),
  async tell() {
    page.notices = [];
    shelf.open = false;
    await act("tell");
    scrollTo({ top: 0 });
  },
  dismiss() {
    Object.assign(page, { notices: [], refusal: "" });
    act("dismiss");
  },
  delete({ id }, button) {
    if (!confirm(`${button.ariaLabel}? Its uploaded photos are deleted with it, and that cannot be undone.`)) return;
    handingOnFocus(button, "[data-choose]", deleteStory(id));
  },
  start_again() {
    if (!confirm("Start again? This story and its uploaded photos are deleted, and that cannot be undone.")) return;
    page.transfer?.stop();
    thenFocus("[data-choose]", deleteStory(page.view.id));
  },
};

root.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (!button || button.ariaDisabled === "true") return;
  const { choose, download: kind, do: command } = button.dataset;
  if (clicks > 1 && button.closest(".dock")) return; // A double click's second half would land on Stop.
  if (choose) find(`[data-files=${choose}]`).click();
  else if (kind) act("download", { kind });
  else if (commands[command]) commands[command](placeOf(button), button);
  else act(command);
});

root.addEventListener("input", ({ target: box }) => {
  if (!box.dataset.field) return;
  const { place, ...where } = placeOf(box);
  box.dataset.run ||= String(Math.random());
  edit(place, { ...where, text: box.value, run: box.dataset.run });
  fitTexts();
});

root.addEventListener("focusout", ({ target: box }) => {
  if (!box.dataset.run) return;
  delete box.dataset.run;
  draw();
});

root.addEventListener("keydown", (event) => {
  const { field } = event.target.dataset;
  if (!field || event.key !== "Enter" || event.isComposing) return;
  event.preventDefault(); // A sentence is one line.
  if (field === "scene") find("[data-do=retell]", event.target.closest(".card")).click();
});

root.addEventListener("change", async ({ target: control }) => {
  if (!control.dataset.choice) return;
  control.dataset.pending = true;
  await act("choose", { [control.dataset.choice]: control.type === "checkbox" ? control.checked : control.value });
  delete control.dataset.pending;
  draw();
});

root.addEventListener("change", ({ target: input }) => {
  if (!input.dataset.files || !input.files.length) return;
  const files = [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
  input.value = ""; // The same files can then be chosen again.
  upload(input.dataset.files === "folder" ? photosAmong(files) : files);
});

// On the whole window, since a photo that is dropped beside the target would replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    root.classList.toggle("dropping", type === "dragover");
    if (type === "drop") droppedFiles(event.dataTransfer.items).then(upload);
  });
}
root.addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());

addEventListener("resize", fitTexts);
addEventListener("beforeunload", (event) => page.transfer && event.preventDefault());
document.addEventListener("visibilitychange", () => !document.hidden && page.view && act("look").then(listStories));
find(".spare").addEventListener("toggle", drawSpare);
shelf.addEventListener("toggle", listStories);
page.addEventListener("change", draw);

find("[data-files=photos]").accept = ["image/*", ...facts.suffixes].join();
find(".about").hidden = !facts.takesInstructions;
for (const note of findAll(".limits")) {
  note.textContent = `Up to ${facts.uploads} photos of ${megabytes(facts.photoBytes)} each. From each batch, up to ${facts.picks} are picked for you. A story holds up to ${facts.storyPhotos}.`;
}
await connect();
shelf.open = page.stories.length > 0 && !page.view?.isSaved;
