"""Running the `sh` and `python` examples of a page of Markdown, beside the demo's samples."""

import re
import shlex
import shutil
import subprocess
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path

from tests.processes import run_python

SAMPLES = Path(__file__).parents[1] / "dtopics/cli/sample"
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_examples(page, folder, cli):
    shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
    for kind, code in EXAMPLE.findall(page):
        if re.search("from gensim|to_gensim", code) and not find_spec("gensim"):
            continue
        if kind == "python":
            done = run_python(code, cwd=folder)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            continue
        parts = re.split(r"^dtopics (.*)", code.replace("\\\n", ""), flags=re.MULTILINE)
        for script, command in zip_longest(parts[::2], parts[1::2]):
            subprocess.run(["bash", "-ec", script], cwd=folder, check=True)
            if command:
                cli(*shlex.split(command, comments=True), cwd=folder)
