// The winners that the user assumes, from the map or the table of races.
"use strict";

const isAssumed = (race, side) => state.getItems("given").includes(`${race}=${side}`);

// Assuming the same winner again removes the assumption.
doxa.commands.assumeWinner = (race, side) => {
  const others = state.getItems("given").filter((item) => item.slice(0, item.lastIndexOf("=")) !== race);
  state.setValues({ given: isAssumed(race, side) ? others : [...others, `${race}=${side}`] });
};

doxa.commands.clickMap = (x, y) => {
  const { left, right, top, bottom, race, first, second } = getModel("tiles").data;
  const index = race.findIndex((_, i) => left[i] <= x && x < right[i] && bottom[i] <= y && y < top[i]);
  if (index < 0) return;
  const hasWinner = isAssumed(race[index], first[index]) || isAssumed(race[index], second[index]);
  doxa.commands.assumeWinner(race[index], hasWinner ? second[index] : first[index]);
};
