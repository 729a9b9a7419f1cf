// Uploads and downloads.
"use strict";

doxa.pendingUploads = 0;

doxa.uploadFile = async (name, input) => {
  const [file] = input.files;
  if (!file) return;
  doxa.pendingUploads++;
  showStatus(`Reading ${file.name}`);
  const query = new URLSearchParams({ name: file.name, size: file.size });
  const body = file.size > configuration.maxBytes ? null : file;
  const { digest, error } = await fetch(`/uploads?${query}`, { method: "POST", headers: { "X-Doxa-Tab": tabToken }, body })
    .then((response) => response.json())
    .catch(() => ({ error: `${file.name} could not be sent. Try again.` }));
  input.value = "";
  showStatus("");
  const [reference, expected] = [`${file.name}@${digest}`, state.getValue(name)];
  const namesFile = /@\w{12}$/.test(expected);
  const isAwaited = doxa.reply.missingFiles?.includes(name) || !state.saved.files[name]?.includes(expected);
  if (error) showMessages("upload-error", [[error, [], []]]);
  else if (namesFile && isAwaited && !expected.endsWith(digest)) reportMismatch(name, reference, expected);
  else doxa.commands.useFile(name, reference, namesFile);
  doxa.pendingUploads--;
};

function reportMismatch(name, reference, expected) {
  const describeFile = (text) => text.replace(/@(\w{12})$/, " (hash $1)");
  const text = `The address is for ${describeFile(expected)}, but you chose ${describeFile(reference)}.`;
  const actions = [
    ["Use my file, without the address's selections", "useFile", [name, reference, false]],
    ["Use my file, with them", "useFile", [name, reference, true]],
  ];
  showMessages("upload-error", [[text, actions, []]]);
}

// Selections are by label, so they carry over to a corrected file, but not from a generated network.
doxa.commands.useFile = (name, reference, keepsSelections) => {
  const changes = {};
  if (name === configuration.uploadField) {
    changes.preset = "file";
    for (const [key, field] of Object.entries(configuration.fields)) {
      if (field.kind === "Selection" && !keepsSelections) changes[key] = null;
    }
  }
  state.saved.files[name] = [...new Set([...(state.saved.files[name] ?? []), reference])];
  const query = state.saved.query;
  state.setValues({ ...changes, [name]: reference });
  if (query === state.saved.query) state.reloadQuery(); // the address was waiting for this file
};

state.addListener(() => showMessages("upload-error", []));
getById("upload").onchange = ({ target }) => doxa.uploadFile(configuration.uploadField, target);
doxa.uploadFile(configuration.uploadField, getById("upload")); // a file that was chosen while this script loaded

function saveFile(href, extension) {
  const download = `doxa-${document.querySelector(".page").dataset.view}.${extension}`;
  createElement("a", { href, download }).click();
}

getById("save-data").onclick = () => saveFile(doxa.reply.download, "csv");

getById("save-figure").onclick = () => {
  const area = getById("plots").getBoundingClientRect();
  const [width, height] = [area.width * devicePixelRatio, area.height * devicePixelRatio];
  const canvas = createElement("canvas", { width, height });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.translate(-area.left, -area.top);
  context.fillStyle = "white";
  context.fillRect(area.left, area.top, area.width, area.height);
  for (const view of Bokeh.index.query((view) => view.model.type === "Figure")) {
    const box = view.el.getBoundingClientRect();
    if (box.width) context.drawImage(view.export("png").canvas, box.left, box.top, box.width, box.height);
  }
  // Each word is drawn where the browser laid it out.
  context.textBaseline = "middle";
  const [walker, range] = [document.createTreeWalker(getById("plots"), NodeFilter.SHOW_TEXT), new Range()];
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.closest("button, .canvas, [hidden]")) continue;
    const style = getComputedStyle(node.parentElement);
    [context.font, context.fillStyle] = [`${style.fontWeight} ${style.fontSize} ${style.fontFamily}`, style.color];
    for (const word of node.data.matchAll(/\S+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const [box] = range.getClientRects();
      context.fillText(word[0], box.left, box.top + box.height / 2);
    }
  }
  saveFile(canvas.toDataURL("image/png"), "png");
};
