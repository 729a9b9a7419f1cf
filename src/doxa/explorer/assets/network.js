// The network view's selections, and its playback.
"use strict";

(() => {
  const CLICK_RADIUS = 0.05;
  const withoutItems = (name, items) => state.getItems(name).filter((item) => !items.includes(item));

  // A selection belongs to its network, so a generated one must not change with the random seed.
  function setSelections(changes) {
    const canPin = !doxa.reply.hidden.includes("network_seed") && !state.getValue("network_seed");
    state.setValues(canPin ? { ...changes, network_seed: state.getValue("seed") } : changes);
  }

  doxa.commands.togglePartisan = (name, isInCamp) => {
    const [isNamed, isFreed] = ["make_partisan", "make_persuadable"].map((key) => state.getItems(key).includes(name));
    const wasPartisan = !isFreed && (isNamed || isInCamp);
    setSelections({
      make_partisan: [...withoutItems("make_partisan", [name]), ...(!wasPartisan && !isInCamp ? [name] : [])],
      make_persuadable: [...withoutItems("make_persuadable", [name]), ...(wasPartisan && isInCamp ? [name] : [])],
    });
  };

  doxa.commands.addPartisans = (names, changes = {}) =>
    setSelections({
      make_partisan: [...withoutItems("make_partisan", names), ...names],
      make_persuadable: withoutItems("make_persuadable", names),
      ...changes,
    });

  doxa.commands.toggleFollowed = (name) => state.setValues({ follow: state.getValue("follow") === name ? null : name });

  doxa.commands.toggleEdge = (first, second) => {
    const spellings = [JSON.stringify([first, second]), JSON.stringify([second, first])];
    const others = withoutItems("flip_edges", spellings);
    const wasFlipped = others.length < state.getItems("flip_edges").length;
    setSelections({ flip_edges: wasFlipped ? others : [...others, spellings[0]] });
  };

  getById("find").onclick = () => {
    getById("search-field").scrollIntoView();
    getById("search").focus();
  };

  doxa.commands.clickNetwork = (clickX, clickY) => {
    const { x, y, label, is_in_camp: isInCamp } = getModel("agents").data;
    // The index of the nearest segment between agents, or -1. An agent is a segment of zero length.
    const findNearest = (starts, stops) => {
      let [nearest, minDistance] = [-1, CLICK_RADIUS];
      starts.forEach((start, index) => {
        const [dx, dy] = [x[stops[index]] - x[start], y[stops[index]] - y[start]];
        const [px, py] = [clickX - x[start], clickY - y[start]];
        const fraction = Math.min(Math.max((px * dx + py * dy) / (dx * dx + dy * dy || 1), 0), 1);
        const distance = Math.hypot(px - fraction * dx, py - fraction * dy);
        if (distance < minDistance) [nearest, minDistance] = [index, distance];
      });
      return nearest;
    };
    const mode = state.getValue("click");
    if (mode === "tie") {
      const { listener, speaker } = getModel("ends").data;
      const edge = findNearest(listener, speaker);
      if (edge >= 0) doxa.commands.toggleEdge(label[listener[edge]], label[speaker[edge]]);
      return;
    }
    const indices = [...label.keys()];
    const agent = findNearest(indices, indices);
    if (agent < 0) return;
    if (mode === "partisan") doxa.commands.togglePartisan(label[agent], Boolean(isInCamp[agent]));
    else doxa.commands.toggleFollowed(label[agent]);
  };
})();

// The server sends every frame once, and the browser plays them without it.
(() => {
  const FRAMES_PER_SECOND = 25;
  const [scrub, button] = [getById("scrub"), getById("play")];
  let frames, animationId;

  // A source that is changed in place is redrawn, but not sent back to the server.
  function fillSource(name, columns) {
    const source = getModel(name);
    Object.assign(source.data, columns);
    source.change.emit();
  }

  function getRow(name, frame) {
    const width = frames[name].length / frames.steps.length;
    return frames[name].subarray(frame * width, (frame + 1) * width);
  }

  const getPath = (agent) => Float32Array.from(frames.steps, (_, frame) => getRow("paths", frame)[agent]);

  function showFrame(frame) {
    const beliefs = getRow("paths", frame);
    if (getModel("agents").get_length() === beliefs.length) fillSource("agents", { belief: beliefs });
    for (const name of ["belief", "votes"]) fillSource(name, { x: frames.grid, top: getRow(name, frame) });
    getModel("now").location = frames.steps[frame];
    scrub.value = frame;
    getById("step").textContent = `Step ${frames.steps[frame].toLocaleString("en")}`;
    scrub.setAttribute("aria-valuetext", getById("step").textContent);
  }

  doxa.loadFrames = (source) => {
    frames = Object.fromEntries(source.columns().map((name) => [name, new Float32Array(source.data[name][0])]));
    const paths = Array.from(frames.lines, getPath);
    fillSource("paths", { xs: paths.map(() => frames.steps), ys: paths, last: paths.map((path) => path.at(-1)) });
    const [followed] = frames.followed;
    fillSource("followed", followed < 0 ? { x: [], y: [] } : { x: frames.steps, y: getPath(followed) });
    const fraction = scrub.value / scrub.max;
    scrub.max = frames.steps.length - 1;
    showFrame(Math.round(fraction * scrub.max));
  };

  function pausePlayback() {
    cancelAnimationFrame(animationId);
    animationId = null;
    button.textContent = "Play";
  }

  function startPlayback() {
    const firstFrame = scrub.value === scrub.max ? 0 : Number(scrub.value);
    const startTime = performance.now();
    const advanceFrame = () => {
      const dueFrame = firstFrame + Math.floor(((performance.now() - startTime) / 1000) * FRAMES_PER_SECOND);
      const frame = Math.min(dueFrame, scrub.max);
      if (frame !== Number(scrub.value)) showFrame(frame);
      if (dueFrame < scrub.max) animationId = requestAnimationFrame(advanceFrame);
      else pausePlayback();
    };
    button.textContent = "Pause";
    advanceFrame();
  }

  button.onclick = () => frames && (animationId ? pausePlayback() : startPlayback());
  scrub.oninput = () => {
    pausePlayback();
    if (frames) showFrame(Number(scrub.value));
  };
})();
