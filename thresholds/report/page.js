// Moves the markers and rewrites the numbers. Every count comes from the page's data.
"use strict";

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(find("#data").textContent);
const { stops, frames } = data;
const everyStop = stops.label.map((_, stop) => stop);
const lastStop = everyStop.length - 1;
const RATES = ["precision", "recall", "fpr"];
const state = { stop: data.start, threshold: stops.label[data.start], ...data.settings };

// Numbers as the library writes them.

function fixed(value, digits) {
  // Python rounds an exact half to the even digit, where toFixed rounds it up.
  const long = value.toFixed(digits + 25);
  return /[02468]\.?50{24}$/.test(long) ? long.slice(0, -25).replace(/\.$/, "") : value.toFixed(digits);
}

function count(value) {
  if (Number.isInteger(value) || value >= 100) return Number(fixed(value, 0)).toLocaleString("en-US");
  return String(Number(value < 1e-4 ? value.toPrecision(3) : fixed(value, 2 - Math.floor(Math.log10(value)))));
}

function percent(rate, against = 0) {
  if (Number.isNaN(rate)) return "undefined";
  const marks = [0, 1, against].filter((mark) => Math.abs(mark - rate) > 1e-12);
  let digits = 1;
  while (digits < 10 && marks.some((mark) => fixed(100 * mark, digits) === fixed(100 * rate, digits))) digits++;
  return `${fixed(100 * rate, digits)}%`;
}

const statedPercent = (rate) => `${Number((100 * rate).toPrecision(10))}%`;
const plural = (value, one, many) => (count(value) === "1" ? one : many);

// Counts and requirements under the current conditions.

const real = { positives: stops.tp[lastStop], negatives: stops.fp[lastStop] };
const isProjected = () => state.prevalence !== null || state.volume !== null;
const differs = (...names) => names.some((name) => state[name] !== data.settings[name]);
const hasNewConditions = () => differs("floor", "prevalence", "volume");

function matrix(realTp, realFp, realPositives = real.positives, realNegatives = real.negatives) {
  const size = real.positives + real.negatives;
  const volume = state.volume ?? size;
  const expected = volume * (state.prevalence ?? real.positives / size);
  const project = (part, whole, total) => (isProjected() ? (part / (whole || 1)) * total : part);
  const [tp, positives] = [realTp, realPositives].map((n) => project(n, real.positives, expected));
  const [fp, negatives] = [realFp, realNegatives].map((n) => project(n, real.negatives, volume - expected));
  return {
    tp, fp, positives, negatives,
    fn: positives - tp, tn: negatives - fp, flagged: tp + fp, items: positives + negatives,
    precision: tp / (tp + fp), recall: tp / positives, fpr: fp / negatives,
    f1: (2 * tp) / (positives + tp + fp),
    cost: (state.alarm ?? 1) * fp + (state.miss ?? 1) * (positives - tp),
  };
}

const matrixAt = (stop) => matrix(stops.tp[stop], stops.fp[stop]);

function requirements() {
  if (state.floor === null) return data.requirements;
  const text = `precision ≥ ${statedPercent(state.floor)}`;
  return [{ name: "min_precision", limit: state.floor, text }, ...data.requirements];
}

function isMet({ name, limit }, counts) {
  // Weighted and projected counts get the slack that Requirement.is_met gives them.
  const rounding = data.rounding + (isProjected() ? 8 * Number.EPSILON : 0);
  const room = name.endsWith("flagged") ? limit : Math.min(limit, 1 - limit);
  const slack = rounding && room ? rounding * room + 2 * Number.EPSILON * limit : 0;
  const value = counts[name.slice(4)];
  return name.startsWith("min") ? value >= limit - slack : value <= limit + slack;
}

const missedBy = (counts) => requirements().filter((each) => !isMet(each, counts));

// The best value, then the fewest errors, then the strictest; null if no stop will do.
function bestStop(merit) {
  const rivals = everyStop.map((stop) => ({ stop, ...matrixAt(stop) }));
  const keepBest = (among, value) => {
    const values = among.map(value);
    const best = Math.max(...values.filter((each) => !Number.isNaN(each)));
    return among.filter((_, place) => values[place] >= best - 1e-13 * Math.abs(best));
  };
  return keepBest(keepBest(rivals, merit), (counts) => -counts.fp - counts.fn)[0]?.stop ?? null;
}

// Typed thresholds.

