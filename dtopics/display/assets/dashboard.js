
const SILENT_MS = 5000; // with no message for this long, the scheduler is taken to be frozen
const RETRY_MS = 2000;
const SLOW = 1.5; // times the median partition
let latest = null; // the last state that the scheduler sent
let finalRuns = []; // the runs in full that it sent as it closed
let feed = null;
let broken = false; // the feed has closed, and no new one has sent anything
let lastMessage = Date.now();
let skew = Infinity; // this clock less the scheduler's, in seconds
let scrollOnNext = false;
const drawn = new Map();

function duration(seconds) {
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  const minutes = Math.floor(s / 60);
  if (minutes < 60) return `${minutes} min ${s % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Draw a part only when its content changes, so that scrolling, selections and tips survive. */
function whenChanged(part, content, draw) {
  const text = JSON.stringify([content, innerWidth]);
  if (drawn.get(part) !== text) draw();
  drawn.set(part, text);
}

/** A moment of the scheduler's clock, by the reader's. */
function clock(time) {
  const then = new Date(1000 * (time + skew));
  const today = then.toDateString() === new Date().toDateString();
  return today ? then.toLocaleTimeString() : then.toLocaleString();
}

const isSilent = () => Date.now() - lastMessage > SILENT_MS;
const chosen = () => location.hash.slice(1);

/** A run, a grid or a command. If it was running when contact was lost, its status says so instead. */
function known(work) {
  if (work.state !== "running" || !(broken || isSilent())) return work;
  const since = latest.now;
  return broken
    ? { ...work, status: "unknown", since, reason: "The connection to the scheduler broke before "
      + "the work ended. Its process was killed, or the network is down." }
    : { ...work, status: "stalled", since, reason: "The scheduler does not answer." };
}

const statusName = (status) => (status === "done" ? "finished" : status);
const stateTag = (status) => el("span", { class: `state ${status}` }, statusName(status));
const isStalled = ({ status }) => status === "stalled" || status === "unknown";
const speed = (run) => (run.pace && !isStalled(run) && run.status !== "recovering"
  ? short.format(run.tokens / run.pace) : "–");
const likelihood = (run) => run.log_likelihood?.toFixed(3) ?? "–";

function timeLeft(run) {
  if (run.state !== "running" || isStalled(run) || run.saving === "the model") return "–";
  const isKnown = run.pace && run.status !== "recovering";
  return isKnown ? duration(run.pace * (run.sweeps - run.sweep)) : "estimating";
}

/** "Stalled since 14:02:11 (35 s)." or "Failed at 14:02:11." */
function when({ state, status, since }) {
  const name = statusName(status).replace(/^./, (letter) => letter.toUpperCase());
  if (state !== "running") return `${name} at ${clock(since)}.`;
  const seconds = Math.max(Date.now() / 1000 - skew - since, 0);
  return `${name} since ${clock(since)} (${duration(seconds)}).`;
}

function showWhy(run) {
  const saved = run.out
    ? `The model is saved in ${run.out}.`
    : "The model is in the memory of the program that trained it. This run did not save it.";
  const reason = run.status === "done" ? saved : run.reason;
  update("why", el("b", {}, when(run)), " ", el("span", { id: "error" }, reason));
  $("why").className = `why ${run.status}`;
  const earlier = run.n_lost - run.lost.length;
  update("lost", [...run.lost].reverse().map(({ text, sweep, time }) =>
    el("p", {}, `${text} at ${clock(time)}, after sweep ${whole(sweep)}.`)),
  earlier > 0 && el("p", {}, `And ${whole(earlier)} before those.`)).hidden = !run.n_lost;
}

function showFigures(run) {
  const headline = run.status === "running"
    ? percent(run.sweep / run.sweeps) : statusName(run.status);
  document.title = `${headline} · ${run.name} · dtopics`;
  update("name", run.name);
  update("state", stateTag(run.status));
  update("about", [
    run.model, counted(run.n_topics, "topic"), run.langs.join("–"), counted(run.pairs, "pair"),
    `${short.format(run.tokens)} tokens`, counted(run.partitions, "partition"), `seed ${run.seed}`,
  ].join(" · "));
  const done = run.state === "done" ? 1 : run.sweep / run.sweeps;
  $("progress").className = `meter ${run.status}`;
  $("done").style.width = percent(done, 1);
  $("undone").style.width = percent((run.reached - run.sweep) / run.sweeps, 1);
  $("progress").setAttribute("aria-valuenow", Math.round(100 * done));
  const last = (column) =>
    run.history.findLast((row) => row.sweep <= run.sweep && Number.isFinite(row[column]))?.[column];
  const figures = [
    ["sweeps", "Sweeps done", `${whole(run.sweep)} / ${whole(run.sweeps)}`],
    ["left", "Time left", timeLeft(run)],
    ["elapsed", "Time so far", duration(run.elapsed)],
    ["speed", "Tokens per second", speed(run)],
    ...run.langs.map((code) => [
      `likelihood-${code}`, `Log-likelihood, ${code}`,
      last(`log_likelihood_${code}`)?.toFixed(3) ?? "–",
    ]),
    ["moved", "Segments moved", last("moved") === undefined ? "–" : percent(last("moved"), 1)],
  ];
  update("figures", figures.map(([id, name, value]) =>
    el("div", {}, el("dt", { class: "faint" }, name), el("dd", { id: `now-${id}` }, value))));
}

function showTime({ spent }) {
  const parts = [
    ["sampling", "Sampling", colour(2)],
    ["summing", "Summing the counts", colour(3)],
    ["waiting", "Waiting and exchanging", colour(5)],
    ...(spent.repeating ? [["repeating", "Repeating lost sweeps", colour(1)]] : []),
  ].map(([key, name, background]) => ({ name, background, time: Math.max(spent[key] ?? 0, 0) }));
  const total = sum(parts.map((part) => part.time)) || 1;
  put("spent", parts.map(({ time, background }) =>
    el("i", { style: { background, width: percent(time / total, 2) } })));
  put("spent-rows", parts.map(({ name, time, background }) => el("tr", {},
    el("td", {}, legend([[name, background]])),
    el("td", { class: "number faint" }, time < 60 ? `${time.toFixed(1)} s` : duration(time)),
    el("td", { class: "number" }, percent(time / total)))));
}

function showPartitions(run) {
  if (!run.partition_seconds) {
    put("slow");
    put("partitions", el("p", { class: "faint" }, "Waiting for the first sweep."));
    return;
  }
  const { seconds, step } = run.partition_seconds;
  const limit = SLOW * [...seconds].sort((a, b) => a - b)[(seconds.length - 1) >> 1];
  const name = (i) => (step > 1 ? `${i * step}–${(i + 1) * step - 1}` : String(i));
  const slow = seconds.flatMap((time, i) => (time > limit ? [name(i)] : []));
  const more = slow.length > 5 ? ` and ${slow.length - 5} more` : "";
  const named = `slow: no. ${slow.slice(0, 5).join(", ")}${more}`;
  put("slow", slow.length ? named : "none is slow");
  const inSeconds = Math.max(...seconds) >= 1;
  const time = (s) => (inSeconds ? `${short.format(s)} s` : `${short.format(1000 * s)}ms`);
  barChart($("partitions"), seconds, {
    xs: [-0.5, seconds.length * step - 0.5], xTicks: ticks(0, run.partitions - 1, 8, 1),
    yLabel: time, label: "Time of a sweep by partition",
    paint: (value) => (value > limit ? "var(--bad)" : colour(5)),
    describe: (value, i) => `partition ${name(i)}: ${time(value)}`,
  });
}

function showLambdas({ topics, lambdas_from, state }) {
  if (topics?.lambdas) return lambdaChart($("lambdas"), topics.lambdas);
  return put("lambdas", el("p", { class: "faint" }, state === "running"
    ? `auto λ is set after sweep ${whole(lambdas_from)}. There is none to show before that.`
    : "The run ended before any λ could be shown."));
}

function showNotes({ notes }) {
  const rows = [...notes].reverse().map((note) => el("tr", { class: note.kind },
    el("td", { class: "faint" }, `sweep ${whole(note.sweep)}`), el("td", {}, note.text)));
  put("notes", rows.length
    ? el("table", {}, el("tbody", {}, rows))
    : el("p", { class: "faint" }, "No checkpoint yet, and no worker lost."));
}

function showRuns(runs, shown) {
  const names = ["Run", "State", "Model", "Topics", "Sweeps", "Log-likelihood", "Tokens/s", "Left"];
  const kind = (i) => ({ class: i > 2 ? "number" : null, "data-name": i > 1 ? names[i] : null });
  const row = (run) => el("tr", { id: `row-${run.id}`, class: run.id === shown ? "chosen" : null }, [
    el("a", { href: `#${run.id}` }, run.name), stateTag(run.status), run.model, whole(run.n_topics),
    `${whole(run.sweep)} / ${whole(run.sweeps)}`, likelihood(run), speed(run), timeLeft(run),
  ].map((cell, i) => el("td", kind(i), cell)));
  const head = el("tr", {}, names.map((name, i) => el("th", kind(i), name)));
  update("runs", el("table", {}, el("thead", {}, head), el("tbody", {}, runs.map(row))));
}

