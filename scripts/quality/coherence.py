"""nPMI beside gensim's CoherenceModel: the same topics, tokens and windows, on one core."""

from itertools import pairwise

import numpy as np
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from gensim.topic_coherence.text_analysis import InvertedIndexAccumulator

import dtopics
from scripts.command import run
from scripts.measuring import timed
from scripts.pairs import PairsFile

TOP, WINDOW = 15, 10


def main(pairs: PairsFile, topics: int = 50) -> None:
    corpus, lang = dtopics.prepare(pairs.rows, pairs.langs), pairs.langs[0]
    model = dtopics.TopicModel("bilda", topics).fit(corpus, 50)
    terms, (words, starts, _) = np.array(model.vocabulary(lang), object), corpus.documents(lang)
    best = terms[np.argsort(-model.topic_word(lang))[:, :TOP]].tolist()
    texts = [terms[words[a:b]].tolist() for a, b in pairwise(starts)]

    def npmi() -> np.ndarray:
        found = dtopics.coherence({lang: best}, corpus, top=TOP, window=WINDOW, workers=1)
        return np.array(found.topic_npmi[lang])

    npmi()  # compiles the kernel
    ours, seconds, _ = timed(npmi)
    dictionary = Dictionary(texts)
    how = {"coherence": "c_npmi", "window_size": WINDOW, "topn": TOP, "processes": 1}
    peer = CoherenceModel(topics=best, texts=texts, dictionary=dictionary, **how)
    theirs, their_seconds, _ = timed(peer.get_coherence_per_topic)
    print(f"{len(words):,} {lang} tokens, {topics} topics, top {TOP}, window {WINDOW}")
    print(f"dtopics: nPMI {ours.mean():.4f} in {seconds:.2f} s, with its cluster's start")
    print(f"gensim:  nPMI {np.mean(theirs):.4f} in {their_seconds:.2f} s")
    print(f"{their_seconds / seconds:.0f} times as fast")
    print(f"Largest gap on a topic: {np.abs(ours - theirs).max():.4f}")
    print(f"Correlation over topics: {np.corrcoef(ours, theirs)[0, 1]:.4f}")

    # The usual counter drops a word when one of its two places leaves the window.
    relevant = {dictionary.token2id[term] for topic in best for term in topic}
    counter = InvertedIndexAccumulator(relevant, dictionary)
    counter._inverted_index = [set() for _ in range(len(relevant) + 1)]
    peer._accumulator = counter.accumulate(texts, WINDOW)
    gap = np.abs(ours - peer.get_coherence_per_topic()).max()
    print(f"Largest gap from gensim with its InvertedIndexAccumulator: {gap:.1e}")


if __name__ == "__main__":
    run(main)
