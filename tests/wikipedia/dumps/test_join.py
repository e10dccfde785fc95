import gzip
import itertools
import json

import pyarrow.parquet as pq
import pytest

from dtopics.errors import DtopicsWarning, InputError
from dtopics.settings import Selection
from dtopics.wikipedia.dumps import extract, join, spans
from dtopics.wikipedia.dumps.finding import find_dumps
from dtopics.wikipedia.dumps.join import part_files
from scripts.data.dumps import LAYOUTS, indexed, page, rebuild, redirect, write_cirrus, write_wiki

ALL = Selection(held_out=0, min_characters=1)


def extract_all(root, langs, client):
    dumps = find_dumps(root, langs, None, None)
    for dump in dumps:
        extract.extract(dump, root / dump.lang, client)
    return dumps, [root / lang for lang in langs]


def rows(folder, table="pairs"):
    return [row for file in part_files(folder, table) for row in pq.read_table(file).to_pylist()]


def articles(*titles):
    return [page(id, title, f"About {title}.") for id, title in enumerate(titles, 1)]


def paired(root, client, english, french):
    write_wiki(root, "en", *english)
    write_wiki(root, "fr", *french)
    manifest = join.join(*extract_all(root, ["en", "fr"], client), root / "out", ALL, client)
    found = rows(root / "out")
    assert all(row["en"] == f"About {row['id']}." for row in found)
    assert all(row["fr"] == f"About {row['title_fr']}." for row in found)
    return {row["id"]: row["title_fr"] for row in found}, manifest["counts"]


def test_every_way_to_an_article(tmp_path, client):
    french = [
        *articles("L'eau", "Île de Ré", "Cible", "Histoire", "Retour", "ქ"),
        *(redirect(20, "Un", "Deux"), redirect(21, "Deux", "Cible")),
    ]
    titles = ["L'eau", "île_de__Ré", "Un", "Histoire#Début", None, "ქ"]
    links = [(id, "fr", title) for id, title in enumerate(titles, 1) if title]
    english = articles("Water", "Island", "Chain", "Section", "Backward", "Georgian")
    pairs, counts = paired(tmp_path, client, (english, links), (french, [(5, "en", "Backward")]))
    assert pairs == {title: french[n][1] for n, (_, title, _) in enumerate(english)}
    tally = counts["links"]["fr"]
    assert (tally["direct"], tally["through_redirect"], tally["to_section"]) == (4, 1, 1)


def test_links_that_join_no_articles_are_counted(tmp_path, client):
    french = [
        *articles("Bon", "Marqué", "Libre"),
        page(4, "Mercure", "Sens. {{Homonymie}}"),
        page(5, "Portail:Eau", "Un portail.", namespace=100),
        page(6, "Vide", "{{ébauche}}"),
        *(redirect(7, "Boucle", "Cercle"), redirect(8, "Cercle", "Boucle")),
    ]
    titles = ["Bon", "Marqué", "Mercure", "Portail:Eau", "Vide", "Boucle", "Absent", ""]
    links = [(id, "fr", title) for id, title in enumerate(titles, 1)]
    english = [*articles(*"ABCDEFGH"), page(30, "Talk:A", "Talk.", namespace=1)]
    links += [(30, "fr", "Libre"), (2, "de", "Libre")]
    pairs, counts = paired(tmp_path, client, (english, links), (french, [], [2, 4]))
    assert pairs == {"A": "Bon"}
    tally = counts["links"]["fr"]
    assert (tally["not_to_an_article"], tally["not_from_an_article"]) == (7, 1)
    assert counts["left_out"]["fr"] == {"disambiguation": 2, "short": 1, "repeated": 0}


@pytest.mark.parametrize(("has_table", "expected"), [(True, ["A", "B"]), (False, ["A"])])
def test_templates_mark_disambiguation_only_without_the_table(
    tmp_path, client, has_table, expected
):
    english = [page(1, "A", "About A."), page(2, "B", "About B.{{dab}}")]
    write_wiki(tmp_path, "en", english, [(1, "fr", "X"), (2, "fr", "Y")])
    write_wiki(tmp_path, "fr", articles("X", "Y"), [])
    if not has_table:
        next(tmp_path.glob("**/enwiki-*page_props*")).unlink()
    join.join(*extract_all(tmp_path, ["en", "fr"], client), tmp_path / "out", ALL, client)
    assert sorted(row["id"] for row in rows(tmp_path / "out")) == expected


def test_the_best_of_several_links_to_one_article_wins(tmp_path, client):
    french = [*articles("X", "Y", "Z"), redirect(8, "Vers X", "X"), redirect(9, "Bout", "Z#Fin")]
    french.append(redirect(10, "Vers Z", "Z"))
    titles = ["X#Partie", "Vers X", "X", "Y", "Y", "Bout", "Vers Z"]
    links = [(id, "fr", title) for id, title in enumerate(titles, 1)]
    english = articles(*"ABCDEFG")
    pairs, counts = paired(tmp_path, client, (english, links), (french, [(2, "en", "E")]))
    assert pairs == {"C": "X", "E": "Y", "G": "Z"}
    assert counts["links"]["fr"]["lost_to_a_better_link"] == 4


