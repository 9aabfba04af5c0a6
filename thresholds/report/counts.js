// The page's state, and the counts that follow from it.

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const write = (selector, text) => (find(selector).textContent = text);
const data = JSON.parse(find("#data").textContent);
const { findings, frames, outcomes, settings, views } = data;
const { body } = document;
const state = { model: 0, stop: 0, threshold: "", ...settings };
// The model under the slider, and its thresholds, strictest first.
let view, stops, everyStop;

const fill = (text, holes) => text.replace(/\{(\w+)\}/g, (_, name) => holes[name] ?? "");
const say = (phrase, holes) => fill(data.phrases[phrase], { ...data.words, ...view?.words, ...holes });
const noun = (phrase, number) => data.phrases[phrase][number === "1" ? 0 : 1];
// Reads a run-length encoded column: the stops where it changes, and what it changes to.
const valueAt = ([starts, values], stop) => values[starts.findLastIndex((each) => each <= stop)];
const here = (runs) => valueAt(runs, state.stop);
const isProjected = () => state.prevalence !== null || state.volume !== null;
const differs = (...names) => names.some((name) => state[name] !== settings[name]);

// The expected counts and rates. `all` has the size of each class among the rows that are projected.
function matrix(real, own = view.totals, all = own) {
  const size = all.positives + all.negatives;
  const volume = state.volume ?? size;
  const expected = volume * (state.prevalence ?? all.positives / size);
  const project = (part, whole, total) => (isProjected() ? (part / (whole || 1)) * total : part);
  const ofPositives = (part) => project(part, all.positives, expected);
  const ofNegatives = (part) => project(part, all.negatives, volume - expected);
  const [tp, positives] = [ofPositives(real.tp), ofPositives(own.positives)];
  const [fp, negatives] = [ofNegatives(real.fp), ofNegatives(own.negatives)];
  const [fn, tn] = [positives - tp, negatives - fp];
  const [caught, value] = [ofPositives(real.tpValue ?? 0), ofPositives(own.value)];
  const costOf = (each, rows, amount) => (each === "value" ? amount : (each ?? 1) * rows);
  const counts = {
    tp, fp, fn, tn, positives, negatives,
    flagged: tp + fp,
    items: positives + negatives,
    f1: (2 * tp) / (positives + tp + fp),
    value_caught: caught,
    value_missed: value - caught,
    value_recall: caught / value,
    cost: costOf(state.alarm, fp, ofNegatives(real.fpValue)) + costOf(state.miss, fn, value - caught),
  };
  const total = (cells) => cells.reduce((sum, cell) => sum + counts[cell], 0);
  for (const [name, { hits, of }] of Object.entries(data.shares)) counts[name] = total(hits) / total(of);
  return counts;
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
const realAt = (stop) => mapValues(stops.counts, (column) => column[stop]);
const matrixAt = (stop) => matrix(realAt(stop));
const groupMatrix = (group, stop = state.stop) =>
  matrix(mapValues(group.counts, (runs) => valueAt(runs, stop)), group, view.totals);

// The counts as seen, and then with any dropped rows at their worst and their best.
function cases() {
  const completed = stops.completed.map((cells) => {
    const { tp, fp, fn, tn } = mapValues(cells, here);
    return matrix({ tp, fp }, { positives: tp + fn, negatives: fp + tn });
  });
  return [matrixAt(state.stop), ...completed];
}

// The best value, then the fewest errors, then the strictest; null if no stop will do.
function bestStop(matrices, merit) {
  const keepBest = (among, value) => {
    const values = among.map((stop) => value(matrices[stop], stop));
    const best = Math.max(...values.filter((each) => !Number.isNaN(each)));
    return among.filter((_, place) => values[place] >= best - 1e-13 * Math.abs(best));
  };
  return keepBest(keepBest(everyStop, merit), ({ fp, fn }) => -fp - fn)[0] ?? null;
}

function nearestStop(distance) {
  let [nearest, least] = [state.stop, Infinity];
  for (const stop of everyStop) {
    const own = distance(stop);
    if (own < least) [nearest, least] = [stop, own];
  }
  return nearest;
}
