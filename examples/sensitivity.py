"""Sobol indices: which parameters decide whether partisans win? This needs `pip install SALib`."""

import pandas as pd
from SALib.analyze import sobol
from SALib.sample.sobol import sample

import doxa

problem = {
    "num_vars": 3,
    "names": ["learning_rate", "partisan_share", "truth"],
    "bounds": [[0.05, 0.5], [0.05, 0.5], [0.55, 0.7]],
}
points = pd.DataFrame(sample(problem, 256, calc_second_order=False, seed=1), columns=problem["names"])
study = {
    "model": "stability",
    "seed": 1,
    "fixed": {"network": doxa.Network.barabasi_albert(200, 5, seed=1), "grid": 101},
    "points": points,
    "heat_map": ["partisan_share", "truth"],
}
results = doxa.sweep(study, "sensitivity")  # the dimension "sample" follows the rows of `points`
total, first = sobol.analyze(problem, results["growth_rate"].values, calc_second_order=False, seed=1).to_df()
indices = first.join(total)
print(indices.round(2))
