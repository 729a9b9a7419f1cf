import os
import signal
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pytest
from hypothesis import settings

from doxa.cli import main

# A shell starts background jobs with SIGINT ignored, which would hang the tests of interruption.
signal.signal(signal.SIGINT, signal.default_int_handler)
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def data():
    """The directory of public networks and polls, which is not part of the project."""
    if not os.environ.get("DOXA_DATA"):
        pytest.skip("set DOXA_DATA to the directory of public data")
    return Path(os.environ["DOXA_DATA"])


@pytest.fixture
def cli(capsys):
    """Run the `doxa` command in this process."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as raised:
            main([str(argument) for argument in arguments])
        return CommandResult(raised.value.code or 0, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def read_manual():
    """Return a function from the name of a page in docs/ to its text, with whitespace collapsed."""
    directory = Path(__file__).parents[1] / "docs"
    return lambda page: " ".join((directory / f"{page}.md").read_text(encoding="utf-8").split())
