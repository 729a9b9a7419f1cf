"""The numbers that the manual quotes.

Each test reads its numbers from the page, so it fails if either the text or the code changes alone.
tests/papers compares docs/claims.md with the code, and the pages that quote it are compared with it here.
"""

import itertools
import json
import re
import sqlite3
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import doxa
from doxa.papers.horstman import setups as horstman
from doxa.polls import scan
from doxa.polls.model import fitting, observations, outcome
from doxa.polls.model.calibration import US_RACES
from doxa.polls.parsing import cells
from doxa.polls.selection import lineup, rows, splits

ROOT = Path(__file__).parent.parent
COIN = doxa.Coin(0.6)
NUMBER = r"(\d+(?:,\d{3})*(?:\.\d+)?%?)"


class Quoted:
    """A number in the manual. It equals every value that rounds to it."""

    def __init__(self, text):
        self.text, digits, scale = text, text.rstrip("%").replace(",", ""), 0.01 if "%" in text else 1
        self.value, self.tolerance = scale * float(digits), scale * 0.5 / 10 ** len(digits.partition(".")[2])

    def __eq__(self, other):
        return bool(abs(other - self.value) <= self.tolerance)

    def __repr__(self):
        return self.text


def read_page(name):
    return (ROOT / ("README.md" if name == "README" else f"docs/{name}.md")).read_text(encoding="utf-8")


def find_numbers(page, template):
    """Return the numbers at each # of `template`, in its first match on `page`. A ~ skips any text."""
    pattern = re.escape(template).replace(r"\#", NUMBER).replace(r"\~", ".*?")
    match = re.search(pattern, " ".join(read_page(page).split()))
    assert match, f"{page} no longer says: {template}"
    return list(map(Quoted, match.groups()))


def find_values(page, template):
    return [number.value for number in find_numbers(page, template)]


def get_claim(claim_id):
    """Return what docs/claims.md gives as doxa's value of a claim."""
    return float(re.search(rf"^\| {claim_id} \|.*?\|.*?\| (\S+) \|", read_page("claims"), re.MULTILINE)[1])


def run_example(page, text, capsys):
    """Run the page's first Python block that contains `text`, and return its variables and its output."""
    blocks = re.findall(r"^```python\n(.*?)^```", read_page(page), re.MULTILINE | re.DOTALL)
    exec(next(block for block in blocks if text in block), variables := {"doxa": doxa})
    return variables, capsys.readouterr().out


def test_readme_win_probabilities(capsys):
    variables, _ = run_example("README", "Yes rises from", capsys)
    probabilities = [variables["race"].win_probability(news)["Yes"] for news in (None, variables["news"])]
    assert find_numbers("README", "Yes rises from # to #") == probabilities


def test_readme_speed_ratios_are_those_of_the_benchmark_table():
    ratios = [float(ratio) for ratio in re.findall(r"\| ([\d.]+)x \|", read_page("speed"))]
    allies, two_states, opponents = ratios[:3], ratios[3], ratios[4:7]
    template = "runs # to # times as fast among allies, # to # times on sparse ~ and # times on two states"
    expected = [min(allies), max(allies), min(opponents), max(opponents), two_states]
    assert find_values("README", template) == expected


def test_readme_brier_scores(data):
    scores = doxa.backtest(data / "backtest/polls.csv", data / "backtest/races.csv").comparisons
    expected = scores.loc["published", ["races", "brier", "their_brier"]].tolist()
    assert find_numbers("README", "On # past US races its Brier score is #, against # for") == expected


@pytest.mark.parametrize("page", ["README", "getting-started"])
def test_the_python_version_is_the_packages(page):
    (version,) = find_numbers(page, "Python # or later")
    assert (
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"] == f">={version}"
    )


def test_getting_started_exit_code(cli):
    assert find_values("getting-started", "exits with code # and") == [cli("inspect", "missing.csv").code]


