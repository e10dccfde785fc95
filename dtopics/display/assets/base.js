"use strict";
// Elements and charts for both pages. Strings only ever become text nodes, never markup.

const $ = (id) => document.getElementById(id);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const whole = (value) => Math.round(value).toLocaleString("en");
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const colour = (index) => `var(--c${index % 6})`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => (child ?? false) !== false));
  return node;
}

function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function put(id, ...children) {
  $(id).replaceChildren();
  return fill($(id), {}, children);
}

/** As `put`, but nodes that stay are kept, so focus, clicks and selections survive.
 * The items of a list that grows need an `id` each. Listeners are not carried over. */
function update(id, ...children) {
  patchChildren($(id), el("div", {}, ...children));
  return $(id);
}

function patchChildren(old, wanted) {
  const ids = new Set([...wanted.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  let next = old.firstChild;
  for (const child of [...wanted.childNodes]) {
    if (next?.nodeName === child.nodeName && next.id === child.id) {
      if (!next.isEqualNode(child)) patch(next, child);
      next = next.nextSibling;
    } else old.insertBefore(child, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

function patch(old, wanted) {
  if (old.nodeType === Node.TEXT_NODE) {
    old.data = wanted.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (name === "style") old.style.cssText = value; // the page's policy refuses the attribute
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, wanted);
}

function languageTag(code, index) {
  return el("span", { class: "lang", style: { color: colour(index) } }, code);
}

function legend(items) {
  return items.map(([name, background]) =>
    el("span", {}, el("i", { class: "swatch", style: { background } }), name));
}

/** A few round numbers from `low` to `high`, at least `least` apart. */
function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((each) => each >= rough);
  const values = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) values.push(i * step);
  return values;
}

/** Empty axes as wide as `host`, with the scales of both. */
function axes(host, { xs, ys, xTicks, yLabel, label }) {
  const width = Math.max(host.clientWidth, 200), height = 150;
  const left = 44, right = 14, top = 8, bottom = 20;
  const x = (value) => left + ((value - xs[0]) / (xs[1] - xs[0])) * (width - left - right);
  const y = (value) => top + ((ys[1] - value) / (ys[1] - ys[0])) * (height - top - bottom);
  const picture = svg("svg", { width, height, role: "img", "aria-label": label });
  for (const value of ticks(...ys, 4)) {
    picture.append(
      svg("line", { class: "rule", x1: left, x2: width - right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, yLabel(value)));
  }
  for (const value of xTicks) {
    const place = { x: x(value), y: height - 4, "text-anchor": "middle" };
    picture.append(svg("text", place, short.format(value)));
  }
  host.replaceChildren(picture);
  return { picture, x, y };
}

/** Curves over the sweeps. Each of `series` is [name, colour, column of `history`].
 * Rows without a value are passed over, and those after the sweep `done` are drawn faintly. */
function sweepChart(host, history, sweeps, series, { format, zero = false, label, done }) {
  const rows = history.filter((row) => series.every(([, , key]) => Number.isFinite(row[key])));
  const values = series.flatMap(([, , column]) => rows.map((row) => row[column]));
  if (!values.length) {
    const why = history.length ? "No sweep has measured it." : "Waiting for the first sweep.";
    host.replaceChildren(el("p", { class: "faint" }, why));
    return;
  }
  const low = zero ? 0 : Math.min(...values), high = Math.max(...values);
  const margin = 0.06 * (high - low) || 0.1;
  const { picture, x, y } = axes(host, {
    xs: [0, sweeps], ys: [zero ? 0 : low - margin, high + margin], label,
    xTicks: ticks(0, sweeps, 5, 1), yLabel: (value) => format(value, false),
  });
  const last = rows.findLastIndex((row) => row.sweep <= done);
  for (const [, stroke, column] of series) {
    const points = rows.map((row) => [x(row.sweep).toFixed(1), y(row[column]).toFixed(1)]);
    const curve = (kind, part) =>
      svg("polyline", { class: kind, points: part.join(" "), style: { stroke } });
    if (last < rows.length - 1) picture.append(curve("curve lost", points.slice(Math.max(last, 0))));
    if (last < 0) continue;
    const [cx, cy] = points[last];
    picture.append(curve("curve", points.slice(0, last + 1)),
      svg("circle", { cx, cy, r: 3, style: { fill: stroke } }));
  }
  const tip = host.appendChild(el("div", { class: "tip", hidden: "" }));
  picture.addEventListener("pointerleave", () => (tip.hidden = true));
  picture.addEventListener("pointermove", (event) => {
    const at = event.clientX - picture.getBoundingClientRect().left;
    const away = (row) => Math.abs(x(row.sweep) - at);
    const row = rows.reduce((best, each) => (away(each) < away(best) ? each : best));
    const lines = series.map(([name, , column]) => `${name} ${format(row[column], true)}`);
    tip.textContent = [`sweep ${whole(row.sweep)}`, ...lines].join("\n");
    tip.hidden = false;
    const before = at - tip.offsetWidth - 12;
    Object.assign(tip.style, { top: "8px", left: `${before > 0 ? before : at + 12}px` });
  });
}

function convergenceCharts(rows, sweeps, langs, done = Infinity) {
  const series = langs.map((code, i) => [code, colour(i), `log_likelihood_${code}`]);
  put("likelihood-legend", legend(series));
  sweepChart($("likelihood"), rows, sweeps, series, {
    label: "Log-likelihood per token by sweep", done,
    format: (value, exact) => (exact ? value.toFixed(3) : String(+value.toFixed(3))),
  });
  sweepChart($("moved"), rows, sweeps, [["moved", colour(5), "moved"]], {
    label: "Share of segments moved by sweep", zero: true, done,
    format: (value, exact) => (exact ? percent(value, 1) : `${+(100 * value).toFixed(2)}%`),
  });
}

/** Bars of equal width from `xs[0]` to `xs[1]`. */
function barChart(host, values, { paint, describe, ...rest }) {
  const { picture, x, y } = axes(host, { ys: [0, 1.06 * Math.max(...values) || 1], ...rest });
  const left = x(rest.xs[0]), step = (x(rest.xs[1]) - left) / values.length;
  values.forEach((value, i) => {
    const box = { x: left + step * (i + 0.08), width: step * 0.84, y: y(value) };
    const look = { height: y(0) - y(value), style: { fill: paint(value) } };
    picture.append(svg("rect", { ...box, ...look }, svg("title", {}, describe(value, i))));
  });
}

function lambdaChart(host, counts) {
  const edge = (i) => (i / counts.length).toFixed(2);
  barChart(host, counts, {
    xs: [0, 1], xTicks: [0, 0.25, 0.5, 0.75, 1], yLabel: short.format, label: "Pairs by λ",
    paint: () => colour(3),
    describe: (count, i) => `λ ${edge(i)} to ${edge(i + 1)}: ${counted(count, "pair")}`,
  });
}
