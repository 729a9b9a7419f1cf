"""Properties of every command and reader: one error for bad input, and labels that are always escaped."""

import csv
import gzip
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings, strategies as st

from doxa import InputError
from doxa.election import read_fact_checks, survey_weights
from doxa.network import open_network
from doxa.polls.backtesting.races import read_races
from doxa.polls.model.calibration import Calibration

# The first label is invalid mathtext, so a plot fails unless it escapes it.
LABELS = ["=$\\x{$", "<script>\x1b[2J"]
FORMULA, SCRIPT = LABELS
FILES = {
    "ties.csv": [["source", "target"], LABELS, [SCRIPT, "@c"], ["@c", FORMULA], ["@c", "d"]],
    "agents.csv": [["id", FORMULA], [FORMULA, FORMULA], [SCRIPT, SCRIPT], ["@c", SCRIPT], ["d", FORMULA]],
    "polls.csv": [
        ["race", "date", "pollster", *LABELS],
        *([FORMULA, f"2030-05-{day}", LABELS[day % 2], 44 + day % 3, 41] for day in range(13, 21)),
    ],
    "races.csv": [["race", "election_day", *LABELS], [FORMULA, "2030-06-01", 51, 49]],
    "survey.csv": [[FORMULA], [1], [2], [7]],
}
NETWORK = ["ties.csv", "--attributes", "agents.csv"]
RACE = [f"{FORMULA}=49", f"{SCRIPT}=51", "--favours", FORMULA]
CANDIDATES = ["--candidates", ",".join(LABELS)]  # these headings are not recognised as names
SMALL = ["--steps", 4, "--replicas", 4]
PLOT = ["--plot", "plot.svg"]
COMMANDS = {
    "inspect": NETWORK,
    "simulate": [*NETWORK, "--partisan", FORMULA, "--groups", FORMULA, *SMALL, "--out", "out.nc", *PLOT],
    "stability": [*NETWORK, "--partisan", "d", "--out", "out.csv", *PLOT],
    "campaign": [*NETWORK, *RACE, "--groups", FORMULA, *SMALL, "--out", "out.nc", *PLOT],
    "race": [*RACE, *PLOT],
    "electorate": [
        "survey.csv", "--issue", f"{FORMULA}=4", "--candidate", f"{FORMULA}=1",
        "--candidate", f"{SCRIPT}=2", "--sensitivity", *SMALL, "--out", "out.nc", *PLOT,
    ],
    "forecast": ["polls.csv", "--election-day", "2030-06-01", *CANDIDATES, "--report", "out.html", *PLOT],
    "backtest": ["polls.csv", "races.csv", *CANDIDATES, "--out", "out.csv", *PLOT],
}  # fmt: skip


@pytest.fixture(autouse=True)
def input_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in FILES.items():
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "race"])
@pytest.mark.parametrize(
    "content", [None, "directory", b"", bytes(range(256)), b"just words\n"], ids=range(5)
)
def test_an_unreadable_file_gives_one_error_and_changes_no_output(cli, command, content):
    if content == "directory":
        Path("wrong").mkdir()
    elif content is not None:
        Path("wrong").write_bytes(content)
    outputs = [Path(name) for name in ["out.nc", "out.csv", "out.html", "plot.svg"]]
    for path in outputs:
        path.write_text("old")
    code, out, err = cli(command, "wrong", *COMMANDS[command][1:])
    assert (code, out, err.count("Error: ")) == (2, "", 1)
    assert {path.read_text() for path in outputs} == {"old"}