def test_stability_headline_and_threshold(cli):
    (count,) = find_numbers("stability", "doxa stability complete:100 --partisans # ")
    headline = re.search(r'The first prints "(.*?)"', " ".join(read_page("stability").split()))[1]
    assert headline in " ".join(cli("stability", "complete:100", "--partisans", count).out.split())
    (fewer,) = find_numbers("stability", "With # partisans the society is turbulent")
    assert fewer == count.value - 1
    assert (
        json.loads(cli("stability", "complete:100", "--partisans", fewer, "--json").out)["regime"]
        == "turbulent"
    )


def test_stability_capture_at_the_threshold():
    assert find_numbers("stability", "exactly on it, # of runs look captured") == [get_claim("H4.threshold")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "generate"),
    [
        ("Complete (60)", lambda seed: doxa.Network.complete(60)),
        ("Barabási-Albert (100, 5)", lambda seed: doxa.Network.barabasi_albert(100, 5, seed=seed)),
        ("Erdős-Rényi (100, 0.1)", lambda seed: doxa.Network.erdos_renyi(100, 0.1, seed=seed)),
        ("Lattice 12 x 12", lambda seed: doxa.Network.lattice(12, 12)),
        ("Barabási-Albert (100, 2)", lambda seed: doxa.Network.barabasi_albert(100, 2, seed=seed)),
    ],
)
def test_stability_errors_of_the_reduction(label, generate):
    count, *quoted = find_numbers("stability", f"| {label}, # | # | # |")
    probability_errors, time_errors = [], []
    for seed, growth in itertools.product(range(1, 5), np.linspace(-0.03, 0.03, 5)):
        partisans = doxa.choose_partisans(network := generate(seed), 0.4, count=count.value, seed=seed)
        rate = -np.expm1(growth - horstman.DIVERGENCE) / doxa.media.stability.lambda_p(network, partisans)
        if rate <= 0.5:
            society = doxa.Society(network, rate, grid=[0.4, 0.6], partisans=partisans, priors="uniform")
            exact, reduced = (
                doxa.capture(society, COIN, replicas=2000, reduced=r, seed=1) for r in (False, True)
            )
            probability_errors.append(abs(reduced.chance.value - exact.chance.value))
            if growth <= 0:
                time_errors.append(abs(reduced.typical_time.value / exact.typical_time.value - 1))
    assert quoted == [max(probability_errors), max(time_errors)]


@pytest.mark.slow
def test_stability_search_against_exhaustive_search():
    template = (
        "On # Barabási-Albert (20, 2) networks ~ exhaustive search in #, and falls short ~ by # on average"
    )
    count, *quoted = find_numbers("stability", template)
    subsets, ratios = np.array(list(itertools.combinations(range(20), 17))), []
    for seed in range(1000, 1000 + int(count.value)):  # not the seeds that tests/stability uses
        network = doxa.Network.barabasi_albert(20, 2, seed=seed)
        walk = network.to_numpy() / np.sqrt(np.outer(network.degree, network.degree))
        optimum = 1 - np.linalg.eigvalsh(walk[subsets[:, :, None], subsets[:, None, :]])[:, -1].min()
        ratios.append(doxa.worst_placement(network, 3, seed=seed).lambda_p / optimum)
    assert quoted == [np.sum(np.array(ratios) > 1 - 1e-7), 1 - np.mean(ratios)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "file_name"),
    [
        ("Highland tribes", "out.ucidata-gama"),
        ("Monastery", "moreno_sampson_sampson.txt"),
        ("Slovene parties", "Stranke94.net"),
        ("Political books", "polbooks.gexf"),
        ("Political blogs", "polblogs.gml"),
        ("115th US House", "H115.csv"),
        ("Bitcoin Alpha", "soc-sign-bitcoinalpha.csv"),
        ("Slashdot", "9_slashdot-small.txt"),
    ],
)
def test_stability_placement_on_public_networks(data, label, file_name):
    network = doxa.read_network(data / "networks" / file_name)
    table = doxa.worst_placement(network, 3 if len(network) < 50 else 10, seed=1).table
    assert find_numbers("stability", f"| {label} ~ | # | # | # | # |") == table.iloc[:, 0].tolist()


