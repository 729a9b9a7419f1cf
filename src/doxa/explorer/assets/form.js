// The form fields, as native controls. A field may appear twice: in the settings, and beside a message.
"use strict";

const getById = (id) => document.getElementById(id);

// Children are nodes or text, so no label from a file can become markup.
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const form = (() => {
  let options = {};
  let fieldCount = 0;

  function formatNumber(field, text) {
    const number = Number(text) * (field.is_percent ? 100 : 1);
    return number.toLocaleString("en", { maximumFractionDigits: 3 }) + (field.is_percent ? "%" : "");
  }

  function listOptions(name, field, value) {
    const entries = new Map(field.options ? Object.entries(field.options) : (options[name] ?? [["", "Automatic"]]));
    const describeFile = (reference) => reference.replace(/@(\w{6})\w{6}$/, " ($1)");
    for (const reference of state.saved.files[name] ?? []) entries.set(reference, describeFile(reference));
    if (!entries.has(value)) entries.set(value, describeFile(value));
    return [...entries];
  }

  // Each renderer returns its control, and a function that shows the current state in it.
  function renderText(name) {
    const control = createElement("input", { type: "text", spellcheck: false });
    let shown;
    control.onchange = () => state.setValues({ [name]: control.value.trim() });
    // Text that is being typed is replaced only if the state itself changes.
    return [control, (value) => value !== shown && (control.value = shown = value)];
  }

  function renderSlider(name, field, output) {
    const { values, minimum = 0, maximum = values.length - 1, step = 1 } = field;
    const control = createElement("input", { type: "range", min: minimum, max: maximum, step });
    control.oninput = () => state.setValues({ [name]: String(values ? values[control.value] : control.value) }, name);
    control.onchange = state.endGesture;
    const showValue = (value) => {
      control.value = values ? values.indexOf(Number(value)) : value;
      control.setAttribute("aria-valuetext", (output.textContent = formatNumber(field, value)));
    };
    return [control, showValue];
  }

  function renderSelect(name, field) {
    const control = createElement("select");
    let shown;
    control.onchange = () =>
      name === "preset" ? state.selectPreset(control.value) : state.setValues({ [name]: control.value });
    const showValue = (value) => {
      const entries = listOptions(name, field, value);
      if (shown !== (shown = JSON.stringify(entries))) {
        control.replaceChildren(...entries.map(([key, caption]) => new Option(caption, key)));
      }
      control.value = value;
    };
    return [control, showValue];
  }

  function renderCheckbox(name) {
    const control = createElement("input", { type: "checkbox" });
    control.onchange = () => state.setValues({ [name]: control.checked ? "true" : "" });
    return [control, (value) => (control.checked = value === "true")];
  }

  function renderSelection(name) {
    const control = createElement("output");
    const createButton = (item) => {
      const onclick = () => state.setValues({ [name]: state.getItems(name).filter((other) => other !== item) });
      return createElement("button", { onclick }, `Remove ${item}`);
    };
    return [control, () => control.replaceChildren(...state.getItems(name).map(createButton))];
  }

  const RENDERERS = {
    Field: renderText,
    Number: renderText,
    Slider: renderSlider,
    DiscreteSlider: renderSlider,
    Select: renderSelect,
    BooleanSelect: renderSelect,
    File: renderSelect,
    Checkbox: renderCheckbox,
    Selection: renderSelection,
  };

  function createField(name) {
    const [field, id] = [configuration.fields[name], `field-${fieldCount++}`];
    const output = createElement("b", { ariaHidden: "true" });
    const [control, showValue] = RENDERERS[field.kind](name, field, output);
    const label = createElement("label", { htmlFor: id }, field.label);
    const element = createElement("div", { className: `field ${field.kind}` }, label, output, control);
    [control.id, element.dataset.name] = [id, name];
    if (field.kind === "File") {
      const input = createElement("input", { type: "file", ariaLabel: `Upload a file for ${field.label}` });
      input.onchange = () => doxa.uploadFile(name, input);
      element.append(createElement("label", { className: "button" }, "Upload…", input));
    }
    if (field.help) {
      element.append(createElement("p", { className: "help", id: `${id}-help` }, field.help));
      control.setAttribute("aria-describedby", `${id}-help`);
    }
    element.showState = () => showValue(state.getValue(name));
    element.showState();
    return element;
  }

  const showState = () => document.querySelectorAll(".field[data-name]").forEach((field) => field.showState());

  function showReply(reply) {
    options = reply.options ?? {};
    for (const field of getById("settings").querySelectorAll(".field")) {
      field.hidden = reply.hidden?.includes(field.dataset.name) ?? false;
    }
    for (const section of getById("settings").querySelectorAll("details")) {
      section.hidden = !section.querySelector(".field:not([hidden])");
    }
    showState();
  }

  for (const container of document.querySelectorAll("[data-fields]")) {
    const names = container.dataset.fields.split(" ");
    container.append(...names.filter((name) => configuration.fields[name].kind !== "Selection").map(createField));
  }
  state.addListener(showState);
  return { createField, showReply };
})();