# For each kind of input: its reader, a valid text, the values in that text, and the range of any valid value.
SMALL_READERS = {
    "survey": (
        lambda path: survey_weights(path, {"side": 4})["side"],
        "id,side\n1,2\n2,7\n3,\n", [-2, 3, 0], (-1e9, 1e9),
    ),
    "fact checks": (
        lambda path: read_fact_checks(path).dt.day_of_year,
        "date,n\n2020-01-13,1\n2 May 2020,2\n", [13, 123], (1, 366),
    ),
    "races": (
        lambda path: read_races(path, ["A", "B"], None).compute_first_shares(["A", "B"]).dropna(),
        "race,date,A,B\nx,2020-11-03,51,47\n", [51 / 98], (0, 1),
    ),
    "calibration": (
        lambda path: [Calibration.load(path).shared_error],
        (Path(__file__).parent / "polls" / "calibration_v1.json").read_text(), [0.2], (1e-300, 1e9),
    ),
    "recipe": (
        lambda path: [len(open_network(path.read_text("utf-8-sig").strip()))],
        "lattice:2,3,opponents=0.5", [6], (1, 1e9),
    ),
}  # fmt: skip
# The relative position of an edit, the number of characters that it deletes, and the text that it inserts.
NO_EDIT = (0, 0, "")
EDITS = st.tuples(st.floats(0, 1), st.integers(0, 4), st.text(' \n",:=-.0x\u0663', max_size=2))


@pytest.mark.parametrize("kind", SMALL_READERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(EDITS, st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["\n", "\r\n"]), st.integers(0, 2))
@example(NO_EDIT, "utf-8", "\n", 0)
@example(NO_EDIT, "utf-8-sig", "\r\n", 2)
def test_valid_input_is_accepted_and_damaged_input_is_refused_or_in_range(
    kind, edit, encoding, newline, blanks
):
    read_values, text, expected, (low, high) = SMALL_READERS[kind]
    position, deleted_count, inserted = edit
    index = int(position * len(text))
    edited = text[:index] + inserted + text[index + deleted_count :]
    (path := Path("sample")).write_text(edited + "\n" * blanks, encoding, newline=newline)
    if edited.strip() == text.strip():
        assert list(read_values(path)) == pytest.approx(expected)
        return
    try:
        values = np.asarray(read_values(path), float)
    except InputError:
        return
    assert ((low <= values) & (values <= high)).all()


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_labels_are_escaped_in_every_output(cli, command):
    code, out, err = cli(command, *COMMANDS[command])
    assert code == 0 and "\x1b" not in out + err
    for path in [*Path().glob("*.html"), *Path().glob("*.svg")]:
        assert "<script>" not in re.sub("<!--.*?-->", "", path.read_text())
    if Path("out.csv").exists():
        cells = [cell for row in csv.reader(Path("out.csv").read_text().splitlines()) for cell in row]
        assert f"'{FORMULA}" in cells and not any(cell.startswith(("=", "@")) for cell in cells)


def write_oversized_workbook(path):
    book = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with book, book.open("xl/worksheets/sheet1.xml", "w") as sheet:
        for _ in range(31):
            sheet.write(b" " * 10**7)


NESTED_ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
KEYS = "".join(f'<key id="k{index}"><default>x</default></key>' for index in range(10**4))
OVERSIZED = {
    "pajek": lambda path: path.write_text("*Vertices 4000000000\n*Edges\n1 2\n"),
    "market": lambda path: path.write_text("%%MatrixMarket matrix array real general\n999999 999999\n1\n"),
    "entities": lambda path: path.write_text(
        f'<!DOCTYPE g [<!ENTITY e0 "x">{NESTED_ENTITIES}]><gexf>&e10;</gexf>'
    ),
    "defaults": lambda path: path.write_text(f"<graphml>{KEYS}<graph>{'<node/>' * 10**5}</graph></graphml>"),
    "gzip": lambda path: path.write_bytes(gzip.compress(b"1 2\n" * 2**22) * 1000),
    "workbook": write_oversized_workbook,
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v holds only on Linux")
@pytest.mark.parametrize("kind", OVERSIZED)
def test_input_past_the_limits_is_refused_under_a_memory_cap(kind):
    OVERSIZED[kind](Path("big"))
    command = 'ulimit -v 3000000 && OPENBLAS_NUM_THREADS=1 exec "$0" -m doxa inspect big'
    process = subprocess.run(
        ["sh", "-c", command, sys.executable], capture_output=True, text=True, check=False
    )
    assert process.returncode == 2 and re.search(
        "limit|more than it can hold|entities|GB of memory", process.stderr
    )
