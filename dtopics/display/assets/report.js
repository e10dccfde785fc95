// The topics: their map, their words, the word search and the pairs.

const report = JSON.parse($("data").textContent);
const { langs, pairs } = report;
// A topic goes by its place `k` among those that are shown. Readers see its number.
const NUMBERS = report.topics.map(([number]) => number);
const TOPICS = NUMBERS.map((_, k) => k);
const comparable = langs.length > 1 && !report.unaligned;
const LISTED = 8; // rows in each ranking of topics
const FOUND = 8; // words that a search shows
const GIST = 5; // words that stand for a topic
const LABEL_WEIGHT = 0.6; // a lone word says more if it is distinctive as well as frequent

/** Letter case and accents do not count in the word search. */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const sides = report.words.map((side, index) => {
  const members = TOPICS.map(() => []);
  side.topics.forEach((flat, word) => {
    for (let i = 0; i < flat.length; i += 2) members[flat[i]].push([word, flat[i + 1]]);
  });
  const shares = side.totals.map((total) => total / side.tokens);
  return { ...side, index, code: langs[index], members, shares, keys: null };
});
const allTokens = sum(sides.map((side) => side.tokens));
const shares = TOPICS.map((k) => sum(sides.map((side) => side.totals[k])) / allTokens);
const gists = sides.map((side) =>
  TOPICS.map((k) => ranked(side, k, 1).slice(0, GIST).map(([word]) => side.spellings[word])));
const LARGEST = shares.indexOf(Math.max(...shares));
let chosen = LARGEST;
let lit = null; // the topics of the word searched for

/** A topic's best [word, count] by relevance: frequency at weight 1, lift at weight 0. */
function ranked(side, k, weight) {
  return side.members[k]
    .map(([word, n]) => [word, n, Math.log(n) - (1 - weight) * Math.log(side.counts[word])])
    .sort((a, b) => b[2] - a[2] || a[0] - b[0])
    .slice(0, report.shown_words);
}

const topicLink = (k, ...text) => el("a", { href: `#topic-${NUMBERS[k]}` }, ...text);
const nameOf = (k) => report.topics[k][1];
const called = (k) => nameOf(k)
  ?? ranked(sides[0], k, LABEL_WEIGHT).slice(0, 3).map(([word]) => sides[0].spellings[word]).join(", ");
const share = (value) => percent(value, value < 0.01 ? 2 : 1);
const bar = (width, background, pale) =>
  el("i", { class: pale ? "pale" : null, style: { background, width: percent(width, 1) } });

function topicRow(k, ...last) {
  const lines = sides.map(({ code, index }) =>
    el("div", {}, languageTag(code, index), el("bdi", {}, gists[index][k].join(" "))));
  return el("tr", { "data-topic": k },
    el("td", { class: "link" }, topicLink(k, String(NUMBERS[k]))),
    el("td", { class: "gist" }, nameOf(k) !== null && el("strong", { dir: "auto" }, nameOf(k)), lines),
    last);
}

const table = (rows) => el("table", {}, el("tbody", {}, rows));

function pairEntry(place, remark) {
  const [title, ...openings] = pairs.shown[place];
  return el("div", { class: "pair" },
    el("div", { class: "heading" },
      el("strong", { dir: "auto" }, title), el("span", { class: "faint" }, remark)),
    el("div", { class: "sides" }, openings.map((text, i) =>
      el("p", {}, languageTag(langs[i], i), " ", el("bdi", {}, text || "(no text)")))));
}

function drawMap() {
  const size = Math.max(Math.min($("map").clientWidth, Math.max(innerHeight - 220, 340)), 200);
  const tip = el("div", { class: "tip", hidden: "" });
  const circles = report.map.map((place, k) => {
    const [x, y, r] = place.map((value) => value * (size - 4));
    const { side, ratio } = leaning(k), depth = Math.min(Math.log2(ratio), 1);
    const paint = `color-mix(in srgb, ${colour(side)} calc(${depth.toFixed(2)} * var(--tint)), var(--line))`;
    const word = nameOf(k) ?? sides[0].spellings[ranked(sides[0], k, LABEL_WEIGHT)[0]?.[0]] ?? "";
    const fitting = Math.min((3.1 * r) / Math.max(word.length, 4), 13);
    const text = (dy, fontSize, content) =>
      svg("text", { x, y: y + dy, style: { fontSize: `${fontSize}px` } }, content);
    const labels = fitting >= 6.5 && r >= 13
      ? [text(-3, 9, String(NUMBERS[k])), text(fitting - 3, fitting, word)]
      : r >= 6 ? [text(3, Math.min(r, 10), String(NUMBERS[k]))] : [];
    const about = [
      `Topic ${NUMBERS[k]}, ${share(shares[k])}`, nameOf(k), ...gists.map((each) => each[k].join(" ")),
    ].filter(Boolean);
    const hover = () => {
      tip.textContent = about.join("\n");
      tip.hidden = false;
      const room = $("map").clientWidth, centre = x + (room - size) / 2;
      const left = Math.max(0, Math.min(centre - tip.offsetWidth / 2, room - tip.offsetWidth));
      const top = y < size / 2 ? y + r + 8 : y - r - tip.offsetHeight - 4;
      Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
    };
    return svg("a", {
      href: `#topic-${NUMBERS[k]}`, "data-topic": k, "aria-label": about.join(". "),
      onpointerenter: hover, onpointerleave: () => (tip.hidden = true),
    }, svg("circle", { cx: x, cy: y, r, style: { fill: paint } }), labels);
  });
  const box = { width: size, height: size, viewBox: `-2 -2 ${size} ${size}` };
  put("map", svg("svg", box, circles), tip);
}

