"""Each `python` block in the docs runs as a script, and each link leads somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs import tuimon

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL), 1)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example_runs(code, tmp_path):
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (link or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{link}#{anchor}")
    assert not broken


def test_every_command_and_flag_is_described():
    commands = re.findall(r"^    ([a-z]+) ", tuimon("--help").stdout, re.MULTILINE)
    flags = {flag for command in commands for flag in re.findall(r"--[a-z-]+", tuimon(command, "-h").stdout)}
    described = set(
        re.findall(r"--[a-z-]+|(?<=`tuimon )[a-z]+", (ROOT / "docs/commands.md").read_text("utf-8"))
    )
    assert "watch" in commands
    assert {*commands, *flags} - described == {"--lr", "--nproc-per-node"}  # those of the jobs in examples


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
