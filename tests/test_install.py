"""The package as users get it: built, and installed away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SCRIPT = """
import importlib.util, pathlib, tuimon
assert not importlib.util.find_spec("torch") and not importlib.util.find_spec("PIL")
package = pathlib.Path(tuimon.__file__).parent
assert (package / "py.typed").exists() and (package / "ui" / "tuimon.tcss").exists()
tuimon.Writer("a", total_steps=1).log({"loss": 0.25})
"""


def test_a_wheel_built_from_a_git_url_works_without_torch(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    source = tmp_path / "source"
    shutil.copytree(ROOT / "tuimon", source / "tuimon", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m all"):
        run("git", "-C", source, *command.split())
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "wheel", "--no-deps", f"git+{source.as_uri()}")
    run("env/bin/pip", "install", "--no-compile", *tmp_path.glob("tuimon-*.whl"))
    shutil.rmtree(source)
    run("env/bin/python", "-c", SCRIPT)
    assert "a: finished" in run("env/bin/tuimon", "status", "a")
    assert ">0.2500<" in run("env/bin/tuimon", "export", "a", "--to", "svg")
    assert "finished" in run("env/bin/tuimon", "demo", "--seconds", "0")
    run("env/bin/tuimon", "export", "a", "--to", "tensorboard", "-o", "events")
