"""A program that follows a released manual keeps working. Never edit those examples."""

import re
from pathlib import Path

import pytest

from scripts.maintenance.fixtures import PAGES as MANUAL
from scripts.maintenance.fixtures import examples_of
from tests.examples import run_examples

PAGES = {
    f"{manual.parent.name}/{name}": page
    for manual in Path(__file__).parent.glob("v*/examples.txt")
    for name, page in re.findall(r"(?ms)^=== (\S+)\n(.*?)(?=^=== |\Z)", manual.read_text("utf-8"))
}
# The tests of today's manual run those that it still has.
TODAY = {examples_of(page) for page in MANUAL}
CHANGED = [name for name, page in PAGES.items() if f"=== {Path(name).name}\n{page}" not in TODAY]


@pytest.mark.parametrize("name", CHANGED)
def test_its_examples_still_run(name, tmp_path, cli):
    run_examples(PAGES[name], tmp_path, cli)
