import gzip
import zipfile

import numpy as np
import pytest

from dtopics import DtopicsWarning, InputError
from dtopics.vectors.files import (
    WordVectors,
    is_vectors,
    load_vectors,
    vector_langs,
)
from tests.folders import write_vectors


def load(folder, text, **options):
    (folder / "en.vec").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_vectors(folder, ["en"], **options)["en"]


def test_vectors_come_back_from_any_url():
    matrix = np.float32(np.random.default_rng(0).normal(0, [[1], [1e-4], [30]], (3, 5)))
    write_vectors("memory://vectors", {"fr": WordVectors(["été", "l'", "100%"], matrix)})
    found = load_vectors("memory://vectors", ["fr"])["fr"]
    assert found.words == ["été", "l'", "100%"]
    np.testing.assert_allclose(found.matrix, matrix, rtol=1e-4)


def test_files_from_elsewhere_are_found_by_their_usual_names(tmp_path):
    theirs = pytest.importorskip("gensim.models").KeyedVectors(2)
    theirs.add_vectors(["Paris", "paris", "a\xa0b"], np.float32([[1, 2], [3, 4], [5, 6]]))
    theirs.save_word2vec_format(tmp_path / "wiki.en.align.vec")
    (tmp_path / "wiki.multi.fr.vec.gz").write_bytes(gzip.compress(b"eau 1 0\n"))
    (tmp_path / "wiki.multi.fr.bin").write_bytes(b"fastText's own model")
    assert vector_langs(tmp_path) == ["en", "fr"]
    (tmp_path / "binary").mkdir()
    theirs.save_word2vec_format(tmp_path / "binary/de.bin.gz", binary=True)
    assert load_vectors(tmp_path / "binary", ["de"])["de"].matrix.tolist() == [[1, 2], [5, 6]]
    found = load_vectors(tmp_path, ["en", "fr"])
    assert found["en"].matrix[found["en"].rows(["PARIS", "a\xa0b"])].tolist() == [[1, 2], [5, 6]]
    assert found["fr"].rows(["eau", "feu"]).tolist() == [0, -1]


@pytest.mark.parametrize(
    "text",
    [
        "2 2\na 1 2\n# 3 4",
        "a 1 2\n# 3 4\n",
        "\ufeff2 2\r\na 1 2 \r\n\r\n# 3e0 +4.0 \r\n",
        "a\t1\t2\n#\t3 4\n",
    ],
)
def test_layouts_read_alike(tmp_path, text):
    found = load(tmp_path, text)
    assert (found.words, found.matrix.tolist()) == (["a", "#"], [[1, 2], [3, 4]])
    assert load(tmp_path, text, limit=1).words == ["a"]


@pytest.mark.parametrize("header", ["", "4 2\n"])
@pytest.mark.parametrize("gap", [" ", "\t", "  "])
def test_words_may_hold_spaces(tmp_path, header, gap):
    words = [". . .", "at name@domain.com", "2010", "\x85"]
    lines = [gap.join([word, f"{row}.5", "-1e-2"]) for row, word in enumerate(words)]
    found = load(tmp_path, header + "\n".join(lines))
    assert found.matrix[found.rows(words)].tolist() == [
        [row + 0.5, np.float32(-0.01)] for row in range(4)
    ]


def test_a_number_too_many_is_part_of_the_word_and_is_told(tmp_path):
    with pytest.warns(DtopicsWarning, match=r"more numbers .* 1, such as 'route 66' \(line 1\)"):
        found = load(tmp_path, "route 66 1 2\na 3 4\nb 5 6\n")
    assert (found.words, found.matrix[0].tolist()) == (["route 66", "a", "b"], [1, 2])


