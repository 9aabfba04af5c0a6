// Writes the state on the page.

let jumps = {};

const ofModel = (section, selector) => findAll(`${section} [data-model="${state.model}"] ${selector}`);
const written = (text) => (view.leads[text] === "flagNothing" ? say("noThreshold") : text.replace("inf", "∞"));
const requirementOn = (rate) => requirements().find(({ metric }) => metric === rate);
const [header, slider] = [find("header"), find("#slider")];
const headerHeight = () => header.getBoundingClientRect().height;
const hasCosts = () => state.alarm !== null || state.miss !== null;

function rowsText(value) {
  if ((state.volume ?? view.totals.positives + view.totals.negatives) < data.wholeRows) return count(value);
  return value > 1e-9 && value <= 0.5 ? "<1" : count(Math.abs(fixed(value, 0)));
}

function countsText(counts) {
  const text = {};
  for (const cell of ["tp", "fp", "fn", "tn", "flagged", "items"]) text[cell] = rowsText(counts[cell]);
  for (const total of ["value_caught", "value_missed", "cost"]) text[total] = count(counts[total]);
  for (const share of ["value_recall", "flagged_rate"]) text[share] = percent(counts[share]);
  for (const rate of data.rates) {
    text[rate] = Number.isNaN(counts[rate])
      ? say("undefined", data.shares[rate])
      : percent(counts[rate], requirementOn(rate)?.limit);
  }
  return text;
}

function ratesText() {
  const text = { intervals: view.bounds ? say(isConfident() ? "bounds" : "interval") : "" };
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
  const lead = view.leads[state.threshold];
  return { threshold, lead: say(lead ?? "flagWhen"), rule: lead ? "" : `${view.words.sign} ${threshold}` };
}

function projectionText(counts) {
  if (!isProjected()) return "";
  const { tp, fp } = realAt(state.stop);
  return say(state.prevalence ? "projection" : "scaled", {
    items: count(counts.items),
    prevalence: statedPercent(state.prevalence),
    realPrecision: percent(tp / (tp + fp)),
  });
}

// For clustered rows, the effective sample size of each required rate, or else of precision.
function effectiveSizeText() {
  const rates = requirements().filter(({ isRate }) => isRate).map(({ metric }) => metric);
  const lines = (rates.length ? rates : ["precision"]).map((rate) => {
    const [rows, size = "0"] = view.effectiveSize[rate]?.map((runs) => count(here(runs))) ?? [];
    const things = data.shares[rate].noun.slice(0, rows === "1" ? -1 : undefined);
    return size === "0" ? "" : say("effectiveSize", { rows, things, size, ones: noun("one", size) });
  });
  return [...new Set(lines)].join(" ").trim();
}

function tradeText(counts) {
  if (state.stop === view.start) return say("hint");
  const before = matrixAt(view.start);
  const [alarms, misses] = ["fp", "fn"].map((cell) => {
    const gap = rowsText(Math.abs(counts[cell] - before[cell]));
    const change = counts[cell] < before[cell] ? "fewer" : "more";
    return say(gap === "0" ? "same" : change, { gap, things: noun(cell, gap) });
  });
  return say("trade", { alarms, misses });
}

function savingText({ cost }) {
  const isMoved = state.stop !== view.start;
  const saving = matrix(isMoved ? realAt(view.start) : mapValues(stops.counts, () => 0)).cost - cost;
  const other = say(isMoved ? "atStart" : "withNoFlags");
  return say(saving < 0 ? "loses" : "saves", { gap: count(Math.abs(saving)), other });
}

function showText(counts, { finding, effectiveSize = effectiveSizeText() }) {
  const text = {
    ...countsText(counts),
    ...ratesText(),
    ...ruleText(),
    ...finding,
    effectiveSize,
    ...view.words,
    basis: basisText(),
    projection: projectionText(counts),
    alarms: noun("fp", rowsText(counts.fp)),
    f1: Number.isNaN(counts.f1) ? "undefined" : fixed(counts.f1, 3),
    trade: tradeText(counts),
    saving: savingText(counts),
    costs: say("costs", { alarm: statedCost(state.alarm ?? 1), miss: statedCost(state.miss ?? 1) }),
  };
  for (const element of findAll("[data-show]")) element.textContent = text[element.dataset.show];
  body.dataset.status = finding.status;
  find("#matrix").style.setProperty("--digits", text.items.length);
  find("#cost").hidden = !hasCosts();
  find("#threshold").value = text.threshold;
  slider.ariaValueText = say("spoken", text);
}

