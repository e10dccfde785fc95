"""A formula such as ``s(year) + party * country``, as the columns of a regression.

Formulaic parses it and codes its terms. It would run a call such as ``s(year)`` as Python, so each
factor is worked out here, and handed to it as a plain column.
"""

import ast
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.transforms import basis_spline

from dtopics.errors import InputError
from dtopics.findings import dates
from dtopics.findings.documents import Observed
from dtopics.readers.cells import label
from dtopics.validation import suggest

MOST_CHARACTERS = 1000
MOST_COLUMNS = 500
#: The most documents × columns.
MOST_CELLS = 100_000_000
SPLINE_DF = 5

_YEAR = 365.2425
_MOST_PRODUCTS = 8
_FUNCTIONS = {"s": "s", "bs": "s", "C": "C", "factor": "C", "as.factor": "C", "log": "log"}
_EXAMPLE = (
    'Write it as in "s(year) + party * country", with backticks around a name that has spaces. The '
    "functions are s(column, df), C(column) and log(column)."
)


class Variable(NamedTuple):
    """One factor of a formula."""

    column: str
    function: str | None = None
    argument: Any = None  #: a spline's degrees of freedom, or the level to compare the others with


class Predictors(NamedTuple):
    """The right-hand side of a regression."""

    matrix: np.ndarray  #: with the intercept first
    names: list[str]  #: of its columns
    terms: dict[tuple[str, ...], range]  #: the columns of each term, by its factors
    values: dict[str, pd.Series]  #: of each factor: numbers, or categories
    columns: dict[str, str]  #: the documents' column behind each factor
    splines: set[str]
    dated: set[str]  #: the factors that count in years


def parse(text: str) -> tuple[list[tuple[str, ...]], dict[str, Variable]]:
    """The terms, each as its factors, and what each factor is."""
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula is a text of up to {MOST_CHARACTERS:,} characters. {_EXAMPLE}")
    bare = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", text)
    # Each of these signs can double the number of terms.
    if re.search(r"\*\*|[\^|{]", bare) or len(re.findall("[*:/]", bare)) > _MOST_PRODUCTS:
        raise InputError(
            f"A formula has at most {_MOST_PRODUCTS} of * and :, and no powers. {_EXAMPLE}"
        )
    try:
        parsed = Formula(text)
    except (FormulaicError, SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"The formula {text!r} cannot be read. {_EXAMPLE}") from None
    if not isinstance(parsed, SimpleFormula):
        raise InputError(
            f"Every topic is a response, so leave out what stands before ~. {_EXAMPLE}"
        )
    terms = [term.factors for term in parsed if str(term) != "1"]
    if len(terms) in (0, len(parsed)):
        raise InputError(f"A formula needs a term, and keeps its intercept. {_EXAMPLE}")
    variables = {factor.expr: _variable(factor) for term in terms for factor in term}
    return [tuple(factor.expr for factor in term) for term in terms], variables


def build(
    terms: list[tuple[str, ...]],
    variables: dict[str, Variable],
    documents: Observed,
    langs: Sequence[str],
) -> Predictors:
    """The documents must have a value in each of the formula's columns."""
    values = {name: _values(name, each, documents, langs) for name, each in variables.items()}
    widths = {name: _width(variables[name], own) for name, own in values.items()}
    width = sum(int(np.prod([widths[name] for name in term], dtype=float)) for term in terms)
    if width > MOST_COLUMNS or width * len(documents) > MOST_CELLS:
        raise InputError(
            f"The formula makes about {width:,} columns for {len(documents):,} documents. The "
            f"limits are {MOST_COLUMNS} columns and {MOST_CELLS:,} cells. Leave out a column with "
            "many values, or give it to `cluster`."
        )
    splines = {
        name: dict(basis_spline(values[name].to_numpy(), df=each.argument, _state={}))
        for name, each in variables.items()
        if each.function == "s"
    }
    lookups = [Term([Factor(name, eval_method="lookup") for name in term]) for term in terms]
    formula = SimpleFormula([Term([Factor("1", eval_method="literal")]), *lookups])
    data = pd.DataFrame(
        {name: own for name, own in values.items() if name not in splines}, range(len(documents))
    )
    matrix = formula.get_model_matrix(data, context=splines, na_action="ignore")
    spec = matrix.model_spec
    places = {
        tuple(factor.expr for factor in term.factors): range(own[0], own[-1] + 1)
        for term, own in spec.term_indices.items()
        if str(term) != "1" and own
    }
    dated = {
        name
        for name, each in variables.items()
        if each.function != "C" and dates.look_like_dates(documents.column(each.column), langs)
    }
    columns = {name: documents.spelling(each.column) for name, each in variables.items()}
    return Predictors(
        matrix.to_numpy(float),
        list(spec.column_names),
        places,
        values,
        columns,
        set(splines),
        dated,
    )