def test_cirrus_dumps_are_paired_by_their_items(tmp_path, client):
    def write(lang, *pages):
        lines = [
            indexed(id, title, f"About {title}.", item) for id, (title, item) in enumerate(pages)
        ]
        write_cirrus(tmp_path, lang, [b"".join(lines)])

    write("en", ("A", "Q1"), ("B", None), ("C", "Q3"), ("D", "Q1"), ("A", "Q5"), ("F", "Q6"))
    write("fr", ("W", "Q6"), ("X", None), ("Y", "Q1"), ("Z", "Q5"), ("V", "Q6"))
    manifest = join.join(
        *extract_all(tmp_path, ["en", "fr"], client), tmp_path / "out", ALL, client
    )
    found = {row["id"]: row["fr"] for row in rows(tmp_path / "out")}
    assert found == {"A": "About Y.", "F": "About W."}
    tally = manifest["counts"]["links"]["fr"]
    assert tally == {"direct": 2, "lost_to_a_better_link": 1, "without_an_item": 2}
    assert manifest["counts"]["left_out"]["en"]["repeated"] == 1


def test_a_cirrus_dump_is_paired_with_another_by_its_links(tmp_path, client):
    old = [{"namespace": 0, "title": "Old"}]
    write_cirrus(tmp_path, "en", [indexed(1, "A", "a", "Q1", redirect=old), indexed(2, "B", "b")])
    write_wiki(tmp_path, "fr", articles("X", "Y"), [(1, "en", "B"), (2, "en", "Old")])
    join.join(*extract_all(tmp_path, ["en", "fr"], client), tmp_path / "out", ALL, client)
    assert {row["id"]: row["title_fr"] for row in rows(tmp_path / "out")} == {"A": "Y", "B": "X"}


def test_pathological_pages_are_skipped_and_named(tmp_path, client):
    pages = [*articles("A"), page(2, "Deep", "{{a|[[b|" * 5000), page(3, "Control", "\x02")]
    write_wiki(tmp_path, "en", pages, [])
    with pytest.warns(DtopicsWarning, match="Skipped 2 of the en pages, such as 'Deep'"):
        manifest = extract.extract(
            *find_dumps(tmp_path, ["en"], None, None), tmp_path / "en", client
        )
    assert manifest["counts"] == {"articles": 1, "pathological": 2}
    assert [skipped["title"] for skipped in manifest["pathological"]] == ["Deep", "Control"]


def test_no_links_is_an_error_that_leaves_nothing(tmp_path, client):
    with pytest.raises(InputError, match="langlinks files belong"):
        paired(tmp_path, client, (articles("A"), []), (articles("B"), []))
    assert not (tmp_path / "out").exists() or not any((tmp_path / "out").iterdir())


@pytest.fixture(scope="module")
def three(tmp_path_factory, client):
    root, langs = tmp_path_factory.mktemp("three"), ["en", "es", "fr"]
    pairs = [
        {"id": f"Pair {n}", **{lang: f"{lang} text {n}.\nR&B " + "la" * n for lang in langs}}
        for n in range(1, 121)
    ]
    rebuild(pairs, langs, root)
    return pairs, extract_all(root, langs, client)


@pytest.mark.slow
def test_the_cut_into_tasks_changes_nothing(three, tmp_path, client, process_client, monkeypatch):
    pairs, stored = three
    join.join(*stored, tmp_path / "whole", ALL, process_client)
    whole = rows(tmp_path / "whole")
    assert {row["id"]: {key: row[key] for key in pairs[0]} for row in whole} == {
        pair["id"]: pair for pair in pairs
    }
    for module, limit in [(extract, "_PART"), (join, "_PART"), (join, "_SHARE")]:
        monkeypatch.setattr(module, f"{limit}_CHARACTERS", 4000)
    monkeypatch.setattr(spans, "_LEAST_BYTES", 2000)
    folders = [tmp_path / dump.lang for dump in stored[0]]
    for dump, folder in zip(stored[0], folders, strict=True):
        assert len(extract.extract(dump, folder, client)["parts"]) > 3
    assert join.join(stored[0], folders, tmp_path / "cut", ALL, client)["parts"]["pairs"] > 9
    assert rows(tmp_path / "cut") == whole
    assert sorted(each.name for each in (tmp_path / "cut").iterdir()) == ["manifest.json", "pairs"]


def test_pairs_that_are_replaced_stay_private(three, tmp_path, client):
    join.join(*three[1], tmp_path, ALL, client)
    (tmp_path / "manifest.json").chmod(0o600)
    join.join(*three[1], tmp_path, ALL, client)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("pairs/*")} == {0o600}


def test_subsets_are_seeded_nested_and_apart_from_the_held_out(three, tmp_path, client):
    def ids(pairs, seed):
        join.join(*three[1], tmp_path, Selection(pairs, 1000, 1, seed), client)
        return [[row["id"] for row in rows(tmp_path, table)] for table in ("pairs", "held_out")]

    (few, held), (more, held_too), (others, _) = ids(20, 0), ids(50, 0), ids(20, 1)
    assert (len(few), len(more), len(held)) == (20, 50, 12)
    assert (few, held) == (more[:20], held_too)
    assert not set(held) & set(more)
    assert set(few) != set(others)
    with pytest.warns(DtopicsWarning, match="only 108"):
        assert len(ids(500, 0)[0]) == 108


@pytest.mark.parametrize("layout", LAYOUTS)
def test_real_texts_survive_the_round_trip(data, tmp_path, client, layout):
    with gzip.open(data / "wikipedia/en-es.jsonl.gz") as file:
        pairs = [json.loads(line) for line in itertools.islice(file, 50)]
    rebuild(pairs, ["en", "es"], tmp_path, per_stream=20, layout=layout)
    join.join(*extract_all(tmp_path, ["en", "es"], client), tmp_path / "out", ALL, client)

    def words(pairs):
        return {pair["id"]: (pair["en"].split(), pair["es"].split()) for pair in pairs}

    assert words(rows(tmp_path / "out")) == words(pairs)
