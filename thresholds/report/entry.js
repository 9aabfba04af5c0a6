// Reads what is typed. It is taken as meant, or refused with the earlier value kept and named.

const COST = { kind: "cost", accepts: (value) => value >= 0 };
const FIELDS = {
  floor: { isRate: true, accepts: (value) => value >= 0 && value <= 1 },
  prevalence: { isRate: true, accepts: (value) => value > 0 && value < 1 },
  // 100.000 is a hundred thousand in much of the world.
  volume: { accepts: (value, text) => value > 0 && !/^[1-9]\d?\d?\.\d{3}$/.test(text) },
  alarm: COST,
  miss: COST,
};
// Each field's value before the edit in hand, since 15 is only on the way to 150.
const settled = { ...settings };

// A floor of 0.95 is more likely to mean 95% than 0.95%.
const isFraction = ({ id, value }) => id === "floor" && plainNumber(value) > 0 && plainNumber(value) < 1;

// What a field holds: null if it is empty, and undefined if it is refused.
function fieldValue(name, input) {
  if (input.value === input.defaultValue) return settings[name];
  if (input.value.trim() === "") return null;
  if (data.hasValue && FIELDS[name] === COST && /^\s*value\s*$/i.test(input.value)) return "value";
  const { isRate, accepts } = FIELDS[name];
  const text = plainNumber(isRate ? input.value.replace(/%\s*$/, "") : input.value);
  if (text === null || input.disabled || isFraction(input)) return undefined;
  const value = isRate ? hundredth(text) : Number(text);
  return Number.isFinite(value) && accepts(value, text) ? value : undefined;
}

function readField(name) {
  const input = find(`#${name}`);
  const value = fieldValue(name, input);
  input.ariaInvalid = value === undefined;
  state[name] = value === undefined ? settled[name] : value;
  const refused = value === undefined ? input : find(".fields [aria-invalid=true]");
  write("#problem", refused ? refusalText(refused) : "");
}

function refusalText({ id, value }) {
  const holes = { meant: statedPercent(plainNumber(value)), typed: value };
  const advice = say(isFraction({ id, value }) ? "fraction" : `${FIELDS[id].kind ?? id}Range`, holes);
  const format = FIELDS[id].isRate ? statedPercent : statedCost;
  return say("refused", { advice, kept: state[id] === null ? say("nothingKept") : format(state[id]) });
}

// Sets each field to its text in `typed`, or else to its opening value.
function setFields(typed = new Map()) {
  for (const name of Object.keys(FIELDS)) {
    find(`#${name}`).value = typed.get(name) ?? find(`#${name}`).defaultValue;
    settled[name] = settings[name];
    readField(name);
    settled[name] = state[name];
  }
}

// The decision rule, in the precision that NumPy would use on these scores.
function flags(scoreText, threshold) {
  let score = parseScore(scoreText);
  if (!view.scoreType.includes("int") || typeof threshold !== "bigint") {
    const narrow = { float32: Math.fround, float16: Math.f16round }[view.scoreType] ?? Number;
    [score, threshold] = [narrow(Number(score)), narrow(Number(threshold))];
  }
  return view.lower ? score <= threshold : score >= threshold;
}

// The stop for a typed threshold, and the text to show: null unless the stop's counts and evidence
// are that threshold's own.
function stopFor(text) {
  const typed = parseScore(text);
  const ownScore = (stop) => stops.own[stop] || stops.label[stop];
  const stop = Math.max(everyStop.findLastIndex((each) => flags(ownScore(each), typed)), 0);
  if (typed == parseScore(stops.label[stop])) return [stop, stops.label[stop]]; // == spans BigInt and Number
  if (stop < everyStop.at(-1) && flags(stops.beyond[stop] || ownScore(stop + 1), typed)) {
    const distance = (each) => Math.abs(Number(parseScore(stops.label[each])) - Number(typed));
    return [distance(stop + 1) < distance(stop) ? stop + 1 : stop, null];
  }
  const canCompare = view.scoreType !== "float16" || Math.f16round;
  const isCovered = (view.canFlagNothing || flags(ownScore(stop), typed)) && canCompare;
  return [stop, isCovered && !valueAt(view.onlyAtLabel, stop) ? text : null];
}

function enterThreshold(typed) {
  const meansNothing = typed.trim().toLowerCase() === say("noThreshold");
  const text = meansNothing ? stops.label[0] : plainNumber(typed);
  const [stop, exact] = text ? stopFor(text) : [];
  if (text) moveTo(stop, exact ?? undefined);
  const holes = { typed: text, threshold: written(state.threshold) };
  if (!exact) write("#message", say(text ? "replaced" : "notANumber", holes));
}
