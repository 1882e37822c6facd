"""Wakeline works outside its checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stack import clean_environment

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


@pytest.mark.full
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_job(tmp_path, source):
    def run(*command):
        env = clean_environment() | {"WAKELINE_DATA": str(tmp_path / "data")}
        done = subprocess.run(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(UV, "build", "--out-dir", "dist", ROOT)
        [package] = tmp_path.glob("dist/*.whl")
    run(UV, "venv", "--python", sys.executable, "env")
    run(UV, "pip", "install", "--python", "env/bin/python", package)
    assert str(tmp_path) in run("env/bin/python", "-c", "import wakeline.tools; print(wakeline.tools.__file__)")
    assert "completed, verified" in run("env/bin/wakeline", "run", "put the red cube in the bin")
