// Sends each new address to the server, and renders its replies.
"use strict";

if (!sessionStorage.getItem("doxa:tab")) sessionStorage.setItem("doxa:tab", crypto.randomUUID());
const tabToken = sessionStorage.getItem("doxa:tab");
const getModel = (name) => Bokeh.documents[0].get_model_by_name(name);
Object.assign(doxa, { reply: {}, requestId: 0, isConnected: false });

doxa.sendRequest = () => {
  getById("undo").disabled = !state.saved.undo.length;
  getById("redo").disabled = !state.saved.redo.length;
  doxa.requestId++;
  if (!doxa.isConnected) return;
  getModel("request").text = JSON.stringify({ id: doxa.requestId, tab: tabToken, query: state.saved.query });
};

function sendSearch() {
  if (doxa.isConnected) getModel("search").text = getById("search")?.value ?? "";
}

doxa.connect = () => {
  doxa.isConnected = true;
  doxa.sendRequest();
  sendSearch();
};

doxa.disconnect = () => {
  doxa.isConnected = false;
  showStatus("");
  showMessages("error", [["The explorer has stopped. Run doxa explore again, then reload this page.", [], []]]);
  getById("save-data").disabled = true;
};

doxa.showReply = (text) => {
  const [previous, reply] = [doxa.reply, JSON.parse(text)];
  const renderIfChanged = (name, render) => {
    if (JSON.stringify(reply[name]) !== JSON.stringify(previous[name])) render(reply[name]);
  };
  const isStale = Boolean(reply.error) || !reply.captions;
  const hadFocusInError = getById("error").contains(document.activeElement);
  doxa.reply = reply;
  for (const id of ["description", "headline", "code"]) {
    renderIfChanged(id, (value) => (getById(id).textContent = value));
  }
  renderIfChanged("error", (error) => showMessages("error", error ? [error] : []));
  for (const id of ["warnings", "findings"].filter(getById)) renderIfChanged(id, (items) => showMessages(id, items));
  for (const id of ["tables", "lists"]) renderIfChanged(id, (tables) => showTables(id, tables));
  renderIfChanged("facts", (facts) => getById("facts").replaceChildren(...facts.map(createFact)));
  renderIfChanged("notes", (notes) => getById("notes").replaceChildren(...notes.map((n) => createElement("li", {}, n))));
  renderIfChanged("captions", showCaptions);
  renderIfChanged("code", () => (getById("copied").textContent = ""));
  form.showReply(reply);
  getById("results").classList.toggle("stale", isStale);
  getById("results").hidden = isStale && !reply.captions && Boolean(reply.error);
  getById("results").inert = getById("save-data").disabled = getById("save-figure").disabled = isStale;
  if (hadFocusInError && !isStale) getById("headline").focus({ preventScroll: true });
  showStatus(reply.status, reply.progress);
};

function showStatus(status, progress) {
  getById("working").hidden = !status;
  getById("status").textContent = status;
  if (progress == null) getById("progress").removeAttribute("value");
  else getById("progress").value = progress;
}

function createButton([label, command, commandArguments]) {
  return createElement("button", { onclick: () => doxa.commands[command](...commandArguments) }, label);
}

// A field that a message keeps naming stays in the document, so that it keeps the focus and any drag.
function showMessages(id, messages) {
  const container = getById(id);
  while (container.children.length > messages.length) container.lastChild.remove();
  messages.forEach(([text, actions, names], index) => {
    if (!container.children[index]) {
      const parts = [["p", "text"], ["div", "actions"], ["div", "fields"]];
      const children = parts.map(([tag, className]) => createElement(tag, { className }));
      container.append(createElement("div", { className: "message" }, ...children));
    }
    const [paragraph, buttons, fields] = container.children[index].children;
    paragraph.textContent = text;
    buttons.replaceChildren(...actions.map(createButton));
    if (fields.dataset.names !== names.join()) fields.replaceChildren(...names.map(form.createField));
    fields.dataset.names = names.join();
  });
  if (messages.length && container.matches(".error")) container.scrollIntoView({ block: "nearest" });
}

function createFact([label, value, explanation]) {
  const help = createElement("dd", { className: "help" }, explanation);
  return createElement("div", {}, createElement("dt", {}, label), createElement("dd", { className: "value" }, value), help);
}

function createTable([title, headings, rows, caption, actions]) {
  const createRow = ([name, ...cells]) => {
    const createCell = (cell) => {
      if (!Array.isArray(cell)) return createElement("td", {}, cell);
      const buttons = cell.map((action) => Object.assign(createButton(action), { ariaLabel: `${action[0]}: ${name}` }));
      buttons.forEach((button, index) => (button.dataset.key = JSON.stringify([title.split(" ")[0], name, index])));
      return createElement("td", { className: "actions" }, ...buttons);
    };
    return createElement("tr", {}, createElement("th", { scope: "row" }, name), ...cells.map(createCell));
  };
  const head = createElement("tr", {}, ...headings.map((text) => createElement("th", { scope: "col" }, text)));
  const body = createElement("tbody", {}, ...rows.map(createRow));
  const table = createElement("table", { ariaLabel: title, hidden: !rows.length }, createElement("thead", {}, head), body);
  return createElement(
    "section",
    { className: headings.length > 5 ? "wide" : "" },
    createElement("h2", {}, title, ...actions.map(createButton)),
    createElement("div", { className: "scroller" }, table),
    createElement("p", { className: "help" }, caption),
  );
}

// A button that was pressed is replaced, so its successor takes over the focus.
function showTables(id, tables) {
  const container = getById(id);
  const focusedKey = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...tables.map(createTable));
  if (!focusedKey) return;
  const successor = [...container.querySelectorAll("button")].find((button) => button.dataset.key === focusedKey);
  (successor ?? getById("search"))?.focus();
}

function showCaptions(captions) {
  for (const figure of document.querySelectorAll("figure")) {
    const [title, legend, explanation] = captions[figure.id.replace("plot-", "")] ?? [];
    figure.hidden = !title;
    if (!title) continue;
    const createEntry = ([symbol, colour, meaning]) =>
      createElement("span", {}, createElement("i", { style: `color: ${colour}`, ariaHidden: "true" }, symbol), meaning);
    figure.querySelector("h2").textContent = title;
    figure.querySelector(".legend").replaceChildren(...legend.map(createEntry));
    figure.querySelector(".help").textContent = explanation;
  }
}

state.addListener(doxa.sendRequest);
doxa.sendRequest();
getById("search")?.addEventListener("input", sendSearch);
getById("undo").onclick = state.undo;
getById("redo").onclick = state.redo;
getById("reset").onclick = state.resetSettings;
getById("skip").onclick = () => (getById("error").querySelector("input, select") ?? getById("headline")).focus();
getById("show-python").onclick = () => {
  getById("python").scrollIntoView();
  getById("copy").focus({ preventScroll: true });
};
getById("copy").onclick = async () => {
  const copying = navigator.clipboard.writeText(doxa.reply.code);
  getById("copied").textContent = await copying.then(() => "Copied", () => "The browser refused. Select the text.");
};
getById("toggle-settings").onclick = ({ target }) => {
  target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") !== "true");
};
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => (link.hasAttribute("aria-current") ? event.preventDefault() : state.writeAddress());
}
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches?.("input[type=text], input[type=search]");
  if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  (event.shiftKey ? state.redo : state.undo)();
});
// A page that Back restores from the browser's cache has lost its connection.
addEventListener("pageshow", (event) => event.persisted && location.reload());