def as_days(years: np.ndarray) -> np.ndarray:
    """The dates that a factor counts in years."""
    return np.rint((years - 1970) * _YEAR).astype(np.int64).astype("datetime64[D]")


def _variable(factor: Factor) -> Variable:
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return Variable(factor.expr)
    found = re.fullmatch(r"([\w.]+)\((?:`([^`]+)`|([\w.]+))(?:, (?:\w+=)?(.+))?\)", factor.expr)
    if not found or found[1] not in _FUNCTIONS:
        raise InputError(f"A formula cannot have {factor.expr!r}. {_EXAMPLE}")
    function, argument = _FUNCTIONS[found[1]], found[4]
    if function == "s":
        if not (argument := argument or str(SPLINE_DF)).isdecimal() or not 3 <= int(argument) <= 50:
            raise InputError(
                f"{factor.expr} takes from 3 to 50 degrees of freedom, as in s(year, 5)."
            )
        argument = int(argument)
    elif argument is not None:
        if function != "C" or not re.fullmatch(r"'[^'\\]*'|-?\d+|True|False", argument):
            raise InputError(f"A formula cannot have {factor.expr!r}. {_EXAMPLE}")
        argument = label(ast.literal_eval(argument))
    return Variable(found[2] or found[3], function, argument)


def _values(name: str, variable: Variable, documents: Observed, langs: Sequence[str]) -> pd.Series:
    """Dates count in years."""
    if len((column := documents.column(variable.column)).unique()) < 2:
        raise InputError(
            f"All the documents have one {variable.column}, so leave it out of the formula."
        )
    if variable.function != "C" and dates.look_like_dates(column, langs):
        days = dates.periods(column, variable.column, dates.shortest_period(column, langs), langs)
        column = pa.array(1970 + np.array(days.cast(pa.int32()), float) / _YEAR)
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if not is_number and variable.function != "C":
        _refuse_spoilt_numbers(variable.column, column)
    if variable.function == "C" or not (is_number or variable.function):
        levels = documents.in_order(variable.column, column, langs)
        return _categories(name, column, levels, variable.argument)
    if not is_number:
        raise InputError(
            f"{name} needs numbers or dates, and {variable.column} has {column[0].as_py()!r}."
        )
    numbers = np.array(column.cast(pa.float64(), safe=False))
    if variable.function == "log" and numbers.min() <= 0:
        raise InputError(
            f"{name} needs numbers above 0, and {variable.column} has {numbers.min():g}."
        )
    if variable.function == "s" and (distinct := len(np.unique(numbers))) <= variable.argument:
        raise InputError(
            f"{name} needs more than {variable.argument} different values, and {variable.column} "
            f"has {distinct}. Use {variable.column} itself, or C({variable.column})."
        )
    return pd.Series(np.log(numbers) if variable.function == "log" else numbers)


def _refuse_spoilt_numbers(name: str, column: pa.Array) -> None:
    """A few such cells make a column text, whose values would each get a term."""
    texts = column.unique().cast(pa.string())
    if pc.mean(pc.match_substring_regex(texts, r"^-?[\d.,]*\d$")).as_py() > 0.5 and len(texts) > 2:
        odd = texts.filter(pc.invert(pc.match_substring_regex(texts, r"^-?\d*\.?\d+$")))
        raise InputError(
            f"The column {name!r} looks like numbers, but holds text such as "
            f"{(odd if len(odd) else texts)[0].as_py()!r}. Correct or empty such cells, or write "
            f"C({name}) to take its values as categories."
        )


def _categories(name: str, column: pa.Array, distinct: pa.Array, baseline: str | None) -> pd.Series:
    """The first level is the one that the others are compared with."""
    levels = [str(label(value)) for value in distinct.to_pylist()]
    values = pd.Categorical.from_codes(np.array(pc.index_in(column, distinct)), levels)
    if baseline is not None:
        if baseline not in levels:
            raise InputError(
                f"{name}: no document has {baseline!r}. {suggest(baseline, levels[:100])}"
            )
        values = values.reorder_categories(
            [baseline, *(each for each in levels if each != baseline)]
        )
    return pd.Series(values)


def _width(variable: Variable, values: pd.Series) -> int:
    if variable.function == "s":
        return int(variable.argument)
    return len(values.cat.categories) if values.dtype == "category" else 1
