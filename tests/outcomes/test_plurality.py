import numpy as np
import pytest
from hypothesis import given, strategies as st

from doxa import InputError
from doxa.outcomes import NO_WINNER, select_winners


@given(st.integers(1, 5), st.integers(0, 99))
def test_each_tie_break_matches_a_plain_loop(candidate_count, seed):
    generator = np.random.default_rng(seed)
    votes = generator.integers(0, 3, (4, 10, candidate_count))
    priorities = generator.normal(size=votes.shape)
    first, strict, drawn = (select_winners(votes, tie_break=rule) for rule in ("first", "none", priorities))
    for index in np.ndindex(votes.shape[:-1]):
        leaders = [candidate for candidate, count in enumerate(votes[index]) if count == max(votes[index])]
        assert first[index] == leaders[0]
        assert strict[index] == (leaders[0] if len(leaders) == 1 else NO_WINNER)
        assert drawn[index] == max(leaders, key=priorities[index].item)


def test_tolerance_absorbs_the_rounding_of_fractional_votes():
    votes = [0.3, 0.1 + 0.2]
    assert select_winners(votes) == select_winners(votes, tie_break="none") == 1
    assert select_winners(votes, tolerance=1e-9) == 0
    assert select_winners(votes, tie_break="none", tolerance=1e-9) == NO_WINNER


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        ([1, np.nan], {}, "votes must be a finite number"),
        ([], {}, "votes must have the shape"),
        ([1, 2], {"tie_break": "random"}, "Unknown tie_break 'random'"),
        ([1, 2], {"tie_break": np.ones(3)}, "tie_break must have the shape"),
        ([1, 2], {"tolerance": -1}, "tolerance"),
    ],
)
def test_invalid_input_names_the_parameter(votes, options, message):
    with pytest.raises(InputError, match=message):
        select_winners(votes, **options)
