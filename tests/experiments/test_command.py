import json

import pytest

STUDY = 'model = "stability"\n[fixed]\nnetwork = "complete:10"\n[vary]\npartisans = {}\n'


def test_a_dry_run_and_then_a_run(cli, tmp_path, real_figures):
    (tmp_path / "study.toml").write_text(STUDY.format([1, 2]))
    dry_run = cli("sweep", tmp_path / "study.toml", "--dry-run")
    assert dry_run.code == 0 and all(word in dry_run.out for word in ("2 points", "time", "memory", "disk"))
    assert cli("sweep", tmp_path / "study.toml", "--out", tmp_path / "out").code == 0
    assert (tmp_path / "out/results.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_point_exits_1(cli, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY.format([1, 11]))
    result = cli("sweep", tmp_path / "study.toml", "--out", tmp_path / "out", "--json")
    assert result.code == 1
    assert [failure["partisans"] for failure in json.loads(result.out)["failures"]] == [11]


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "--out DIR"), (["--out", "out", "--device", "gpu"], "Unknown device")],
)
def test_bad_options_exit_2(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY.format([1]))
    result = cli("sweep", "study.toml", *options)
    assert result.code == 2 and message in result.err
    assert not (tmp_path / "out").exists()
