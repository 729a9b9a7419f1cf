"""The paper's claims."""

import math

import numpy as np

import doxa
from doxa.media.stability import capture_many, growth_rate, mixing_matrix
from doxa.papers.claims import Claim, attach_size, build_band
from doxa.papers.horstman.setups import (
    COIN,
    CRITICAL_PULL,
    DIVERGENCE,
    FALSE_BIAS,
    GRID,
    TABLE_2,
    TRUE_BIAS,
    Family,
    compute_lambda_p,
    estimate_table_2_entry,
    sample_family_lambda_p,
)

# For lambda_p in each family: the paper's mean and standard deviation, those of an independent
# implementation, and the absolute tolerance of the mean and relative tolerance of the standard deviation.
_LAMBDA_P_MOMENTS = {
    Family(10, 5, 2): (0.21, 0.064, 0.213, 0.067, 0.008, 0.12),
    Family(30, 5, 6): (0.19, 0.037, 0.191, 0.037, 0.004, 0.12),
    Family(100, 5, 20): (0.18, 0.026, 0.182, 0.025, 0.004, 0.12),
    Family(100, 15, 20): (0.20, 0.018, 0.197, 0.018, 0.004, 0.12),
    Family(100, 5, 1): (0.01, 0.0063, 0.0091, 0.0063, 0.001, 0.2),
    Family(100, 5, 30): (0.27, 0.029, 0.274, 0.030, 0.004, 0.12),
}


def h1(full: bool = False) -> list[Claim]:
    """The condition's exact numbers."""
    divergence_band, pull_band = build_band(0.0810930216, 1e-9), build_band(0.0778920885, 1e-9)
    claims = [
        Claim("H1.kl", "KL(0.6, 0.4)", "equation (22)", DIVERGENCE, divergence_band),
        Claim("H1.threshold", "Critical mu * lambda_p", "equation (24)", CRITICAL_PULL, pull_band),
    ]
    for rate, expected in {0.25: 0.31157, 0.36: 0.21637, 0.42: 0.18546, 0.49: 0.15896}.items():
        society = _build_complete(20, rate)
        measured = doxa.stability(society, COIN).critical_lambda_p or math.nan
        claim_id, statement = f"H1.critical_{rate * 100:.0f}", f"Critical lambda_p at mu = {rate}"
        claims.append(Claim(claim_id, statement, "equation (24)", measured, build_band(expected, 5e-6)))
    radius = np.linalg.eigvalsh(mixing_matrix(society).toarray())[-1]
    statement = "lambda_p of a complete network is N_p / (n - 1): from W, with 20 partisans of 100"
    return [*claims, Claim("H1.complete", statement, 20 / 99, (1 - radius) / rate, build_band(20 / 99, 1e-9))]


def h2(full: bool = False) -> list[Claim]:
    """The learning rates of Figure 2."""
    values, size = _sample_family(family := Family(100, 5, 20), full)
    reason = "The paper's three learning rates suit its one network, whose lambda_p is unusually high."
    statement = f"Marginal mu of the mean network with {family}"
    claims = [Claim("H2.marginal", statement, 0.36, CRITICAL_PULL / values.mean(), (0.417, 0.437), reason)]
    for rate, paper_value, band in [(0.36, "marginal", (0.06, 0.14)), (0.42, "stable", (0.38, 0.5))]:
        statement, share = f"Share of networks stable at mu = {rate}", np.mean(rate * values > CRITICAL_PULL)
        claims.append(Claim(f"H2.stable_{100 * rate:.0f}", statement, paper_value, share, band, reason))
    return attach_size(size, *claims)


def h3(full: bool = False) -> list[Claim]:
    """The distribution of lambda_p."""
    claims = []
    mean_text, std_text = "Mean lambda_p, {}".format, "Standard deviation of lambda_p, {}".format
    for family, (paper_mean, paper_std, mean, std, mean_atol, std_rtol) in _LAMBDA_P_MOMENTS.items():
        (values, size), prefix = _sample_family(family, full), "H3.{}_{}_{}".format(*family)
        mean_band, std_band = build_band(mean, mean_atol), build_band(std, std_rtol * std)
        claims += attach_size(
            size,
            Claim(f"{prefix}_mean", mean_text(family), paper_mean, values.mean(), mean_band),
            Claim(f"{prefix}_spread", std_text(family), paper_std, values.std(ddof=1), std_band),
        )
    values = sample_family_lambda_p(family := Family(10_000, 5, 2000), 1000 if full else 20)
    return claims + attach_size(
        f"{len(values):,} networks",
        Claim("H3.large_mean", mean_text(family), 0.18, values.mean(), (0.174, 0.185)),
        Claim("H3.large_spread", std_text(family), 0.0044, values.std(ddof=1)),
    )


