// Draws the lines that depend on the model and conditions, and moves the markers over them.

const box = frames.tradeoff;
const across = ({ x0, x1 }, rate) => x0 + rate * (x1 - x0);
const up = ({ y0, y1 }, rate) => y0 + rate * (y1 - y0);
const along = (place) => box.left + place * (box.right - box.left);
const prSpot = ({ recall, precision }) => [across(frames.pr, recall), up(frames.pr, precision)];
const scoreSpot = (stop) => [along(stops.place[stop])];
const spotAt = {
  pr: (stop) => prSpot(matrixAt(stop)),
  roc: (stop) => [
    view.totals.negatives ? stops.roc[stop] : NaN,
    up(frames.roc, stops.counts.tp[stop] / view.totals.positives),
  ],
  tradeoff: scoreSpot,
  scores: scoreSpot,
};

function place(selector, attributes) {
  for (const element of findAll(selector)) {
    const isUndefined = Object.values(attributes).some(Number.isNaN);
    element.toggleAttribute("hidden", isUndefined);
    if (!isUndefined) for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
  }
}

// A path through the spots that are defined, reaching each by `move`.
function path(spots, move = ([x, y]) => `H${x}V${y}`) {
  const known = spots.filter((spot) => !spot.some(Number.isNaN));
  return known.length ? `M${known[0].join(" ")}${known.map(move).join("")}` : "";
}

function prPath({ stops, totals }) {
  const { tp, fp } = stops.counts;
  const spots = tp.map((_, stop) => prSpot(matrix({ tp: tp[stop], fp: fp[stop] }, totals)));
  const first = spots.find(([, y]) => !Number.isNaN(y)) ?? [];
  return path([[frames.pr.x0, first[1] ?? NaN], ...spots], ([x, y]) => `V${y}H${x}`);
}

function showMarkers(counts) {
  for (const chart of ["pr", "roc"]) {
    const [cx, cy] = spotAt[chart](state.stop);
    place(`#${chart} .marker`, { cx, cy });
  }
  const [x] = scoreSpot(state.stop);
  for (const rate of ["precision", "recall"])
    place(`.marker.${rate}`, { cx: x, cy: up(box, counts[rate]) });
  place(".cut", { x1: x, x2: x });
  const edge = view.lower ? box.left : box.right;
  place(".shade", { x: Math.min(x, edge), width: Math.abs(edge - x) });
}

function drawCurves(matrices) {
  for (const rate of ["precision", "recall"]) {
    const spots = matrices.map((counts, stop) => [...scoreSpot(stop), up(box, counts[rate])]);
    place(`.line.${rate}`, { d: path(spots) });
  }
  for (const chart of ["pr", "tradeoff"]) {
    const y = up(frames[chart], state.floor ?? NaN);
    place(`#${chart} .floor`, { y1: y, y2: y });
  }
  body.style.setProperty("--current", `var(--color${state.model}, var(--ink))`);
  if (views.length > 1) {
    place("#pr .current", { d: prPath(view) });
    place("#roc .current", { d: path(everyStop.map(spotAt.roc), (spot) => `L${spot}`) });
  }
  // Precision is the one rate that prevalence moves.
  body.classList.toggle("reprojected", differs("prevalence"));
  if (!differs("prevalence")) return;
  findAll(".redrawn .line").forEach((line, model) => line.setAttribute("d", prPath(views[model])));
  const chance = matrices[0].positives / matrices[0].items;
  const y = up(frames.pr, chance);
  place("line.chance", { y1: y, y2: y });
  place("text.chance", { y: chance > 0.9 ? y + 11 : y - 4 });
  write("text.chance", say("chance", { prevalence: percent(chance) }));
}

function drawHistogram() {
  const inRows = find("#rows").checked;
  const sizes = inRows ? matrixAt(0) : { positives: 1, negatives: 1 };
  const classes = ["positives", "negatives"];
  const bars = classes.map((name) => view.histogram[name].map((share) => share * sizes[name]));
  const [lesser, tallest] = bars.map((each) => Math.max(...each)).sort((a, b) => a - b);
  // A common class would flatten a rare one, which is the one to see.
  const most = (inRows && lesser ? Math.min(tallest, 4 * lesser) : tallest) || 1;
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = (Math.ceil((2 * most) / 5 / unit) * unit) / 2;
  const x = view.histogram.edges.map(along);
  const height = (value) => Math.max(up(box, value / (5 * step)), box.top);
  classes.forEach((name, which) => {
    const spots = [0, ...bars[which], 0].map((bar, at) => [x[at - 1] ?? x[0], height(bar)]);
    place(`.bars.${name}`, { d: path(spots) });
  });
  const format = new Intl.NumberFormat("en-US", {
    ...(inRows ? { notation: "compact" } : { style: "percent" }),
    maximumSignificantDigits: 3,
  });
  findAll("#scores .levels text").forEach((tick, at) => (tick.textContent = format.format(at * step)));
  write("#scores .height", say(inRows ? (tallest > 5 * step ? "rowsCut" : "rows") : "shares"));
}

function stopUnder(chart, { clientX, clientY }) {
  const toChart = find(`#${chart} svg`).getScreenCTM().inverse();
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(toChart);
  return nearestStop((stop) =>
    Math.hypot(...spotAt[chart](stop).map((value, axis) => value - [x, y][axis])),
  );
}
