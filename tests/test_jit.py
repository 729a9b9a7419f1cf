"""Cached machine code is reused until any source that it includes changes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import doxa
from doxa.kernels.jit import _Dispatcher, expect_call, find_dependencies

PACKAGE = Path(doxa.__file__).parent


def test_only_the_shared_decorator_caches_compiled_code():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "kernels" / "jit.py"}:
        for line in path.read_text().splitlines():
            assert not re.search(r"\bnjit\b", line), path
            assert "cache=True" not in line or "add_cache_key" in line, path


SYMBOL_SCRIPT = """
import sys, numba, doxa.kernels.jit
from numba.core.itanium_mangler import mangle_type
from doxa.kernels.simd import get_row_dtype
print(*(mangle_type(numba.from_dtype(get_row_dtype(4, int(lanes)))[::1]) for lanes in sys.argv[1:]))
"""


def test_symbol_names_depend_on_the_row_shape_and_not_on_the_process():
    """Otherwise a cached kernel can link to the functions of one for another shape."""
    first, second = (
        subprocess.check_output([sys.executable, "-c", SYMBOL_SCRIPT, *lanes]).split()
        for lanes in ("18", "81")
    )
    assert first[0] != first[1]
    assert first == second[::-1]


def test_dependencies_are_transitive_and_exclude_unrelated_modules():
    dependencies = find_dependencies(PACKAGE / "kernels" / "belief" / "cpu.py")
    assert {PACKAGE / "kernels" / name for name in ("belief/cpu.py", "rng.py", "lowering.py")} <= dependencies
    assert PACKAGE / "classic" / "voter_model.py" not in dependencies


def test_editing_a_transitive_dependency_recompiles_the_caller(tmp_path):
    kernels = tmp_path / "doxa" / "kernels"
    kernels.mkdir(parents=True)
    (kernels.parent / "__init__.py").touch()
    shutil.copytree(PACKAGE / "core", kernels.with_name("core"))
    shutil.copy(PACKAGE / "kernels" / "jit.py", kernels)
    header = "from doxa.kernels.jit import jit\n"
    (kernels / "inner.py").write_text(
        f"{header}from doxa.kernels import (\n    constants,\n)\n@jit\ndef inner(): return constants.VALUE"
    )
    (kernels / "outer.py").write_text(
        f"{header}from doxa.kernels.inner import inner\n@jit\ndef outer(): return inner()"
    )

    def run_outer(value):
        (kernels / "constants.py").write_text(f"VALUE = {value}")
        script = "from doxa.kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-Bc", script], env=environment, text=True).split()

    assert run_outer(1) == ["1", "0"]
    assert run_outer(1) == ["1", "1"]
    assert run_outer(2) == ["2", "0"]


def analyze_small_society():
    network = doxa.Network.barabasi_albert(30, 2, seed=1)
    society = doxa.Society(network, partisans={3: 0.3, 7: 0.3})
    belief = doxa.simulate(society, doxa.Coin(0.6), 5, seed=1)["belief"]
    return [
        doxa.stability(society, doxa.Coin(0.6)).lambda_p,
        *doxa.exposure(society).table["gain"],
        belief.sum().item(),
    ]


def test_interpreted_and_compiled_functions_give_the_same_bits(monkeypatch):
    script = (
        "from tests.test_jit import *; print(analyze_small_society());"
        "assert not doxa.media.stability.lanczos._run_lanczos.signatures"
    )
    prefix = "import doxa.kernels.jit as jit; jit._MAX_INTERPRETED_SECONDS = 60;"
    interpreted = subprocess.check_output(
        [sys.executable, "-c", prefix + script], text=True, cwd=Path(__file__).parents[1]
    )
    monkeypatch.setattr(_Dispatcher, "interpreted_seconds", 60)
    assert interpreted.strip() == str(analyze_small_society())


def test_a_background_process_fills_the_cache(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(
        "from doxa.kernels.jit import jit\n@jit\ndef double(x): return 2 * x"
    )
    monkeypatch.syspath_prepend(tmp_path)
    double = pytest.importorskip("doubling").double
    with expect_call(double, lambda: (1,)):
        assert double(2.0) == 4
    assert list(double.stats.cache_hits) == [(numba.float64,)]
    assert list(double.stats.cache_misses) == [(numba.int64,)]