def h4(full: bool = False) -> list[Claim]:
    """The edge of the heat maps: in the right place, but wide."""
    family, replicas = Family(100, 5, 30), 1000 if full else 256
    wide_edge = "The edge is wide and off centre: turbulent runs spend much of their time near the partisans."
    cases = [
        ("stable", -0.03, "about 1", (0.98, 1.0), ""),
        ("threshold", 0.0, "the edge", (0.75, 0.9), wide_edge),
        ("unstable", 0.03, "about 0", (0.15, 0.4), wide_edge),
        ("far", 0.06, "about 0", (0.0, 0.08), ""),
    ]
    eigenvalues = np.array([compute_lambda_p(family.build_society(index, 0.25)) for index in range(12)])
    claims = []
    for seed, (name, growth, paper_value, band, reason) in enumerate(cases):
        rates = -math.expm1(growth - DIVERGENCE) / eigenvalues  # gives each network this growth rate
        societies = [family.build_society(index, rate) for index, rate in enumerate(rates) if rate <= 0.5]
        probability = capture_many(societies, COIN, replicas=replicas, seed=seed)["chance"].mean()
        statement = f"Chance of capture at step 1,000 with growth rate {growth:g}"
        size = f"{len(societies)} networks x {replicas:,} sequences"
        claims.append(Claim(f"H4.{name}", statement, paper_value, probability, band, reason, size))
    return claims


def h5(full: bool = False) -> list[Claim]:
    """Equation (24) against the model itself, toss by toss."""
    society = Family(100, 5, 30).build_society(0, 0.49)
    persuadable, record = ~society.is_partisan, ["log_belief", "tosses"]
    runs = [doxa.simulate(society, COIN, steps, seed=1, record=record) for steps in (2000, 3000)]
    early, late = (run["log_belief"].values[0, persuadable, 1].max() for run in runs)
    tosses = runs[1]["tosses"].values[0]
    likelihood_ratios = np.where(tosses, TRUE_BIAS / FALSE_BIAS, (1 - TRUE_BIAS) / (1 - FALSE_BIAS))
    predicted = growth_rate(np.log(likelihood_ratios[2000:]), 0.49, compute_lambda_p(society)).sum()

    # On 21 bins, bin 8 is the false bias and bin 12 the true one. `delta` is the belief in the latter.
    delta, priors = np.linspace(0.1, 0.9, len(persuadable)), np.zeros((len(persuadable), 21))
    priors[:, 8], priors[:, 12] = 1 - delta, delta
    partisans = dict.fromkeys(society.partisans, FALSE_BIAS)
    full_grid = doxa.Society(society.network, 0.49, partisans=partisans, priors=priors)
    simulated = doxa.simulate(full_grid, doxa.Tosses(tosses[:300]))["belief"].values[0, persuadable, 12]
    delta, mixing = delta[persuadable], mixing_matrix(society)
    for ratio in likelihood_ratios[:300]:
        delta = mixing @ (ratio * delta / (1 - delta + ratio * delta))
    decay_statement = "Error of the predicted change in ln max delta over 1,000 steps"
    grid_statement = "Relative gap between equation (18) and 21 bins started on two"
    return [
        Claim("H5.decay", decay_statement, 0.0, abs(late - early - predicted), (0, 1e-6)),
        Claim("H5.two_state", grid_statement, 0.0, abs(simulated / delta - 1).max(), (0, 1e-10)),
    ]


