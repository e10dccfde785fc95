// The comparisons of groups and periods: their findings, and a chart of one topic's shares.

const interval = (low, high) => (low === null ? "" : `${share(low)} to ${share(high)}`);
const times = (ratio) => `${ratio < 10 ? ratio.toFixed(1) : whole(ratio)}×`;
const comparisons = report.groups.filter((each) => each.shares);

function findingRow(comparison, [group, topic, others]) {
  const [own, low, high] = comparison.shares[topic].map((values) => values[group]);
  const k = NUMBERS.indexOf(topic);
  return el("tr", {},
    el("td", { class: "gist" }, topicLink(k, `${topic} `, el("bdi", {}, called(k)))),
    el("td", { class: "gist" }, el("bdi", {}, comparison.groups[group])),
    el("td", { class: "number" }, share(own), el("div", { class: "faint" }, interval(low, high))),
    el("td", { class: "number" }, share(others)));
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
      el("tbody", {}, each.findings.map((row) => findingRow(each, row)))))));
}

/** Each group's share of the chosen topic. */
function drawShares() {
  const hosts = comparisons.map((each) => el("div", { class: each.places ? "chart" : "scroll" }));
  put("shares", comparisons.flatMap((each, i) =>
    [el("h3", {}, "Share of the average document, by ", el("bdi", {}, each.by)), hosts[i]]));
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

function drawLine(host, { by, groups, places, documents }, [own, low, high]) {
  const { picture, x, y } = axes(host, {
    xs: [places[0], Math.max(places.at(-1), places[0] + 1)], ys: [0, 1.06 * Math.max(...own, ...high)],
    xTicks: [], yLabel: (value) => `${+(100 * value).toFixed(2)}%`, label: `Share by ${by}`,
  });
  const point = (values) => (group) => `${x(places[group])},${y(values[group] ?? own[group])}`;
  const all = groups.map((_, group) => group), paint = colour(0);
  const outline = [...all.map(point(high)), ...all.map(point(low)).reverse()];
  picture.append(
    svg("polygon", { points: outline.join(" "), style: { fill: paint, opacity: 0.18 } }),
    svg("polyline", { class: "curve", points: all.map(point(own)).join(" "), style: { stroke: paint } }));
  let taken = -Infinity;
  for (const group of all) {
    const at = x(places[group]), half = 3.5 * groups[group].length;
    const about = `${groups[group]}: ${share(own[group])} of ${counted(documents[group], "document")}`;
    picture.append(svg("circle", { cx: at, cy: y(own[group]), r: 2.5, style: { fill: paint } },
      svg("title", {}, about)));
    if (at - half < taken + 16 || at + half > host.clientWidth) continue;
    picture.append(svg("text", { x: at, y: y(0) + 16, "text-anchor": "middle" }, groups[group]));
    taken = at + half;
  }
}
