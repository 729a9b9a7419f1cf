import pytest

import doxa


@pytest.fixture
def race():
    return doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3)


@pytest.fixture
def ternary_race():
    return doxa.Race({"L": 0.38, "C": 0.26, "R": 0.36}, rate=1.0)


@pytest.fixture
def news():
    return doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