function showRun(run) {
  showFigures(run);
  showWhy(run);
  const isOver = run.state !== "running", lambdas = run.topics?.lambdas;
  $("curves").hidden = $("times").hidden = isOver && !run.history.length;
  $("topics-card").hidden = isOver && !run.topics;
  $("lambda-card").hidden = !lambdas && !run.lambdas_from;
  whenChanged("charts", [run.id, run.sweep, run.history.length, lambdas, isOver], () => {
    const sweeps = run.state === "done" ? run.sweep : run.sweeps;
    convergenceCharts(run.history, sweeps, run.langs, run.sweep);
    showTime(run);
    showPartitions(run);
    showLambdas(run);
  });
  whenChanged("notes", run.notes, () => showNotes(run));
  whenChanged("topics", [run.id, run.topics?.sweep, $("filter").value], () => showTopics(run));
}

/** What to say of the connection, if anything. */
function connectionNotice() {
  if (!latest) return (broken || isSilent()) && "The scheduler does not answer.";
  const time = clock(latest.now);
  if (latest.closed) {
    return `The cluster closed at ${time}, as a local one does when its command ends. `
      + "These are its last figures.";
  }
  return (broken || isSilent())
    && `The scheduler has not answered since ${time}, so these are the last figures it sent.`
      + (broken ? " If it has been restarted, reload the page." : "");
}

