// The comparisons of groups and periods: their findings, and a chart of one topic's shares.

const interval = (low, high) => (low === null ? "" : `${share(low)} to ${share(high)}`);
const comparisons = report.groups.filter((each) => each.shares);

const MOST_FINDINGS = 10;

/** The words are those of the language that the difference is from. */
function findingRow(finding) {
  const k = NUMBERS.indexOf(finding.topic), code = finding.words_in;
  return el("tr", {},
    el("td", { class: "gist" },
      topicLink(k, `${finding.topic} `, el("bdi", {}, nameOf(k) ?? finding.words)),
      langs.length > 1 && el("div", { class: "faint" },
        languageTag(code, langs.indexOf(code)), nameOf(k) && el("bdi", {}, finding.words))),
    el("td", { class: "gist" }, el("bdi", {}, finding.group)),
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
  $("groups").hidden = $("groups-link").hidden = !report.groups.length;
  const headers = (by) => ["Topic", by, "Its share", "Elsewhere"].map((text, i) =>
    el("th", { class: i > 1 ? "number" : "gist" }, text));
  put("findings", report.groups.map((each) => el("section", { class: "card" },
    el("h2", {}, "Differences by ", el("bdi", {}, each.by)),
    el("p", { class: "faint" }, [each.verdict, ...(each.notes ?? [])].join(" ")),
    each.findings?.length > 0 && el("table", {},
      el("thead", {}, el("tr", {}, headers(each.by))),
      el("tbody", {}, each.findings.slice(0, MOST_FINDINGS).map(findingRow))))));
}

/** Each group's share of the chosen topic. */
function drawShares() {
  const hosts = comparisons.map((each) => el("div", { class: each.places ? "chart" : "scroll" }));
  put("shares", comparisons.flatMap((each, i) => [
    el("h3", {}, "Share of the average document, by ", el("bdi", {}, each.by),
      each.adjusted && ", adjusted for language"),
    NUMBERS[chosen] in each.reasons && el("p", { class: "faint" },
      `No verdict, for some groups or all. ${each.reasons[NUMBERS[chosen]]}`),
    hosts[i],
  ]));
  comparisons.forEach((each, i) =>
    (each.places ? drawLine : drawBars)(hosts[i], each, each.shares[NUMBERS[chosen]]));
}

function drawBars(host, { groups }, [own, low, high]) {
  const most = Math.max(...own, ...high);
  const order = groups.map((_, group) => group).sort((a, b) => own[b] - own[a]);
  host.append(...order.map((group) => {
    const span = { left: percent(low[group] / most, 1), width: percent((high[group] - low[group]) / most, 1) };
    return el("div", { class: "group" },
      el("bdi", {}, groups[group]),
      el("span", { class: "track" },
        bar(own[group] / most, colour(0)), el("i", { class: "whisker", style: span })),
      el("span", { class: "number" }, share(own[group]), " ",
        el("span", { class: "faint" }, interval(low[group], high[group]))));
  }));
}

/** The line and its band pass over periods with few documents, which get a hollow mark. */
function drawLine(host, { by, groups, places, documents, sparse }, [own, low, high]) {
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
    const about = `${groups[group]}: ${share(own[group])} of ${counted(documents[group], "document")}`;
    const style = sparse[group] ? { fill: "transparent", stroke: paint, opacity: 0.6 } : { fill: paint };
    picture.append(svg("circle", { cx: at, cy: y(Math.min(own[group], top)), r: 2.5, style },
      svg("title", {}, about)));
    if (at - half < taken + 16 || at + half > host.clientWidth) continue;
    picture.append(svg("text", { x: at, y: y(0) + 16, "text-anchor": "middle" }, groups[group]));
    taken = at + half;
  }
}
