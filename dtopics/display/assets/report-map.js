// Choosing a topic: the map and the list.

const LABEL_SIZES = [13, 12, 11, 10, 9, 8]; // in pixels
const LEADING = 1.1;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `100px ${getComputedStyle(document.body).fontFamily}`;
const widthOf = (text, size) => (ruler.measureText(text).width * size) / 100;
const WORDS = new Intl.Segmenter("en", { granularity: "word" });
const LETTERS = new Intl.Segmenter("en", { granularity: "grapheme" });
const segments = (segmenter, text) => [...segmenter.segment(text)].map(({ segment }) => segment);

/** The widths of so many lines of text in a circle, under the topic's number. */
function lineWidths(count, size, r) {
  const height = LEADING * size, top = -((count + 1) * height) / 2;
  return Array.from({ length: count }, (_, i) => {
    const far = Math.abs(top + (i + 1.5) * height) + size / 3;
    return -top < r ? 2 * Math.sqrt(Math.max(r * r - far * far, 0)) - 2 : 0;
  });
}

/** Lines of those widths, filled with whole pieces, and the pieces that are left over. */
function fillLines(pieces, widths, size) {
  const rest = [...pieces];
  const lines = widths.map((width) => {
    let line = "";
    while (rest.length && widthOf((line + rest[0]).trim(), size) <= width) line += rest.shift();
    return line.trim();
  });
  return { lines, rest };
}

/** The largest way to write all of a text in a circle, if there is one. */
function wholeLabel(text, r) {
  const pieces = segments(WORDS, text);
  for (const size of LABEL_SIZES) {
    for (let count = 1; count <= Math.min(pieces.length, 5); count++) {
      const { lines, rest } = fillLines(pieces, lineWidths(count, size, r), size);
      if (!rest.length) return { lines, size, isWhole: true };
    }
  }
  return null;
}

/** A name that is too long is cut. With no name, it is the best word that fits. */
function mapLabel(k, r) {
  const none = { lines: [], size: Math.min(r, 10) };
  if (r < 13) return none;
  const texts = nameOf(k) === null ? labelWords(k).slice(0, 3) : [nameOf(k)];
  for (const text of texts) {
    const label = wholeLabel(text, r);
    if (label) return label;
  }
  const size = LABEL_SIZES.at(-1), width = lineWidths(1, size, r)[0] - widthOf("…", size);
  const [start] = fillLines(segments(LETTERS, texts[0] ?? ""), [width], size).lines;
  return start.length > 2 ? { lines: [`${start}…`], size } : none;
}

function drawMap() {
  const size = Math.max(Math.min($("map").clientWidth, Math.max(innerHeight - 220, 340)), 200);
  const tip = el("div", { class: "tip", hidden: "" }), keyed = [];
  const circles = report.map.map((place, k) => {
    const [x, y, r] = place.map((value) => value * (size - 4));
    const { side, ratio } = leaning(k), depth = Math.min(Math.log2(ratio), 1);
    const paint = `color-mix(in srgb, ${colour(side)} calc(${depth.toFixed(2)} * var(--tint)), var(--line))`;
    const label = mapLabel(k, r);
    if (doubtOf(k) || (nameOf(k) !== null && !label.isWhole)) keyed.push(k);
    const texts = (r < 6 ? [] : [String(NUMBERS[k]), ...label.lines]).map((line, i) => svg("text", {
      x, y: y + (i - label.lines.length / 2) * LEADING * label.size,
      style: { fontSize: `${i ? label.size : Math.min(label.size, 10)}px` },
    }, line));
    const about = [
      `Topic ${NUMBERS[k]}, ${share(shares[k])}`, nameOf(k), doubtOf(k)?.[0],
      ...gists.map((each) => each[k].join(" ")),
    ].filter(Boolean);
    const hover = () => {
      tip.textContent = about.join("\n");
      tip.hidden = false;
      const room = $("map").clientWidth, centre = x + (room - size) / 2;
      const left = Math.max(0, Math.min(centre - tip.offsetWidth / 2, room - tip.offsetWidth));
      const top = y < size / 2 ? y + r + 8 : y - r - tip.offsetHeight - 4;
      Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
    };
    return svg("a", {
      href: `#topic-${NUMBERS[k]}`, "data-topic": k, "aria-label": about.join(". "),
      class: doubtOf(k) && "doubtful",
      onpointerenter: hover, onpointerleave: () => (tip.hidden = true),
    }, svg("circle", { cx: x, cy: y, r, style: { fill: paint } }), texts);
  });
  const box = { width: size, height: size, viewBox: `-2 -2 ${size} ${size}` };
  put("map", svg("svg", box, circles), tip);
  // What a circle has no room to say. The Tab key has the circles already.
  put("map-key", keyed.map((k) => el("span", { class: "chip" },
    el("a", { href: `#topic-${NUMBERS[k]}`, tabindex: -1 }, `${NUMBERS[k]} `, el("bdi", {}, called(k))),
    doubtTag(k))));
}

function drawFinder() {
  const asList = $("view").value === "list";
  $("list").hidden = !asList;
  $("map-view").hidden = asList;
  if (!asList) drawMap();
  else if (!$("list").firstChild) {
    const order = [...TOPICS].sort((a, b) => shares[b] - shares[a]);
    put("list", table(order.map((k) => topicRow(k, el("td", { class: "number" }, share(shares[k]))))));
  }
  markTopics();
}

function markTopics() {
  const stop = lit === null || lit.has(chosen) ? chosen ?? LARGEST : [...lit][0];
  for (const node of $("finder").querySelectorAll("[data-topic]")) {
    const k = Number(node.dataset.topic), dim = lit !== null && !lit.has(k);
    node.classList.toggle("chosen", k === chosen);
    // The topics are one stop for the Tab key, and the arrow keys go between them.
    (node.querySelector("a") ?? node).setAttribute("tabindex", k === stop ? 0 : -1);
    if (node.tagName === "TR") node.hidden = dim;
    else node.classList.toggle("dim", dim);
  }
}
