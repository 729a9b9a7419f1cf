import json
import re
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import doxa
from doxa.papers import catalogue
from doxa.papers.claims import Claim
from doxa.papers.reproduction import reproduce
from doxa.plot.style import create_figure

from .checks import DOCUMENTED


@pytest.fixture
def stub_paper(monkeypatch):
    """Replace the papers with one of three parts. `calls` lists the parts that ran."""
    paper = SimpleNamespace(calls=[], measured=0.5, interrupt=False)

    def t1(full=False):
        """A <b>bold</b> claim."""
        paper.calls.append(("t1", full))
        return [
            Claim("T1.inside", "Inside", 0.5, paper.measured, (0, 1)),
            Claim("T1.known", "Known", "about 1", np.int64(3), (2, np.inf), "A reason."),
            Claim("T1.untested", "Untested", 1, np.float64(2)),
        ]

    def figure_1(full=False, device="cpu", progress=None):
        """A slow part."""
        if paper.interrupt:
            raise KeyboardInterrupt
        paper.calls.append(("figure_1", full, device))
        return create_figure(1, 1)

    def figure_2(full=False):
        paper.calls.append(("figure_2", full))
        return create_figure(1, 1)

    paper.CLAIMS, paper.FIGURES = [t1], [figure_1, figure_2]
    monkeypatch.setitem(sys.modules, "doxa.papers.toy", paper)
    monkeypatch.setattr(catalogue, "PAPERS", (catalogue.Paper("toy", "Toy", "A title", "T1 uses 2 runs."),))
    return paper


def read_claims(output_directory):
    return json.loads((output_directory / "claims.json").read_text(), parse_constant=pytest.fail)


def test_verdicts_come_from_the_run(stub_paper, tmp_path, cli):
    result = cli("reproduce", "--out", tmp_path / "new" / "out")
    claims = read_claims(tmp_path / "new" / "out")
    assert result.code == 0
    assert "T1 uses 2 runs." in result.out
    assert [(c["id"], c["paper_value"], c["measured"], c["verdict"]) for c in claims] == [
        ("T1.inside", 0.5, 0.5, "reproduced"),
        ("T1.known", "about 1", 3, "differs"),
        ("T1.untested", 1, 2, "illustrative"),
    ]
    assert claims[1]["reason"] == "A reason."


@pytest.mark.parametrize("measured", [1.01, np.nan])
def test_a_claim_outside_its_band_exits_1(stub_paper, tmp_path, cli, measured):
    stub_paper.measured = measured
    result = cli("reproduce", "--out", tmp_path)
    assert result.code == 1
    assert "FAILED T1.inside" in result.out
    assert read_claims(tmp_path)[0]["verdict"] == "failed"
    repeated = cli("reproduce", "--out", tmp_path, "--json")
    assert (repeated.code, json.loads(repeated.out)["failed"]) == (1, ["T1.inside"])


