// The search, for words, phrases, and the topics' names and numbers.

const FOUND = 8; // words that a search shows, and as many names and phrases

// The marks that writers may leave out: accents, the vowel points of Hebrew and Arabic, the nukta,
// and what is not seen. Others, such as the vowel signs of Hindi and Thai, make another word.
const OPTIONAL = /[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u093c\p{Cf}]/gu;
const ALIKE = {
  ß: "ss", œ: "oe", æ: "ae", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ",
  "״": "", '"': "", // either one, or none, marks a Hebrew acronym
  "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0629": "\u0647", "\u0671": "\u0627",
  "\u0901": "\u0902",
};
const HAS_ALIKE = new RegExp(`[${Object.keys(ALIKE).join("")}]`, "g");

const lowered = (text) => text.replace(/[’‘ʼʻ`´′＇׳]/g, "'").normalize("NFKC").toLowerCase();
/** What the ways of typing one word have in common. */
const folded = (text) => lowered(text).normalize("NFD").replace(OPTIONAL, "")
  .replace(HAS_ALIKE, (letter) => ALIKE[letter]).normalize("NFC");
const wordsOf = (text) =>
  [...WORDS.segment(text)].filter((each) => each.isWordLike).map(({ segment }) => segment);
const spellingsOf = (side, word) =>
  [side.spellings[word], ...side.variants[word].split("\n")].filter(Boolean);

/** The words that start so, the closest first: as typed, then but for accents, then longer ones. */
function lookUp(text) {
  const start = `\n${folded(text)}`;
  return sides.flatMap((side) => {
    side.keys ??= side.spellings.map((usual, word) => folded(`\n${usual}\n${side.variants[word]}\n`));
    return side.keys.flatMap((key, word) => {
      if (!key.includes(start)) return [];
      const exact = key.includes(`${start}\n`);
      const asTyped = exact && spellingsOf(side, word).some((each) => lowered(each) === text);
      return [{ side, word, exact, rank: exact + asTyped, count: side.counts[word] }];
    });
  }).sort((a, b) => b.rank - a.rank || b.count - a.count);
}

/** Lists of hits: one for a word, or one for each part of what training would have cut in parts. */
function findWord(text) {
  const hits = lookUp(text);
  if (hits.length) return [hits];
  // As in états-unis, in l'église and king's, and where a script has no spaces.
  const words = wordsOf(text), parts = words.length === 1 && words[0] === text ? text.split(/['.:_]/) : words;
  if (parts.length === 1 && parts[0] === text) return [];
  return parts.flatMap((part, i) => {
    // Only the last part can be unfinished, and after an apostrophe it may be a mere ending.
    const isOpen = i === parts.length - 1 && (i === 0 || part.length > 2);
    return (part ? findWord(part) : []).map((own) => own.filter((hit) => hit.exact || isOpen));
  }).filter((own) => own.length);
}

/** For names and phrases, in which hyphens and apostrophes only part the words. */
const phraseKey = (text) => ` ${folded(text).replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim()}`;
let phrases = null;

function findPhrases(query) {
  phrases ??= sides.flatMap((side) => {
    const topicsOf = new Map();
    side.bigrams.forEach((own, k) => own.forEach((text) => topicsOf.set(text, [...topicsOf.get(text) ?? [], k])));
    return [...topicsOf].map(([text, topics]) => ({ side, text, topics, key: phraseKey(text) }));
  });
  const wanted = phraseKey(query);
  return wanted.includes(" ", 1) ? phrases.filter(({ key }) => key.includes(wanted)) : [];
}

function findTopics(query) {
  const number = Number(/^(?:topic\s*|#)?(\d+)$/.exec(query)?.[1]);
  // Chinese and Thai names have no spaces before their words.
  const keyOf = (text) => phraseKey(wordsOf(text).join(" "));
  const wanted = keyOf(query).match(/ \S+/g) ?? [];
  return TOPICS.filter((k) => report.topics[k][2].includes(number) || (nameOf(k) !== null
    && wanted.length > 0 && wanted.every((start) => keyOf(nameOf(k)).includes(start))));
}

function topicChip(k, side, remark) {
  const gist = nameOf(k) ?? (side ? gists[side.index][k].slice(0, 2).join(" ") : called(k));
  return el("span", { class: "chip" }, topicLink(k, `${NUMBERS[k]} `, el("bdi", {}, gist)), remark);
}

const hitRow = (side, text, chips) => el("div", {},
  languageTag(side.code, side.index), " ", el("strong", { dir: "auto" }, text), " ", chips);

/** A word's main topics, each with its share of the word. */
function topicsOfWord({ side, word }) {
  const flat = side.topics[word], found = [];
  for (let i = 0; i < Math.min(flat.length, 8); i += 2) found.push([flat[i], flat[i + 1] / side.counts[word]]);
  return found.filter(([, part], i) => !i || part >= 0.05);
}

function search() {
  const query = lowered($("query").value).replace(/\s+/g, " ").trim();
  lit = folded(query) ? new Set() : null;
  if (lit) showFound(query);
  else put("found");
  markTopics();
}

function showFound(query) {
  const typed = query.split(/[ ,،、]+/).filter(folded);
  // The tokens of a pretokenized text can have spaces.
  const asOne = typed.length > 1 ? lookUp(query) : [];
  const byWord = asOne.length ? [[asOne]] : typed.map(findWord), lists = byWord.flat();
  const topics = findTopics(query), inPhrases = findPhrases(query).slice(0, FOUND);
  for (const k of [...topics, ...inPhrases.flatMap((each) => each.topics)]) lit.add(k);
  const rows = lists.flatMap((hits) => hits.slice(0, Math.ceil(FOUND / lists.length)).map((hit) => {
    const own = topicsOfWord(hit), { side, word } = hit;
    if (hit.exact || !hits[0].exact) for (const [k] of own) lit.add(k);
    return hitRow(side, side.spellings[word], own.length
      ? own.map(([k, part]) => topicChip(k, side, ` ${percent(part)}`))
      : el("span", { class: "faint" }, "It is only in hidden topics."));
  }));
  const missed = topics.length || inPhrases.length ? [] : typed.filter((_, i) => byWord[i]?.length === 0);
  put("found",
    missed.length > 0 && el("p", { class: "faint" }, "No word in this report starts with ",
      missed.flatMap((text, i) => [i > 0 && " or ", el("bdi", {}, `“${text}”`)]),
      ". It leaves out the commonest words, such as “the”, and the rarest. Try fewer letters."),
    topics.length > 0 && el("div", { class: "named" }, el("span", { class: "faint" }, "Topics "),
      topics.slice(0, FOUND).map((k) => topicChip(k)),
      topics.length > FOUND && el("span", { class: "faint" }, `and ${whole(topics.length - FOUND)} more`)),
    inPhrases.map(({ side, text, topics: own }) => hitRow(side, text, own.slice(0, 4).map((k) => topicChip(k, side)))),
    rows);
}
