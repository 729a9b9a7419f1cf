"""Seeds and random streams. An unseeded run draws a seed and records it, so that it is reproducible."""

import secrets
from enum import IntEnum, unique

import numpy as np

from doxa.core.validation import validate_int


@unique
class Stream(IntEnum):
    """The IDs of the independent random streams under one seed. Seeded results depend on these values."""

    PRIORS = 0
    TOSSES = 1
    PARTISANS = 11
    PLACEMENT_BASELINE = 12
    NETWORK_SAMPLES = 13
    PERTURBATION = 14
    CAPTURE_SEEDS = 15
    PLACEMENT_SAMPLES = 16
    REWIRING = 17
    SIGNALS = 18
    ELECTION_TRUTH = 20
    ELECTION_NORMAL = 21
    ELECTION_UNIFORM = 22
    WARY_SEARCH = 24
    WARY_BASELINE = 25
    NEWS_VARIANT = 26
    VOTER_WEIGHTS = 30
    FORECAST_SHARES = 35
    RACE_RESULTS = 36
    CLASSIC_OPINIONS = 40
    CLASSIC_EVENTS = 41
    ATTACHMENT = 60
    FIT_PRIORS = 70
    FIT_BOOTSTRAP = 71
    FIT_PARTICLES = 72
    FIT_FOLDS = 73
    TOPOLOGY = 9001
    EDGE_SIGNS = 9002
    NULL_MODEL = 9003


def resolve_seed(seed: int | None) -> int:
    """Validate `seed`, or for None draw one of at most ten digits."""
    return secrets.randbelow(2**31) if seed is None else validate_int("seed", seed, 0, 2**63 - 1)


def create_generator(seed: int, *stream_key: int) -> np.random.Generator:
    """Create a generator that is independent of those with the same seed and another `stream_key`."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream_key))
