"""Run the manual's examples.

A page's `python` blocks share one namespace and one empty directory with its `console` blocks, whose `$ doxa`
lines must succeed. A block whose info string has `file=NAME` is written to that file.
Other blocks are not run.
"""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    pytest.param(page, marks=() if page.stem in ("README", "getting-started") else pytest.mark.slow)
    for page in PAGES
    if re.search(r"^```(python|console)$", page.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch, cli):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, name, body in BLOCK.findall(page.read_text()):
        if name:
            Path(name).write_text(body)
        elif language == "python":
            exec(compile(body, str(page), "exec"), namespace)
        elif language == "console":
            for line in re.findall(r"^\$ doxa (.*)", body.replace("\\\n", " "), re.MULTILINE):
                result = cli(*shlex.split(line, comments=True))
                assert result.code == 0, f"doxa {line}: {result.err}"
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
