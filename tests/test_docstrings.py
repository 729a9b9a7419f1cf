"""Public names have numpydoc docstrings, and every docstring example runs.

Modules are found by reading their source, so collection imports none of them. An example runs in an empty
directory, with its module's globals and the names `doxa`, `np` and `pd`.
"""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import doxa

PACKAGE_DIRECTORY = Path(doxa.__file__).parent
SOURCES = {
    re.sub(r"\.__init__$", "", ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)): (
        path.read_text(encoding="utf-8")
    )
    for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
}


def select_modules(text):
    return [name for name, source in SOURCES.items() if text in source]


def import_or_skip(name):
    """Import a module of doxa, or skip the test if it needs an extra that is not installed."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name.startswith("doxa"):
            raise
        pytest.skip(f"{name} needs {error.name}")


def iter_definitions(module):
    """Yield the functions and classes in `module.__all__`, and the public methods of those classes."""
    for member in (getattr(module, name) for name in module.__all__):
        if inspect.isclass(member):
            yield member
            yield from (
                method for name, method in inspect.getmembers(member, inspect.isroutine) if name[0] != "_"
            )
        elif inspect.isfunction(member):
            yield member


def find_omissions(definition):
    """Return what the docstring of a function or class lacks: parameter names, "Returns" or "docstring"."""
    text = inspect.getdoc(definition)
    if not text:
        return ["docstring"]
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", text, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = "".join(sections.get(title, "") for title in ("Parameters", "Other Parameters", "Attributes"))
    documented = re.findall(r"\w+", " ".join(re.findall(r"^[^\s:][^:\n]*", entries, re.MULTILINE)))
    try:
        signature = inspect.signature(definition)
    except ValueError:  # a class that inherits a built-in constructor
        return []
    omissions = [
        name for name in signature.parameters if name not in [*documented, "self"] and name[0] != "_"
    ]
    returns_value = not inspect.isclass(definition) and signature.return_annotation not in (None, "None")
    return omissions + ["Returns"] * (returns_value and sections.keys().isdisjoint(["Returns", "Yields"]))


@pytest.mark.parametrize("name", select_modules("__all__"))
def test_public_names_have_numpydoc_docstrings(name):
    report = []
    for definition in iter_definitions(import_or_skip(name)):
        module_name = str(getattr(definition, "__module__", None))
        if module_name.startswith("doxa") and (omissions := find_omissions(definition)):
            report.append(f"{module_name}.{definition.__qualname__} lacks: {', '.join(omissions)}")
    assert not report, "\n".join(report)


def test_omissions_are_detected():
    def add(first, second, *others, scale=1, **options) -> int:
        """Add numbers, and multiply by scale.

        Parameters
        ----------
        first, *others : int
            Added to second.
        **options
        """

    assert find_omissions(add) == ["second", "scale", "Returns"]
    assert find_omissions(lambda: None) == ["docstring"]


@pytest.mark.parametrize("name", select_modules(">>> "))
@pytest.mark.slow
def test_examples_give_their_output(name, tmp_path_factory, monkeypatch):
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    tests = doctest.DocTestFinder().find(import_or_skip(name), extraglobs={"doxa": doxa, "np": np, "pd": pd})
    assert sum(len(test.examples) for test in tests) == SOURCES[name].count(">>> ")
    report = []
    for test in (test for test in tests if test.examples):
        monkeypatch.chdir(tmp_path_factory.mktemp("doctest"))
        runner.run(test, out=report.append)
        plt.close("all")
    assert not runner.failures, "".join(report)
