// Files on their way in.

import { act, ask, facts, page } from "./connection.js";
import { isBusy, megabytes } from "./drawing.js";

const endsIn = (name, endings) => endings.some((ending) => name.toLowerCase().endsWith(ending));
const isHidden = (name) => /\/\./.test(name);
const isPhoto = ({ name }) => !name.includes("/") || (endsIn(name, facts.suffixes) && !isHidden(name));

// The server sifts a folder, for which it needs the sidecars, and the names of the pictures that it cannot tell.
// They go first, so that no deleted photo arrives without the sidecar that says so.
export function photosAmong(files) {
  const others = files.filter((file) => !isPhoto(file));
  const sidecars = others.filter(({ name }) => endsIn(name, [".json", ".xmp"]) && !isHidden(name));
  const named = others.filter(({ name }) => endsIn(name, facts.namedOnly)).map(({ name }) => ({ name, file: new Blob() }));
  return [...sidecars, ...named, ...files.filter(isPhoto)];
}

export async function droppedFiles(items) {
  const dropped = [...items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found = dropped.map(async ({ entry, file }) => {
    if (entry?.isDirectory) return photosAmong(await filesIn(entry));
    return file ? [{ name: file.name, file }] : [];
  });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader(), files = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of batch) files.push(...(await filesIn(child)));
  }
  return files;
}

export async function upload(files) {
  const photos = files.filter(isPhoto).length;
  page.notices = [];
  if (isBusy()) page.notices.push("Wait until the studio has finished, or press Stop.");
  else if (!files.length) page.notices.push("There are no photos in that folder.");
  else if (photos > facts.uploads) page.notices.push(`Those are ${photos} photos, and the limit is ${facts.uploads}. Choose fewer.`);
  if (page.notices.length) return page.changed();

  const controller = new AbortController();
  page.transfer = { label: "Adding photos", stop: () => controller.abort() };
  await act("look"); // This replaces a story that is gone.
  await sendEach(files, controller.signal);
  await act("add");
  page.transfer = null;
  page.changed();
}

async function sendEach(files, signal) {
  let after = 0;
  for (const [index, { name, file }] of files.entries()) {
    Object.assign(page.transfer, { label: `Adding ${name}, ${index + 1} of ${files.length}`, fraction: index / files.length });
    page.changed();
    const most = endsIn(name, [".json"]) && !name.includes("/") ? facts.storyFileBytes : facts.photoBytes;
    if (file.size > most) {
      page.notices.push(`Left out ${name}: larger than the limit of ${megabytes(most)}`);
      continue;
    }
    const path = `stories/${page.view.id}/uploads?${new URLSearchParams({ name, after })}`;
    const { ok, status, body } = await ask("PUT", path, { body: file, signal });
    if (signal.aborted) return;
    if (ok) after += 1;
    else if (status === 422) page.notices.push(`Left out ${body}`);
    else return page.notices.push(`Left out ${name} and those after it. ${body}`);
  }
}
