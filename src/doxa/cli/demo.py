"""`doxa demo`."""

import os
from itertools import chain, count, filterfalse

from doxa.cli.console import AsJson, FigurePath, Seed, print_result
from doxa.core.progress import show_progress
from doxa.io.files import require_writable

_INTRODUCTION = (
    "100 allies try to learn an outlet's bias, which is 0.6. One of them is a partisan, who insists on 0.3.\n"
    "The others find the truth, but are pulled away again whenever the news runs against it."
)


def command(plot: FigurePath = None, seed: Seed = 1, as_json: AsJson = False) -> None:
    """Watch one partisan keep a network of allies from settling, and draw a figure.

    By default the figure is demo.png or, if that exists, the first unused name among demo-2.png and so on.
    """
    import doxa
    from doxa.cli import run_report

    default_names = chain(["demo.png"], (f"demo-{number}.png" for number in count(2)))
    plot = plot or require_writable(next(filterfalse(os.path.lexists, default_names)))
    network = doxa.Network.barabasi_albert(100, 2, seed=seed)
    society = doxa.Society(network, partisans=doxa.choose_partisans(network, 0.3, count=1, by="degree"))
    coin = doxa.Coin(0.6)
    with show_progress("Simulating") as report_progress:
        run = doxa.simulate(
            society,
            coin,
            1000,
            replicas=50,
            seed=seed,
            record=["confidence", "paths", "average"],
            every=2,
            progress=report_progress,
        )
    from doxa.plot import overviews, style

    style.save_figure(overviews.draw_run(run.isel(replica=[0]), run), plot)
    text, facts = run_report.describe_run(run, coin)
    print_result(f"{_INTRODUCTION}\n\n{text}\nWrote {plot}.", facts | {"picture": plot}, as_json)