function showTables(statuses) {
  const columns = ofModel("#groups", "[data-column]").map((heading) => heading.dataset.column);
  const severity = (place) => outcomes.indexOf(statuses[place]);
  const worstFirst = [...statuses.keys()].sort((one, other) => severity(other) - severity(one));
  ofModel("#groups", "tbody tr").forEach((row, rank) => {
    const [group, status] = [view.groups[worstFirst[rank]], statuses[worstFirst[rank]]];
    const text = countsText(groupMatrix(group));
    const result = findings[status].badge.toLowerCase();
    const cells = [group.name, group.remark, result, ...columns.map((name) => text[name])];
    row.querySelectorAll("th > *, td").forEach((cell, column) => (cell.textContent = cells[column]));
    row.dataset.status = status;
  });
  for (const row of ofModel("#mistakes", "[data-first]"))
    row.hidden = state.stop < row.dataset.first || state.stop > row.dataset.last;
}

// No check can tell that this data chose a threshold, so an uncertified one is answered by a pick.
function showCommands({ status }) {
  const span = (textContent) => Object.assign(document.createElement("span"), { textContent });
  for (const code of findAll("code")) {
    const pieces = commandPieces(code.id === "pick" || status === "uncertified" ? "pick" : "check");
    code.replaceChildren(...pieces.flatMap((each) => [" ", span(each)]).slice(1));
    code.nextSibling.textContent = "Copy";
  }
}

function show() {
  const [counts, found] = [matrixAt(state.stop), verdict()];
  steadily(() => showText(counts, found));
  write("#message", "");
  for (const button of findAll("[data-jump]")) button.ariaPressed = jumps[button.dataset.jump] === state.stop;
  showMarkers(counts);
  showTables(found.groups);
  showCommands(found.finding);
}

// The controls lie below the verdict. If its height changes, the page scrolls to keep them still.
function steadily(change) {
  const before = headerHeight();
  change();
  scrollBy(0, headerHeight() - before);
}

// The page cannot scroll above its top, so the verdict keeps the height that it starts with.
function makeRoom() {
  header.style.minHeight = 0;
  header.style.minHeight = `${headerHeight()}px`;
}

// Each jump is a stop, or says why there is none.
function showJumps(matrices) {
  const best = (merit) => bestStop(matrices, merit) ?? say("noneQualifies");
  const suits = (stop) =>
    view.nGroups ? view.groups.every((group) => meetsAll(groupMatrix(group, stop))) : meetsAll(matrices[stop]);
  const most = state.floor !== null && matrices[everyStop.findLast(suits)]?.tp;
  jumps = {
    start: view.start,
    f1: best(({ flagged, f1 }) => (flagged ? f1 : NaN)),
    cheapest: hasCosts() ? best(({ cost }) => -cost) : say("needsCosts"),
    floor: state.floor === null ? say("needsFloor") : best(({ tp }, stop) => (tp === most && suits(stop) ? 0 : NaN)),
    certified: search() ? (search()[1] ?? say("noneQualifies")) : say(hasRate() ? "needsCommand" : "needsFloor"),
  };
  find("#search").hidden = jumps.certified !== say("needsCommand");
  for (const button of findAll("[data-jump]")) {
    const stop = jumps[button.dataset.jump];
    button.disabled = typeof stop === "string";
    button.querySelector("b").textContent = button.disabled ? stop : written(stops.label[stop]);
  }
}

// All that a change of model or conditions calls for.
function showAll() {
  const matrices = everyStop.map(matrixAt);
  steadily(() => body.classList.toggle("changed", hasNewConditions() || differs("confident", "alarm", "miss")));
  find("#reset").disabled = !differs(...Object.keys(settings)) && !find("#problem").textContent;
  find("#confident").checked = state.confident;
  showJumps(matrices);
  drawCurves(matrices);
  drawHistogram();
  show();
}
