import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from dtopics.experiments.reports import latex, markdown
from dtopics.experiments.tables import ResultTable, paired_tests, summaries

SCORES = {"a": [10, 20, 30, 40], "b": [11, 22, 31, 43], "c": [12, 18, 33, 39]}


def results():
    common = {"corpus": "toy", "seed": 0, "measure": "perplexity_linked", "lang": "en"}
    rows = [
        {"model": model, "fold": fold, "value": float(value), **common}
        for model, values in SCORES.items()
        for fold, value in enumerate(values)
    ]
    return pd.DataFrame(rows).assign(spread=np.nan, step=None, text=None)


def test_tests_pair_by_fold_and_correct_by_holm():
    frame = results()
    tests = paired_tests(pd.concat([frame[:4][::-1], frame[4:]]))
    expected = [ttest_rel(SCORES[b], SCORES[a]).pvalue for a, b in ("ab", "ac", "bc")]
    assert tests["p"].tolist() == pytest.approx(expected)
    assert tests["difference"].tolist() == [1.75, 0.5, -1.25]
    holm = [3 * expected[0], 2 * expected[2], 2 * expected[2]]
    assert tests["p_holm"].tolist() == pytest.approx(holm)


def test_a_missing_cell_shortens_only_its_own_tests():
    assert paired_tests(results()[:-1])["n"].tolist() == [4, 3, 3]


def test_a_table_has_means_and_spreads():
    (table,) = summaries(results())
    assert table.headers == ["lang", "a", "b", "c"]
    assert table.rows == [["en", "25 ± 13", "27 ± 14", "26 ± 13"]]


def test_users_text_stays_text():
    table = ResultTable("T", ["name"], [["<b>|a_b\n\\input{x} 5%"]])
    assert r"| \<b\>\|a_b \\input{x} 5% |" in markdown("title", "", [table])
    assert r"$<$b$>$$|$a\_b \textbackslash{}input\{x\} 5\% \\" in latex(table)
