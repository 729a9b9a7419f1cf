"""The three categories of voter, and what a wary voter believes about the fake news."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.validation import ensure_list, require_choice
from doxa.election.model.news import FakeNews, News, expand_variants, normalize_news

UNAWARE, WARY, INFORMED = 1, 2, 3
CATEGORY_NAMES = {UNAWARE: "unaware", WARY: "wary", INFORMED: "informed"}
_CATEGORY_LOOKUP = {key: number for number, name in CATEGORY_NAMES.items() for key in (number, name)}

Categories = Iterable[int | str] | int | str | None


def parse_category(category: object) -> int:
    """Return the number of `category`, which is 1, 2, 3, "unaware", "wary" or "informed"."""
    return _CATEGORY_LOOKUP[require_choice("category", category, _CATEGORY_LOOKUP)]


@dataclass(frozen=True)
class Suspicion:
    """A wary voter's prior over hypotheses about the fake news, of which exactly one is true.

    Parameters
    ----------
    accounts : iterable
        The hypotheses. Each is a `FakeNews` with random release times, a list of them, or None for no fake
        news. One with a random strength or decay is split into its variants.
    weights : array_like, optional
        Their prior odds; by default equal.

    Examples
    --------
    >>> Suspicion([None, FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)], [3, 1]).weights
    (0.75, 0.25)
    """

    accounts: tuple[tuple[FakeNews, ...], ...]
    weights: tuple[float, ...]

    def __init__(self, accounts: Iterable[News], weights: ArrayLike | None = None) -> None:
        hypotheses = [normalize_news(account, "aware_of") for account in ensure_list(accounts)]
        odds = np.ones(len(hypotheses)) if weights is None else validate_array("weights", weights, 0)
        if odds.shape != (len(hypotheses),) or not odds.any():
            raise InputError("accounts must not be empty, and weights needs a value for each, not all 0.")
        if any(source.times is not None for account in hypotheses for source in account):
            raise InputError(
                "A wary voter does not know the release times, so aware_of needs fake news with a "
                "frequency or a release distribution."
            )
        variants = list(map(expand_variants, hypotheses))
        counts = np.array(list(map(len, variants)))
        hypotheses, odds = list(itertools.chain(*variants)), np.repeat(odds / counts, counts)
        object.__setattr__(self, "accounts", tuple(itertools.compress(hypotheses, odds > 0)))
        object.__setattr__(self, "weights", tuple((odds[odds > 0] / odds.sum()).tolist()))

    @classmethod
    def grid(cls, *, favours: Any, strength: Any, decay: Any, frequency: Any) -> "Suspicion":
        """Build a uniform prior over Poisson streams with every combination of the given values.

        Parameters
        ----------
        favours, strength, decay, frequency : scalar or list
            The possible values of each parameter of `FakeNews`.

        Returns
        -------
        Suspicion
        """
        rows = itertools.product(*map(ensure_list, (favours, strength, decay, frequency)))
        return cls(FakeNews(*row[:2], decay=row[2], frequency=row[3]) for row in rows)


Belief = News | Suspicion


def resolve_suspicion(aware_of: Belief, news: News = None) -> Suspicion:
    """Return a wary voter's prior: `aware_of`, or by default the sources in `news` that are random."""
    if aware_of is None:
        aware_of = [source for source in normalize_news(news) if source.times is None] or news
    return aware_of if isinstance(aware_of, Suspicion) else Suspicion([aware_of])


def can_be_wary(aware_of: Belief, news: News) -> bool:
    """Return False if a wary voter has no prior: `aware_of` is None and all `news` has fixed times."""
    sources = normalize_news(news)
    return aware_of is not None or not sources or any(source.times is None for source in sources)
