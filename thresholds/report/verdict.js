// The verdict. Python has judged every stop under the opening conditions. Under others, each limit
// is held against the counts or against Python's bounds, and where the page has neither it says so.

const [PASS, UNCERTIFIED, INCONCLUSIVE, WITHHELD, UNKNOWN, FAIL] = outcomes.keys();

function requirements() {
  const [floor, ...others] = data.requirements;
  if (state.floor === null) return others;
  const limit = statedPercent(state.floor).slice(0, -1);
  const [bound, ...claims] = [floor.bound, ...floor.claims].map((text) => text.replace(100, limit));
  return [{ ...floor, limit: state.floor, bound, claims }, ...others];
}

const hasRate = () => requirements().some(({ isRate }) => isRate);
const isConfident = () => state.confident && hasRate();
const basisName = () => (isConfident() ? "confident" : "observed");
const isRescaled = () =>
  differs("prevalence") || (differs("volume") && data.requirements.some(({ isRate }) => !isRate));
const hasNewConditions = () => differs("floor") || isRescaled();
const isAtLabel = (stop) => state.stop === stop && state.threshold === stops.label[stop];
const isAsOpened = () =>
  isAtLabel(view.start) && !differs("floor", "prevalence", "volume") && isConfident() === settings.confident;
// Python's certified search under these conditions, if it made one: [floor, pick, allowed stops].
const search = () => !isRescaled() && view.certified.find(([floor]) => floor === state.floor);
const needsCertificate = () => isConfident() && !(view.isPreset && isAtLabel(view.start));

// A threshold that this data chose passes only if the search allows it, whatever its own bounds.
function settle(outcome) {
  if (!needsCertificate() || (outcome !== PASS && outcome !== UNKNOWN)) return outcome;
  const [, pick, allowed] = search() || [];
  const isCovered = outcome === PASS || isAtLabel(pick) || !here(view.onlyAtLabel);
  return allowed && here(allowed) && isCovered ? PASS : UNCERTIFIED;
}

function isMet({ metric, isFloor, isRate, limit }, counts) {
  // Weighted and projected counts get the slack that Requirement.is_met gives them.
  const rounding = view.rounding + (isProjected() ? 8 * Number.EPSILON : 0);
  const room = isRate ? Math.min(limit, 1 - limit) : limit;
  const slack = rounding && room ? rounding * room + 2 * Number.EPSILON * limit : 0;
  return isFloor ? counts[metric] >= limit - slack : counts[metric] <= limit + slack;
}

const meetsAll = (counts) => requirements().every((each) => isMet(each, counts));

// A rate's lower and upper bound, NaN if it is undefined; or null if the page lacks them.
function bounds(metric) {
  const check = !isConfident() ? "observed" : state.floor === null ? "noFloor" : "floor";
  const entry = view.bounds?.[check][metric].find(([at]) => at === state.prevalence || at === "any");
  if (!entry) return null;
  const odds = state.prevalence === null ? 1 : state.prevalence / (1 - state.prevalence);
  return entry.slice(1).map((number) => {
    // A column holds the differences between log-odds, at a prevalence of 50%.
    const steps = view.bounds.columns[number].slice(0, state.stop + 1);
    if (steps.at(-1) === null) return NaN;
    const logOdds = steps.reduce((sum, step) => sum + step, 0) * data.logOdds.step;
    if (Math.abs(logOdds) > data.logOdds.end - 1) return logOdds > 0 ? 1 : 0;
    return 1 / (1 + Math.exp(-logOdds) / odds ** (data.shares[metric].power ?? 0));
  });
}

// A pass if every answer is yes, a failure if none is, and otherwise `open`.
function unanimous(answers, open) {
  if (answers.every(Boolean)) return PASS;
  return answers.some(Boolean) ? open : FAIL;
}

// The outcome of one requirement, given the counts as seen and in any case of the dropped rows.
function outcomeIn(someCases, requirement) {
  const { metric, limit, isFloor, isRate } = requirement;
  if (!(metric in someCases[0])) return UNKNOWN; // Its formula is in Python alone.
  const values = someCases.map((counts) => counts[metric]);
  const isSteady = values.slice(1).every((each) => Math.abs(each - values[0]) <= 1e-12 * each);
  const open = isSteady ? INCONCLUSIVE : WITHHELD;
  if (!(isRate && isConfident()))
    return unanimous(someCases.map((counts) => isMet(requirement, counts)), open);
  const ends = bounds(metric);
  // Bounds are stored rounded, so one that lies on the limit could be on either side.
  const margin = 10 * data.logOdds.step * limit * (1 - limit);
  if (!ends || ends.some((end) => Math.abs(end - limit) < margin)) return UNKNOWN;
  if (values.some(Number.isNaN)) return open;
  return unanimous(ends.map((end) => (isFloor ? end >= limit : end <= limit)), open);
}

