// Reads what is typed. It is taken as meant, or refused with the earlier value kept and named.

const COST = { advice: data.hasValue ? "costOrValue" : "cost", accepts: (value) => value >= 0 };
const FIELDS = {
  floor: { advice: "floor", isRate: true, accepts: (value) => value >= 0 && value <= 1 },
  prevalence: { advice: "prevalence", isRate: true, accepts: (value) => value > 0 && value < 1 },
  // 100.000 is a hundred thousand in much of the world.
  volume: { advice: "volumeRange", accepts: (value, text) => value > 0 && !/^[1-9]\d?\d?\.\d{3}$/.test(text) },
  alarm: COST,
  miss: COST,
};
// Each field's value before the edit in hand, since 15 is only on the way to 150.
const settled = { ...data.settings };

const fieldText = (name, value) => (FIELDS[name].isRate ? statedPercent : statedCost)(value);

// What a field holds: null if it is empty, and undefined if it is refused.
function fieldValue(name, input) {
  if (input.value === input.defaultValue) return data.settings[name];
  if (input.value.trim() === "") return null;
  if (data.hasValue && FIELDS[name] === COST && /^\s*value\s*$/i.test(input.value)) return "value";
  const { isRate, accepts } = FIELDS[name];
  const text = plainNumber(isRate ? input.value.replace(/%\s*$/, "") : input.value);
  if (text === null || input.disabled) return undefined;
  const value = isRate ? hundredth(text) : Number(text);
  return Number.isFinite(value) && accepts(value, text) ? value : undefined;
}

function readField(name) {
  const input = find(`#${name}`);
  const value = fieldValue(name, input);
  input.setAttribute("aria-invalid", value === undefined);
  state[name] = value === undefined ? settled[name] : value;
  const refused = value === undefined ? name : find(".fields [aria-invalid=true]")?.id;
  const kept = state[refused] == null ? say("nothingKept") : fieldText(refused, state[refused]);
  find("#problem").textContent = refused
    ? say("refused", { advice: say(FIELDS[refused].advice), kept })
    : "";
}

// Sets each field to its text in `typed`, or else to its opening value.
function setFields(typed = new Map()) {
  for (const name of Object.keys(FIELDS)) {
    find(`#${name}`).value = typed.get(name) ?? find(`#${name}`).defaultValue;
    settled[name] = data.settings[name];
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
  const isLast = stop === everyStop.at(-1);
  if (typed == parseScore(stops.label[stop])) return [stop, stops.label[stop]]; // == spans BigInt and Number
  if (!isLast && flags(stops.beyond[stop] || ownScore(stop + 1), typed)) {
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
  if (text === null) {
    find("#threshold").setAttribute("aria-invalid", "true");
    find("#trade").textContent = say("notANumber", { threshold: written(state.threshold) });
    return;
  }
  const [stop, exact] = stopFor(text);
  moveTo(stop, exact ?? undefined);
  if (exact === null)
    find("#trade").textContent = say("replaced", { typed: text, threshold: written(state.threshold) });
}