/** A command that has nothing else to show yet, or that failed outside its runs and grids. */
function showCommand(command) {
  const note = command.state === "running"
    ? "It is preparing, and has started no training yet." : "It had nothing to train.";
  update("command",
    el("div", { class: "heading" }, el("h1", {}, command.name), stateTag(command.status)),
    el("p", { class: `why ${command.status}` },
      el("b", {}, when(command)), " ", command.reason ?? note));
}

/** Why there is nothing to show. */
function whyNothing({ workers }, offline) {
  if (chosen() !== latest.chosen) {
    return offline ? "The page did not get that run while the scheduler answered." : "Loading…";
  }
  if (chosen()) {
    return "This scheduler does not know the work in this page's address, or no longer does.";
  }
  if (offline) return "No run has started on this cluster.";
  return `No run has started on this cluster yet.${workers ? "" : " The cluster has no workers."}`;
}

function show() {
  const offline = connectionNotice();
  update("offline", offline).hidden = !offline;
  if (!latest) return;
  const { workers, threads } = latest;
  update("cluster", !offline && `${counted(workers, "worker")}, ${counted(threads, "thread")}`);
  const runs = latest.runs.map(known);
  const grids = latest.grids.map((grid) => withStatuses(known(grid), runs));
  const cell = grids.flatMap((grid) => grid.cells).find(({ id }) => id === chosen());
  const found = chosen() === latest.chosen
    ? latest.run
    : [latest.run, ...finalRuns].find((each) => each?.id === (cell?.run ?? chosen()));
  const run = found ? known(found) : null;
  const command = chosen() === latest.chosen && latest.command && known(latest.command);
  const own = grids.filter((grid) => isAskedFor(grid, run));
  const others = grids.filter((grid) => !own.includes(grid));
  const nothing = !run && !command && !own.length && whyNothing(latest, offline);
  $("dask").hidden = latest.closed;
  update("empty", nothing).hidden = !nothing;
  update("grids", own.map(gridCard)).hidden = !own.length;
  update("other-grids", others.map(gridCard));
  $("others").hidden = !others.length;
  $("command").hidden = !command;
  $("cell").hidden = !cell;
  $("run").hidden = !run;
  $("runs-card").hidden = !runs.length;
  showRuns(runs, run?.id);
  if (command) showCommand(command);
  if (cell) showCell(cell, run, runs);
  if (run) showRun(run);
  else document.title = command ? `${statusName(command.status)} · ${command.name}` : "dtopics";
  if (scrollOnNext && (offline || chosen() === latest.chosen)) {
    scrollOnNext = false;
    document.querySelector(":is(#empty, #command, #cell, #run):not([hidden])")?.scrollIntoView();
  }
}

/** Name what to show. This also tells the scheduler that the page is ready for another state. */
function ask() {
  if (feed.readyState === WebSocket.OPEN) feed.send(chosen());
}

function connect() {
  const address = new URL(JSON.parse($("data").textContent).feed, location.href);
  feed = new WebSocket(address.href.replace(/^http/, "ws"));
  feed.onopen = ask;
  feed.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.final_runs) {
      finalRuns = message.final_runs;
      feed.close();
    } else {
      [latest, lastMessage, broken] = [message, Date.now(), false];
      skew = Math.min(skew, lastMessage / 1000 - latest.now);
      if (!latest.closed) ask();
    }
    show();
  };
  feed.onclose = () => {
    if (latest?.closed) return;
    broken = true;
    setTimeout(connect, RETRY_MS);
    show();
  };
}

addEventListener("resize", show);
addEventListener("hashchange", () => {
  scrollOnNext = true;
  ask();
  show();
});
document.addEventListener("visibilitychange", show);
$("filter").addEventListener("input", show);
setInterval(() => isSilent() && !latest?.closed && show(), 1000);
connect();
