
// A run's top words, and their filter.

let earlierTopics = null; // the previous top words, to mark the words that are new

// Accents, and the optional vowel points of Hebrew and Arabic. Other marks, such as Hindi's vowel
// signs, tell words apart.
const OPTIONAL_MARKS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]/g;
// What Unicode does not split into a plain letter and a mark.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "’": "'" };

/** A text as one might type it in a hurry. */
const plain = (text) => text.normalize("NFKD").toLowerCase().replace(OPTIONAL_MARKS, "")
  .normalize("NFC").replace(/./gu, (sign) => PLAIN[sign] ?? sign);

/** The topics whose number is in the query, and those that have all of its words. */
function matchingTopics(words, query) {
  const terms = plain(query).split(/[\s,]+/).filter(Boolean);
  const numbers = terms.filter((term) => /^\d+$/.test(term)).map(Number);
  return [...words[0].keys()].filter((k) => {
    const text = plain(words.map((side) => side[k]).join(" "));
    // A number is matched whole, or 1 would also find every topic with a year in it.
    const has = (term) => (/^\d+$/.test(term) ? text.split(" ") : text).includes(term);
    return numbers.includes(k) || terms.every(has);
  });
}

function showTopics({ id, topics, langs, n_topics }) {
  if (!topics) {
    put("topics-when");
    put("matches");
    put("topics", el("p", { class: "faint" }, "Waiting for the first words."));
    return;
  }
  if (earlierTopics?.id !== id) earlierTopics = { id, before: null, now: topics };
  if (earlierTopics.now.sweep !== topics.sweep) {
    const hasGoneBack = topics.sweep < earlierTopics.now.sweep;
    earlierTopics = { id, before: hasGoneBack ? null : earlierTopics.now, now: topics };
  }
  const { before } = earlierTopics, shown = topics.words[0].length;
  put("topics-when", `after sweep ${whole(topics.sweep)}`,
    shown < n_topics && `, the first ${whole(shown)}`,
    before && `; marked words are new since sweep ${whole(before.sweep)}`);
  const query = $("filter").value.trim(), found = matchingTopics(topics.words, query);
  update("matches", query !== "" && (found.length
    ? `${whole(found.length)} of ${counted(shown, "topic")}`
    : ["No topic here has “", el("bdi", {}, query), "” as its number or among its top words."]));
  const cell = (side, k) => {
    const old = before?.words[side][k].split(" ");
    const mark = (word) => (old && !old.includes(word) ? el("mark", {}, word) : word);
    const words = topics.words[side][k].split(" ").flatMap((word) => [mark(word), " "]);
    return el("td", { dir: "auto" }, words);
  };
  const rows = found.map((k) =>
    el("tr", {}, el("td", {}, String(k)), langs.map((_, side) => cell(side, k))));
  const head = el("tr", {}, el("th"), langs.map((code, i) => el("th", {}, languageTag(code, i))));
  put("topics", rows.length > 0 && el("table", {}, el("thead", {}, head), el("tbody", {}, rows)));
}