@pytest.mark.parametrize("name", ["en.vec", "en.bin"])
def test_a_word_cut_inside_a_character_loads_and_shadows_no_other(tmp_path, name, monkeypatch):
    monkeypatch.setattr("dtopics.vectors.entries._READ_BYTES", 24)
    words = ["日本語".encode()[:-1], "日本".encode(), "été".encode()]
    # The last vector's bytes hold a space and a line feed.
    matrix = np.float32([[1, 2], [3, 4], np.frombuffer(b"\n \n@ \n @", "<f4")])
    rows = [r.tobytes() if "bin" in name else b"%.9g %.9g" % tuple(r) for r in matrix]
    lines = [b"%s %s\n" % entry for entry in zip(words, rows, strict=True)]
    (tmp_path / name).write_bytes(b"".join([b"3 2\n", *lines]))
    with pytest.warns(
        DtopicsWarning, match="cut inside a UTF-8 character.* 1, such as '日本\ufffd'"
    ):
        found = load_vectors(tmp_path, ["en"])["en"]
    assert found.words == ["日本\ufffd", "日本", "été"]
    assert found.matrix.tolist() == matrix.tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xba\x16O/\x0c\0\0\0", "word 1: .*fastText"),
        (b"2 1\na \0\0\0\0b \0\0", "word 2: .*is whole"),
        (b"1 1\na \0\0\xc0\x7f", "word 1: .*finite"),
        (b"2 1\na \0\0\0\0\n", "holds 1 words, but its first line says 2"),
    ],
)
def test_broken_binary_files_are_placed(tmp_path, data, message):
    (tmp_path / "en.bin").write_bytes(data)
    with pytest.raises(InputError, match=f"en.bin.*{message}"):
        load_vectors(tmp_path, ["en"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 2\na 1 2\nb 3\n", "line 3: expected a word and 2 finite numbers"),
        ("2 2\na 1 2\nb\n", "line 3: expected a word and 2"),
        ("2 2\na 1 nan\nb 3 4\n", "line 2: expected a word and 2 finite"),
        ("2 2\na 1,5 2\nb 3 4\n", "line 2: .*'1,5 2"),
        ("3 2\na 1 2\nb 3 4\n", "holds 2 words, but its first line says 3"),
        ("1 99999\n", "dimension from 1 to 4096"),
        ("", "line 1: expected the number of words"),
        (b"1 2\na \xcd\xcc\x8c?\xcd\xcc\x8c?", "line 2: .*not UTF-8.*name it .bin"),
        ("a 1 2\nété 3 4\n".encode("cp1252"), "line 2: .*not UTF-8 text. Save the file"),
        ("a 1 2\n".encode("utf-16"), "line 1: .*not UTF-8 text. Save the file"),
        ("2 2\na 1 2 3\nb 4 5 6\n", "line 2: expected a word and 2 .* followed by 3 items"),
    ],
)
def test_broken_files_are_placed(tmp_path, text, message):
    with pytest.raises(InputError, match=f"en.vec.*{message}"):
        load(tmp_path, text)


def test_broken_folders_are_explained(tmp_path):
    assert not is_vectors(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        load_vectors(tmp_path / "none", ["en"])
    (tmp_path / "en.vec").write_text("1 2\na 1 2\n")
    (tmp_path / "fr.vec").write_text("1 3\na 1 2 3\n")
    assert is_vectors(tmp_path)
    assert not is_vectors(tmp_path / "en.vec")
    with pytest.raises(
        InputError, match=r"different dimensions: .*en.vec has 2 and .*fr.vec has 3"
    ):
        load_vectors(tmp_path, ["en", "fr"])
    with pytest.raises(InputError, match=r"no vectors for 'de': it holds en.vec, fr.vec"):
        load_vectors(tmp_path, ["en", "de"])
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade dtopics"):
        load_vectors(tmp_path, ["en"])


def test_vectors_are_found_under_any_compression(tmp_path):
    (tmp_path / "en.VEC.gzip").write_bytes(gzip.compress(b"water 1 0\n"))
    with zipfile.ZipFile(tmp_path / "fr.vec.zip", "w") as archive:
        archive.writestr("fr.vec", "eau 0 1\n")
    found = load_vectors(tmp_path, vector_langs(tmp_path))
    assert {lang: each.words for lang, each in found.items()} == {"en": ["water"], "fr": ["eau"]}
