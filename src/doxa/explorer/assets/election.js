// Clicks on the election view's plots.
"use strict";

doxa.commands.placeStory = (time) => {
  if (time >= 0 && time <= 1) state.setValues({ stories: "single", at: String(Math.round(100 * time) / 100) });
};
