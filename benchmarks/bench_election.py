"""Elections: the wary voter's filter, the electorate and the closed forms."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from benchmarks.harness import Row, measure_command, measure_seconds
from doxa import Electorate, FakeNews, Race, election
from doxa.election import Bloc, Issue, Suspicion
from doxa.election.filters.evidence import build_filter, compute_wary_evidence
from doxa.election.model.numerics import apply_bayes_rule

PAPER_RACE = Race({"A": 0.5, "B": 0.5}, rate=0.2, positions=[1, -1])
STREAM = FakeNews("A", 1.5, decay=4.0, frequency=4.0)


def run_benchmarks() -> Iterator[Row]:
    yield from benchmark_filter()
    yield from benchmark_counting()
    yield from benchmark_closed_forms()
    yield Row(
        "Brody and Meier's electorate: a million voters, 1,000 runs, three categories, all cores",
        measure_seconds(lambda: Electorate.from_paper().simulate(seed=1), repeats=1),
    )
    yield Row("`doxa electorate`: the same, from the command line", measure_command("electorate", repeats=1))
    yield Row(
        "`doxa race` with a stream of fake news",
        measure_command("race", "--favours", "Yes", "--frequency", 4),
    )


def benchmark_filter() -> Iterator[Row]:
    run = PAPER_RACE.simulate(STREAM, steps=512, replicas=1024, seed=1, categories=1)
    times, signals, belief = run["time"].values, run["signal"].values[..., None], Suspicion([STREAM])
    reference = apply_bayes_rule(
        PAPER_RACE.prior, compute_wary_evidence(PAPER_RACE, times, signals[:64], belief, level=3)
    )

    def compute_error(shares: np.ndarray) -> float:
        return np.sqrt(((shares[:64] - reference[: len(shares)]) ** 2).mean())

    for tolerance, paths, samples in ((1e-3, 1024, 2000), (1e-5, 64, 20_000)):
        evidence = build_filter(PAPER_RACE, STREAM, times, belief, tolerance)

        def run_filter(signal: np.ndarray = signals[:paths], evidence=evidence) -> np.ndarray:
            return apply_bayes_rule(PAPER_RACE.prior, evidence(signal))

        def run_sampler(samples: int = samples) -> np.ndarray:
            return filter_by_sampling(times, signals[:4, :, 0], samples)

        errors = compute_error(run_filter()), compute_error(run_sampler())
        yield Row(
            f"Wary voter to {tolerance:g}, per path of 512 steps, one core",
            measure_seconds(run_filter) / paths,
            f"NumPy importance sampling, {samples:,} samples",
            measure_seconds(run_sampler, repeats=1, warm_up=False) / 4,
            f"rms error {errors[0]:.0e} against {errors[1]:.0e}",
        )
    seconds = measure_seconds(lambda: PAPER_RACE.posterior(times, signals[0, :, 0], aware_of=STREAM))
    yield Row("Wary voter, one signal of 512 steps, checked on that signal", seconds)


def filter_by_sampling(times: np.ndarray, signals: np.ndarray, samples: int) -> np.ndarray:
    """Weight paths of fake news from the prior, which are drawn once for all the signals and times."""
    rng, step = np.random.default_rng(1), times[1]
    fake = np.zeros((samples, times.size))
    counts = rng.poisson(4.0, samples)
    for number in range(counts.max()):
        ages = np.maximum(times - rng.random(((counts > number).sum(), 1)), 0)
        fake[counts > number] += 1.5 * ages * np.exp(-4 * ages)
    increments, evidence = np.diff(fake), np.zeros((len(signals), times.size, 2))
    for path, signal in enumerate(signals):
        for k, x in enumerate((0.2, -0.2)):
            scores = (increments * (np.diff(signal) - x * step - increments / 2)).cumsum(axis=1) / step
            evidence[path, 1:, k] = np.log(np.exp(scores).mean(axis=0)) + (x * signal - x**2 * times / 2)[1:]
    return special.softmax(evidence, axis=-1)


def benchmark_counting() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    limits = {"lower": [-np.inf, 0, 0], "upper": [np.inf, np.inf, 1]}
    paper = election.draw_weights(
        [Bloc(0.55, [1, 1, 1], **limits), Bloc(0.45, [-1, 1, 0], **limits)], 10**6, seed=1
    )
    for weights, candidates, polls, timed_polls in (
        (paper, 2, 48_000, 1000),
        (paper[::1000], 2, 48_000, 48_000),
        (rng.normal(size=(100_000, 10)), 10, 500, 100),
    ):
        voters, issues = weights.shape
        estimates = np.tanh(0.2 * rng.normal(size=(polls, candidates, issues)))
        arguments = (
            dict.fromkeys(range(candidates), [1] * issues),
            dict.fromkeys(range(issues), Issue()),
            weights,
        )

        def count_with_tree(arguments=arguments, estimates=estimates) -> np.ndarray:
            return Electorate(*arguments).count(estimates, threads=1).votes

        def count_with_products(weights=weights, estimates=estimates[:timed_polls]) -> np.ndarray:
            return count_by_matrix_product(weights, estimates)

        assert (count_with_tree()[:timed_polls] == count_with_products()).all()
        yield Row(
            f"Count {polls:,} polls of {voters:,} voters, {candidates} candidates, {issues} issues",
            measure_seconds(count_with_tree, repeats=2, warm_up=False),
            "NumPy matrix product in blocks",
            measure_seconds(count_with_products, repeats=2, warm_up=False) * polls / timed_polls,
            "the same counts, set-up included"
            + (f"; NumPy timed on {timed_polls:,} polls" if timed_polls < polls else ""),
        )


def count_by_matrix_product(weights: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Count outright votes by matrix products, in blocks that stay in the processor's cache."""
    votes, columns = np.zeros(estimates.shape[:2], int), np.ascontiguousarray(weights.T)
    for first in range(0, len(weights), 8192):
        block = np.ascontiguousarray(columns[:, first : first + 8192])
        for start in range(
            0, len(estimates), size := max(2**17 // (block.shape[1] * (votes.shape[1] - 1)), 1)
        ):
            polls = estimates[start : start + size]
            if votes.shape[1] == 2:
                leads = (polls[:, 0] - polls[:, 1]) @ block
                is_leader = np.stack([leads > 0, leads < 0], axis=1)
            else:
                scores = polls @ block
                is_leader = scores == scores.max(axis=1, keepdims=True)
            votes[start : start + size] += np.bitwise_count(np.packbits(is_leader, axis=-1)).sum(
                axis=-1, dtype=int
            )
    return votes


def benchmark_closed_forms() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    shares, rates = rng.uniform(0.2, 0.8, 10**6), rng.uniform(0.1, 2, 10**6)

    def evaluate_expression() -> np.ndarray:
        middle = special.logit(shares) / rates
        return shares * special.ndtr(middle + rates / 2) + (1 - shares) * special.ndtr(middle - rates / 2)

    seconds = measure_seconds(lambda: election.win_probability(shares, rates), repeats=5)
    yield Row(
        "A million win probabilities",
        seconds,
        "the bare SciPy expression",
        measure_seconds(evaluate_expression, repeats=5),
    )
    for count in (2, 10):
        race = Race(dict(zip("ABCDEFGHIJ", rng.dirichlet([20] * count), strict=False)), rate=0.3)
        yield Row(
            f"Win probabilities of {count} candidates under a stream of fake news",
            measure_seconds(lambda race=race: race.win_probability(STREAM)),
            "NumPy Monte Carlo, a million runs",
            measure_seconds(lambda race=race: sample_wins(race.shares.to_numpy(), 10**6), repeats=1),
            "exact against an error of 5e-4",
        )


def sample_wins(shares: np.ndarray, runs: int) -> np.ndarray:
    rng, variance = np.random.default_rng(1), 0.3**2 / 2
    scores = np.log(shares) + rng.normal(0, np.sqrt(variance), (runs, shares.size))
    scores[np.arange(runs), rng.choice(shares.size, runs, p=shares)] += variance
    owners = np.repeat(np.arange(runs), rng.poisson(4.0, runs))
    ages = rng.random(owners.size)
    scores[:, 0] += 0.3 * np.bincount(owners, 1.5 * ages * np.exp(-4 * ages), runs)
    return np.bincount(scores.argmax(axis=1)) / runs
