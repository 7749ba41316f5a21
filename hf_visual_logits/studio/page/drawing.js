// Bringing the page into line with `page`. Elements are kept where they can be, and with them the focus and the caret.

const find = (selector, within = root) => within.querySelector(selector);
const findAll = (selector, within = root) => [...within.querySelectorAll(selector)];
const tidy = (text) => text.trim().split(/\s+/).join(" ");
const isBusy = () => Boolean(page.transfer || page.view?.job);

let drawnSpare;

function draw() {
  drawNotices();
  if (!page.view) return;
  const { board, job } = page.view;
  const isStory = board.isTold || job?.kind === "tell";
  root.dataset.stage = !board.cards.length ? "empty" : isStory ? "story" : "photos";
  find(".top .buttons").classList.toggle("kept", board.canUndo || board.canRedo);
  drawWork(page.transfer ?? job);

  drawList(find(".cards"), "card", board.cards, drawCard);
  drawSpare();
  for (const [field, text] of Object.entries(board.fields)) drawText(find(`[data-field=${field}]`), text);

  const tell = find("[data-do=tell]");
  tell.textContent = board.isTold ? "Tell it all again" : "Tell the story";
  tell.classList.toggle("main", !board.isTold);
  enable("[data-do=undo]", board.canUndo);
  enable("[data-do=redo]", board.canRedo);
  enable("[data-choose], [data-do=retell]", !isBusy());
  enable("[data-do=order_by_time]", board.cards.length > 1);
  fitTexts();
}

function drawNotices() {
  const away = page.isAway ? ["The studio is not answering. Is it still running? This page keeps trying."] : [];
  const notices = [...away, ...page.notices, ...(page.view?.notices ?? [])];
  const list = find(".notices ul");
  find(".notices").hidden = !notices.length;
  if (list.textContent === notices.join("")) return; // A screen reader would say them again.
  list.replaceChildren(...notices.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

// The progress takes the place of the buttons, so the focus goes over to Stop, and later back.
let focusBeforeWork;

function drawWork(work) {
  const focused = document.activeElement, stop = find("[data-do=stop]");
  root.classList.toggle("busy", Boolean(work));
  find(".work").hidden = !work;
  if (!work) {
    if (focused === stop) (focusBeforeWork?.offsetParent ? focusBeforeWork : find("[data-do=tell]")).focus();
    return;
  }
  if (focused.closest(".next, .welcome")) {
    focusBeforeWork = focused;
    stop.focus();
  }
  if (find(".work .label").textContent !== `${work.label}…`) announce(work.label);
  find(".work .label").textContent = `${work.label}…`;
  if (work.fraction == null) find("progress").removeAttribute("value");
  else find("progress").value = work.fraction;
}

function drawList(list, part, items, drawItem) {
  const focused = document.activeElement;
  const old = new Map([...list.children].map((child) => [child.dataset.key, child]));
  const keys = new Set(items.map((item) => item.id));
  for (const [key, child] of old) if (!keys.has(key)) child.remove();
  items.forEach((item, index) => {
    const child = old.get(item.id) ?? find(`[data-part=${part}]`).content.firstElementChild.cloneNode(true);
    child.dataset.key = item.id;
    if (list.children[index] !== child) list.insertBefore(child, list.children[index] ?? null);
    drawItem(child, item, index);
  });
  if (focused !== document.activeElement && focused.isConnected) focused.focus(); // Moving an element blurs it.
}

function drawCard(item, card, index) {
  const { board, job } = page.view, photo = `photo ${index + 1}`;
  const chapter = board.chapters[index] === board.chapters[index - 1] ? "" : board.chapters[index];
  item.dataset.id = card.id;
  Object.assign(find(".chapter", item), { textContent: chapter, hidden: !chapter });
  find(".number", item).textContent = index + 1;
  Object.assign(find(".name", item), { textContent: card.name, title: card.name });
  Object.assign(find(".missing", item), { textContent: `${card.name} is missing`, hidden: !card.isMissing });
  drawPhoto(find("img", item), card).alt = `Photo ${index + 1}: ${card.scene || card.name}`;
  name(find("[data-do=earlier]", item), `Move ${photo} earlier`);
  name(find("[data-do=later]", item), `Move ${photo} later`);
  name(find("[data-do=remove]", item), `Remove ${photo}`);
  enable("[data-do=earlier]", index > 0, item);
  enable("[data-do=later]", index < board.cards.length - 1, item);
  find("[data-field=scene]", item).ariaLabel = `The photo shows, for ${photo}`;
  drawText(find("[data-field=scene]", item), card.scene);

  const isBeingWritten = Boolean(job?.cards.includes(card.id));
  const texts = isBeingWritten && job.kind === "tell" ? [job.soFar[card.id] ?? ""] : card.sentences;
  const lines = texts.map((text, line) => ({ id: String(line), text }));
  drawList(find(".sentences", item), "sentence", lines, (row, { text }, line) => {
    const box = find("textarea", row), which = `${lines.length > 1 ? `sentence ${line + 1} of ` : ""}${photo}`;
    row.dataset.line = line;
    box.readOnly = isBeingWritten;
    box.placeholder = isBeingWritten ? "…" : "Type a sentence, or press Retell";
    box.ariaLabel = `Text of ${which}`;
    drawText(box, text);
    name(find("button", row), `Retell ${which}`);
  });
}

// A folder may have thousands, so they are drawn only when they are looked at.
function drawSpare() {
  const { cards, spare } = page.view.board, tray = find(".spare");
  tray.hidden = !spare.length;
  find("summary span", tray).textContent = spare.length;
  find("[data-do=include_all]").hidden = spare.length < 2 || cards.length + spare.length > facts.storyPhotos;
  if (!tray.open || spare === drawnSpare) return;
  drawList(find("ul", tray), "spare", (drawnSpare = spare), (item, card) => {
    item.dataset.id = card.id;
    drawPhoto(find("img", item), card);
    find("span", item).textContent = card.name;
    name(find("button", item), `Add ${card.name}`);
  });
}

function drawPhoto(image, card) {
  const source = address(`photo/${card.id}`).href;
  image.hidden = card.isMissing;
  if (!card.isMissing && image.src !== source) image.src = source;
  return image;
}

// What is being typed is left alone. So is a box that was just emptied, although the server then has a default for it.
function drawText(box, saved) {
  const text = page.unsent.get(placeOf(box).place)?.text ?? saved;
  const isBeingEmptied = box === document.activeElement && box.dataset.run && !tidy(box.value);
  box.maxLength = facts.characters;
  if (tidy(box.value) !== tidy(text) && (box.readOnly || !isBeingEmptied)) box.value = text;
}

function placeOf(control) {
  const { field } = control.dataset;
  const id = control.closest("[data-id]")?.dataset.id ?? "";
  const line = Number(control.closest("[data-line]")?.dataset.line ?? 0);
  return { field, id, line, place: `${field} ${id} ${line}` };
}

function fitTexts() {
  for (const box of findAll("textarea")) {
    const shape = `${box.clientWidth} ${box.value}`;
    if (box.fittedTo === shape) continue;
    box.fittedTo = shape;
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`;
  }
}

// Not `disabled`, which would drop the focus of someone who has just pressed the button.
function enable(selector, isEnabled, within = root) {
  for (const button of findAll(selector, within)) button.ariaDisabled = String(!isEnabled);
}

function name(button, text) {
  button.ariaLabel = button.title = text;
}

function announce(text) {
  find(".spoken").textContent = text;
}
