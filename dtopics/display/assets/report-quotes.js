// The chosen topic's typical documents, each at its passage, with a way to read on.

const OPEN_QUOTES = langs.length > 1 ? 2 : 3; // in each language, before the reader asks for more

/** A text in which the words that have one of these keys are marked. */
function marked(text, keys) {
  return segments(WORDS, text).map((piece) => {
    const key = folded(piece), found = [key, ...key.split("'")].some((each) => keys.has(each));
    return found ? el("mark", {}, piece) : piece;
  });
}

function quotation(side, keys, { title, values, share: part, text: [before, passage, after], cut }) {
  const body = el("blockquote", { dir: side.dir, lang: side.code, tabindex: -1 });
  const more = Boolean(before || after);
  const toggle = more && el("button", { class: "more", onclick: () => show(!body.classList.contains("open"), true) });
  const note = el("span", { class: "faint" }, " The report has only this part of the document.");

  function show(isOpen, isAsked) {
    const own = el("span", { class: "passage" }, marked(isOpen ? passage : passage.trim(), keys));
    const [opens, ends] = isOpen ? cut : [cut[0] || before, cut[1] || after];
    body.replaceChildren(opens ? "… " : "", ...(isOpen ? marked(before, keys) : []), own,
      ...(isOpen ? marked(after, keys) : []), ends ? " …" : "");
    body.classList.toggle("open", isOpen);
    note.hidden = !cut.includes(true) || (more && !isOpen);
    if (more) {
      toggle.textContent = isOpen ? "Show less" : "Read on";
      toggle.setAttribute("aria-expanded", isOpen);
    }
    // The reader's place stays in view, though text comes or goes before it.
    if (isAsked) (isOpen ? own : toggle).scrollIntoView({ block: "nearest" });
    if (isAsked && isOpen) body.focus({ preventScroll: true });
  }

  show(false, false);
  return el("article", { class: "quote" },
    el("div", { class: "heading" },
      el("strong", { dir: "auto" }, title),
      el("span", { class: "faint" }, `${part < 0.005 ? "under 1%" : percent(part)} this topic`)),
    el("dl", { class: "faint" }, report.quotes.columns.map((name, i) => values[i] !== "" &&
      el("div", {}, el("dt", {}, el("bdi", {}, name)), el("dd", {}, el("bdi", {}, values[i]))))),
    body, toggle, note);
}

function showQuotes() {
  put("typical", sides.map((side) => {
    const found = report.quotes.typical[side.index][chosen], name = languageName(side.code);
    const words = [1, LABEL_WEIGHT].flatMap((weight) => ranked(side, chosen, weight));
    const keys = new Set(words.flatMap(([word]) => spellingsOf(side, word)).map(folded));
    const quotes = (found ?? []).map((each) => quotation(side, keys, each));
    const rest = quotes.slice(OPEN_QUOTES);
    return el("div", { "data-lang": side.code },
      langs.length > 1 && el("h4", { style: { color: colour(side.index) } }, name),
      quotes.slice(0, OPEN_QUOTES),
      rest.length > 0 && el("details", {},
        el("summary", {}, `${rest.length} more${langs.length > 1 ? ` in ${name}` : ""}`), rest),
      !quotes.length && el("p", { class: "faint" }, found
        ? "No document has this topic."
        : "With so many topics, the report has room only for each one's main languages."));
  }));
}
