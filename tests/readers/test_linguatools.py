import pytest

from dtopics.errors import InputError
from dtopics.readers.batch import Reading
from dtopics.storage import write_bytes


def pair(id, english="<p>Cat.</p>", lang="fr"):
    return (
        f'<articlePair id="{id}">\n<article lang="{lang}" name="Chat"><categories name="A|B"/>'
        "<content><p>Un été.</p></content></article>\n"
        f'<article lang="en" name="Cat"><content>{english}</content></article></articlePair>\n'
    )


def corpus(*pairs):
    return f"<wikipediaComparable><header/>\n{''.join(pairs)}</wikipediaComparable>"


def saved(xml, encoding="utf-8"):
    write_bytes(url := "memory://linguatools/a.xml", xml.encode(encoding))
    return url


@pytest.fixture
def read(rows):
    def read(xml, langs=("en", "fr"), encoding="utf-8"):
        return rows(saved(xml, encoding), Reading(list(langs)))

    return read


def test_sides_follow_their_attribute_and_not_their_order(read):
    assert read(corpus(pair(7))) == [{"id": "7", "title": "Cat", "en": "Cat.", "fr": "Un été."}]
    french = read(corpus(pair(7, lang="FR")), ["fr"])
    assert french == [{"id": "7", "title": "Chat", "fr": "Un été."}]


def test_links_stay_and_tables_go(read):
    english = (
        '<h>Life</h><p>A <link target="x">cat</link>\npurrs<math>x^2</math> &amp; <!-- c -->eats.'
        "</p><table><cell>noise</cell></table>Loose.<p>End.</p>"
    )
    [found] = read(corpus(pair(1, english)))
    assert found["en"] == "Life\nA cat purrs & eats.\nLoose.\nEnd."


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_the_declared_encoding_is_used(read, encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>{corpus(pair(1))}'
    assert read(xml, encoding=encoding)[0]["fr"] == "Un été."


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pair(0, "<p>a & b</p>"), r"pair 501 .*line 1504"),
        (pair(0, "<p>open"), r"pair 501 .*line 1504"),
        (pair(0, "<p>&nbsp;</p>"), r"pair 501 .*line 1504"),
        (pair(0, lang="de"), r"pair 501 \(line 1,502\): it has no articles with lang='fr'.*'de'"),
        (pair(0, lang="en"), r"pair 501 .* has 2 articles with lang='en'"),
    ],
    ids=["ampersand", "open tag", "entity", "missing side", "double side"],
)
def test_a_bad_pair_is_reported_by_position(read, bad, message):
    with pytest.raises(InputError, match=message):
        read(corpus(*map(pair, range(500)), bad, *map(pair, range(500))))


def test_external_entities_are_not_expanded(read, tmp_path):
    (tmp_path / "other.txt").write_text("elsewhere")
    doctype = f'<!DOCTYPE w [<!ENTITY e SYSTEM "file://{tmp_path}/other.txt">]>'
    with pytest.raises(InputError, match="never expanded"):
        read(doctype + corpus(pair(1, "<p>&e;</p>")))


def test_other_xml_is_named(read):
    with pytest.raises(InputError, match="dtopics wikipedia"):
        read("<mediawiki><page/></mediawiki>")


def test_the_first_pair_comes_before_the_fault_at_the_end(batches, monkeypatch):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 1)
    first = next(batches(saved(corpus(*map(pair, range(5000)), "<broken")), Reading(["en"])))
    assert (first.ids.to_pylist(), first.origin.numbers) == (["0"], (2,))


def test_the_real_sample(data, rows):
    path = data / "formats/linguatools-comparable.nl-ro.xml"
    [found] = rows(path, Reading(["ro", "nl"]))
    assert found["title"] == "Florile răului"
    assert found["nl"].startswith("Les Fleurs du mal (De bloemen")