def test_network_model_example_series(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("ratings.csv").write_text(
        re.search(r"file=ratings.csv\n(.*?)```", read_page("network-model"), re.S)[1]
    )
    _, output = run_example("network-model", "read_tosses", capsys)
    counts = re.search(r"(\d+) heads and (\d+) tails, and left out (\d+)", output).groups()
    assert find_values("network-model", "# heads, # tails, and # row left out") == list(map(int, counts))


def test_network_model_parameter_ranges():
    network = doxa.Network.complete(2000)
    for limit, outside in zip(find_values("network-model", "$ from # to #."), (-1e-9, 1e-9), strict=True):
        doxa.Society(network, limit)
        with pytest.raises(doxa.InputError, match="learning"):
            doxa.Society(network, limit + outside)
    priors = doxa.simulate(doxa.Society(network, grid=[0.4, 0.6], priors="uniform"), COIN, 0, seed=1)[
        "belief"
    ]
    expected = find_values("network-model", "for U[#, #] on two states")
    assert [priors.values.min(), priors.values.max()] == pytest.approx(expected, abs=0.005)
    # The logarithm of a bell curve is a parabola, whose coefficients give its centre and width.
    priors = doxa.simulate(doxa.Society(network), COIN, 0, seed=1)["belief"].values[0]
    curvature, slope, _ = np.polyfit(np.linspace(0, 1, 21), np.log(priors.T), 2)
    centres, widths = -slope / (2 * curvature), np.sqrt(-0.5 / curvature)
    expected = find_values("network-model", "a centre from U[#, #] and a width from U[#, #]")
    assert [centres.min(), centres.max(), widths.min(), widths.max()] == pytest.approx(expected, abs=0.005)


def test_network_model_thresholds_of_the_observables():
    society = doxa.Society(doxa.Network.barabasi_albert(8, 2, seed=1))
    record = ["snapshots", "consensus", "dwell", "learning", "confidence"]
    run = doxa.simulate(society, COIN, 3000, seed=1, record=record).isel(replica=0)
    beliefs = run["snapshot"].values
    peaks = beliefs.max(axis=2)

    (tolerance,) = find_values("network-model", "in every bin, by under # of the larger")
    gaps = abs(beliefs[:, :, None] - beliefs[:, None]).max(axis=3)
    agree = (gaps < tolerance * np.maximum(peaks[:, :, None], peaks[:, None])).all(axis=(1, 2))
    assert run["consensus_time"] == agree.argmax() > 0

    (confidence,) = find_values("network-model", "at least # belief in the truth")
    np.testing.assert_array_equal(run["confident_steps"], (beliefs[1:, :, 12] >= confidence).sum(axis=0))

    (tolerance,) = find_values("network-model", "if no bin moves by # of the agent's peak")
    is_quiet = (abs(np.diff(beliefs, axis=0)).max(axis=2) < tolerance * peaks[:-1]).all(axis=1)
    assert run["dwell_steps"] == is_quiet.sum()
    (window,) = map(int, find_values("network-model", "after which # in a row are quiet"))
    assert (
        run["learning_time"]
        == np.lib.stride_tricks.sliding_window_view(is_quiet, window).all(axis=1).argmax()
    )
    assert (
        doxa.simulate(society, COIN, 3000, seed=1, stop_early=True)["last_step"]
        == run["learning_time"] + window
    )

    lengths = run["dwell_length"].values
    assert find_values("network-model", "lengths up to # singly") == [
        lengths[np.argmax(np.diff(lengths) > 1) - 1]
    ]


def test_papers_verdict_counts():
    verdicts = Counter(re.findall(r"^\| [A-Z]\d.*\| \**(\w+)[^|]*\|$", read_page("claims"), re.MULTILINE))
    for verdict in "reproduced", "differs", "illustrative", "failed":
        assert find_values("papers", f"| `{verdict}` | ~ | # |") == [verdicts[verdict]]


def test_papers_results_for_100_and_10_000_agents():
    expected = {
        "1% of them partisans | # | # |": [get_claim("B4.mean"), get_claim("L1.share")],
        "one partisan unsettles | # | # |": [1 - get_claim("B4.share"), get_claim("L1.lone")],
        "right over wrong (m = 3) | # | # |": [get_claim("B18.sparse"), get_claim("L3")],
        "in four of five | # |": [get_claim("L4.needed")],
        "until partisans near # (": [get_claim("B10.settles") / 100],
    }
    assert {template: find_numbers("papers", template) for template in expected} == expected
    assert find_values("papers", "# do in one network of six, # in four of five") == [0.15, 0.2]
    assert (round(6 * get_claim("H8.with_15")), round(5 * get_claim("H8.with_20"))) == (1, 4)


def test_papers_size_of_the_heat_maps(monkeypatch):
    def count_runs(families, rates, network_count, replicas, *_):
        raise InterruptedError(len(families) * len(rates) * network_count * replicas)

    figures, run_counts = doxa.papers.horstman.figures, []
    monkeypatch.setattr(figures, "estimate_capture", count_runs)
    for draw in figures.figure_3, figures.figure_4, figures.figure_5:
        with pytest.raises(InterruptedError) as raised:
            draw(full=True)
        run_counts += raised.value.args
    assert find_values("papers", "# million runs of") == [sum(run_counts) / 1e6]


def test_studies_rounding_and_format(tmp_path):
    study = {"model": "stability", "fixed": {"network": "complete:3"}, "vary": {"learning_rate": [1 / 3]}}
    (digits,) = find_values("studies", "keep # significant digits")
    assert doxa.sweep(study, tmp_path)["learning_rate"].item() == round(1 / 3, int(digits))
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        layout, numbers = connection.execute("SELECT layout, numbers FROM pieces").fetchone()
    assert find_values("studies", "This is format #,") == [version]
    find_numbers("studies", "a `share` takes one byte,~A `known` measure takes three in all")
    assert len(numbers) == sum({"share": 1, "known": 3 * 8}[kind] for _, kind, _, _ in json.loads(layout))


def test_studies_exit_codes(cli, tmp_path, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    (path := tmp_path / "study.toml").write_text('model = "degroot"\n[fixed]\nnetwork = "triad:G2"')
    assert find_values("studies", "the command exits #.") == [cli("sweep", path, "--out", tmp_path).code]
    monkeypatch.setattr(doxa.experiments, "run_study", interrupt)
    assert find_values("studies", "Ctrl-C (exit #)") == [cli("sweep", path, "--out", tmp_path).code]


def test_polls_priors_and_defaults():
    priors = {
        "Information rate": fitting.RATE,
        "Poll error": fitting.POLL_ERROR,
        "Spread of house": fitting.HOUSE_SPREAD,
    }
    for label, prior in priors.items():
        assert find_values("polls", f"| {label}~ median #, spread # |") == [prior.median, prior.spread]
    assert find_values("polls", "past results | #, with~ past results | # |~ learns from # US races") == [
        US_RACES.shared_error,
        US_RACES.partisan_lean,
        US_RACES.races,
    ]


def test_polls_sizes():
    assert find_values("polls", "ships # **synthetic**") == [
        len(doxa.read_polls(doxa.polls.EXAMPLE_POLLS).questions)
    ]
    assert find_numbers("polls", "the share's # interval") == [outcome.INTERVAL]
    assert find_values("polls", "over # fixed points") == [outcome.POINT_COUNT]
    assert find_values("polls", "The # / (candidates") == [observations._MAX_HOUSE_EFFECTS]
    assert find_numbers("polls", "against # campaigns~ so that # of clean~ power at #, # and # points") == [
        scan._NULL_SERIES_COUNT,
        scan.SIGNIFICANCE_LEVEL,
        *scan._POWER_POINTS,
    ]


def test_poll_tables_thresholds():
    assert find_values("poll-tables", "Missing, under # or~ (# if there") == [
        cells.MIN_SAMPLE_SIZE,
        rows.DEFAULT_SAMPLE_SIZE,
    ]
    assert find_numbers("poll-tables", "add up to over #") == [cells.MAX_TOTAL]
    assert find_values("poll-tables", "a third of the last # polls") == [lineup.RECENT_COUNT]
    # A lead changes by twice the shift in a share.
    assert find_numbers("poll-tables", "leads # points apart within a pollster or # between") == [
        200 * splits._MIN_SHIFT,
        200 * splits._MIN_SHIFT_BETWEEN_POLLSTERS,
    ]
