// The report's data, and the ways in which all parts of the page name a topic or a language.

const report = JSON.parse($("data").textContent);
const { langs, pairs } = report;
// A topic goes by its place `k` among those that are shown. Readers see its number.
const NUMBERS = report.topics.map(([number]) => number);
const TOPICS = NUMBERS.map((_, k) => k);
const GIST = 5; // words that stand for a topic
const LABEL_WEIGHT = 0.6; // a lone word says more if it is distinctive as well as frequent
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

const sides = report.words.map((side, index) => {
  const members = TOPICS.map(() => []);
  side.topics.forEach((flat, word) => {
    for (let i = 0; i < flat.length; i += 2) members[flat[i]].push([word, flat[i + 1]]);
  });
  const shares = side.totals.map((total) => total / side.tokens);
  // By the language and not by each text, which may open with a name in Latin letters.
  const common = side.spellings.slice(0, 100);
  const dir = 2 * common.filter((word) => RIGHT_TO_LEFT.test(word)).length > common.length ? "rtl" : "ltr";
  return { ...side, index, code: langs[index], members, shares, dir };
});
const allTokens = sum(sides.map((side) => side.tokens));
const shares = TOPICS.map((k) => sum(sides.map((side) => side.totals[k])) / allTokens);
const gists = sides.map((side) => TOPICS.map((k) => bestWords(side, k, 1).slice(0, GIST)));
const LARGEST = shares.indexOf(Math.max(...shares));
let chosen = LARGEST; // null while the address names a topic that the report lacks
let lit = null; // the topics that a search has found

/** A topic's best [word, count] by relevance: frequency at weight 1, lift at weight 0. */
function ranked(side, k, weight) {
  return side.members[k]
    .map(([word, n]) => [word, n, Math.log(n) - (1 - weight) * Math.log(side.counts[word])])
    .sort((a, b) => b[2] - a[2] || a[0] - b[0])
    .slice(0, report.shown_words);
}

function bestWords(side, k, weight) {
  return ranked(side, k, weight).map(([word]) => side.spellings[word]);
}

/** Words to call a topic by: those of the first language, unless the topic is hardly in that. */
function labelWords(k) {
  const most = Math.max(...sides.map((side) => side.shares[k]));
  return bestWords(sides.find((side) => side.shares[k] >= most / 10) ?? sides[0], k, LABEL_WEIGHT);
}

const topicLink = (k, ...text) => el("a", { href: `#topic-${NUMBERS[k]}` }, ...text);
const nameOf = (k) => report.topics[k][1];
const called = (k) => nameOf(k) ?? labelWords(k).slice(0, 3).join(", ");
const share = (value) => percent(value, value < 0.01 ? 2 : 1);
const bar = (width, background, pale) =>
  el("i", { class: pale ? "pale" : null, style: { background, width: percent(width, 1) } });
const table = (rows) => el("table", {}, el("tbody", {}, rows));
const inWords = (items) => new Intl.ListFormat("en-GB").format(items);
const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });
const languageName = (code) => (/^[a-z]{2,3}$/i.test(code) ? LANGUAGE_NAMES.of(code) : code);

/** Why a keyword topic may not be what its name says, as [a few words, the explanation] or null. */
function doubtOf(k) {
  const { rare, drifted = [] } = report.keywords[NUMBERS[k]] ?? {};
  if (rare) {
    return ["rare", "Hardly any text belongs to this topic. The documents lack its subject, or a "
      + "broader topic has it. Do not rely on its other words, or on its documents."];
  }
  if (!drifted.length) return null;
  const where = langs.length > 1 ? ` in ${inWords(drifted.map(languageName))}` : "";
  return [`drifted${langs.length > 1 ? ` in ${drifted.join(", ")}` : ""}`,
    `This topic has drifted from its keywords${where}. It is mostly about something else`
      + `${where && " there"}, so judge it by its words and documents, and not by its name.`];
}

const doubtTag = (k) => doubtOf(k) && [" ", el("span", { class: "flag" }, doubtOf(k)[0])];

function topicRow(k, ...last) {
  const lines = sides.map(({ code, index }) =>
    el("div", {}, languageTag(code, index), el("bdi", {}, gists[index][k].join(" "))));
  return el("tr", { "data-topic": k },
    el("td", { class: "link" }, topicLink(k, String(NUMBERS[k]))),
    el("td", { class: "gist" },
      nameOf(k) !== null && el("strong", { dir: "auto" }, nameOf(k)), doubtTag(k), lines),
    last);
}
