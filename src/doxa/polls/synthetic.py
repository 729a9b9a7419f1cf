"""Polls of an election that never happened, for trying things out."""

from pathlib import Path

EXAMPLE_POLLS = Path(__file__).with_name("synthetic_polls.csv")
"""150 synthetic polls of a made-up referendum, drawn about a random walk that ends in a close race."""

EXAMPLE_ELECTION_DAY = "2030-10-01"
EXAMPLE_PARTY_POLLS = Path(__file__).with_name("synthetic_party_polls.csv")
"""Synthetic polls of six made-up parties, for an election on `EXAMPLE_ELECTION_DAY`."""
EXAMPLE_STATE_POLLS = Path(__file__).with_name("synthetic_state_polls.csv")
"""Synthetic state and national polls, drawn around the built-in leans of 2028. They predict nothing."""