def h6(full: bool = False) -> list[Claim]:
    """Table 2."""
    conflict = "At its stated mu = 0.25 the table contradicts condition (24). It nearly holds at mu = 0.49."
    cases = {
        "about 1": [(0.25, (0.45, 0.95), conflict), (0.49, (0.99, 1.0), "")],
        "about 0": [(0.25, (0.0, 0.04), "")],
    }
    claims = []
    for family, paper_share in TABLE_2.items():
        for rate, band, reason in cases[paper_value := f"about {paper_share:.0f}"]:
            probabilities = estimate_table_2_entry(family, rate, full)["chance"]
            claim_id = "H6.{}_{}_{}_at_{:.0f}".format(*family, 100 * rate)
            statement, size = (
                f"Mean chance of capture, {family}, mu = {rate}",
                f"{len(probabilities)} networks",
            )
            claims.append(Claim(claim_id, statement, paper_value, probabilities.mean(), band, reason, size))
    return claims


def h7(full: bool = False) -> list[Claim]:
    """Approximation (25), which takes the partisans' share for lambda_p."""
    caveat = "Near the threshold it is no guide: networks of one family fall on both sides."
    claims = []
    for m, expected_excess, expected_agreement in [(5, 0.1, 0.3), (15, 0.014, 0.55)]:
        values, size = _sample_family(Family(100, m, 20), full)
        statement = f"By how much (25) overstates mean lambda_p, m = {m}"
        excess, band = 0.2 / values.mean() - 1, build_band(expected_excess, 0.02)
        claims.append(Claim(f"H7.m{m}_excess", statement, "small if dense", excess, band, size=size))
        for rate, band, reason in [
            (0.3, (0.99, 1.0), ""),
            (0.4, build_band(expected_agreement, 0.06), caveat),
        ]:
            agreement = np.mean((rate * values > CRITICAL_PULL) == (rate * 0.2 > CRITICAL_PULL))
            claim_id = f"H7.m{m}_at_{100 * rate:.0f}"
            statement = f"Share of networks that (25) classifies like (24), m = {m}, mu = {rate}"
            claims.append(Claim(claim_id, statement, "typical ones", agreement, band, reason, size))
    return claims


def h8(full: bool = False) -> list[Claim]:
    """About 15% of agents must be partisans to teach a falsehood."""
    caveat = "15% is only a rough lower edge, and only for the biases 0.4 and 0.6."
    cases = [(15, "the threshold", (0.12, 0.23), caveat), (20, "stable", (0.76, 0.86), "")]
    claims = []
    for count, paper_value, band, reason in cases:
        values, size = _sample_family(Family(100, 5, count), full)
        statement = f"Share of networks of 100 that {count} partisans capture at mu = 0.49"
        share = np.mean(0.49 * values > CRITICAL_PULL)
        claims.append(Claim(f"H8.with_{count}", statement, paper_value, share, band, reason, size))
    critical_count = np.ceil(
        100 * (doxa.stability(_build_complete(1, 0.49), COIN).critical_share or math.nan)
    )
    statement = "Partisans that a complete network of 100 needs"
    return [*claims, Claim("H8.complete", statement, "about 15", critical_count, (16, 16))]


def h9(full: bool = False) -> list[Claim]:
    """Partisans who are right are always followed."""
    family, indices = Family(100, 5, 1), range(300 if full else 30)
    societies = [family.build_society(k, rate, TRUE_BIAS) for rate in (0.1, 0.25, 0.49) for k in indices]
    early, late = (capture_many(societies, COIN, t, replicas=10, seed=1)["chance"].mean() for t in (30, 1000))
    statement, reason = (
        "The same at step 30, where Figure 1 ends",
        "Figure 1 shows a lucky sequence of tosses.",
    )
    return attach_size(
        f"{10 * len(societies):,} runs",
        Claim("H9.late", "Share of runs with every error under 0.05 at step 1,000", 1.0, late, (1.0, 1.0)),
        Claim("H9.early", statement, "its one run", early, (0.3, 0.5), reason),
    )


def _build_complete(partisan_count: int, learning_rate: float) -> doxa.Society:
    partisans = dict.fromkeys(range(partisan_count), FALSE_BIAS)
    return doxa.Society(doxa.Network.complete(100), learning_rate, grid=GRID, partisans=partisans)


def _sample_family(family: Family, full: bool) -> tuple[np.ndarray, str]:
    """Return samples of lambda_p, and the text for `Claim.size`."""
    values = sample_family_lambda_p(family, 10_000 if full else 2000)
    return values, f"{len(values):,} networks"


CLAIMS = [h1, h2, h3, h4, h5, h6, h7, h8, h9]
