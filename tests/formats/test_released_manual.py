"""A program that follows a released manual keeps working. Never edit those examples."""

import re
from pathlib import Path

import pytest

from tests.examples import run_examples

PAGES = {
    f"{manual.parent.name}/{name}": page
    for manual in Path(__file__).parent.glob("v*/examples.txt")
    for name, page in re.findall(r"(?ms)^=== (\S+)\n(.*?)(?=^=== |\Z)", manual.read_text("utf-8"))
}


@pytest.mark.parametrize("name", PAGES)
def test_its_examples_still_run(name, tmp_path, cli):
    run_examples(PAGES[name], tmp_path, cli)
