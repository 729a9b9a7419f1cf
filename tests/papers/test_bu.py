"""Bu and Melatos. Each figure's data must show what its caption says, within the bands of the claims."""

import numpy as np
import pytest

import doxa
from doxa.papers.bu import CLAIMS, allies, distance, dueling, mixed, opponents, setups

from .checks import check_claims, get_bars, get_curves, get_series, get_table_rows

FALSE_BIN, TRUE_BIN = 6, 12  # the biases 0.3 and 0.6


def test_claims_are_listed_in_order():
    assert [function.__name__ for function in CLAIMS] == [f"b{number}" for number in range(1, 28)]


@pytest.mark.parametrize(  # the last two claims compile kernels of their own
    "function", [*CLAIMS[:-2], *(pytest.param(claim, marks=pytest.mark.slow) for claim in CLAIMS[-2:])]
)
def test_claims_match_the_manual(function):
    check_claims(function)


def test_a_wrong_learning_rate_fails(monkeypatch):
    """The negative control: the bands distinguish 0.25 from 0.2."""
    monkeypatch.setattr(setups, "LEARNING_RATE", 0.2)
    monkeypatch.setattr(dueling, "simulate_dwells", setups.simulate_dwells.__wrapped__)
    assert "failed" in {claim.verdict for claim in dueling.b14()}


@pytest.mark.parametrize("counts", [(1, 0), (60, 0), (30, 10)])
def test_the_reduced_society_is_exact_for_equal_priors(counts):
    prior, runs = np.linspace(1, 2, 21), []
    for base in (setups.build_complete(*counts), setups.build_reduced(*counts)):
        society = doxa.Society(base.network, base.learning_rate, partisans=base.partisans, priors=prior)
        runs.append(setups.run_society(society, record=["dwell", "paths"], agents=[0]))
    complete, reduced = runs
    np.testing.assert_allclose(reduced["path"], complete["path"], atol=1e-9)
    np.testing.assert_array_equal(reduced["dwell_histogram"], complete["dwell_histogram"])


def test_figure_2_allies_agree_and_then_alternate_between_two_biases():
    early_ax, late_ax, belief_ax, histogram_ax = allies.figure_2().axes
    spread = np.ptp(get_series(early_ax), axis=0)
    assert len(get_series(early_ax)) == 99 and spread[0] > 0.3 and spread[20] < 0.01
    path, control = (series[2000:] for series in get_series(late_ax))
    assert 0.3 <= path.min() < 0.386 and control[-1] == pytest.approx(0.6, abs=1e-3)
    (belief,), (counts,) = get_bars(belief_ax), get_bars(histogram_ax)
    assert np.flatnonzero(belief > 1e-6).tolist() == [FALSE_BIN, TRUE_BIN]
    assert belief @ np.linspace(0, 1, 21) == pytest.approx(path[3000])
    assert counts.sum() == 8001 and counts.argmax() == 29  # the bin below 0.6


def test_figure_3_dwell_times_decay_exponentially_and_grow_near_70_percent():
    left, right = allies.figure_3().axes
    (counts,), ((x, y),) = get_bars(left), get_curves(left).values()
    assert 79_300 < counts.sum() < 82_100
    assert 0.147 < np.log(y[0] / y[1]) / (x[1] - x[0]) < 0.166
    assert np.exp(np.interp(10, x, np.log(y))) == pytest.approx(counts[9], rel=0.1)
    curves = get_curves(right)
    shares, mean = curves["Mean"]
    assert shares[[0, 59, 79]].tolist() == [0.01, 0.6, 0.8]
    assert 5 < mean[0] < 6 and 15 < mean[79] / mean[59] < 150
    assert set(curves["Stable from here"][0]) == {0.7}


def test_figure_4_dwelling_moves_from_the_truth_to_the_partisans():
    (few, _), (_, many_intervals), (most, _) = map(get_bars, allies.figure_4().axes)
    assert 8 < few[TRUE_BIN] / few[FALSE_BIN] < 15
    assert 0.945 < many_intervals[FALSE_BIN] / many_intervals.sum() < 0.995
    assert 9000 < most[FALSE_BIN] <= 10_000


def test_figure_5_dwelling_follows_the_sizes_of_the_two_groups():
    belief_ax, length_ax, interval_ax, step_ax = dueling.figure_5().axes
    *beliefs, total = get_series(belief_ax)
    np.testing.assert_allclose(np.sum(beliefs, axis=0), total)
    assert total.min() > 0.999  # the other bins hold less than a pixel
    means = {label: np.average(x, weights=y) for label, (x, y) in get_curves(length_ax).items()}
    assert means == {"Agreeing": pytest.approx(2.5, abs=0.11), "Dueling": pytest.approx(1.065, abs=0.025)}
    intervals, steps = np.array(get_bars(interval_ax)), np.array(get_bars(step_ax))
    at_false, at_rival = intervals[:, :9].sum(axis=1), intervals[:, 16:].sum(axis=1)
    assert at_false / (at_false + at_rival) == pytest.approx([0.512, 0.7, 0.94, 1], abs=0.06)
    assert (steps.sum(axis=1) / intervals.sum(axis=1))[[0, 2]] == pytest.approx([2.1, 3.4], rel=0.15)


def test_figure_6_opponents_settle_apart_and_right_comes_late_if_sparse(monkeypatch):
    simulate = opponents._simulate_scale_free
    monkeypatch.setattr(opponents, "_simulate_scale_free", lambda m, _: simulate(m, 4))
    path_ax, final_ax, gap_ax = opponents.figure_6().axes
    paths = np.array(get_series(path_ax))
    assert len(paths) == 99 and 0.2 < np.ptp(paths[:, -1]) < 0.6
    no_partisan, _, right_partisan = shares = get_bars(final_ax)
    np.testing.assert_allclose(np.sum(shares, axis=1), 1)
    assert 0.123 < no_partisan[TRUE_BIN] < 0.152 and 0.095 < right_partisan[TRUE_BIN] < 0.122
    gaps = dict(get_curves(gap_ax)["Mean"].T)
    assert gaps[3] > 200 and abs(gaps[99]) < 50


