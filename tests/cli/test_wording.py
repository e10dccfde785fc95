import pytest
import typer

import dtopics
from dtopics.cli.app import app
from dtopics.cli.wording import spell_settings
from dtopics.experiments.configs import read_table
from dtopics.readers.lambdas import read_lambdas


@pytest.mark.parametrize(
    ("command", "setting", "shown"),
    [
        ("prepare a.csv", "`min_count`", "--min-count"),
        ("train corpus", "`min_count`", "--min-count (of dtopics prepare)"),
        ("train corpus", "`means='plain'`", "--means plain (of dtopics lambdas)"),
        ("lambdas corpus", "`lambdas='auto'`", "--lambdas auto (of dtopics train)"),
        ("evaluate perplexity", "`means='plain'`", "--means plain"),
        ("experiment a.toml", "`n_topics`", "topics in the config"),
        ("experiment a.toml", "`pretokenized=True`", "pretokenized = true in the config"),
        ("experiment a.toml", "`means='plain'`", "means = 'plain' in the config"),
        ("experiment a.toml", "`overwrite=True`", "--overwrite"),
        ("wikipedia", "`max_df=0.5`", "max_df = 0.5 in the config"),
        ("wikipedia", "`n_topics`", "--topics"),
    ],
)
def test_no_flag_is_advised_that_the_command_lacks(command, setting, shown):
    assert spell_settings(setting, typer.main.get_command(app), command.split()) == shown


@pytest.mark.parametrize(
    "read", [lambda path: read_lambdas(path, ["é"]), lambda path: read_table(path).__enter__()]
)
def test_encoding_is_not_advised_for_a_file_that_it_does_not_apply_to(read, tmp_path):
    (tmp_path / "a.csv").write_bytes("id,lambda\né,1\n".encode("cp1252"))
    with pytest.raises(dtopics.InputError, match=r"line 2: .* Save the file as UTF-8\.$"):
        read(tmp_path / "a.csv")
