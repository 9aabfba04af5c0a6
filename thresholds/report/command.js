// A check or a certified pick, as a command or as Python, in pieces not to be broken.

function commandPieces(verb) {
  const limits = requirements().map(({ name, limit }) => [name, limit]);
  const isPick = verb === "pick";
  if (isPick || isConfident()) limits.push([view.command ? "confidence" : "confidence_level", data.level]);
  if (isPick) limits.push(...data.objective);
  const projection = ["prevalence", "volume"]
    .map((name) => [name, state[name]])
    .filter(([, value]) => value !== null);
  if (view.command) {
    const policy = isAsOpened() && view.opened.policy;
    if (!isPick) limits.unshift(policy ? ["policy", policy] : ["threshold", state.threshold]);
    const flags = [...limits, ...projection].map(([name, value]) => `--${name.replaceAll("_", "-")} ${value}`);
    return [...view.command.replace("check", verb).split(/ (?=--)/), ...flags];
  }
  const keywords = (pairs) => pairs.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ");
  const threshold = isPick ? "" : `${state.threshold.replace(/.*inf/, 'float("$&")')}, `;
  const sweep = projection.length ? `s.project(${keywords(projection)})` : "s";
  return `${sweep}.${verb}(${threshold}${keywords(limits)})`.split(" ");
}
