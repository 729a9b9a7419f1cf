"""The package as it is installed: its public names, its lazy imports, and a read-only home directory."""

import os
import re
import subprocess
import sys
from pathlib import Path

import doxa
from doxa.cli import COMMANDS
from doxa.core import compile_cache

REFERENCE = Path(__file__).parent.parent / "docs" / "reference.md"


def test_every_public_name_exists_and_is_in_the_reference():
    documented = set(re.findall(r"`(?:doxa\.)?(?:plot\.)?(\w+)", REFERENCE.read_text()))
    for package in (doxa, doxa.plot):
        assert all(getattr(package, name).__doc__ for name in package.__all__)
        assert set(package.__all__) - documented == set()


def test_help_imports_nothing_heavy():
    script = (
        "import contextlib, sys, doxa.cli\n"
        "for name in sys.argv[1:]:\n"
        "    with contextlib.suppress(SystemExit): doxa.cli.main([name, '--help'])\n"
        "print(*sys.modules)"
    )

    def list_output_words(*names):
        command = [sys.executable, "-c", script, *names]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    root_help, command_help = list_output_words("--help"), list_output_words(*COMMANDS)
    assert "simulate" in root_help and "pydantic" not in root_help
    assert "--learning-rate" in command_help
    assert {"numpy", "pandas", "numba", "matplotlib"}.isdisjoint(command_help)


def test_the_compile_cache_falls_back_to_a_private_directory(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(
        os, "access", lambda path, mode: mode != os.W_OK or Path(path).name.startswith("doxa-")
    )
    compile_cache.ensure_cache_directory()
    assert Path(os.environ["NUMBA_CACHE_DIR"]).stat().st_mode & 0o777 == 0o700
