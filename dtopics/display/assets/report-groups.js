// The comparisons of groups and periods: their findings, and a chart of one topic's shares.

const MOST_FINDINGS = 10;
const OPEN_GROUPS = 10; // in a chart, before the reader asks for more
// A share says little if it rests on fewer documents, or has a wider interval.
const LEAST_DOCUMENTS = 3, WIDEST_INTERVAL = 0.5;
const interval = (low, high) => (low === null ? "" : `${share(low)} to ${share(high)}`);
const groupName = (by, name) => (by === "language" ? languageName(name) : name);

/** The words are those of the language that the difference is from. */
function findingRow(by, finding) {
  const k = NUMBERS.indexOf(finding.topic), code = finding.words_in;
  return el("tr", {},
    el("td", { class: "gist" },
      topicLink(k, `${finding.topic} `, el("bdi", {}, nameOf(k) ?? finding.words)), doubtTag(k),
      langs.length > 1 && el("span", { class: "faint" }, " ",
        languageTag(code, langs.indexOf(code)), nameOf(k) && el("bdi", {}, finding.words))),
    el("td", {}, el("bdi", {}, groupName(by, finding.group)),
      el("div", { class: "faint count" }, counted(finding.documents, "document"))),
    el("td", { class: "number" }, share(finding.share),
      el("div", { class: "faint" }, interval(finding.low, finding.high))),
    el("td", { class: "number" }, share(finding.others)));
}

/** The language that a topic was found to be larger in, and how many times. */
function leaning(k) {
  const findings = report.groups.find((each) => each.by === "language")?.findings ?? [];
  const found = findings.find(({ topic }) => topic === NUMBERS[k]);
  if (!found) return { side: 0, ratio: 1 };
  const ratio = found.share / found.others;
  if (ratio > 1) return { side: langs.indexOf(found.group), ratio };
  const others = found.against.split(",");
  return { side: langs.indexOf(others[0]), ratio: others.length > 1 ? 1 : 1 / ratio };
}

function showFindings() {
  $("groups").hidden = $("groups-link").hidden = $("shares-link").hidden = !report.groups.length;
  const headers = (by) => ["Topic", by, "Its share", "Elsewhere"].map((text, i) =>
    el("th", { class: i > 1 ? "number" : i ? null : "gist" }, el("bdi", {}, text)));
  put("findings", report.groups.map(({ by, verdict, notes, findings }) => el("section", { class: "card" },
    el("h2", {}, "Differences by ", el("bdi", {}, by)),
    el("p", {}, verdict[0]),
    el("p", { class: "faint" }, [...verdict.slice(1), ...notes].join(" ")),
    findings.length > 0 && el("table", {},
      el("thead", {}, el("tr", {}, headers(by))),
      el("tbody", {}, findings.slice(0, MOST_FINDINGS).map((each) => findingRow(by, each)))))));
  const others = report.not_compared.flatMap((name, i) => [i > 0 && ", ", el("bdi", {}, name)]);
  put("not-compared", others.length > 0 && ["This report does not compare the documents by ", ...others, "."]);
}

/** Each group's share of the chosen topic. */
function drawShares() {
  put("shares");
  for (const each of report.groups) {
    const host = el("div"), reason = each.reasons[NUMBERS[chosen]], size = each.groups.length;
    fill($("shares"), {}, [
      el("h3", {}, "Share of the average document, by ", el("bdi", {}, each.by),
        each.adjusted && ", adjusted for language"),
      reason && el("p", { class: "faint" }, `No verdict, for some groups or all. ${reason}`),
      size < each.n_groups && el("p", { class: "faint" },
        `These are the ${whole(size)} groups with the most documents, of ${whole(each.n_groups)}.`),
      host,
    ]);
    (each.places ? drawTimeline : drawBars)(host, each, each.shares[NUMBERS[chosen]]);
  }
}

/** One group's bar, which a share of `most` would fill. */
function groupRow({ by, groups, documents }, values, group, most, isUnsure) {
  const [own, low, high] = values.map((each) => each[group]);
  const part = (value) => Math.min(value / most, 1) || 0;
  const span = { left: percent(part(low), 1), width: percent(part(high) - part(low), 1) };
  return el("div", { class: "group" },
    el("span", {}, el("bdi", {}, groupName(by, groups[group])), " ",
      el("span", { class: "faint count" }, counted(documents[group], "document"))),
    el("span", { class: "track" },
      bar(part(own), colour(0), isUnsure), el("i", { class: "whisker", style: span })),
    el("span", { class: "number" }, share(own), " ", el("span", { class: "faint" }, interval(low, high))));
}

