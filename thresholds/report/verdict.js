// The verdict. Python has judged every stop under the opening conditions. Under others, each limit
// is held against the counts or against Python's bounds, and where the page has neither it says so.

const [PASS, INCONCLUSIVE, WITHHELD, UNKNOWN, FAIL] = data.outcomes.keys();

function requirements() {
  if (state.floor === null) return data.requirements;
  const floor = { name: "min_precision", metric: "precision", label: "precision", isFloor: true };
  const bound = `≥ ${statedPercent(state.floor)}`;
  return [{ ...floor, isRate: true, limit: state.floor, bound }, ...data.requirements];
}

const isConfident = () => state.confident && requirements().some(({ isRate }) => isRate);
const basisName = () => (isConfident() ? "confident" : "observed");
const hasNewConditions = () =>
  differs("floor", "prevalence") ||
  (differs("volume") && data.requirements.some(({ isRate }) => !isRate));
const isAtLabel = (stop) => state.stop === stop && state.threshold === stops.label[stop];
const isAsOpened = () =>
  isAtLabel(view.start) && !hasNewConditions() && isConfident() === data.settings.confident;

function isMet({ metric, isFloor, isRate, limit }, counts) {
  // Weighted and projected counts get the slack that Requirement.is_met gives them.
  const rounding = view.rounding + (isProjected() ? 8 * Number.EPSILON : 0);
  const room = isRate ? Math.min(limit, 1 - limit) : limit;
  const slack = rounding && room ? rounding * room + 2 * Number.EPSILON * limit : 0;
  return isFloor ? counts[metric] >= limit - slack : counts[metric] <= limit + slack;
}

// A rate's lower and upper bound, NaN if it is undefined; or null if the page lacks them.
function bounds(metric) {
  let check = "observed";
  if (isConfident()) check = state.floor === null ? "noFloor" : "floor";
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

// The outcome of each requirement, of all the rows together, and of each group on the page.
function judge() {
  if (!hasNewConditions()) {
    const { each, overall, failing, open } = view.verdicts[basisName()];
    const here = (runs) => valueAt(runs, state.stop);
    const groups = view.groups.map((group) => here(group[basisName()]));
    return { each: each.map(here), overall: here(overall), groups, failing: here(failing), open: here(open) };
  }
  const overall = requirements().map((each) => outcomeIn(cases(), each));
  if (!view.nGroups) return { each: overall };
  const byGroup = view.groups.map((group) => {
    const counts = [groupMatrix(group)];
    const isBeyondThePage = ({ isRate }) => group.lacksRows || (isRate && isConfident());
    return requirements().map((each) => (isBeyondThePage(each) ? UNKNOWN : outcomeIn(counts, each)));
  });
  const groups = byGroup.map((own) => Math.max(...own));
  const unseen = groups.length < view.nGroups ? UNKNOWN : PASS;
  return {
    each: overall.map((_, place) => Math.max(unseen, ...byGroup.map((own) => own[place]))),
    overall: Math.max(...overall),
    groups,
    failing: groups.filter((each) => each === FAIL).length,
    isPartial: unseen === UNKNOWN || groups.includes(UNKNOWN),
  };
}

function basisText() {
  const level = statedPercent(data.level);
  if (!isProjected()) return say(basisName(), { level });
  const conditions =
    state.prevalence === null
      ? say("toVolume", { items: count(state.volume) })
      : say("toPrevalence", { prevalence: statedPercent(state.prevalence) });
  return say(`${basisName()}Projected`, { level, conditions });
}

function scopeText(kind, { failing, open, isPartial }) {
  if (!view.nGroups) return "";
  const number = { fail: failing, inconclusive: open, withheld: open, unjudged: view.nGroups }[kind];
  if (number === undefined) return say("everyGroup");
  const some = isPartial ? say("atLeast", { some: count(number) }) : count(number);
  return say("someGroups", { some, groups: view.allGroups });
}

const statusOf = (outcome) => data.findings[data.outcomes[outcome]].status;

// The finding in the words of wording.py, the status of each group, and a line on all the rows.
function verdict() {
  if (isAsOpened()) return view.opened;
  if (!requirements().length)
    return { finding: data.findings.none, groups: view.groups.map(() => "none"), overall: "" };
  const judged = judge();
  const worst = Math.max(...judged.each);
  let kind = data.outcomes[worst];
  if (worst === PASS && view.nUnjudged) kind = "unjudged";
  else if (worst === PASS && isConfident() && !hasNewConditions() && isAtLabel(view.jumps.certified))
    kind = "certified";
  const finding = { ...data.findings[kind] };
  const named = requirements()
    .filter((_, place) => statusOf(judged.each[place]) === statusOf(worst))
    .map(({ label, bound }) => `${label} ${bound}`)
    .join(" and ");
  const scope = scopeText(kind, judged);
  finding.headline = fill(finding.headline, { named, scope, basis: basisText() });
  if (!isConfident() && (kind === "pass" || kind === "fail")) {
    const thin = valueAt(stops.thin, state.stop);
    const { fewFlagged, fewOfAClass } = data.thin;
    const isThin = thin === fewFlagged || (thin === fewOfAClass && state.prevalence !== null);
    finding.detail = say(isThin ? "thin" : `${kind}Observed`);
  }
  if (!view.nGroups) return { finding, groups: [], overall: "" };
  const status = data.findings[statusOf(judged.overall)].badge.toLowerCase();
  return { finding, groups: judged.groups.map(statusOf), overall: say("overall", { status }) };
}
