// Files on their way in and out.

const megabytes = (bytes) => `${bytes / 1e6} MB`;

const endsIn = (name, endings) => endings.some((ending) => name.toLowerCase().endsWith(ending));
const isHidden = (name) => /\/\./.test(name);
const isPhoto = ({ name }) => !name.includes("/") || (endsIn(name, facts.suffixes) && !isHidden(name));

// The server sifts a folder, for which it needs the sidecars, and the names of the pictures that it cannot tell.
// They go first, so that no deleted photo arrives without the sidecar that says so.
function photosAmong(files) {
  const others = files.filter((file) => !isPhoto(file));
  const sidecars = others.filter(({ name }) => endsIn(name, [".json", ".xmp"]) && !isHidden(name));
  const named = others.filter(({ name }) => endsIn(name, facts.namedOnly)).map(({ name }) => ({ name, file: new Blob() }));
  return [...sidecars, ...named, ...files.filter(isPhoto)];
}

async function droppedFiles(items) {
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

async function upload(files) {
  const photos = files.filter(isPhoto).length;
  page.notices = [];
  if (isBusy()) page.notices.push("Wait until the studio has finished, or press Stop.");
  else if (!files.length) page.notices.push("There are no photos in that folder.");
  else if (photos > facts.tabFiles) {
    page.notices.push(`Those are ${photos} photos, and the limit is ${facts.tabFiles}. Choose fewer.`);
  }
  if (page.notices.length) return draw();

  await transferring("Adding photos", async (transfer) => {
    await act("look"); // This renews a key that the server has forgotten.
    for (const [index, { name, file }] of files.entries()) {
      Object.assign(transfer, { label: `Adding ${name}, ${index + 1} of ${files.length}`, fraction: index / files.length });
      draw();
      if (transfer.signal.aborted || !(await uploadOne(name, file, transfer.signal))) break;
    }
    await act("add");
  });
}

// Whether there is room for more.
async function uploadOne(name, file, signal) {
  const most = /\.json$/i.test(name) ? facts.storyBytes : facts.photoBytes;
  if (file.size > most) {
    page.notices.push(`Left out ${name}: larger than the limit of ${megabytes(most)}`);
    return true;
  }
  try {
    const response = await fetch(address(`upload?${new URLSearchParams({ name })}`), { method: "PUT", body: file, signal });
    const isFull = response.status === 507;
    if (!response.ok) page.notices.push(`Left out ${isFull ? `${name} and those after it. ` : ""}${await response.text()}`);
    return !isFull;
  } catch {
    if (!signal.aborted) page.notices.push(`Left out ${name}: it could not be sent`);
    return true;
  }
}

function download(kind) {
  page.notices = [];
  return transferring("Preparing the download", async ({ signal }) => {
    try {
      if (!(await act("dismiss"))) return; // The last edits go first.
      const response = await fetch(address(`download/${kind}`), { signal });
      if (!response.ok) return page.notices.push(`Nothing was downloaded: ${await response.text()}`);
      const href = URL.createObjectURL(await response.blob());
      const title = [...page.view.board.fields.title].slice(0, 60).join("");
      Object.assign(document.createElement("a"), { href, download: `${title}.${kind}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), WHILE_IDLE);
    } catch {
      if (!signal.aborted) page.notices.push("Nothing was downloaded: the studio did not answer.");
    }
  });
}

async function transferring(label, task) {
  const controller = new AbortController();
  page.transfer = { label, signal: controller.signal, stop: () => controller.abort() };
  draw();
  try {
    await task(page.transfer);
  } finally {
    page.transfer = null;
    draw();
  }
}
