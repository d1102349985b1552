"""scripts/check-layers, on small trees."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check-layers"


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("src/present/a.cpp", "base/b.hpp", True),
        ("src/base/a.cpp", "present/b.hpp", False),
        ("python/bindings/a.cpp", "cli/b.hpp", False),
        ("python/command/a.cpp", "cli/b.hpp", True),
    ],
)
def test_includes_point_down(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    checked = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert checked.returncode == (0 if allowed else 1)
    assert (f"may not include {header}" in checked.stdout) != allowed