def test_figure_7_learning_slows_with_the_share_of_partisans(monkeypatch):
    def run_fewer(society, steps, runs, **options):
        return setups.run_society(society, steps, 20, **options)

    monkeypatch.setattr(opponents, "run_society", run_fewer)
    shares, mean = get_curves(opponents.figure_7().axes[0])["Mean"]
    assert shares[[0, -1]].tolist() == [0.01, 0.99]
    assert 160 < mean[0] < 260 and mean[-1] > 1.7 * mean[0]


def test_table_1_has_a_wide_gap_only_on_the_sparse_network():
    rows = get_table_rows(opponents.table_1())
    ratios = [float(right.split()[0]) / float(wrong.split()[0]) for _, _, right, wrong, _ in rows]
    assert ratios[0] > 2.5 and ratios[1:] == pytest.approx([1, 1, 1], abs=0.15)
    assert [float(rows[k][-1].rstrip("%")) for k in (1, 3)] == pytest.approx([14, 11], abs=1.5)


def test_figure_8_draws_the_signs_and_the_partisan_of_each_triad():
    triads = {}
    for ax in mixed.figure_8().axes:
        is_grey = ax.collections[0].get_facecolors()[:, 0] < 1
        signs = "".join("+" if line.get_linestyle() == "-" else "-" for line in ax.lines)
        triads[ax.get_title()] = signs, (np.flatnonzero(is_grey) + 1).tolist()
    assert triads == {  # the edges 1-2, 1-3 and 2-3
        "G1": ("+++", []), "G2": ("++-", []), "G3": ("--+", []), "G4": ("---", []),
        "G2p1": ("++-", [1]), "G2p2": ("++-", [2]), "G3p1": ("--+", [1]), "G3p2": ("--+", [2]),
    }  # fmt: skip


def test_figure_9_only_the_partisans_opponent_settles():
    panels = mixed.figure_9().axes
    g2p1, (ally, opponent) = (np.array(get_series(ax))[:, 5000:] for ax in panels[1::2])
    assert (g2p1.std(axis=1) > 0.01).all() and ally.std() > 0.01
    np.testing.assert_allclose(opponent, 0.6, atol=1e-3)
    means = [np.array(get_bars(ax)) @ np.linspace(0, 1, 21) for ax in panels[::2]]
    np.testing.assert_allclose(means, [[0.3, *g2p1[:, 0]], [ally[0], 0.3, opponent[0]]])


def test_figure_10_the_ally_breaks_away_only_at_the_wider_partisan_width():
    belief_ax, path_ax = mixed.figure_10().axes
    opponent, ally, control = get_series(path_ax)
    assert opponent[-1] == pytest.approx(0.6, abs=1e-3)
    assert ally[1000:5000].max() < 0.31 and ally[7000:].max() > 0.35 and control[1000:].max() < 0.31
    assert np.flatnonzero(get_bars(belief_ax)[2] > 1e-3).tolist() == [FALSE_BIN, 9]


def test_figure_11_only_allies_believe_the_partisan():
    belief_ax, path_ax, _ = mixed.figure_11().axes
    beliefs, opponent_count = (
        belief_ax.collections[0].get_array(),
        int(belief_ax.lines[0].get_ydata()[0] + 0.5),
    )
    assert opponent_count == (doxa.Network.complete(100, opponents=0.5, seed=1).to_numpy()[0] < 0).sum()
    believes = beliefs[:, FALSE_BIN] > 0
    assert believes[:opponent_count].mean() < 0.15 and believes[opponent_count:].mean() > 0.85
    assert beliefs[:, 10:15].sum(axis=1).mean() > 0.9
    ally, *others = (series[5000:] for series in get_series(path_ax))
    assert len(others) == 3 and ally.min() < np.min(others)


def test_figure_12_the_nearer_agent_believes_the_partisan_more():
    network_ax, belief_ax, path_ax = distance.figure_12().axes
    near, far = get_series(path_ax)
    assert len(network_ax.lines) == 2 and (near > far).all()
    assert [heights[FALSE_BIN] for heights in get_bars(belief_ax)] == [1, near[0], far[0]]


def test_figure_13_confidence_grows_with_distance():
    graph_ax, path_ax, violin_ax = distance.figure_13().axes
    nodes = graph_ax.collections[0]
    assert nodes.get_sizes().argmax() == nodes.get_facecolors().sum(axis=1).argmin()  # the black hub
    assert len(get_series(path_ax)) == 99
    distances, means = np.concatenate([line.get_xydata() for line in violin_ax.lines]).T
    assert distances.tolist() == [1, 2, 3] and 0 < means[0] < means[1] < means[2] < 10_000


def test_figure_14_the_order_of_dwell_times_reverses(monkeypatch):
    summarise = distance._summarise_dwells
    monkeypatch.setattr(distance, "_summarise_dwells", lambda m, partisans, _: summarise(m, partisans, 1))
    sparse, dense = map(get_curves, distance.figure_14().axes)
    near, far = (dict(sparse[f"Distance {k}"].T) for k in (1, 2))
    assert far[0.01] > near[0.01] and far[0.4] < near[0.4] and 0.99 not in far
    assert list(dense) == ["Distance 1", "Distance 2"] and dense["Distance 2"][0].max() < 0.3
