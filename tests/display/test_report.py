import re
import shlex
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

import dtopics
from dtopics import InputError, TopicModel
from dtopics.display.report.layout import topic_map
from dtopics.display.report.write import report_data, write_report
from dtopics.topic_model import as_fitted
from tests.display.samples import MARKUP_WORD, SCRIPT, hostile_corpus, prepare_rows, sample_rows
from tests.planted import assert_same_model, prepare, taken_apart


@pytest.fixture(scope="module")
def model(sample_corpus, client):
    fitted = TopicModel("lambda-segbilda-b", 5, seed=3, partitions=3)
    return fitted.fit(sample_corpus, 60, client=client)


def open_report(page, model, folder):
    write_report(model, folder / "report.html")
    page.context.set_offline(True)
    page.goto((folder / "report.html").as_uri())


def shown_words(page, side):
    return page.locator("#words > div").nth(side).locator("button").all_inner_texts()


def test_the_page_works_offline_and_agrees_with_the_model(page, model, tmp_path):
    open_report(page, model, tmp_path)
    assert page.locator("#map circle").count() == 5
    assert "undefined" not in page.inner_text("body")
    for topic in range(5):
        page.click(f"#map [data-topic='{topic}']")
        page.wait_for_selector(f"#topic-name:has-text('Topic {topic}:')")
        for side, lang in enumerate(model.langs):
            n_used = min(as_fitted(model).word_topics(lang)[:, [topic]].nnz, 15)
            assert shown_words(page, side) == model.top_words(lang, n_used)[topic]

    tokens = model.assignments("es").compute()
    spellings = as_fitted(model).vocabulary("es").spellings
    inside, overall = Counter(tokens[tokens.topic == 4].word), Counter(tokens.word)
    page.fill("#relevance", "0.3")
    relevance = {
        spellings[word]: 0.3 * np.log(count) + 0.7 * np.log(count / overall[word])
        for word, count in inside.items()
    }
    best = sorted(relevance.values(), reverse=True)[:15]
    assert [relevance[word] for word in shown_words(page, 1)] == pytest.approx(best)
    assert page.locator("#typical .quote").count() == 10
    assert len(page.locator("#likelihood polyline").first.get_attribute("points").split()) == 60

    accented = next(word for word in spellings if "ó" in word)
    page.fill("#query", accented.replace("ó", "o").upper())
    assert page.locator("#found strong").first.inner_text() == accented
    home = int(tokens[tokens.word == spellings.index(accented)].topic.mode()[0])
    page.locator("#found a").first.click()
    page.wait_for_selector(f"#topic-name:has-text('Topic {home}:')")
    page.fill("#query", "zzzz")
    assert "No word" in page.inner_text("#found")
    page.fill("#query", "")
    page.select_option("#view", "list")
    assert page.locator("#list tr:visible").count() == 5

    page.select_option("#measure", "lambda")
    assert f"λ {model.lambdas.min():.2f}" in page.locator("#least .pair").first.inner_text()
    assert page.requested == [(tmp_path / "report.html").as_uri()]


def test_titles_and_words_stay_text_and_fit_a_phone(page, client, tmp_path):
    model = TopicModel("bilda", 2).fit(hostile_corpus(tmp_path, client), 10, client=client)
    page.set_viewport_size({"width": 375, "height": 700})
    open_report(page, model, tmp_path)
    page.fill("#query", "<img")
    assert page.locator("#typical strong").first.inner_text() == SCRIPT
    assert MARKUP_WORD in shown_words(page, 0)
    assert page.locator("#found strong").first.inner_text() == MARKUP_WORD
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize(("langs", "n_topics"), [(["en"], 1), (["en", "es", "fr"], 300)])
def test_other_shapes_of_model(page, client, tmp_path, langs, n_topics):
    rows = [{**row, "fr": row["es"]} for row in sample_rows()[:4]]
    rows[0]["es"] = ""
    corpus = prepare_rows(tmp_path, rows, client, langs, min_count=2)
    open_report(page, TopicModel("bilda", n_topics).fit(corpus, 1, client=client), tmp_path)
    assert page.locator("#map circle").count() == n_topics
    assert page.locator("#words > div").count() == len(langs)
    assert page.locator("#unaligned").is_visible() == (len(langs) > 1)
    for topic in range(0, n_topics, 30):
        page.evaluate(f"location.hash = 'topic-{topic}'")
        page.wait_for_selector(f"#topic-name:has-text('Topic {topic}:')")


def test_planted_faults_of_the_pairs_are_found(page, client, tmp_path):
    random = np.random.default_rng(0)

    def text(lang, subject, size=40):
        return " ".join(f"{lang}{subject}{word}" for word in random.integers(12, size=size)) + " "

    rows = [
        {"id": f"{s}{i}", "en": text("en", s), "es": text("es", s) + text("es", "z", 20 * (i % 2))}
        for s in "abc"
        for i in range(30)
    ]
    rows.append({"id": "mismatched", "en": text("en", "a"), "es": text("es", "b")})
    corpus = prepare_rows(tmp_path, rows, client, pretokenized=True)
    fits = (TopicModel("bilda", 4, seed=seed).fit(corpus, 60, client=client) for seed in range(6))
    model = max(fits, key=lambda fitted: fitted.history["log_likelihood"].iloc[-1])
    (spanish_only,) = (k for k, top in enumerate(model.top_words("es", 1)) if "z" in top[0])
    open_report(page, model, tmp_path)
    assert page.locator("#least strong").first.inner_text() == "mismatched"
    assert page.locator("#misaligned a").first.inner_text() == str(spanish_only)
    typical = report_data(as_fitted(model))["quotes"]["typical"][0]
    for topic, (word, *_) in enumerate(model.top_words("en", 1)):
        if topic != spanish_only:
            assert {each["title"][0] for each in typical[topic]} == {word[2]}