/** Groups with little evidence come last, or one odd document would lead the chart. */
function drawBars(host, comparison, values) {
  const { groups, documents, sparse } = comparison, [own, low, high] = values;
  const all = groups.map((_, group) => group);
  const isUnsure = (group) => sparse[group] || documents[group] < LEAST_DOCUMENTS
    || low[group] === null || high[group] - low[group] > WIDEST_INTERVAL;
  const sure = all.filter((group) => !isUnsure(group)).sort((a, b) => own[b] - own[a]);
  const unsure = all.filter(isUnsure).sort((a, b) => documents[b] - documents[a] || own[b] - own[a]);
  const highest = (of) => Math.max(...(sure.length ? sure : all).map((group) => of[group] ?? own[group]));
  const most = Math.min(highest(high), 2 * highest(own));
  const rows = [...sure, ...unsure].map((group) => [
    group === unsure[0] && el("p", { class: "faint unsure" },
      "These have too few documents, or too few sources, for their shares to be relied on:"),
    groupRow(comparison, values, group, most, isUnsure(group)),
  ]);
  const rest = rows.length > OPEN_GROUPS + 2 ? rows.splice(OPEN_GROUPS) : [];
  fill(host, {}, [rows.flat(),
    rest.length > 0 && el("details", {}, el("summary", {}, `${whole(rest.length)} more groups`), rest.flat())]);
}

/** A line on which a finger, the mouse or the arrow keys choose a period, and a list of them all. */
function drawTimeline(host, comparison, values) {
  const { by, groups, places, documents, sparse } = comparison, [own, low, high] = values;
  const last = groups.length - 1;
  const chart = el("div", {
    class: "chart timeline", tabindex: 0, role: "slider", "aria-label": `Share by ${by}`,
    "aria-valuemin": 0, "aria-valuemax": last,
  });
  const reading = el("p", { class: "reading" }), list = el("details", {}, el("summary", {}, "All values"));
  host.append(chart, reading, el("p", { class: "faint" },
    "Point at the line, or use the arrow keys on it.",
    sparse.includes(true) && " A hollow mark rests on few documents."), list);
  const { picture, x, y, top } = drawLine(chart, comparison, values);
  list.append(...groups.map((_, group) => groupRow(comparison, values, group, top, sparse[group])));
  const cursor = picture.appendChild(svg("line", { class: "cursor", y1: y(top), y2: y(0) }));

  function choose(wanted) {
    // Kept with the comparison, so that the reader can follow one period through the topics.
    const group = (comparison.period = Math.max(0, Math.min(wanted, last)));
    const range = low[group] === null ? "" : ` (${interval(low[group], high[group])})`;
    reading.replaceChildren(el("strong", {}, el("bdi", {}, groups[group]), `: ${share(own[group])}`),
      `${range}, in ${counted(documents[group], "document")}`);
    fill(cursor, { x1: x(places[group]), x2: x(places[group]) }, []);
    fill(chart, { "aria-valuenow": group, "aria-valuetext": reading.textContent }, []);
  }

  function point({ clientX }) {
    const away = places.map((place) => Math.abs(picture.getBoundingClientRect().left + x(place) - clientX));
    choose(away.indexOf(Math.min(...away)));
  }

  function press(event) {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -last, End: last }[event.key];
    if (!steps || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(comparison.period + steps);
  }

  fill(chart, { onpointerdown: point, onpointermove: point, onkeydown: press }, []);
  choose(comparison.period ?? sparse.lastIndexOf(false));
}

/** The line and its band pass over periods with few documents, which get a hollow mark. */
function drawLine(host, { by, groups, places, sparse }, [own, low, high]) {
  const all = groups.map((_, group) => group), solid = all.filter((group) => !sparse[group]);
  const highest = (values) => Math.max(...solid.map((group) => values[group] ?? own[group]));
  const top = Math.min(highest(high), 1.5 * highest(own));
  const { picture, x, y } = axes(host, {
    xs: [places[0], Math.max(places.at(-1), places[0] + 1)], ys: [0, 1.06 * top],
    xTicks: [], yLabel: (value) => `${+(100 * value).toFixed(2)}%`, label: `Share by ${by}`,
  });
  const point = (values) => (group) => `${x(places[group])},${y(Math.min(values[group] ?? own[group], top))}`;
  const paint = colour(0);
  const outline = [...solid.map(point(high)), ...solid.map(point(low)).reverse()];
  picture.append(
    svg("polygon", { points: outline.join(" "), style: { fill: paint, opacity: 0.18 } }),
    svg("polyline", { class: "curve", points: solid.map(point(own)).join(" "), style: { stroke: paint } }));
  let taken = -Infinity;
  for (const group of all) {
    const at = x(places[group]), half = 3.5 * groups[group].length;
    const style = sparse[group] ? { fill: "transparent", stroke: paint, opacity: 0.6 } : { fill: paint };
    picture.append(svg("circle", { cx: at, cy: y(Math.min(own[group], top)), r: 2.5, style }));
    if (at - half < taken + 16 || at + half > host.clientWidth) continue;
    picture.append(svg("text", { x: at, y: y(0) + 16, "text-anchor": "middle" }, groups[group]));
    taken = at + half;
  }
  return { picture, x, y, top };
}
