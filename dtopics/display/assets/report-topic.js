// The chosen topic: its name, its words and its phrases.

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
        $("found").focus(); // and not the field, for which a phone would open its keyboard
      };
      return el("div", { class: "word", dir: side.dir, title: `${text}: ${here} of its ${overall} tokens` },
        el("button", { dir: "auto", onclick: look }, text),
        el("span", { class: "track" }, bar(total / longest, paint, true), bar(count / longest, paint)));
    });
    return el("div", {},
      langs.length > 1 && el("p", { class: `share-of-language ${side.dir}` }, languageTag(side.code, side.index),
        el("span", { class: "faint" }, ` ${share(side.shares[chosen])}`)),
      rows.length ? rows : el("p", { class: "faint" }, "No words."));
  }));
}

function showKeywords() {
  const doubt = doubtOf(chosen);
  put("doubt", doubt?.[1]).hidden = !doubt;
  put("keywords", (report.keywords[NUMBERS[chosen]]?.words ?? []).map(([code, words, count]) =>
    el("p", { class: "faint" }, `Defined in advance by the ${languageName(code)} keywords `,
      el("bdi", {}, words.join(", ")), count > words.length && ` and ${whole(count - words.length)} more`)));
}

function showTopic() {
  const agreement = pairs.agreement[chosen];
  $("details").hidden = false;
  put("topic-name", `Topic ${NUMBERS[chosen]}: `, el("bdi", {}, called(chosen)));
  const merged = report.topics[chosen][2].filter((number) => number !== NUMBERS[chosen]);
  put("topic-facts", `${share(shares[chosen])} of all tokens`,
    agreement !== null && ` · agreement between languages ${agreement.toFixed(2)}`,
    merged.length > 0 && ` · merged with ${merged.join(", ")}`);
  showKeywords();
  showWords();
  put("bigrams", sides.map(({ bigrams, code, index }) => el("div", {},
    langs.length > 1 && languageTag(code, index),
    bigrams[chosen].length
      ? bigrams[chosen].map((text) => el("span", { class: "chip", dir: "auto" }, text))
      : el("span", { class: "faint" }, "None occurs twice."))));
  showQuotes();
  drawShares();
}

/** In place of a topic, for an address that names one which the report does not have. */
function showMissing(number) {
  $("details").hidden = true;
  put("topic-name", number < report.n_topics ? `Topic ${number} is hidden` : `There is no topic ${number}`);
  put("topic-facts", number < report.n_topics
    ? "The report's author has left it out."
    : `The topics are numbered from 0 to ${report.n_topics - 1}.`,
  " Choose another from the map or the list.");
}
