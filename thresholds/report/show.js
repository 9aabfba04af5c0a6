// Writes the state on the page.

let jumps = {};

const ofModel = (section, selector) => findAll(`${section} [data-model="${state.model}"] ${selector}`);
const flagsNothing = (text) => view.canFlagNothing && text === (view.lower ? "-inf" : "inf");
const written = (text) => (flagsNothing(text) ? say("noThreshold") : text.replace("inf", "∞"));
const jumpText = (text) => (flagsNothing(text) ? say("flagNothing").toLowerCase() : written(text));
const requirementOn = (rate) => requirements().find(({ metric }) => metric === rate);

function countsText(counts) {
  const text = {};
  for (const cell of ["tp", "fp", "fn", "tn", "flagged", "items"]) text[cell] = count(counts[cell]);
  if (data.hasValue) {
    for (const total of ["value_caught", "value_missed"]) text[total] = count(counts[total]);
    text.value_recall = percent(counts.value_recall);
  }
  for (const rate of data.rates) {
    text[rate] = Number.isNaN(counts[rate])
      ? say("undefined", data.shares[rate])
      : percent(counts[rate], requirementOn(rate)?.limit);
  }
  return text;
}

function ratesText() {
  const heading = say(isConfident() ? "bounds" : "interval", { level: statedPercent(data.level) });
  const text = { intervals: view.bounds ? heading : "" };
  for (const rate of data.rates) {
    const [required, ends] = [requirementOn(rate), bounds(rate)];
    const span = ends?.filter((end) => !Number.isNaN(end)).map((end) => percent(end, required?.limit));
    text[`${rate}-interval`] = span?.join(" to ") ?? (view.bounds ? say("noBounds") : "");
    text[`${rate}-required`] = required ? say("required", required) : "";
  }
  return text;
}

function ruleText() {
  const threshold = written(state.threshold);
  if (flagsNothing(state.threshold)) return { threshold, lead: say("flagNothing"), rule: "" };
  if (state.threshold === (view.lower ? "inf" : "-inf"))
    return { threshold, lead: say("flagEverything"), rule: "" };
  return { threshold, lead: say("flagWhen"), rule: `${view.lower ? "≤" : "≥"} ${threshold}` };
}

function projectionText(counts) {
  if (!isProjected()) return "";
  const real = matrix(realAt(state.stop), view.totals, view.totals, false);
  return say(state.prevalence === null ? "volume" : "projection", {
    items: count(counts.items),
    prevalence: statedPercent(state.prevalence),
    realItems: count(real.items),
    realPrevalence: percent(real.positives / real.items),
    realPrecision: percent(real.precision),
  });
}

// For clustered rows, the effective sample size of each required rate, or else of precision.
function effectiveSizeText() {
  const rates = requirements().filter(({ isRate }) => isRate).map(({ metric }) => metric);
  const lines = (rates.length ? rates : ["precision"]).map((rate) => {
    const [rows, size] = view.effectiveSize[rate]?.map((runs) => valueAt(runs, state.stop)) ?? [];
    if (!size) return "";
    const plural = data.shares[rate].noun;
    const things = rows === 1 ? plural.slice(0, -1) : plural;
    return say("effectiveSize", { rows: count(rows), noun: things, size: count(size), ones: noun("one", size) });
  });
  return [...new Set(lines)].join(" ").trim();
}

function tradeText(counts) {
  if (state.stop === view.start) return say("hint");
  const before = matrixAt(view.start);
  const [alarms, misses] = [["fp", "falseAlarm"], ["fn", "miss"]].map(([cell, phrase]) => {
    const gap = Math.abs(counts[cell] - before[cell]);
    const holes = { gap: count(gap), things: noun(phrase, gap) };
    if (!gap) return say("same", holes);
    return say(counts[cell] < before[cell] ? "fewer" : "more", holes);
  });
  return say("trade", { start: view.startName, alarms, misses });
}

function showText(counts, { finding, overall, effectiveSize = effectiveSizeText() }) {
  const text = {
    ...countsText(counts),
    ...ratesText(),
    ...ruleText(),
    ...finding,
    overall,
    effectiveSize,
    name: view.scoreName,
    basis: basisText(),
    projection: projectionText(counts),
    of: say(isProjected() ? "ofEvery" : "of"),
    item: noun("item", counts.items),
    alarms: noun("falseAlarm", counts.fp),
    "flagged-rate": percent(counts.flagged_rate),
    f1: Number.isNaN(counts.f1) ? "undefined" : fixed(counts.f1, 3),
    cost: count(counts.cost),
    costs: say("costs", { alarm: statedCost(state.alarm ?? 1), miss: statedCost(state.miss ?? 1) }),
  };
  for (const element of findAll("[data-show]")) element.textContent = text[element.dataset.show];
  document.body.dataset.status = finding.status;
  find("#rule").hidden = !text.rule;
  find("#matrix").style.setProperty("--digits", text.items.length);
  find("#cost").hidden = state.alarm === null && state.miss === null;
  return text;
}

