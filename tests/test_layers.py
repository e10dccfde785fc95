"""The package keeps the shape that docs/methods/architecture.md gives it."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import dtopics

ROOT = Path(__file__).parents[1]
LAYERS = """errors validation settings threads storage cluster kernels sampler text readers corpus
vectors lexicon codes keywords model training search findings transformer topic_model
evaluation experiments wikipedia display cli __main__"""
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in (ROOT / "dtopics").rglob("*.py")
}


def imports(tree):
    """The modules that a file imports, also within its functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in inner)


GRAPH = {name: set(imports(tree)) - {"dtopics"} for name, tree in TREES.items()}


def layer(name):
    return LAYERS.split().index(name.split(".")[1])


def test_imports_go_one_way():
    ours = {name: uses & TREES.keys() for name, uses in GRAPH.items()}
    assert [(a, b) for a in ours for b in ours[a] if layer(b) > layer(a)] == []
    TopologicalSorter(ours).prepare()  # raises on a circle


def test_the_sampler_needs_no_dask_and_no_files():
    names = [name for name in TREES if name.startswith("dtopics.sampler.")]
    code = f"import sys, {', '.join(names)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dask", "distributed", "fsspec", "pyarrow"} & set(loaded)


def test_reading_a_model_needs_no_dask_and_no_numba(studied):
    code = f"""
import sys
from dtopics.cli.app import app
app(["topics", {str(studied.path)!r}], standalone_mode=False)
import dtopics
model = dtopics.load({str(studied.path)!r})
model.topics(), model.topic_word("en"), model.doc_topics("en"), model.lexicon("en", "es")
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"dask", "distributed", "numba"} & set(loaded) == set()


def test_commands_call_only_public_names():
    plumbing = {"dtopics.cli.options", "dtopics.cli.wording"}  # clients, and flags in messages
    allowed = re.compile(r"dtopics\.(cli\.|errors$|settings$|validation$)")
    for name in (name for name in TREES if name.startswith("dtopics.cli.")):
        ours = [each for each in GRAPH[name] if each.startswith("dtopics.")]
        assert name in plumbing or all(map(allowed.match, ours)), name
        called = re.findall(r"(?<![\w.'])dtopics\.(\w+)\(", ast.unparse(TREES[name]))
        assert set(called) <= set(dtopics.__all__), name


def test_only_the_migration_knows_earlier_formats():
    files = (ROOT / "dtopics").rglob("*.py")
    knowing = [f.stem for f in files if re.search(r"(?i)formats?[ _][12]\b", f.read_text("utf-8"))]
    assert knowing == ["migration"]


def test_dasks_internals_are_in_one_module():
    inner = re.compile(r"(distributed\.|dask\.(?!(dataframe|task_spec)$))")
    users = [name for name, uses in GRAPH.items() if any(map(inner.match, uses))]
    assert users == ["dtopics.cluster.internals"]


def test_what_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    required = project["dependencies"] + extras["documents"] + extras["encoder"]
    declared = {re.split(r"[^\w-]", line)[0] for line in required}
    used = {name.split(".")[0] for uses in GRAPH.values() for name in uses}
    owners = packages_distributions()
    for package in used - sys.stdlib_module_names - {"dtopics"}:
        names = owners.get(package, [package])  # gensim and the extras may not be installed
        assert {name.lower().replace("_", "-") for name in names} & declared, package


def test_messages_of_the_library_name_no_flag():
    def texts(node):
        return [each.value for each in ast.walk(node) if isinstance(getattr(each, "value", 0), str)]

    found = [
        (name, text)
        for name, tree in TREES.items()
        if not name.startswith("dtopics.cli")
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("InputError", "notice")
        for text in texts(node)
        if re.search(r"--[a-z]", text)
    ]
    assert found == []
