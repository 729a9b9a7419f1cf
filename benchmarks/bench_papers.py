"""`doxa reproduce`, and samples of its longest jobs: Horstman's heat maps."""

import tempfile
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baselines import simulate_two_states
from benchmarks.harness import Row, measure_command, measure_seconds
from doxa.media.stability import capture_many, mixing_matrix
from doxa.papers.horstman.setups import (
    COIN,
    DENSITIES,
    FALSE_BIAS,
    SHARES,
    SIZES,
    TRUE_BIAS,
    estimate_capture,
)
from doxa.papers.reproduction import reproduce

STEPS = SEQUENCES = 1000


@threadpool_limits.wrap(limits=1)
def run_numpy_baseline(societies):
    rng = np.random.default_rng(1)
    odds = np.where(
        rng.random((STEPS, SEQUENCES)) < TRUE_BIAS, TRUE_BIAS / FALSE_BIAS, (1 - TRUE_BIAS) / (1 - FALSE_BIAS)
    )
    for society in societies:
        mixing = mixing_matrix(society).toarray()
        simulate_two_states(mixing, odds, rng.uniform(0.1, 0.9, (len(mixing), SEQUENCES)))


def run_benchmarks():
    societies = [family.build_society(0, 0.3) for family in SIZES]
    yield Row(
        "Horstman's Figure 3: 10 of its 10,000 cells, one thread",
        measure_seconds(partial(capture_many, societies, COIN, seed=1, threads=1)),
        "NumPy",
        measure_seconds(partial(run_numpy_baseline, societies), repeats=1, warm_up=False),
    )
    for number, families in enumerate((SIZES, DENSITIES, SHARES), 3):
        seconds = measure_seconds(
            partial(estimate_capture, families, [0.2, 0.4], 2, SEQUENCES), 1, warm_up=False
        )
        note = f"the whole would take {250 * seconds / 60:.1f} minutes"
        yield Row(f"Horstman's Figure {number}: a 250th of its full size, every core", seconds, note=note)
    with tempfile.TemporaryDirectory() as directory:
        seconds = measure_seconds(partial(reproduce, directory), repeats=1, warm_up=False)
        yield Row("`doxa.reproduce`: everything at the default size, every core", seconds)
        cached_seconds = measure_command("reproduce", "--out", directory, repeats=1)
        yield Row("`doxa reproduce` again, from its saved work", cached_seconds)
