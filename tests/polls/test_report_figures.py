"""The report's figures stay legible with many parties, long names and any script."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from lxml import etree

import doxa
from doxa.reports import forecast as report

LONG_NAME = "Alliance of Liberals and Democrats for a Renewed and United Federal Europe"
NAMES = ["青の党", LONG_NAME, *(f"Party {letter}" for letter in "ABCDEFGHIJ")]


@pytest.mark.filterwarnings("error:Glyph")
def test_twelve_parties_leave_room_for_the_data(monkeypatch):
    shares = np.random.default_rng(1).dirichlet(np.linspace(150, 30, 12), 6)
    polls = pd.DataFrame(100 * shares, columns=NAMES).assign(
        date=pd.date_range("2030-09-01", periods=6), pollster=["Oak", "Ash", "Elm"] * 2
    )
    figures, encode_figure = [], report.encode_figure
    monkeypatch.setattr(
        report, "encode_figure", lambda figure, dpi: figures.append(figure) or encode_figure(figure, dpi)
    )
    page = report.forecast_page(doxa.forecast(polls, "2030-10-01"), fake_news=False)

    assert len(figures) >= 2  # the trend and the house effects
    for figure in figures:
        width, height = figure.axes[0].get_position().size * figure.get_size_inches()
        assert width > 3.5 and height > 0.7
    for source in re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', page):
        assert "青の党" in "".join(etree.fromstring(base64.b64decode(source)).itertext())