def test_bigrams_are_the_commonest_neighbours_within_a_topic(model):
    written = as_fitted(model).corpus.vocabulary("en").written
    counts = [Counter() for _ in range(5)]
    for a, b in pairwise(model.assignments("en").compute().itertuples()):
        if (a.id, a.topic) == (b.id, b.topic) and a.word != b.word and written(a.word, b.word):
            counts[a.topic][written(a.word, b.word)] += 1
    for shown, own in zip(
        report_data(as_fitted(model))["words"][0]["bigrams"], counts, strict=True
    ):
        assert [own[text] for text in shown] == [n for _, n in own.most_common(8) if n > 1]


def test_the_map_keeps_circles_apart_and_like_topics_together():
    random = np.random.default_rng(0)
    families = np.arange(60) % 4
    counts = random.poisson(0.3 + 5 * (np.arange(400)[:, None] % 4 == families))
    x, y, radii = topic_map([csr_array(counts)]).T
    distances, (a, b) = pdist(np.column_stack([x, y])), np.triu_indices(60, 1)
    assert (distances >= radii[a] + radii[b]).all()
    assert (abs(np.array([x, y]) - 0.5) + radii <= 0.5 + 1e-9).all()
    alike = families[a] == families[b]
    assert distances[alike].mean() < 0.6 * distances[~alike].mean()


def test_the_commands_give_the_same_model(cli, client, sample_corpus, tmp_path):
    model = TopicModel("lambda-bilda", 3, seed=5, beta=0.02, sync_every=2, optimize_priors=True)
    model.fit(sample_corpus, 24, lambdas=0.3, average=4, client=client)
    (tmp_path / "PAIRS.jsonl").symlink_to(f"{sample_corpus.url}/../pairs.jsonl")
    for command in report_data(as_fitted(model))["commands"]:
        words = shlex.split(command.replace("PAIRS", "PAIRS.jsonl"))
        cli(*words[1:], "--workers", 1, cwd=tmp_path)
    again = dtopics.load(tmp_path / "MODEL")
    np.testing.assert_array_equal(again.doc_topics("es"), model.doc_topics("es"))
    options = "--by", "id", "--by", "subject", "--quotes", 1, "--out", "report.html"
    assert " of the 120 documents" in cli("report", "MODEL", *options, cwd=tmp_path).stderr
    written = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r'"by":"(\w+)"', written) == ["language", "id", "subject"]
    assert str(tmp_path) not in written


def test_the_commands_give_the_same_model_of_a_subset_of_mallet_input(cli, client, tmp_path):
    files = [tmp_path / f"{lang}.txt" for lang in ("en", "es")]
    for file in files:
        lines = (f"{row['id']} - {' '.join(row[file.stem].split())}\n" for row in sample_rows())
        file.write_text("".join(lines), "utf-8")
    whole = dtopics.prepare(files, ["en", "es"], tmp_path / "w", format="mallet", client=client)
    part = dtopics.subset(whole, [*range(20, 50), 3, 7, 8], tmp_path / "part", client=client)
    model = TopicModel(n_topics=3).fit(part, 4, client=client)
    commands = report_data(as_fitted(model))["commands"]
    assert "--rows 20-49,3,7-8 " in commands[1]
    for command in commands:
        cli(*shlex.split(command.replace("PAIRS", "en.txt es.txt"))[1:], cwd=tmp_path)
    assert_same_model(dtopics.load(tmp_path / "MODEL"), model)


def test_the_commands_name_a_stop_list_of_the_users_own(client, tmp_path):
    (tmp_path / "stop.txt").write_text("planeta\n")
    corpus = prepare_rows(tmp_path, sample_rows(), client, stopwords={"es": tmp_path / "stop.txt"})
    model = TopicModel("bilda", 4).fit(corpus, 20, client=client)
    command = report_data(as_fitted(model))["commands"][0]
    assert command.endswith(" --stopwords es=STOPWORDS_ES --out CORPUS")


def test_refusals_leave_earlier_output(model, tmp_path):
    (out := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(InputError, match="overwrite=True"):
        write_report(model, out)
    with pytest.raises(InputError, match=r"must end in \.html"):
        write_report(model, tmp_path / "report.pdf")
    with pytest.raises(InputError, match="not fitted"):
        write_report(TopicModel(), out, overwrite=True)
    assert out.read_text() == "earlier"


def test_topics_that_are_not_aligned_are_not_compared(page, tmp_path, client):
    corpus = prepare(taken_apart(80), tmp_path / "corpus", client)
    with pytest.warns(dtopics.DtopicsWarning, match="may not be aligned"):
        dtopics.write_report(
            TopicModel(n_topics=4).fit(corpus, 5, client=client), tmp_path / "r.html"
        )
    page.goto((tmp_path / "r.html").as_uri())
    assert "topics match between English and Spanish" in page.inner_text("#unaligned")
    assert not re.search(
        "witness|dictionary|encoder|cluster|`",
        " ".join(page.locator("main > :not(#reproduce)").all_inner_texts()),
    )
    assert "no verdict can be given" in page.inner_text("#findings")
    assert page.inner_text("#about") == "4 topics · 80 documents · 2 languages"
    assert "agreement" not in page.inner_text("#topic-facts")
    assert not page.is_visible("#languages")
    assert not page.is_visible("#comparable")
