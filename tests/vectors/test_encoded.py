import numpy as np
import pytest

from dtopics import InputError
from dtopics.cluster import no_progress
from dtopics.vectors import aligner, parallel
from dtopics.vectors.aligner import link_words
from dtopics.vectors.encoded import encode
from dtopics.vectors.parallel import ParallelText


def encoded(folder, a, b, links=None, min_count=1, pretokenized=False, threads=1):
    for name, text in {"a": a, "b": b, "links": links or ""}.items():
        (folder / name).write_text(text)
    paths, links = [str(folder / "a"), str(folder / "b")], links and str(folder / "links")
    text = ParallelText(paths, ["en", "fr"], links, pretokenized=pretokenized)
    return encode(text, min_count, str(folder), threads, no_progress)


def sentences(text, field="words"):
    spellings = np.array(text.words[0] + text.words[1])
    found = []
    for block in text.blocks:
        values = spellings[block.words] if field == "words" else block.links
        found += [part.tolist() for part in np.split(values, block.starts[1:-1])]
    return found


def test_text_is_lowered_split_and_pruned_as_in_the_paper(tmp_path):
    text = encoded(
        tmp_path, "The cat, 1999.\nthe dog (2013)\n", "L'eau, l’eau\nl'été\n", min_count=2
    )
    assert sentences(text) == [
        ["the", "<unk>", "0000"],
        ["l", "eau", "l", "eau"],
        ["the", "<unk>", "0000"],
        ["l", "<unk>"],
    ]
    assert (text.words[1], text.counts[1].tolist()) == (["l", "eau", "<unk>"], [3, 2, 1])


def test_blank_lines_and_odd_breaks_keep_the_sides_in_step(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "BLOCK_PAIRS", 2)
    text = encoded(
        tmp_path, "one\n\n...\nfour\u2028x\ry\nfive", "un\ndeux\n\nquatre\ncinq\n", threads=3
    )
    found = [" ".join(words) for words in sentences(text)]
    assert found == ["one", "un", "", "deux", "", "", "four x y", "quatre", "five", "cinq"]
    assert (text.pairs, text.one_sided) == (3, 1)


def test_links_count_the_fields_of_the_text_as_given(tmp_path):
    a, b = "\nWell ,  cold water !\n", "\n « l'eau froide »\n"
    links = "\n2-2 3-1\t1-0 4-3 0-3\n"
    text = encoded(tmp_path, a, b, links)
    assert sentences(text)[2:] == [["well", "cold", "water"], ["l", "eau", "froide"]]
    assert sentences(text, "links")[2:] == [[-1, 2, 1], [2, 2, 1]]
    as_given = encoded(tmp_path, a, b, links, pretokenized=True)
    assert sentences(as_given, "links")[2:] == [[3, 0, 2, 1, 3], [1, 3, 2, 4]]


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ("0-0\n0-0 1-3\n", "links, line 2: the link 1-3 is out of range, as the fr sentence has 3"),
        ("0-0\n2-0\n", "links, line 2: the link 2-0 is out of range, as the en sentence has 2"),
        ("0 0\n0-0\n", "links, line 1: '0' is not a link"),
        ("0-0\n-1-0\n", "links, line 2: '-1-0' is not a link"),
        ("0-0\n0-99999999999999999999\n", "line 2: .* is not a link"),
        ("0-0\n", "a has 2, .*b has 2, .*links has 1"),
    ],
)
def test_bad_links_are_placed(tmp_path, links, message):
    with pytest.raises(InputError, match=message):
        encoded(tmp_path, "a b\nc d\n", "e f\ng h i\n", links)


def test_text_with_no_pair_is_refused(tmp_path):
    with pytest.raises(InputError, match="no line with words on both sides"):
        encoded(tmp_path, "a\n\n", "\nb\n")


def test_the_aligner_finds_planted_links_on_any_threads_and_in_shares(toy, tmp_path, monkeypatch):
    def links(how, threads):
        given = toy.links.read_text() if how == "file" else None
        text = encoded(tmp_path, toy.a.read_text(), toy.b.read_text(), given)
        link_words(text, how, threads, no_progress)
        return np.array(sentences(text, "links"))

    planted, found = links("file", 1), links("auto", 1)
    assert (found == planted).mean() > 0.95 > 0.7 > (links("mono", 1) == planted).mean()
    assert (links("auto", 4) == found).all()
    monkeypatch.setattr(aligner, "PART_BLOCKS", 2)
    assert (links("auto", 2) == planted).mean() > 0.95


def test_a_sentence_too_long_to_align_takes_the_diagonal(tmp_path):
    text = encoded(tmp_path, "a b\n" + "a " * 3000, "c d\n" + "c " * 1500)
    link_words(text, "auto", 1, no_progress)
    assert sentences(text, "links")[2] == (np.arange(3000) // 2).tolist()
