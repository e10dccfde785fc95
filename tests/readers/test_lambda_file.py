import numpy as np
import pandas as pd
import pytest

from dtopics import InputError
from dtopics.readers.lambdas import read_lambdas, read_origin, write_lambdas

IDS = ["2", "1"]


@pytest.mark.parametrize(
    "text",
    [
        "id,lambda\n1,0.25\n2,1\n3,0\n",
        "\ufeffCouplings\r\nLambda;ID;note\r\n0,25; 1 ;x\r\n;;\r\n1,0;2;y\r\n",
        "id\tlambda\n1\t25%\n2\t1e0",
    ],
)
def test_csv_in_the_order_of_the_ids(tmp_path, text):
    (tmp_path / "l.csv").write_bytes(text.encode())
    assert read_lambdas(tmp_path / "l.csv", IDS).tolist() == [1, 0.25]


@pytest.mark.parametrize(("name", "origin"), [("l.parquet", {"means": "plain"}), ("l.csv", {})])
def test_what_is_written_is_read_to_the_last_bit(tmp_path, name, origin):
    write_lambdas(tmp_path / name, ["1", "2"], np.array([1 / 3, 0.1]), {"means": "plain"})
    assert read_lambdas(tmp_path / name, IDS).tolist() == [0.1, 1 / 3]
    assert read_origin(tmp_path / name) == origin


def test_parquet_with_number_ids(tmp_path):
    pd.DataFrame({"id": [1, 2], "lambda": [0.25, 1]}).to_parquet(tmp_path / "l.parquet")
    assert read_lambdas(tmp_path / "l.parquet", IDS).tolist() == [1, 0.25]
    pd.DataFrame({"id": [1, 2], "lambda": [0.25, None]}).to_parquet(tmp_path / "l.parquet")
    with pytest.raises(InputError, match="row 2: λ of '2' is empty"):
        read_lambdas(tmp_path / "l.parquet", IDS)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,NaN", "l.csv, line 3: λ of '2' is 'NaN'"),
        ("2,1.01", "line 3: .* from 0 to 1"),
        ("2,-0.1", "line 3: .* from 0 to 1"),
        ("2,high", "line 3: .* 'high'"),
        ("2,", "line 3: λ of '2' is empty"),
        (",0.5", "line 3 has no id"),
        ("1,0.5", "line 3: id '1' already has a λ, in line 2"),
        ("3,0.5", "no λ for 1 of the 2 pairs, such as '2'"),
    ],
)
def test_mistakes_name_the_line(tmp_path, row, message):
    (tmp_path / "l.csv").write_text(f"id,lambda\n1,0.5\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_lambdas(tmp_path / "l.csv", IDS)