function drawFinder() {
  const asList = $("view").value === "list";
  $("list").hidden = !asList;
  $("map-view").hidden = asList;
  if (!asList) drawMap();
  else if (!$("list").firstChild) {
    const order = [...TOPICS].sort((a, b) => shares[b] - shares[a]);
    put("list", table(order.map((k) => topicRow(k, el("td", { class: "number" }, share(shares[k]))))));
  }
  markTopics();
}

function markTopics() {
  const stop = lit === null || lit.has(chosen) ? chosen : [...lit][0];
  for (const node of $("finder").querySelectorAll("[data-topic]")) {
    const k = Number(node.dataset.topic), dim = lit !== null && !lit.has(k);
    node.classList.toggle("chosen", k === chosen);
    // The topics are one stop for the Tab key, and the arrow keys go between them.
    (node.querySelector("a") ?? node).setAttribute("tabindex", k === stop ? 0 : -1);
    if (node.tagName === "TR") node.hidden = dim;
    else node.classList.toggle("dim", dim);
  }
}

function showWords() {
  const weight = Number($("relevance").value);
  put("relevance-value", weight.toFixed(1));
  put("words", sides.map((side) => {
    const best = ranked(side, chosen, weight), paint = colour(side.index);
    const longest = Math.max(...best.map(([word]) => side.counts[word]));
    const rows = best.map(([word, count]) => {
      const text = side.spellings[word], total = side.counts[word];
      const [here, overall] = [count, total].map((value) => whole(value / report.samples));
      const look = () => {
        $("query").value = text;
        search();
        $("query").scrollIntoView({ block: "nearest" });
      };
      return el("div", { class: "word", title: `${text}: ${here} of its ${overall} tokens` },
        el("button", { dir: "auto", onclick: look }, text),
        el("span", { class: "track" }, bar(total / longest, paint, true), bar(count / longest, paint)));
    });
    return el("div", {},
      languageTag(side.code, side.index),
      el("span", { class: "faint" }, ` ${share(side.shares[chosen])} of its tokens`),
      rows.length ? rows : el("p", { class: "faint" }, "No words."));
  }));
}

function showTopic() {
  const agreement = pairs.agreement[chosen];
  put("topic-name", `Topic ${NUMBERS[chosen]}: `, el("bdi", {}, called(chosen)));
  const merged = report.topics[chosen][2].filter((number) => number !== NUMBERS[chosen]);
  put("topic-facts", `${share(shares[chosen])} of all tokens`,
    agreement !== null && ` · agreement of its sides ${agreement.toFixed(2)}`,
    merged.length > 0 && ` · merged with ${merged.join(", ")}`);
  showWords();
  drawShares();
  put("bigrams", sides.map(({ bigrams }) => el("div", {}, bigrams[chosen].length
    ? bigrams[chosen].map((text) => el("span", { class: "chip", dir: "auto" }, text))
    : el("span", { class: "faint" }, "None occurs twice."))));
  put("typical", pairs.typical[chosen].map(([place, part]) =>
    pairEntry(place, `${percent(part)} this topic`)));
  markTopics();
}

function search() {
  const wanted = folded($("query").value).split(/[\s,]+/).filter(Boolean);
  const hits = wanted.flatMap((start) => {
    const found = sides.flatMap((side) => {
      side.keys ??= side.spellings.map((text, word) => folded(`\n${text}\n${side.variants[word]}\n`));
      return side.keys.flatMap((key, word) =>
        key.includes(`\n${start}`) ? [{ side, word, exact: key.includes(`\n${start}\n`) }] : []);
    });
    const count = ({ side, word }) => side.counts[word];
    const limit = Math.ceil(FOUND / wanted.length);
    return found.sort((a, b) => b.exact - a.exact || count(b) - count(a)).slice(0, limit);
  });
  lit = wanted.length ? new Set() : null;
  const anyExact = hits.some((hit) => hit.exact);
  put("found", hits.map(({ side, word, exact }) => {
    const flat = side.topics[word], chips = [];
    for (let i = 0; i < flat.length; i += 2) {
      const k = flat[i], part = flat[i + 1] / side.counts[word];
      if (i && (i > 6 || part < 0.05)) break;
      if (exact || !anyExact) lit.add(k);
      const gist = nameOf(k) ?? gists[side.index][k].slice(0, 2).join(" ");
      chips.push(el("span", { class: "chip" }, topicLink(k, `${NUMBERS[k]} ${gist}`), ` ${percent(part)}`));
    }
    if (!chips.length) chips.push(el("span", { class: "faint" }, "It is only in hidden topics."));
    return el("div", {}, languageTag(side.code, side.index), " ",
      el("strong", { dir: "auto" }, side.spellings[word]), " ", chips);
  }), wanted.length > 0 && !hits.length && el("p", { class: "faint" },
    "No word in this report starts so. It leaves out stop words and the rarest words. ",
    "Try fewer letters."));
  markTopics();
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
    "Overlap is 1 if the sides have the same topics in the same proportions, and 0 if they share ",
    "none. Pairs with a very short side are left out",
    pairs.one_sided ? `, among them ${whole(pairs.one_sided)} with an empty one.` : ".");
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
