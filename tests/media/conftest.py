import numpy as np
import pytest

import doxa
from tests import reference_model


@pytest.fixture(scope="session")
def plain_history():
    """(replica, time, agent, theta) by the plain rule, from the engine's priors and tosses."""

    def history(society, source, steps, **options):
        run = doxa.simulate(society, source, steps, record="tosses", **options)
        priors = doxa.simulate(society, source, 0, **options)["belief"].values
        replicas = []
        for belief, tosses in zip(priors, run["tosses"].values, strict=True):
            beliefs = [belief]
            for heads in tosses:
                beliefs.append(
                    reference_model.step(society, beliefs[-1], society.grid if heads else 1 - society.grid)
                )
            replicas.append(beliefs)
        return np.array(replicas)

    return history


@pytest.fixture(scope="session")
def random_society():
    """A signed, weighted and directed society, with partisans and a learning rate for each agent."""

    def make(seed, agents=12, bins=21, density=0.4, opponents=0.3, partisans=2):
        random = np.random.default_rng(seed)
        ties = random.uniform(0.1, 3, (agents, agents)) * (random.random((agents, agents)) < density)
        ties *= np.where(random.random((agents, agents)) < opponents, -1, 1)
        grid = np.linspace(0, 1, bins) if bins > 4 else np.linspace(0.3, 0.7, bins)
        chosen = random.permutation(agents)[:partisans].tolist()
        held = {agent: random.dirichlet(np.ones(bins)) if agent % 2 else grid[bins // 3] for agent in chosen}
        network = doxa.Network(ties, direction="listens")
        return doxa.Society(network, random.uniform(0.05, 0.5, agents), grid=grid, partisans=held)

    return make
