
// The grids of experiments, and their cells.

// A cell's sign says what its colour says. The legend is in this order.
const SIGNS = {
  done: "✓", running: "▸", stalled: "!", unknown: "?", failed: "✕", stopped: "■", waiting: "·",
  skipped: "–",
};

const cellName = ({ row, column, label }) => [row, column, label].filter(Boolean).join(", ");

/** A grid whose cells have a `status` each. One that is under way is held up with its run. */
function withStatuses(grid, runs) {
  const stalled = new Set(runs.filter(isStalled).map((run) => run.id));
  const status = ({ state, run }) => {
    if (state === "waiting" && grid.state !== "running") return "skipped";
    if (state !== "running") return state;
    if (isStalled(grid)) return grid.status;
    return stalled.has(run) ? "stalled" : state;
  };
  return { ...grid, cells: grid.cells.map((cell) => ({ ...cell, status: status(cell) })) };
}

/** Whether the page's address asks for this grid. The address of a run asks for no other's. */
function isAskedFor(grid, run) {
  const isShown = (cell) => cell.id === chosen() || (run && cell.run === run.id);
  if (grid.client === chosen() || grid.cells.some(isShown)) return true;
  if (chosen()) return false;
  const began = [...latest.runs, ...latest.grids, latest.command ?? {}].map((work) => work.began);
  return grid.state === "running" || !began.some((time) => time > grid.changed);
}

function gridCard(grid) {
  const { id, title, cells } = grid;
  const distinct = (key) => [...new Set(cells.map((cell) => cell[key]))];
  const columns = distinct("column");
  const square = (cell) => {
    const label = `${cellName(cell)}: ${statusName(cell.status)}`;
    return el("a", {
      class: `cell sign ${cell.status}`, href: `#${cell.id}`, title: label, "aria-label": label,
      "aria-current": cell.id === chosen() ? "true" : null,
    }, SIGNS[cell.status]);
  };
  const rows = distinct("row").map((row) => {
    const own = cells.filter((cell) => cell.row === row);
    return el("tr", {}, el("td", {}, row), columns.map((column) => el("td", { "data-name": column },
      el("div", { class: "cells" }, own.filter((cell) => cell.column === column).map(square)))));
  });
  const tally = Object.entries(SIGNS).flatMap(([status, sign]) => {
    const count = cells.filter((cell) => cell.status === status).length;
    const key = el("i", { class: `sign ${status}`, "aria-hidden": "true" }, sign);
    return count ? [el("span", {}, key, ` ${whole(count)} ${statusName(status)}`)] : [];
  });
  const failures = cells.filter((cell) => cell.status === "failed").map((cell) =>
    el("tr", { id: `failure-${cell.id}` },
      el("td", {}, stateTag("failed"), " ", el("a", { href: `#${cell.id}` }, cellName(cell))),
      el("td", {}, cell.error)));
  const hasFailures = grid.status === "done" && failures.length > 0;
  const head = el("tr", {}, el("th"), columns.map((column) => el("th", {}, column)));
  return el("section", { id: `grid-${id}`, class: "card" },
    el("div", { class: "heading" }, el("h2", {}, title), el("div", { class: "legend" }, tally)),
    el("p", { class: `why ${hasFailures ? "failed" : grid.status}` }, el("b", {}, when(grid)), " ",
      hasFailures ? `${whole(failures.length)} of the cells failed.` : grid.reason),
    el("div", { class: "scroll" },
      el("table", { class: "grid" }, el("thead", {}, head), el("tbody", {}, rows))),
    el("div", { class: "failures scroll", hidden: failures.length ? null : "" },
      el("table", {}, el("tbody", {}, failures))));
}

/** The chosen cell. It may fail after its run has finished, or have no run at all. */
function showCell(cell, run, runs) {
  let note = run ? "Its training is below." : "It has no topic model's training to show.";
  const isForgotten = cell.run && !runs.some(({ id }) => id === cell.run);
  if (cell.kept) note = "It was finished by an earlier command, so its training is not here.";
  else if (isForgotten) note = "Its training is too old for the scheduler to remember.";
  else if (cell.run && !run) note = "The page has not got its training from the scheduler.";
  else if (cell.status === "skipped") note = "The experiment ended before its turn came.";
  else if (cell.state === "running" && !run) note = "It is under way, with no training to show yet.";
  else if (cell.state === "waiting") note = "It has not started.";
  update("cell",
    el("div", { class: "heading" }, el("h2", {}, `Cell: ${cellName(cell)}`), stateTag(cell.status)),
    el("p", { class: `why ${cell.status}` }, cell.error ?? note));
}
