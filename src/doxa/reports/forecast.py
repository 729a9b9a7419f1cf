"""Render a forecast of any kind as one HTML page."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from doxa.core.errors import InputError
from doxa.core.intervals import Estimate
from doxa.core.progress import Progress, ProgressOption, accept_progress
from doxa.core.validation import validate_bool
from doxa.plot import polls as poll_plots, races as race_plots, seats as seat_plots
from doxa.plot.colours import Overrides, assign_colours, resolve_overrides
from doxa.plot.style import create_figure
from doxa.polls import Forecast, RacesForecast, RunoffForecast, SeatsForecast, formatting
from doxa.polls.export import AnyForecast, get_vote_forecast
from doxa.polls.formatting import Facts, TextTable
from doxa.polls.races import formatting as race_formatting
from doxa.polls.scan import Scan
from doxa.reports.page import encode_figure, render_page

# Figures are narrow, so that their text is legible on a phone.
_FIGURE_WIDTH, _FIGURE_DPI = 5.0, 220
_CAVEAT = (
    "This is what the model's voters would do if none of them doubted it, not a finding about real ones."
)


class _Image(NamedTuple):
    source: str
    caption: str


_Block = str | list[str] | TextTable | _Image


class _Section(NamedTuple):
    """A heading, which may be empty, over paragraphs (str), lists (list), tables and images."""

    heading: str
    blocks: list[_Block]


@accept_progress("Scanning")
def forecast_page(
    result: AnyForecast,
    *,
    title: str | None = None,
    colours: Overrides = None,
    labels: Overrides = None,
    fake_news: bool = True,
    history: pd.DataFrame | None = None,
    scan: Scan | None = None,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> str:
    """Render a forecast as a self-contained page.

    Parameters
    ----------
    result : Forecast, SeatsForecast, RunoffForecast or RacesForecast
        The forecast. A page of seats or of two rounds includes the forecast of the vote.
    title : str, optional
        By default, the election day and any filters.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    fake_news : bool
        Whether to include the stress tests and the scan.
    history, scan : optional
        The results of `Forecast.history` and `Forecast.scan`. By default they are computed.
    seed : int, optional
        The seed of the scan.
    progress : callable or bool, optional
        A function of the fraction of the scan that is done, or True for a progress bar.

    Returns
    -------
    str
        The HTML.
    """
    if not isinstance(result, AnyForecast):
        raise InputError(f"result must be a forecast, not a {type(result).__name__}.")
    page = _PageBuilder(result, colours, labels, validate_bool("fake_news", fake_news))
    basis = get_vote_forecast(result)
    facts, day = page.relabel(basis.overview), basis.election_day
    if isinstance(basis, RacesForecast):
        sections = list(page.describe_races(basis, facts))
    else:
        sections = [
            *(page.describe_seats(result) if isinstance(result, SeatsForecast) else []),
            *(page.describe_runoff(result) if isinstance(result, RunoffForecast) else []),
            *page.describe_vote(basis, facts, basis.history() if history is None else history),
            *(page.describe_fake_news(basis, scan, seed, progress) if fake_news else []),
            *page.describe_fit(basis, facts),
        ]
    filters = formatting.format_filters(basis.used.filters)
    return render_page(
        "forecast.html",
        title=title or f"Forecast for {day.day} {day:%B %Y}" + f": {filters}" * bool(filters),
        basis=f"From {formatting.format_basis(facts)}. {formatting.format_scope(facts)}",
        sections=[*sections, _Section("How the table was read", [formatting.list_remarks(facts)])],
    )


class _PageBuilder:
    """Builds the sections of one page, with its colours and labels."""

    def __init__(self, result: AnyForecast, colours: Overrides, labels: Overrides, fake_news: bool) -> None:
        self.result, self.fake_news, self.colours = result, fake_news, assign_colours(result, colours)
        self.labels = {
            name: str(label) for name, label in resolve_overrides("labels", labels, result).items()
        }
        if len({self.labels.get(name, name) for name in self.colours}) < len(self.colours):
            raise InputError("labels gives two candidates the same name.")
        members = result.members if isinstance(result, SeatsForecast) else {}
        self.replacements = self.labels | {
            name: " + ".join(self.labels.get(party, party) for party in parties)
            for name, parties in members.items()
            if name == "+".join(parties)
        }

    def relabel(self, value: Any) -> Any:
        """Return plain data with every name of a candidate or coalition replaced by its label."""
        if isinstance(value, Mapping):
            return {self.relabel(key): self.relabel(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.relabel, value))
        return self.replacements.get(value, value) if isinstance(value, str) else value

    def render_plot(self, plot: Callable[..., Any], data: object, height: float, caption: str) -> _Image:
        figure = create_figure(_FIGURE_WIDTH, height)
        names = data.columns if isinstance(data, pd.DataFrame) else self.colours  # A history omits Others.
        colours, labels = (
            {name: values[name] for name in names if name in values} for values in (self.colours, self.labels)
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser supplies the glyphs
            ax = plot(data, colours=colours, labels=labels, ax=figure.subplots())
            if legend := ax.get_legend():
                figure.set_figheight(height + legend.get_window_extent().height / figure.dpi)
            return _Image(encode_figure(figure, _FIGURE_DPI), caption)

    def describe_races(self, result: RacesForecast, facts: Facts) -> Iterator[_Section]:
        totals = self.render_plot(
            race_plots.plot_totals, result, 3.2, f"The distribution of the {result.unit}."
        )
        summary: list[_Block] = [
            race_formatting.tabulate_totals(facts),
            race_formatting.format_majority(facts),
        ]
        yield _Section("", [*race_formatting.list_conditions(facts), *summary, totals])
        height = 1 + 0.25 * min(len(result.races), race_plots.RACE_COUNT)
        images = [
            self.render_plot(race_plots.plot_races, result, height, "The closest races, with 90% intervals.")
        ]
        if result.tiles is not None:
            images.insert(
                0, self.render_plot(race_plots.plot_tile_map, result, 4.4, "Each race's chances, by state.")
            )
        definition = "A tipping point is the race that completes the winner's majority."
        yield _Section(
            "The races",
            [
                *images,
                f"{race_formatting.format_race_caption(facts)} {definition}",
                race_formatting.tabulate_races(facts),
            ],
        )
        if self.fake_news:
            stress_test = race_formatting.format_races_stress_test(self.relabel(result.stress_test().facts()))
            yield _Section("Stress test", [f"{stress_test} {_CAVEAT}"])
        yield _Section("The model", [race_formatting.list_method_remarks(facts)])

    def describe_seats(self, result: SeatsForecast) -> Iterator[_Section]:
        facts, height = self.relabel(result.overview), 0.9 + 0.3 * len(result.parties)
        image = self.render_plot(seat_plots.plot_seats, result, height, "Each party's mean seats.")
        rules = f"{formatting.format_seat_rules(facts['rules'])} {formatting.format_simulation(facts)}"
        yield _Section("Seats", [rules, image, formatting.tabulate_parties(facts)])
        if result.members:
            height = 1 + 0.55 * len(result.members)
            image = self.render_plot(
                seat_plots.plot_coalitions, result, height, "Each coalition's seats, with 90% intervals."
            )
            yield _Section("Coalitions", [image, formatting.tabulate_coalitions(facts)])
        if self.fake_news:
            *findings, timing = formatting.format_seats_stress_test(
                self.relabel(result.stress_test().facts())
            )
            yield _Section(
                "Stress test of the seats", [findings, f"{timing} {_CAVEAT}"] if findings else [timing]
            )

    def describe_runoff(self, result: RunoffForecast) -> Iterator[_Section]:
        facts, height = self.relabel(result.facts()), 1.2 + 0.3 * len(result.candidates)
        image = self.render_plot(
            seat_plots.plot_runoff, result, height, "Each candidate's chances in the two rounds."
        )
        rule, *remarks = formatting.list_runoff_remarks(facts)
        tables = formatting.tabulate_rounds(facts), formatting.tabulate_pairings(facts)
        yield _Section("Two rounds", [rule, image, *tables, *remarks])

    def describe_vote(self, result: Forecast, facts: Facts, history: pd.DataFrame) -> Iterator[_Section]:
        table = formatting.tabulate_candidates(facts)
        if result is self.result:
            yield _Section("", [table, "Most votes need not mean most seats or electors."])
        else:
            yield _Section(
                "The vote" if isinstance(self.result, SeatsForecast) else "The first round", [table]
            )
        caption = (
            "Dots are polls. Bands and bars are 90% intervals, "
            "which include the error that all polls may share."
        )
        yield _Section("The trend", [self.render_plot(poll_plots.poll_trend, result, 4, caption)])
        caption = "Each point is fitted afresh to the polls published by that day."
        yield _Section(
            "How the forecast changed", [self.render_plot(poll_plots.forecast_history, history, 3.2, caption)]
        )

    def describe_fake_news(
        self, result: Forecast, scan: Scan | None, seed: int | None, progress: Progress | None
    ) -> Iterator[_Section]:
        stress_test = formatting.format_stress_test(self.relabel(result.stress_test().facts()))
        yield _Section("Stress test", [f"{stress_test} {_CAVEAT}"])
        try:
            text = formatting.format_scan(
                self.relabel((scan or result.scan(seed=seed, progress=progress)).facts())
            )
        except InputError as error:
            text = str(error)
        yield _Section("Unusual movement", [text])

    def describe_fit(self, result: Forecast, facts: Facts) -> Iterator[_Section]:
        if (pollster_count := min(len(result.house_effects), poll_plots.MAX_POLLSTERS)) > 1:
            height = 1.2 + 0.24 * pollster_count
            caption = "House effects are measured against the other pollsters, not against the result."
            yield _Section(
                "House effects", [self.render_plot(poll_plots.house_effects, result, height, caption)]
            )
        rows = [
            ["Information rate per root year, with its 90% interval", f"{Estimate(**facts['rate']):.2f}"],
            ["Error of one poll beyond sampling", f"{facts['poll_error']:.3f}"],
            ["Spread of house effects", f"{facts['house_spread']:.3f}"],
        ]
        if not facts["party_errors"]:
            rows.append(["Error shared by all polls (not fitted to these)", f"{facts['shared_error']:.3f}"])
        units = "These are in units of the log-ratio of two shares. Near 50%, 0.04 is one point."
        yield _Section("The fit", [TextTable(["", "Estimate"], rows), units])