def test_the_report_is_self_contained_and_escaped(stub_paper, tmp_path):
    reproduce(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert [source[:22] for source in re.findall(r'src="([^"]*)', page)] == ["data:image/png;base64,"] * 2
    assert "A &lt;b&gt;bold&lt;/b&gt; claim." in page
    assert "T1 uses 2 runs." in page
    assert len(list((tmp_path / "figures").iterdir())) == 4


def test_an_interrupted_run_continues_to_the_same_result(stub_paper, tmp_path):
    resumed, uninterrupted, stub_paper.interrupt = tmp_path / "resumed", tmp_path / "uninterrupted", True
    with pytest.raises(KeyboardInterrupt):
        reproduce(resumed, full=True)
    assert "Not yet drawn: toy-figure-1" in (resumed / "report.html").read_text()
    stub_paper.interrupt = False
    reproduce(resumed, full=True)
    assert stub_paper.calls == [("t1", True), ("figure_2", True), ("figure_1", True, "cpu")]
    reproduce(uninterrupted, full=True)
    for name in ("report.html", "claims.json"):
        assert (resumed / name).read_text() == (uninterrupted / name).read_text()


def test_each_size_has_its_own_cache(stub_paper, tmp_path):
    for full in (True, False, True, False):
        reproduce(tmp_path, full=full)
    assert [call[1] for call in stub_paper.calls] == [True] * 3 + [False] * 3


def test_damaged_missing_or_outdated_parts_are_recomputed(stub_paper, tmp_path, monkeypatch):
    reproduce(tmp_path)
    (tmp_path / "saved/default/toy-t1.json").write_text('{"made_by": "do')
    (tmp_path / "saved/default/toy-figure-2.pdf").unlink()
    stub_paper.calls.clear()
    assert reproduce(tmp_path).facts()["reused"] == 1
    assert stub_paper.calls == [("t1", False), ("figure_2", False)]
    monkeypatch.setattr("doxa.papers.cache.__version__", "99")
    assert reproduce(tmp_path).facts()["reused"] == 0


def test_the_device_is_passed_to_slow_parts(stub_paper, tmp_path, monkeypatch):
    monkeypatch.setattr("doxa.papers.reproduction.require_device", lambda device: None)
    fractions = []
    reproduce(tmp_path, device="cuda", progress=fractions.append)
    assert stub_paper.calls[-1] == ("figure_1", False, "cuda")
    assert fractions == pytest.approx([1 / 3, 2 / 3, 1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["horstmann"], "Did you mean 'horstman'"), (["brody", "--device", "gpu"], "Unknown device")],
)
def test_bad_input_is_refused_before_any_work(tmp_path, cli, arguments, cause):
    result = cli("reproduce", *arguments, "--out", tmp_path / "out")
    assert result.code == 2
    assert cause in result.err
    assert not (tmp_path / "out").exists()


def test_a_file_is_refused_as_the_output_directory(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(doxa.InputError, match="is a file"):
        reproduce(tmp_path / "notes", "Brody_Meier")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.slow
def test_everything_at_the_default_size(tmp_path, cli):
    result = cli("reproduce", "--out", tmp_path, "--json")
    assert (result.code, json.loads(result.out)["failed"]) == (0, [])
    verdicts = [(claim["id"], claim["verdict"]) for claim in read_claims(tmp_path)]
    assert verdicts == [(claim_id, row[-1]) for claim_id, row in DOCUMENTED.items()]
    assert (tmp_path / "report.html").read_text().count("<figure") == 14 + 7 + 5 + 3 + 1


@pytest.mark.parametrize("name", ["report.html", "claims.json", "figures/toy-figure-2.pdf"])
def test_a_users_file_is_never_replaced(stub_paper, tmp_path, cli, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    result = cli("reproduce", "--out", tmp_path)
    assert (result.code, stub_paper.calls, (tmp_path / name).read_text()) == (2, [], "mine")
    assert f"{tmp_path / name} was not written by doxa" in result.err


def test_own_outputs_are_replaced_after_the_cache_is_deleted(stub_paper, tmp_path):
    reproduce(tmp_path)
    shutil.rmtree(tmp_path / "saved")
    assert reproduce(tmp_path).facts()["reused"] == 0


def test_a_truncated_figure_and_an_altered_number_are_recomputed(stub_paper, tmp_path):
    reproduce(tmp_path)
    figure_path, record_path = (
        tmp_path / "saved/default" / name for name in ("toy-figure-2.png", "toy-t1.json")
    )
    expected = figure_path.read_bytes()
    figure_path.write_bytes(expected[:-20])
    record_path.write_text(record_path.read_text().replace('"measured": 0.5', '"measured": 0.9'))
    result = reproduce(tmp_path)
    assert (result.facts()["reused"], result.claims["measured"]["T1.inside"]) == (1, 0.5)
    assert (tmp_path / "figures/toy-figure-2.png").read_bytes() == expected


def test_the_home_directory_is_expanded(stub_paper, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    reproduce("~/papers")
    assert [path.name for path in tmp_path.iterdir()] == ["papers"]