function parseScore(text) {
  if (/^[+-]?\d+$/.test(text)) return BigInt(text);
  if (/^[+-]?inf$/.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(text) ? Number(text) : null;
}

// The decision rule, in the precision that NumPy would use on these scores.
function flags(scoreText, threshold) {
  let score = parseScore(scoreText);
  if (!data.scoreType.includes("int") || typeof threshold !== "bigint") {
    const narrow = { float32: Math.fround, float16: Math.f16round }[data.scoreType] ?? Number;
    [score, threshold] = [narrow(Number(score)), narrow(Number(threshold))];
  }
  return data.lower ? score <= threshold : score >= threshold;
}

const ownScore = (stop) => stops.own[stop] || stops.label[stop];

function typeThreshold() {
  const text = find("#threshold").value.trim().toLowerCase().replace("−", "-");
  const typed = parseScore(text);
  if (typed === null) return refuseThreshold();
  const stop = Math.max(everyStop.findLastIndex((each) => flags(ownScore(each), typed)), 0);
  const isCovered = stop === lastStop || !flags(stops.beyond[stop] || ownScore(stop + 1), typed);
  if (isCovered && (data.scoreType !== "float16" || Math.f16round)) return moveTo(stop, text);
  // The page lacks this threshold, and must not show another's counts under its name.
  const distance = (each) => Math.abs(Number(parseScore(stops.label[each])) - Number(typed));
  moveTo(distance(stop + 1) < distance(stop) ? stop + 1 : stop);
  find("#trade").prepend(`This page has no counts at ${text}, so it shows ${state.threshold}. `);
}

function refuseThreshold() {
  find("#threshold").setAttribute("aria-invalid", "true");
  find("#trade").textContent = `That is not a number. The page still shows ${state.threshold}.`;
}

// Text.

function countsText(counts) {
  const text = {};
  for (const cell of ["tp", "fp", "fn", "tn", "flagged", "items"]) text[cell] = count(counts[cell]);
  for (const rate of RATES) {
    text[rate] = percent(counts[rate], missedBy(counts).find(({ name }) => name.endsWith(rate))?.limit);
  }
  return text;
}

function interval(rate, counts) {
  if (!stops.odds || Number.isNaN(counts[rate])) return "";
  const shift = counts.positives / real.positives / (counts.negatives / real.negatives);
  const factor = rate === "precision" && shift ? shift : 1;
  return stops.odds[rate].map((odds) => percent(1 / (1 + 1 / (odds[state.stop] * factor)))).join(" to ");
}

function finding(counts) {
  const sameCut = (text) => parseScore(text) == parseScore(state.threshold); // == spans BigInt and Number
  const isAsComputed = !hasNewConditions() && [stops.label[state.stop], ownScore(state.stop)].some(sameCut);
  if (isAsComputed && data.findings[state.stop]) return data.findings[state.stop];
  if (!requirements().length) {
    const detail = "Enter a precision floor to get a verdict.";
    return { status: "none", badge: "No verdict", headline: "No requirement is set.", detail };
  }
  const named = (some) => `${some.map(({ text }) => text).join(" and ")} on this data.`;
  const missed = missedBy(counts);
  if (missed.length) {
    return { status: "fail", badge: "Fail", headline: `Misses ${named(missed)}`, detail: "This judges the rates as observed." };
  }
  const detail = "There is no guarantee at this threshold and these conditions: new data may differ.";
  const [status, badge] = data.confidence ? ["inconclusive", "Not certified"] : ["pass", "Pass"];
  return { status, badge, headline: `Meets ${named(requirements())}`, detail };
}

function trade(counts) {
  if (state.stop === data.start) return "Drag, type, use the arrow keys or click a chart to see what a move trades.";
  const before = matrixAt(data.start);
  const change = (cell, one, many) => {
    const gap = Math.abs(counts[cell] - before[cell]);
    if (!gap) return `the same ${many}`;
    return `${count(gap)} ${counts[cell] < before[cell] ? "fewer" : "more"} ${plural(gap, one, many)}`;
  };
  const changes = [change("fp", "false alarm", "false alarms"), change("fn", "miss", "misses")];
  return `Against the ${data.startName} ${stops.label[data.start]}: ${changes.join(", ")}.`;
}

function command(counts) {
  let limits = requirements().map(({ name, limit }) => [name, limit]);
  if (data.confidence && limits.some(([name]) => !name.endsWith("flagged"))) {
    limits.push([data.command ? "confidence" : "confidence_level", data.confidence]);
  }
  if (!limits.length) {
    const down = (rate) => Math.floor(100 * rate) / 100;
    const floors = [["min_precision", down(counts.precision)], ["min_recall", down(counts.recall)]];
    limits = counts.positives ? floors.filter(([, limit]) => limit >= 0) : [["max_fpr", Math.ceil(100 * counts.fpr) / 100]];
  }
  const projection = [["prevalence", state.prevalence], ["volume", state.volume]].filter(([, value]) => value !== null);
  if (data.command) {
    const options = [["threshold", state.threshold], ...limits, ...projection];
    return [data.command, ...options.map(([name, value]) => `--${name.replace("_", "-")} ${value}`)].join(" ");
  }
  const keywords = (pairs) => pairs.map((pair) => pair.join("=")).join(", ");
  const threshold = state.threshold.endsWith("inf") ? `float("${state.threshold}")` : state.threshold.replace(/^([+-]?)0+(?=\d)/, "$1");
  return `s${projection.length ? `.project(${keywords(projection)})` : ""}.check(${threshold}, ${keywords(limits)})`;
}

// Tables.

// Returns how many groups miss a requirement, and out of what.
function showGroups() {
  const missing = findAll("#groups tbody tr").filter((row, place) => {
    const { at, tp, fp } = data.groups[place];
    const change = at.findLastIndex((stop) => stop <= state.stop);
    const counts = matrix(tp[change] ?? 0, fp[change] ?? 0, tp.at(-1), fp.at(-1));
    const [text, misses] = [countsText(counts), missedBy(counts).length > 0];
    const status = !requirements().length ? "none set" : misses ? "not met" : "met";
    const cells = [status, ...["precision", "recall", "tp", "fn", "fp", "items"].map((name) => text[name])];
    cells.forEach((cell, column) => (row.cells[column + 1].textContent = cell));
    return row.classList.toggle("misses", misses);
  }).length;
  // Groups that did not fit on the page were judged at the opening threshold alone.
  if (state.stop === data.start && !hasNewConditions()) return [data.nGroupsMissing, count(data.nGroups)];
  const shown = data.groups.length;
  return [missing, shown < data.nGroups ? `the ${shown} shown` : shown];
}

function showMistakes() {
  for (const row of findAll("#mistakes tbody tr")) {
    const words = row.closest("table").dataset;
    const isFlagged = Number(row.dataset.stop) <= state.stop;
    row.cells[2].textContent = isFlagged ? words.flagged : words.left;
    row.classList.toggle("misses", isFlagged !== "positive" in words);
  }
}

// Charts.

const across = ({ x0, x1 }, rate) => x0 + rate * (x1 - x0);
const up = ({ y0, y1 }, rate) => y0 + rate * (y1 - y0);
const cutAt = ({ left, right }, stop) => left + stops.place[stop] * (right - left);
const spotAt = {
  pr: (stop, { recall, precision } = matrixAt(stop)) => [across(frames.pr, recall), up(frames.pr, precision)],
  roc: (stop) => [real.negatives ? stops.roc[stop] : NaN, up(frames.roc, stops.tp[stop] / real.positives)],
  tradeoff: (stop) => [cutAt(frames.tradeoff, stop)],
  scores: (stop) => [cutAt(frames.scores, stop)],
};

function place(selector, attributes) {
  const element = find(selector);
  const isUndefined = Object.values(attributes).some(Number.isNaN);
  element.toggleAttribute("hidden", isUndefined);
  if (!isUndefined) for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
}

function showMarkers(counts) {
  for (const chart of ["pr", "roc"]) {
    const [cx, cy] = spotAt[chart](state.stop);
    place(`#${chart} .marker`, { cx, cy });
  }
  const [[x], [cut]] = [spotAt.tradeoff(state.stop), spotAt.scores(state.stop)];
  for (const rate of ["precision", "recall"]) place(`.marker.${rate}`, { cx: x, cy: up(frames.tradeoff, counts[rate]) });
  place("#tradeoff .cut", { x1: x, x2: x });
  place("#scores .cut", { x1: cut, x2: cut });
  const edge = data.lower ? frames.scores.left : frames.scores.right;
  place(".shade", { x: Math.min(cut, edge), width: Math.abs(edge - cut) });
}

// Precision is the one rate that prevalence moves, so only its lines are ever drawn again.
function showPrecisionLines() {
  for (const chart of ["pr", "tradeoff"]) {
    const y = up(frames[chart], state.floor ?? NaN);
    place(`#${chart} .floor`, { y1: y, y2: y });
    find(`#${chart} .floor-key`).hidden = state.floor === null;
  }
  if (!document.body.classList.toggle("reprojected", differs("prevalence"))) return;
  const isDefined = ([, y]) => !Number.isNaN(y);
  findAll("#pr .steps").forEach((path, model) => {
    const { tp, fp } = [stops, ...data.rivals][model];
    const spots = tp.map((_, row) => spotAt.pr(row, matrix(tp[row], fp[row]))).filter(isDefined);
    path.setAttribute("d", `M${frames.pr.x0} ${spots[0][1]}${spots.map(([x, y]) => `V${y}H${x}`).join("")}`);
  });
  const spots = everyStop.map((stop) => [...spotAt.tradeoff(stop), up(frames.tradeoff, matrixAt(stop).precision)]).filter(isDefined);
  place("#tradeoff .steps", { d: `M${spots[0].join(" ")}${spots.map(([x, y]) => `H${x}V${y}`).join("")}` });
  const chance = up(frames.pr, matrixAt(lastStop).precision);
  place("#pr .live.chance", { y1: chance, y2: chance });
}

function nearestStop(distance) {
  let [nearest, least] = [state.stop, Infinity];
  for (const stop of everyStop) if (distance(stop) < least) [nearest, least] = [stop, distance(stop)];
  return nearest;
}

function followPointer(chart, svg, event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  moveTo(nearestStop((stop) => Math.hypot(...spotAt[chart](stop).map((value, axis) => value - [x, y][axis]))));
}

// Putting it together.

let jumps = {};

function show() {
  const counts = matrixAt(state.stop);
  const [groupsMissing, outOf] = showGroups();
  const verdict = { ...finding(counts) };
  if (groupsMissing && ["pass", "certified"].includes(verdict.status)) {
    Object.assign(verdict, { status: "inconclusive", badge: "Only overall" });
  }
  const text = {
    ...countsText(counts),
    ...verdict,
    ...Object.fromEntries(RATES.map((rate) => [`${rate}-interval`, interval(rate, counts)])),
    threshold: state.threshold,
    of: isProjected() ? "Of every" : "Of",
    alarms: `${count(counts.fp)} ${plural(counts.fp, "false alarm", "false alarms")}`,
    "flagged-rate": percent(counts.flagged / counts.items),
    prevalence: percent(counts.positives / counts.items),
    f1: Number.isNaN(counts.f1) ? "undefined" : fixed(counts.f1, 3),
    cost: state.alarm === null && state.miss === null ? "" : count(counts.cost),
    costs: `false alarm ${count(state.alarm ?? 1)}, miss ${count(state.miss ?? 1)}`,
    "group-verdict": requirements().length ? `Groups that miss: ${count(groupsMissing)} of ${outOf}.` : "",
  };
  for (const element of findAll("[data-show]")) element.textContent = text[element.dataset.show];
  const thin = stops.thin[state.stop];
  find("#thin").hidden = !(thin === 1 || (thin === 2 && state.prevalence !== null));
  find("#verdict").dataset.status = verdict.status;
  find("#cost").hidden = !text.cost;
  find("#conditions").hidden = !isProjected();
  find("#trade").textContent = trade(counts);
  find("#trade").classList.toggle("hint", state.stop === data.start);
  find("#threshold").value = state.threshold;
  find("#threshold").removeAttribute("aria-invalid");
  find("#slider").setAttribute("aria-valuetext", `${state.threshold}: precision ${text.precision}, recall ${text.recall}`);
  find("#command").textContent = command(counts);
  find("#stand-in").hidden = requirements().length > 0;
  find("#copy").textContent = "Copy";
  for (const button of findAll("[data-jump]")) button.setAttribute("aria-pressed", jumps[button.dataset.jump] === state.stop);
  showMarkers(counts);
  showMistakes();
}

function moveTo(stop, threshold = stops.label[stop]) {
  Object.assign(state, { stop, threshold });
  find("#slider").value = stops.place[stop];
  show();
}

function applySettings() {
  const flagging = (merit) => (counts) => (counts.flagged ? merit(counts) : NaN);
  jumps = {
    start: data.start,
    certified: hasNewConditions() ? null : data.certified,
    f1: bestStop(flagging(({ f1 }) => f1)),
    cheapest: bestStop(({ cost }) => -cost),
    floor: bestStop(flagging((counts) => (missedBy(counts).length ? NaN : counts.recall))),
  };
  for (const [name, stop] of Object.entries(jumps)) {
    const button = find(`[data-jump=${name}]`);
    button.disabled = stop === null;
    if (name === "certified" && data.certified === null) continue; // it already says why
    button.lastElementChild.textContent = stops.label[stop] ?? (name === "certified" ? "after a reset" : "none");
  }
  find("[data-jump=floor]").hidden = state.floor === null || !(hasNewConditions() || data.startName === "given");
  find("#reset").hidden = !differs(...Object.keys(FIELDS));
  document.body.classList.toggle("changed", hasNewConditions());
  showPrecisionLines();
  show();
}

const COST = { accepts: (value) => value >= 0, advice: "A cost is a number, zero or more." };
const FIELDS = {
  floor: { unit: "e-2", accepts: (value) => value <= 1, advice: "The floor is a percentage from 0 to 100." },
  prevalence: { unit: "e-2", accepts: (value) => value > 0 && value < 1, advice: "Prevalence is a percentage above 0 and below 100." },
  volume: { accepts: (value) => value > 0, advice: "Volume is a number of items above zero." },
  alarm: COST,
  miss: COST,
};

function readField(name) {
  const { unit = "", accepts } = FIELDS[name];
  const input = find(`#${name}`);
  const text = input.value.trim().replace(unit ? /\s*%$/ : /^$/, "");
  // Commas may only group thousands: 0,5 is refused rather than read as 5.
  const isPlain = /^(\d+\.?\d*|\.\d+|[1-9]\d{0,2}(,\d{3})+(\.\d*)?)$/.test(text);
  const value = isPlain ? Number(text.replaceAll(",", "") + unit) : null;
  const isAsOpened = input.value === input.defaultValue;
  const isValid = isAsOpened || text === "" || (isPlain && Number.isFinite(value) && accepts(value));
  input.setAttribute("aria-invalid", !isValid);
  if (isValid) state[name] = isAsOpened ? data.settings[name] : value;
  const invalid = find(".fields [aria-invalid=true]");
  find("#problem").textContent = invalid ? `${FIELDS[invalid.id].advice} The page keeps the last valid value.` : "";
}

function pressKey(event) {
  const steps = { ArrowRight: 1, ArrowLeft: -1 };
  const { id, tagName } = event.target;
  if (id === "slider" || id === "threshold") Object.assign(steps, { ArrowUp: 1, ArrowDown: -1 });
  const movesCaret = tagName === "INPUT" && id !== "slider" && /Left|Right/.test(event.key);
  if (!steps[event.key] || movesCaret || event.target.closest(".scroll") || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const stride = event.shiftKey ? Math.ceil(lastStop / 100) : 1;
  const stop = state.stop + steps[event.key] * stride * (data.lower ? 1 : -1);
  moveTo(Math.min(Math.max(stop, 0), lastStop));
}

async function copyCommand() {
  getSelection().selectAllChildren(find("#command"));
  try {
    await navigator.clipboard.writeText(find("#command").textContent);
    find("#copy").textContent = "Copied";
  } catch {
    find("#copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
}

find("#slider").addEventListener("input", ({ target }) => {
  // The thumb stays where it was put, so that small steps add up between distant stops.
  state.stop = nearestStop((stop) => Math.abs(stops.place[stop] - target.valueAsNumber));
  state.threshold = stops.label[state.stop];
  show();
});
find("#threshold").addEventListener("change", typeThreshold);
find("#copy").addEventListener("click", copyCommand);
find("#reset").addEventListener("click", () => {
  for (const input of findAll(".fields input")) {
    input.value = input.defaultValue;
    readField(input.id);
  }
  applySettings();
  find("#floor").focus();
});
document.addEventListener("keydown", pressKey);
for (const input of findAll(".fields input")) {
  input.addEventListener("input", () => {
    readField(input.id);
    applySettings();
  });
}
for (const button of findAll("[data-jump]")) button.addEventListener("click", () => moveTo(jumps[button.dataset.jump]));
for (const chart of Object.keys(spotAt)) {
  const svg = find(`#${chart} svg`);
  svg.addEventListener("click", (event) => followPointer(chart, svg, event));
  svg.addEventListener("pointermove", (event) => {
    // A finger that is mostly scrolling the page should leave the threshold alone.
    const isScrolling = event.pointerType === "touch" && Math.abs(event.movementY) >= Math.abs(event.movementX);
    if (event.buttons === 1 && !isScrolling) followPointer(chart, svg, event);
  });
}

document.body.classList.add("running");
find("#slider").value = stops.place[data.start];
applySettings();