function showTables(statuses) {
  const columns = ofModel("#groups", "[data-column]").map((heading) => heading.dataset.column);
  ofModel("#groups", "tbody tr").forEach((row, place) => {
    const text = countsText(groupMatrix(view.groups[place]));
    const result = data.findings[statuses[place]].badge.toLowerCase();
    const cells = [result, ...columns.map((name) => text[name])];
    cells.forEach((cell, column) => (row.cells[column + 1].textContent = cell));
    row.dataset.status = statuses[place];
  });
  for (const row of ofModel("#mistakes", "[data-stop]")) {
    const isFlagged = Number(row.dataset.stop) <= state.stop;
    const isPositive = row.closest("[data-positive]") !== null;
    row.hidden = isFlagged === isPositive; // It is no mistake at this threshold.
  }
}

function showCommand(counts) {
  const pieces = commandPieces(counts).map((textContent) =>
    Object.assign(document.createElement("span"), { textContent }),
  );
  find("#command").replaceChildren(...pieces.flatMap((piece) => [" ", piece]).slice(1));
  find("#stand-in").hidden = requirements().length > 0;
  find("#copy").textContent = "Copy";
}

function show() {
  const [counts, found] = [matrixAt(state.stop), verdict()];
  const text = steadily(() => showText(counts, found));
  find("#trade").textContent = tradeText(counts);
  find("#trade").classList.toggle("quiet", state.stop === view.start);
  find("#threshold").value = text.threshold;
  find("#threshold").removeAttribute("aria-invalid");
  const spoken = `${text.threshold}: ${text.badge}, precision ${text.precision}, recall ${text.recall}`;
  find("#slider").setAttribute("aria-valuetext", spoken);
  for (const button of findAll("[data-jump]"))
    button.setAttribute("aria-pressed", jumps[button.dataset.jump] === state.stop);
  showMarkers(counts);
  showTables(found.groups);
  showCommand(counts);
}

// The controls lie below the verdict, which never shrinks. If it grows, the page scrolls to match.
function steadily(change) {
  const header = find("header");
  const before = header.getBoundingClientRect().height;
  const result = change();
  const after = header.getBoundingClientRect().height;
  header.style.minHeight = `${Math.max(before, after)}px`;
  if (after > before && header.classList.contains("settled")) scrollBy(0, after - before);
  return result;
}

// Gives the verdict the room that it needs at most thresholds, so that it seldom has to grow.
function makeRoom() {
  const [header, now] = [find("header"), { ...state }];
  header.classList.remove("settled");
  header.style.minHeight = 0;
  for (const stop of everyStop.filter((each) => each % Math.ceil(everyStop.length / 12) === 1)) {
    Object.assign(state, { stop, threshold: stops.label[stop] });
    steadily(() => showText(matrixAt(stop), verdict()));
  }
  Object.assign(state, now);
  steadily(() => showText(matrixAt(state.stop), verdict()));
  header.classList.add("settled");
}

// Each jump is a stop, or says why there is none.
function showJumps(matrices) {
  const best = (merit) => bestStop(matrices, merit) ?? say("noneQualifies");
  const meetsAll = (counts) => counts.flagged && requirements().every((each) => isMet(each, counts));
  jumps = {
    start: view.start,
    f1: best(({ flagged, f1 }) => (flagged ? f1 : NaN)),
    cheapest: best(({ cost }) => -cost),
    floor: state.floor === null ? say("needsFloor") : best((c) => (meetsAll(c) ? c.recall : NaN)),
  };
  const outdated = say(requirements().length ? "notRecomputed" : "needsRequirement");
  for (const [name, pick] of Object.entries(view.jumps)) {
    const isNeverPossible = name === "certified" && !view.bounds;
    jumps[name] = hasNewConditions() && !isNeverPossible ? outdated : pick;
  }
  for (const button of findAll("[data-jump]")) {
    const stop = jumps[button.dataset.jump];
    button.disabled = typeof stop === "string";
    button.lastElementChild.textContent = button.disabled ? stop : jumpText(stops.label[stop]);
  }
  find("[data-jump=start] span").textContent = view.startName;
}

// All that a change of model or conditions calls for.
function showAll() {
  const matrices = everyStop.map(matrixAt);
  const isChanged = hasNewConditions() || differs("confident", "alarm", "miss");
  steadily(() => document.body.classList.toggle("changed", isChanged));
  find("#reset").disabled = !differs(...Object.keys(data.settings)) && !find("#problem").textContent;
  find("#confident").checked = state.confident;
  find("#rows").checked = state.rows;
  showJumps(matrices);
  drawCurves(matrices);
  drawHistogram();
  show();
}
