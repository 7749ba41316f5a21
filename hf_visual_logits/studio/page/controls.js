// What each button, key and drop does.

// A button that goes away with its photo hands the focus to its neighbour.
async function handingOnFocus(button, fallback, action) {
  const item = button.closest("li"), neighbour = item.nextElementSibling ?? item.previousElementSibling;
  await action;
  if (item.isConnected || document.activeElement !== document.body) return;
  (neighbour ? find(`[data-do=${button.dataset.do}]`, neighbour) : find(fallback)).focus();
}

const commands = {
  earlier: ({ id }) => act("move", { id, by: -1 }),
  later: ({ id }) => act("move", { id, by: 1 }),
  remove: ({ id }, button) => handingOnFocus(button, ".spare summary", act("remove", { id })),
  include: ({ id }, button) => handingOnFocus(button, "[data-do=tell]", act("include", { ids: [id] })),
  include_all: () => act("include", { ids: page.view.board.spare.map((card) => card.id) }),
  retell: ({ id, line }) => act("retell", { id, line }),
  stop: () => (page.transfer ? page.transfer.stop() : act("stop")),
  async tell() {
    page.notices = [];
    await act("tell");
    scrollTo({ top: 0 });
  },
  dismiss() {
    page.notices = [];
    act("dismiss");
  },
  start_again() {
    if (!confirm("Start again? This story is deleted from the studio, and that cannot be undone.")) return;
    page.notices = [];
    page.transfer?.stop();
    act("start_again");
  },
};

root.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (!button || button.ariaDisabled === "true") return;
  const { choose, download: kind, do: command } = button.dataset;
  if (clicks > 1 && button.closest(".dock")) return; // A double click's second half would land on Stop.
  if (choose) find(`[data-files=${choose}]`).click();
  else if (kind) download(kind);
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
  inTurn(async () => (await saveEdits()) && draw());
});

root.addEventListener("keydown", (event) => {
  const { field } = event.target.dataset;
  if (!field || event.key !== "Enter" || event.isComposing) return;
  event.preventDefault(); // A sentence is one line.
  if (field === "scene") find("[data-do=retell]", event.target.closest(".card")).click();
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
find(".spare").addEventListener("toggle", drawSpare);

find("[data-files=photos]").accept = ["image/*", ...facts.suffixes].join();
find(".about").hidden = !facts.takesInstructions;
for (const note of findAll(".limits")) {
  note.textContent = `Up to ${facts.tabFiles} photos of ${megabytes(facts.photoBytes)} each. From each batch, up to ${facts.picks} are picked for you. A story holds up to ${facts.storyPhotos}.`;
}
connect();
