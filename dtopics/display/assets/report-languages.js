// How well the languages match, and how the training went.

const LISTED = 8; // rows in the ranking of topics

function pairEntry(place, remark) {
  const [title, ...openings] = pairs.shown[place];
  return el("div", { class: "pair" },
    el("div", { class: "heading" },
      el("strong", { dir: "auto" }, title), el("span", { class: "faint" }, remark)),
    el("div", { class: "openings" }, openings.map((text, i) =>
      el("p", {}, languageTag(langs[i], i), " ", el("bdi", {}, text || "(no text)")))));
}

function showLanguages() {
  // A topic with next to no tokens would lead any ranking by chance.
  const solid = TOPICS.filter((k) => shares[k] * TOPICS.length > 0.1);
  const agreement = (k) => pairs.agreement[k] ?? 0;
  const worst = [...solid].sort((a, b) => agreement(a) - agreement(b)).slice(0, LISTED);
  put("misaligned", table(worst.map((k) =>
    topicRow(k, el("td", { class: "number" }, agreement(k).toFixed(2))))));
  if (pairs.by_lexicon) {
    put("agreement-note", "Agreement is 1 if the topic's words in one language translate its ",
      "words in the other, in the same proportions, and 0 if none does.");
  }
  $("comparable").hidden = !pairs.least.overlap.length;
  $("measure").hidden = !pairs.lambdas;
  put("least-note",
    "Overlap is 1 if a pair's documents have the same topics in the same proportions, and 0 if they ",
    "share none. Very short documents are left out",
    pairs.one_sided ? `, and so are ${whole(pairs.one_sided)} that have no counterpart.` : ".");
  showLeast();
}

function showLeast() {
  put("least", pairs.least[$("measure").value].map(([pair, lambda, overlap]) => pairEntry(pair,
    `${pairs.lambdas ? `λ ${lambda.toFixed(2)} · ` : ""}overlap ${overlap.toFixed(2)}`)));
}

function drawCharts() {
  $("lambda-card").hidden = !pairs.lambdas;
  convergenceCharts(report.history, report.history.at(-1).sweep, langs);
  if (pairs.lambdas) lambdaChart($("lambdas"), pairs.lambdas);
}
