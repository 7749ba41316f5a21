// Bringing the page into line with `page`. Elements are kept where they can be, and with them the focus and the caret.

import { facts, page } from "./connection.js";

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
export const isBusy = () => Boolean(page.transfer || page.view?.job);
export const megabytes = (bytes) => `${Math.ceil(bytes / 1e6).toLocaleString("en")} MB`;
const tidy = (text) => text.trim().split(/\s+/).join(" ");
const root = document.body;

let drawnBoard, drawnSpare;

export function draw() {
  drawNotices();
  if (!page.view) return;
  const { board, job, isSaved } = page.view;
  const isStory = board.isTold || job?.kind === "tell";
  root.dataset.stage = !board.cards.length ? "empty" : isStory ? "story" : "photos";
  find(".saved").textContent = page.trouble ? "Not saved" : page.unsent.size ? "Saving…" : isSaved ? "Saved" : "";
  drawWork(page.transfer ?? job);
  drawShelf();
  if (page.transfer && board === drawnBoard) return; // Each file of an upload changes only the progress.
  drawnBoard = board;

  const items = board.cards.flatMap((card, index) => {
    const isHeaded = card.chapter && (board.hasChapters || card.chapter.when);
    const heading = isHeaded ? [{ ...card, index, part: "chapter", key: `chapter ${card.id}` }] : [];
    return [...heading, { ...card, index, part: "card" }];
  });
  drawList(find(".cards"), items, (item, each) => (each.part === "card" ? drawCard : drawChapter)(item, each));
  drawSpare();
  for (const [field, text] of Object.entries(board.fields)) drawText(find(`[data-field=${field}]`), text);
  for (const [choice, value] of Object.entries(board.choices)) {
    const control = find(`[data-choice=${choice}]`);
    if (!control.dataset.pending) control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
  drawRemarks(board);

  const tell = find("[data-do=tell]");
  tell.textContent = board.isTold ? "Tell it all again" : "Tell the story";
  tell.classList.toggle("main", !board.isTold);
  find(".top .buttons").classList.toggle("kept", board.canUndo || board.canRedo);
  enable("[data-do=undo]", board.canUndo);
  enable("[data-do=redo]", board.canRedo);
  enable("[data-choose], [data-do=retell]", !isBusy());
  enable("[data-do=order_by_time]", board.cards.length > 1);
  fitTexts();
}

function drawNotices() {
  const sentence = (text) => text[0].toUpperCase() + text.slice(1);
  const refusal = page.refusal && sentence(page.refusal);
  const notices = [page.trouble, refusal, ...page.notices, ...(page.view?.notices ?? [])].filter(Boolean);
  const list = find(".notices ul");
  find(".notices").hidden = !notices.length;
  if (list.textContent === notices.join("")) return; // A screen reader would say them again.
  list.replaceChildren(...notices.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

// In a long story, the photo's own card may be far down.
function drawRemarks({ cards, unusedNames }) {
  const named = (test) => cards.filter(test).map((card) => card.name);
  const remarks = [
    [named((card) => card.isMissing), (list) => `Add these missing photos: ${list}.`],
    [named((card) => card.isSwapped), (list) => `Changed since their words were written: ${list}.`],
    [unusedNames, (list) => `Not in the story yet: ${list}. Type a name into a sentence, or press Retell.`],
  ];
  show(find(".remark"), remarks.filter(([list]) => list.length).map(([list, say]) => say(list.join(", "))).join("\n"));
}

function drawShelf() {
  const shelf = find(".shelf"), { id, board } = page.view;
  const bytes = page.stories.reduce((sum, story) => sum + story.bytes, 0);
  shelf.hidden = !page.stories.length;
  find("summary span", shelf).textContent = page.stories.length;
  find(".room", shelf).textContent = `These take ${megabytes(bytes)}. The studio keeps up to ${megabytes(facts.studioBytes)}.`;
  enable("button", !page.transfer, shelf);
  drawList(find("ul", shelf), page.stories.map((story) => ({ ...story, part: "entry" })), (item, story) => {
    const isOpen = story.id === id;
    const title = isOpen ? board.fields.title : story.title, photos = isOpen ? board.cards.length : story.photos;
    const when = new Date(story.changed * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    find("b", item).textContent = title;
    find("span", item).textContent = `${photos} photo${photos === 1 ? "" : "s"} · ${isOpen ? "open in this tab" : when}`;
    name(find("[data-do=open]", item), `Open ${title}`);
    name(find("[data-do=delete]", item), `Delete ${title}`);
  });
}

// The progress takes the place of the buttons, so the focus goes over to Stop, and later back.
const IN_PLACE = { preventScroll: true }; // The dock is always in sight.
let focusBeforeWork;

function drawWork(work) {
  const focused = document.activeElement, stop = find("[data-do=stop]");
  if (!work && root.classList.contains("busy")) announce(page.view.notices.length ? "" : "Finished.");
  root.classList.toggle("busy", Boolean(work));
  find(".work").hidden = !work;
  if (!work) {
    if (focused === stop) (focusBeforeWork?.offsetParent ? focusBeforeWork : find("[data-do=tell]")).focus(IN_PLACE);
    return;
  }
  if (focused.closest(".next, .welcome")) {
    focusBeforeWork = focused;
    stop.focus(IN_PLACE);
  }
  if (find(".work .label").textContent !== `${work.label}…`) announce(work.label);
  find(".work .label").textContent = `${work.label}…`;
  if (work.fraction == null) find("progress").removeAttribute("value");
  else find("progress").value = work.fraction;
}

// Each item names its template as `part`.
function drawList(list, items, drawItem) {
  const focused = document.activeElement, keyOf = (item) => item.key ?? item.id;
  const old = new Map([...list.children].map((child) => [child.dataset.key, child]));
  const keys = new Set(items.map(keyOf));
  for (const [key, child] of old) if (!keys.has(key)) child.remove();
  items.forEach((item, index) => {
    const child = old.get(keyOf(item)) ?? find(`[data-part=${item.part}]`).content.firstElementChild.cloneNode(true);
    Object.assign(child.dataset, { key: keyOf(item) }, item.id && { id: item.id });
    if (list.children[index] !== child) list.insertBefore(child, list.children[index] ?? null);
    drawItem(child, item, index);
  });
  if (focused !== document.activeElement && focused.isConnected) focused.focus(); // Moving an element blurs it.
}

function drawChapter(item, { chapter, index }) {
  const box = find("input", item), join = find("button", item);
  box.hidden = !page.view.board.hasChapters;
  box.ariaLabel = `Name of the chapter that begins at photo ${index + 1}`;
  drawText(box, chapter.name);
  show(find("p", item), chapter.when);
  join.hidden = !index;
  name(join, `Join to the chapter before, at photo ${index + 1}`);
}

function drawCard(item, card) {
  const { board, job } = page.view, { index } = card, photo = `photo ${index + 1}`;
  find(".number", item).textContent = index + 1;
  Object.assign(find(".name", item), { textContent: card.name, title: card.name });
  show(find(".missing", item), card.isMissing ? `${card.name} is missing. Add it, and it takes this place.` : "");
  find(".swapped", item).hidden = !card.isSwapped;
  name(find("[data-do=keep_photo]", item), `Keep the words of ${photo}`);
  drawPhoto(find("img", item), card).alt = `Photo ${index + 1}: ${card.scene || card.name}`;
  find("[data-do=split]", item).hidden = Boolean(card.chapter);
  name(find("[data-do=split]", item), `New chapter at ${photo}`);
  find("[data-do=cover]", item).ariaPressed = String(card.isCover);
  name(find("[data-do=cover]", item), `Cover: ${photo}`);
  name(find("[data-do=earlier]", item), `Move ${photo} earlier`);
  name(find("[data-do=later]", item), `Move ${photo} later`);
  name(find("[data-do=remove]", item), `Remove ${photo}`);
  enable("[data-do=earlier]", index > 0, item);
  enable("[data-do=later]", index < board.cards.length - 1, item);
  find("[data-field=scene]", item).ariaLabel = `The photo shows, for ${photo}`;
  drawText(find("[data-field=scene]", item), card.scene);

  const isBeingWritten = Boolean(job?.cards.includes(card.id));
  const texts = isBeingWritten && job.kind === "tell" ? [job.soFar[card.id] ?? ""] : card.sentences;
  const lines = texts.map((text, line) => ({ key: String(line), part: "sentence", text }));
  drawList(find(".sentences", item), lines, (row, { text }, line) => {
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
export function drawSpare() {
  const { cards, spare } = page.view.board, tray = find(".spare");
  tray.hidden = !spare.length;
  find("summary span", tray).textContent = spare.length;
  find("[data-do=include_all]").hidden = spare.length < 2 || cards.length + spare.length > facts.storyPhotos;
  if (!tray.open || spare === drawnSpare) return;
  drawnSpare = spare;
  drawList(find("ul", tray), spare.map((card) => ({ ...card, part: "spare" })), (item, card) => {
    drawPhoto(find("img", item), card);
    find("span", item).textContent = card.name;
    name(find("button", item), `Add ${card.name}`);
  });
}

function drawPhoto(image, card) {
  const source = `stories/${page.view.id}/photos/${card.id}${card.isSwapped ? "?swapped" : ""}`;
  image.hidden = Boolean(card.isMissing);
  if (!card.isMissing && image.getAttribute("src") !== source) image.src = source;
  return image;
}

// What is being typed is left alone, although the server may have refused it, or have a default for an empty box.
function drawText(box, saved) {
  const text = page.unsent.get(placeOf(box).place)?.text ?? saved;
  const isBeingTyped = box === document.activeElement && box.dataset.run && !box.readOnly;
  if (box.maxLength < 0) box.maxLength = facts.characters;
  if (!isBeingTyped && tidy(box.value) !== tidy(text)) box.value = text;
}

function show(element, text) {
  element.hidden = !text;
  if (element.textContent !== text) element.textContent = text;
}

export function placeOf(control) {
  const { field } = control.dataset;
  const id = control.closest("[data-id]")?.dataset.id ?? "";
  const line = Number(control.closest("[data-line]")?.dataset.line ?? 0);
  return { field, id, line, place: `${field} ${id} ${line}` };
}

// Each pass reads or writes all the boxes, so that a long story is laid out twice, and not twice for each box.
export function fitTexts() {
  const shapeOf = (box) => `${box.clientWidth} ${box.value}`;
  const boxes = findAll("textarea").filter((box) => box.fittedTo !== shapeOf(box));
  for (const box of boxes) box.style.height = "auto";
  const sizes = boxes.map((box) => [shapeOf(box), box.scrollHeight + box.offsetHeight - box.clientHeight]);
  boxes.forEach((box, at) => ([box.fittedTo, box.style.height] = [sizes[at][0], `${sizes[at][1]}px`]));
}

// Not `disabled`, which would drop the focus of someone who has just pressed the button.
function enable(selector, isEnabled, within = document) {
  for (const button of findAll(selector, within)) button.ariaDisabled = String(!isEnabled);
}

function name(button, text) {
  button.ariaLabel = button.title = text;
}

function announce(text) {
  find(".spoken").textContent = text;
}
