"""Results that a released doxa wrote. Never rewrite these files: add new ones for a new format."""

from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import xarray as xr

import doxa
from doxa.media.recording import OBSERVABLES

STORED = Path(__file__).parent / "stored"
NETWORK = doxa.Network(nx.Graph([("Ana", "Ben", {"weight": 2}), ("Ben", "Çé", {"weight": -1})]))
RACE = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3, horizon=1.0)
NEWS = doxa.FakeNews(favours="Yes", strength=1.5, decay=4.0, frequency=4.0)


def simulate_network(steps):
    society = doxa.Society(NETWORK, partisans={"Ana": 0.3})
    coin = doxa.Coin({0: 0.6, 100: 0.7}, private=True)
    added = ("recovery", "polarisation", "intermittency")  # since 0.1.0
    record = [name for name in OBSERVABLES if name not in added]
    return doxa.simulate(society, coin, steps, replicas=2, seed=1, record=record, every=50)


GENERATORS = {
    "network": lambda: simulate_network(150),
    "campaign": lambda: doxa.campaign(RACE, NETWORK, NEWS, category=[1, 2, 3], steps=8, replicas=2, seed=1),
    "race": lambda: RACE.simulate(NEWS, steps=8, replicas=2, seed=1),
    "electorate": lambda: doxa.Electorate.from_paper(voters=50).simulate(steps=16, replicas=2, seed=1),
    "classic": lambda: doxa.classic.friedkin_johnsen(
        NETWORK, [0.1, 0.5, 0.9], stubbornness=0.1, steps=5, seed=1
    ),
}


def assert_same_result(actual, expected):
    """The exact state is defined only up to a factor per agent, so it is compared as the beliefs it holds."""
    results = []
    for result in (actual, expected):
        if "state_mantissa" in result:
            state = abs(result["state_mantissa"]) * 2.0 ** result["state_exponent"]
            result = result.drop_vars("state_exponent").assign(state_mantissa=state / state.sum("theta"))
        results.append(result)
    xr.testing.assert_allclose(*results, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("model", GENERATORS)
def test_a_stored_result_opens_whole(model):
    stored = doxa.load(STORED / f"{model}_v1.nc")
    assert stored.attrs["format_version"] == 1
    assert_same_result(stored, GENERATORS[model]()[list(stored)])


def test_a_stored_run_continues():
    continued = doxa.resume(doxa.load(STORED / "network_v1.nc"), 150)
    assert_same_result(continued, simulate_network(300))


def simulate_labelled(steps):
    attributes = {"Age (years)": [31, 45, 52], "belief": ["a", "b", "c"], "right": [1, 0, 1]}
    network = doxa.Network(nx.grid_2d_graph(1, 3), attributes=attributes)
    return doxa.simulate(doxa.Society(network), doxa.Coin(0.6), steps, replicas=2, seed=1)


def test_a_result_of_format_2_opens_whole_and_continues():
    stored = doxa.load(STORED / "network_v2.nc")
    assert stored.attrs["format_version"] == 2
    assert stored["agent"].values.tolist() == [(0, 0), (0, 1), (0, 2)]
    assert set(doxa.media.network_of(stored).attributes) == {"Age (years)", "belief", "right"}
    xr.testing.assert_allclose(doxa.resume(stored, 5), simulate_labelled(10), rtol=1e-9, atol=1e-12)


def simulate_with_changes(steps):
    network = doxa.Network(nx.cycle_graph(6), attributes={"party": list("LLLRRR")})
    society = doxa.Society(network, partisans={0: 0.3})
    changes = {2: network.set_edges([1], [4], -1), 4: doxa.Society.remove_partisans}
    outlets = doxa.Outlets({"L": 0.4, "R": 0.7}, by="party", contrarians=[5])
    rewiring = doxa.Homophily(every=3, tolerance=0.05, probability=1, action="flip")
    return doxa.simulate(
        society, outlets, steps, changes=changes, rewiring=rewiring, record="recovery", replicas=2, seed=1
    )


def test_a_stored_schedule_opens_whole_and_continues():
    stored = doxa.load(STORED / "changes_v2.nc")
    assert stored["stage_step"].values.tolist() == [0, 2, 4]
    assert set(stored["rewired_step"].values) == {3}
    assert list(doxa.media.society_of(stored, step=1, replica=0).partisans) == [0]
    assert_same_result(doxa.resume(stored, 5), simulate_with_changes(10))


def test_attributes_in_format_1_are_recovered_and_change_no_number():
    resumed, expected = doxa.resume(doxa.load(STORED / "attributes_v1.nc"), 5), simulate_labelled(10)
    assert resumed.coords["Age (years)"].values.tolist() == [31, 45, 52]
    pd.testing.assert_frame_equal(doxa.summarise(resumed), doxa.summarise(expected), rtol=1e-9)


@pytest.mark.parametrize("length", [1, 4096])
def test_damage_at_any_offset_is_an_error(tmp_path, length):
    original = (STORED / "network_v2.nc").read_bytes()
    for offset in [*range(0, len(original), 997), *range(len(original) - 80, len(original), 7)]:
        end = min(offset + length, len(original))
        damage = bytes([original[offset] ^ 1]) if length == 1 else bytes(end - offset)
        (tmp_path / "run.nc").write_bytes(original[:offset] + damage + original[end:])
        with pytest.raises(doxa.InputError, match="damaged"):
            doxa.load(tmp_path / "run.nc")


def test_xarray_reads_a_result_and_may_write_one(tmp_path):
    stored = doxa.load(STORED / "network_v2.nc")
    assert xr.load_dataset(STORED / "network_v2.nc", engine="h5netcdf")["belief"].variable.equals(
        stored["belief"].variable
    )
    (run := GENERATORS["classic"]()).to_netcdf(tmp_path / "run.nc", engine="h5netcdf")
    assert doxa.load(tmp_path / "run.nc").identical(run)


def test_a_result_of_format_1_gains_a_checksum_when_saved(tmp_path):
    doxa.save(old := doxa.load(STORED / "race_v1.nc"), path := tmp_path / "run.nc")
    assert doxa.load(path).identical(old.assign_attrs(format_version=2))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(doxa.InputError, match="checksum"):
        doxa.load(path)
