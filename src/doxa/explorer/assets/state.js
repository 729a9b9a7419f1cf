// The state of a view is its address: a preset, and each field that differs from it. Session storage keeps that
// with its undo history, so that it survives a reload and the other views.
"use strict";

const doxa = (window.doxa = { commands: {} });
const configuration = JSON.parse(document.querySelector("meta[name=doxa-configuration]").content);

const state = (doxa.state = (() => {
  const MAX_UNDO_STEPS = 100;
  const ADDRESS_INTERVAL_MS = 350; // browsers limit how often a page may change its address
  const [firstPreset] = Object.keys(configuration.presets);
  const storageKey = `doxa:${location.pathname}`;
  const saved = JSON.parse(sessionStorage.getItem(storageKey)) ?? { undo: [], redo: [], files: {} };
  const listeners = [];
  let parameters, currentGesture, addressTimer;
  let addressTime = -Infinity;

  function getDefault(name, from = parameters) {
    const preset = configuration.presets[from.get("preset")];
    return String(preset?.[name] ?? configuration.fields[name]?.default ?? "");
  }

  function writeAddress() {
    clearTimeout(addressTimer);
    addressTime = performance.now();
    if (location.href !== new URL(`?${saved.query}`, location).href) history.replaceState(null, "", `?${saved.query}`);
  }

  function loadQuery(query) {
    parameters = new URLSearchParams(query);
    if (!parameters.has("preset")) parameters = new URLSearchParams([["preset", firstPreset], ...parameters]);
    saved.query = parameters.toString();
    if (parameters.get("preset") === "file") saved.fileQuery = saved.query;
    saveHistory();
    clearTimeout(addressTimer);
    const delay = addressTime + ADDRESS_INTERVAL_MS - performance.now();
    if (delay > 0) addressTimer = setTimeout(writeAddress, delay);
    else writeAddress();
    listeners.forEach((listener) => listener());
  }

  // Long selections can fill the storage quota. The oldest steps are then dropped.
  function saveHistory() {
    try {
      sessionStorage.setItem(storageKey, JSON.stringify(saved));
    } catch {
      if (saved.undo.shift()) saveHistory();
    }
  }

  // Changes with the same `gesture`, such as those of one drag, are undone together.
  function replaceQuery(query, gesture) {
    if (query === saved.query) return;
    if (saved.query && !(gesture && gesture === currentGesture)) {
      saved.undo = [...saved.undo, saved.query].slice(-MAX_UNDO_STEPS);
    }
    [saved.redo, currentGesture] = [[], gesture];
    loadQuery(query);
  }

  // A value is text, a list of texts, or null for the default.
  function setValues(changes, gesture) {
    const next = new URLSearchParams(parameters);
    for (const [name, value] of Object.entries(changes)) {
      if (name === "preset") next.set(name, value);
      else if (Array.isArray(value)) {
        next.delete(name);
        value.forEach((item) => next.append(name, item));
      } else if (value === null || value === getDefault(name, next)) next.delete(name);
      else next.set(name, value);
    }
    replaceQuery(next.toString(), gesture);
  }

  function moveInHistory(from, to) {
    if (!saved[from].length) return;
    saved[to].push(saved.query);
    currentGesture = null;
    loadQuery(saved[from].pop());
  }

  const initialQuery = new URLSearchParams(location.search).toString();
  // A reload can request the address before the last change has reached it.
  const isReload = saved.query && performance.getEntriesByType("navigation")[0]?.type === "reload";
  if (initialQuery && initialQuery !== saved.query && !isReload) replaceQuery(initialQuery);
  else loadQuery(saved.query);
  addEventListener("popstate", writeAddress);
  addEventListener("beforeunload", writeAddress);

  return {
    saved,
    setValues,
    writeAddress,
    reloadQuery: () => loadQuery(saved.query),
    getValue: (name) => parameters.getAll(name).at(-1) ?? getDefault(name),
    getItems: (name) => parameters.getAll(name),
    endGesture: () => (currentGesture = null),
    undo: () => moveInHistory("undo", "redo"),
    redo: () => moveInHistory("redo", "undo"),
    addListener: (listener) => listeners.push(listener),
    // The user's own analysis returns as it was left.
    selectPreset: (name) => replaceQuery((name === "file" && saved.fileQuery) || `preset=${name}`),
    resetSettings() {
      const kept = ([name, value]) => name === "preset" || (name === configuration.uploadField && value.includes("@"));
      replaceQuery(new URLSearchParams([...parameters].filter(kept)).toString());
    },
  };
})());

doxa.commands.setValues = (changes) => state.setValues(changes);

// The filters that settle one ambiguity after another add up.
doxa.commands.applyReading = (changes) => {
  const filters = state.getValue("where");
  state.setValues(changes.where && filters ? { where: `${filters}, ${changes.where}` } : changes);
};
