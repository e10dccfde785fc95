"""The files that an experiment ends with: Parquet, Markdown, LaTeX and plots."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd
import pyarrow as pa

from dtopics import storage
from dtopics.experiments.plots import draw_plots
from dtopics.experiments.tables import ResultTable, paired_tests, summaries, tables_of_tests
from dtopics.findings import figures

_SPREADS = "Means ± standard deviations over folds and seeds, or for one run, over its draws."
_TESTS = (
    "Paired two-sided t-tests over folds and seeds. Folds share training pairs and seeds share "
    "held-out pairs, so the p-values are optimistic."
)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = {ord(sign): f"\\{sign}" for sign in "&%$#_{}"} | str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        **{sign: f"${sign}$" for sign in "<>|"},
        **{sign: f"{{{sign}}}" for sign in "[*"},
        "±": r"$\pm$",
        "×": r"$\times$",
        "→": r"$\to$",
        "λ": r"$\lambda$",
    }
)


def write_reports(
    draft: storage.Folder, title: str, results: pd.DataFrame, failed: Mapping[str, str]
) -> None:
    """Write every report that the results have data for."""
    tables, tests = list(summaries(results)), paired_tests(results)
    if failed:
        tables.insert(
            0, ResultTable("Failed cells", ["cell", "reason"], [*map(list, failed.items())])
        )
    files = {
        "results.parquet": _parquet(results),
        "tables.md": markdown(title, _SPREADS, tables).encode(),
        "tables.tex": "\n".join(map(latex, tables)).encode(),
    }
    if len(tests):
        files["tests.parquet"] = _parquet(tests)
        files["tests.md"] = markdown(title, _TESTS, tables_of_tests(tests)).encode()
    for name, content in files.items():
        with draft.create(name) as file:
            file.write(content)
    for name, figure in draw_plots(results).items():
        if figure is not None:
            with draft.create(f"{name}.png") as file:
                figures.save(figure, file, f"{name}.png", dpi=130)


def markdown(title: str, note: str, tables: Iterable[ResultTable]) -> str:
    def text(cell: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", " ".join(cell.split()))

    lines = [f"# {text(title)}", "", note]
    for table in tables:
        rows = [table.headers, ["---"] * len(table.headers), *table.rows]
        lines += ["", f"## {table.title}", "", *(f"| {' | '.join(map(text, r))} |" for r in rows)]
    return "\n".join(lines) + "\n"


def latex(table: ResultTable) -> str:
    """A table that needs the booktabs package."""

    def row(cells: list[str]) -> str:
        return " & ".join(" ".join(cell.split()).translate(_LATEX) for cell in cells) + r" \\"

    lines = [r"\begin{table}", r"\centering", rf"\caption{{{table.title.translate(_LATEX)}}}"]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.headers) - 1)}}}", r"\toprule"]
    lines += [row(table.headers), r"\midrule", *map(row, table.rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _parquet(frame: pd.DataFrame) -> bytes:
    return storage.to_parquet(pa.Table.from_pandas(frame, preserve_index=False))
