// Filling the page, and following the reader.

/** Each step of the history keeps its topic, also where its address names a section. */
function followAddress() {
  const number = Number(/^#topic-(\d+)$/.exec(location.hash)?.[1]);
  const k = report.topics.findIndex(([, , members]) => members.includes(number));
  chosen = k >= 0 ? k : history.state?.chosen ?? (location.hash ? chosen : LARGEST);
  history.replaceState({ chosen }, "", number >= 0 ? `#topic-${NUMBERS[chosen]}` : location.href);
  showTopic();
  if (k >= 0) revealTopic();
}

function introduce() {
  const names = new Intl.DisplayNames("en", { type: "language" });
  const named = (code) => (/^[a-z]{2,3}$/i.test(code) ? names.of(code) : code);
  put("extent", counted(pairs.documents, "document"), " in ",
    new Intl.ListFormat("en").format(langs.map(named)));
  put("count", counted(TOPICS.length, "topic"));
  put("unshown", report.hidden > 0 && `The report's author has hidden ${whole(report.hidden)} more.`);
}

/** A print has no way to choose a topic, so it gets them all. */
function listAll() {
  put("all-topics", [...TOPICS].sort((a, b) => shares[b] - shares[a]).map((k) => el("div", { class: "pair" },
    el("h3", {}, `Topic ${NUMBERS[k]}: `, el("bdi", {}, called(k)), ` (${share(shares[k])})`),
    sides.map((side) => el("p", { class: "gist" }, languageTag(side.code, side.index),
      el("bdi", {}, ranked(side, k, 1).map(([word]) => side.spellings[word]).join(", ")))))));
}

function moveFocus(event) {
  const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const links = [...event.currentTarget.querySelectorAll("svg a:not(.dim), tr:not([hidden]) a")];
  if (!by || !links.length) return;
  event.preventDefault();
  links.at((links.indexOf(event.target) + by) % links.length).focus();
}

function revealTopic() {
  const { top } = $("topic").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) $("topic").scrollIntoView();
}

document.title = `${report.name} · dtopics report`;
put("name", report.name);
const sizes = [
  [report.n_pairs - pairs.one_sided, langs.length > 1 ? "pair" : "document"],
  [pairs.one_sided, "lone document"],
].filter(([n]) => n).map(([n, name]) => counted(n, name));
put("about", [
  report.model, counted(TOPICS.length, "topic"), ...sizes,
  ...langs.map((code, i) => `${short.format(pairs.tokens[i])} ${code} tokens`),
].join(" · "));
put("settings", report.settings.map(([name, value]) =>
  el("tr", {}, el("th", {}, name), el("td", {}, value))));
put("commands", report.commands.map((command) => el("pre", {},
  command.split(/ (?=--)/).flatMap((option, i) => [i > 0 && " ", el("span", {}, option)]))));
put("command-notes", report.command_notes.join(" "));
if (pairs.one_sided || langs.length < 2) put("typical-name", "Most typical documents");
if (report.unaligned) {
  put("unaligned", report.unaligned);
  $("unaligned").hidden = false;
}
if (comparable) {
  showLanguages();
} else {
  for (const id of ["languages", "languages-link", "comparable"]) $(id).hidden = true;
}
if (TOPICS.some((k) => leaning(k).ratio > 1)) {
  put("map-legend", legend([
    ...langs.map((code, i) => [`more in ${code}`, colour(i)]), ["no finding", "var(--line)"],
  ]));
}
introduce();
showFindings();
listAll();
drawFinder();
drawCharts();
followAddress();

const step = (by) => (location.hash = `topic-${NUMBERS.at((chosen + by) % NUMBERS.length)}`);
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
  if (target.closest("a")?.getAttribute("href") === `#topic-${NUMBERS[chosen]}`) revealTopic();
});
addEventListener("resize", () => {
  drawFinder();
  drawShares();
  drawCharts();
});
