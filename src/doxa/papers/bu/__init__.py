"""Bu and Melatos (2023), "Discerning media bias within a network of political allies and opponents:
disruption by partisans"."""

from doxa.papers.bu import allies, distance, dueling, mixed, opponents

CLAIMS = [
    allies.b1, allies.b2, allies.b3, allies.b4, allies.b5,
    allies.b6, allies.b7, allies.b8, allies.b9, allies.b10,
    dueling.b11, dueling.b12, dueling.b13, dueling.b14,
    opponents.b15, opponents.b16, opponents.b17, opponents.b18, opponents.b19,
    mixed.b20, mixed.b21, mixed.b22, mixed.b23, mixed.b24,
    distance.b25, distance.b26, distance.b27,
]  # fmt: skip

# The paper's text does not describe its Figure 1.
FIGURES = [
    allies.figure_2, allies.figure_3, allies.figure_4, dueling.figure_5,
    opponents.figure_6, opponents.figure_7, opponents.table_1,
    mixed.figure_8, mixed.figure_9, mixed.figure_10, mixed.figure_11,
    distance.figure_12, distance.figure_13, distance.figure_14,
]  # fmt: skip
