// Filling the page, and following the reader.

const MOST_COUPLES = 10; // that a warning names, which is all those of five languages
let isStepping = false;

/** Each step of the history keeps its topic, also where its address names a section. */
function followAddress() {
  const number = Number(/^#topic-(\d+)$/.exec(location.hash)?.[1]), before = chosen;
  const k = report.topics.findIndex(([, , members]) => members.includes(number));
  if (number >= 0) chosen = k >= 0 ? k : null;
  else chosen = history.state?.chosen ?? (location.hash ? chosen : null) ?? LARGEST;
  history.replaceState({ chosen }, "", k >= 0 ? `#topic-${NUMBERS[k]}` : location.href);
  if (chosen === null) showMissing(number);
  // A link within the page must not close what the reader has opened.
  else if (chosen !== before || !$("topic-name").firstChild) showTopic();
  markTopics();
  if (number >= 0) revealTopic();
}

function introduce() {
  put("extent", counted(pairs.documents, "document"), " in ", inWords(langs.map(languageName)));
  put("count", counted(TOPICS.length, "topic"));
  put("unshown", report.hidden > 0 && `The report's author has hidden ${whole(report.hidden)} more.`);
  put("about", [
    counted(TOPICS.length, "topic"), counted(pairs.documents, "document"),
    pairs.paired > 0 && counted(pairs.paired, "pair"),
    langs.length > 1 && counted(langs.length, "language"),
  ].filter(Boolean).flatMap((fact, i) => [i > 0 && " · ", el("span", {}, fact)]));
}

/** Of the couples of languages whose topics failed the test of alignment, or could not be tested. */
function warnOfUnaligned() {
  const couples = (state) => {
    const found = report.unaligned.filter(([, , aligned]) => aligned === state)
      .map(([a, b]) => `${languageName(a)} and ${languageName(b)}`);
    const more = found.splice(MOST_COUPLES).length;
    return found.join("; ") + (more ? `; and ${more} more couples of languages` : "");
  };
  put("unaligned",
    el("strong", {}, "One topic may stand for different subjects in different languages. "),
    couples(false) && `A test found that the topics do not match between ${couples(false)}. `,
    couples(null) && `There is too little evidence that the topics match between ${couples(null)}. `,
    "Judge a topic in each language by its own words and documents, and do not compare its shares ",
    "between those languages.").hidden = false;
}

/** A print has no way to choose a topic, so it gets them all. */
function listAll() {
  put("all-topics", [...TOPICS].sort((a, b) => shares[b] - shares[a]).map((k) => el("div", { class: "pair" },
    el("h3", {}, `Topic ${NUMBERS[k]}: `, el("bdi", {}, called(k)), ` (${share(shares[k])})`),
    doubtOf(k) && el("p", { class: "warning" }, doubtOf(k)[1]),
    sides.map((side) => el("p", { class: "gist" }, languageTag(side.code, side.index),
      el("bdi", {}, bestWords(side, k, 1).join(", ")))))));
}

function moveFocus(event) {
  const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const links = [...event.currentTarget.querySelectorAll("svg a:not(.dim), tr:not([hidden]) a")];
  if (!by || !links.length) return;
  event.preventDefault();
  links.at((links.indexOf(event.target) + by) % links.length).focus();
}

/** The focus goes where the eye does, but stays on a button that steps through the topics. */
function revealTopic() {
  if (!isStepping) $("topic").focus({ preventScroll: true });
  isStepping = false;
  const { top } = $("topic").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) $("topic").scrollIntoView();
}

document.title = `${report.name} · dtopics report`;
put("name", report.name);
put("settings", report.settings.map(([name, value]) =>
  el("tr", {}, el("th", {}, name), el("td", {}, value))));
put("commands", report.commands.map((command) => el("pre", {},
  command.split(/ (?=--)/).flatMap((option, i) => [i > 0 && " ", el("span", {}, option)]))));
put("command-notes", report.command_notes.join(" "));
put("quoted", [report.quotes.extent, ...report.left_out].join(" "));
$("documents").hidden = $("documents-link").hidden = !report.quotes.typical.flat().some(Boolean);
$("openings-only").hidden = report.quotes.whole_texts;
$("language-shares").hidden = langs.length < 2;
$("explore").classList.toggle("many-languages", langs.length > 2);
if (report.unaligned.length) warnOfUnaligned();
if (langs.length > 1 && !report.unaligned.length) {
  showLanguages();
} else {
  for (const id of ["languages", "languages-link", "comparable"]) $(id).hidden = true;
}
if (TOPICS.some((k) => leaning(k).ratio > 1)) {
  put("map-legend", legend([
    ...langs.map((code, i) => [`more in ${languageName(code)}`, colour(i)]), ["no finding", "var(--line)"],
  ]));
}
introduce();
showFindings();
listAll();
drawFinder();
drawCharts();
followAddress();

function step(by) {
  const address = `#topic-${NUMBERS.at(chosen === null ? Math.min(by, 0) : (chosen + by) % NUMBERS.length)}`;
  isStepping = address !== location.hash;
  location.hash = address;
}

$("previous").addEventListener("click", () => step(-1));
$("next").addEventListener("click", () => step(1));
$("relevance").addEventListener("input", showWords);
$("query").addEventListener("input", search);
$("measure").addEventListener("change", showLeast);
$("view").addEventListener("change", drawFinder);
for (const id of ["map", "list"]) $(id).addEventListener("keydown", moveFocus);
addEventListener("hashchange", followAddress);
// A link to the topic that is already chosen changes no address.
addEventListener("click", ({ target }) => {
  if (target.closest("a")?.getAttribute("href") === location.hash && /^#topic-\d/.test(location.hash)) revealTopic();
});
// A phone changes the height whenever its bars or its keyboard move, and drawing would lose the focus.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === drawnWidth) return;
  drawnWidth = innerWidth;
  drawFinder();
  if (chosen !== null) drawShares();
  drawCharts();
});