// The outcome of each requirement, and of each group on the page.
function judge() {
  if (!hasNewConditions()) {
    const groups = view.groups.map((group) => here(group[basisName()]));
    return { each: view.verdicts[basisName()].map(here), groups };
  }
  const required = requirements();
  if (!view.nGroups) return { each: required.map((each) => outcomeIn(cases(), each)), groups: [] };
  const byGroup = view.groups.map((group) =>
    required.map((each) =>
      group.lacksRows || (each.isRate && isConfident()) ? UNKNOWN : outcomeIn([groupMatrix(group)], each),
    ),
  );
  const unseen = byGroup.length < view.nGroups ? UNKNOWN : PASS;
  return {
    each: required.map((_, place) => Math.max(unseen, ...byGroup.map((own) => own[place]))),
    groups: byGroup.map((own) => Math.max(...own)),
  };
}

function basisText() {
  const holes = { items: count(state.volume ?? 0), prevalence: statedPercent(state.prevalence) };
  const conditions = say(state.prevalence ? "toPrevalence" : "toVolume", holes);
  return say(basisName() + (isProjected() ? "Projected" : ""), { conditions });
}

const statusOf = (outcome) => findings[outcomes[settle(outcome)]].status;

// How many groups a finding is about, and the first few of their names.
function scopeText(kind, groups) {
  const { status, headline } = findings[kind];
  if (!view.nGroups || !headline.includes("{culprits}")) return { scope: view.scope };
  const names = view.groups.filter((_, place) => statusOf(groups[place]) === status).map(({ short }) => short);
  const isPartial = groups.length < view.nGroups || groups.includes(UNKNOWN);
  const more = names.length > data.mostNamed ? say("andOthers") : "";
  return {
    scope: say(isPartial ? "leastGroups" : "someGroups", { some: count(names.length || 1) }),
    culprits: names.length ? ` (${names.slice(0, data.mostNamed).join(", ")}${more})` : "",
  };
}

// What there is to say of a kind of finding here, beyond the usual.
function detailText(kind) {
  const passesWhole = (own) =>
    own.negatives && meetsAll(matrix({ tp: own.positives, fp: own.negatives }, own, view.totals));
  if (["pass", "certified"].includes(kind) && state.floor && [view.totals, ...view.groups].every(passesWhole))
    return say("noModel", { verb: isConfident() ? "may" : "would" });
  if (kind === "uncertified" && !search()) return say("notSearched");
  if (isConfident() || (kind !== "pass" && kind !== "fail")) return null;
  if (state.floor !== null && !matrixAt(state.stop).flagged) return say("noFlags");
  const isThin = here(stops.thin[state.prevalence ? 1 : 0]);
  return say(isThin ? "thin" : `${kind}Observed`);
}

// The finding in the words of wording.py, and the status of each group.
function verdict() {
  if (isAsOpened()) return view.opened;
  if (!requirements().length) return { finding: findings.none, groups: view.groups.map(() => "none") };
  const judged = judge();
  const worst = Math.max(...judged.each);
  let kind = outcomes[settle(worst)];
  if (kind === "pass" && view.nUnjudged) kind = "unjudged";
  else if (kind === "pass" && needsCertificate()) kind = "certified";
  const finding = { ...findings[kind] };
  const named = requirements()
    .filter((_, place) => statusOf(judged.each[place]) === statusOf(worst))
    .map(({ claims }) => claims[Number(worst === FAIL)])
    .join(view.nGroups && worst === FAIL ? " or " : " and ");
  const headline = fill(finding.headline, { named, basis: basisText(), ...scopeText(kind, judged.groups) });
  finding.headline = headline[0].toUpperCase() + headline.slice(1);
  finding.detail = detailText(kind) ?? fill(finding.detail, data.words);
  return { finding, groups: judged.groups.map(statusOf) };
}
