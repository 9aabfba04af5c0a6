// The check that gives the verdict on screen, as a command or as Python, in pieces not to be broken.

function commandPieces(counts) {
  let limits = requirements().map(({ name, limit }) => [name, limit]);
  if (isConfident()) limits.push([view.command ? "confidence" : "confidence_level", data.level]);
  if (!limits.length) {
    const floors = ["precision", "recall"]
      .map((rate) => [`min_${rate}`, Math.floor(100 * counts[rate]) / 100])
      .filter(([, limit]) => !Number.isNaN(limit));
    limits = counts.positives ? floors : [["max_fpr", Math.ceil(100 * counts.fpr) / 100]];
  }
  const projection = ["prevalence", "volume"]
    .filter((name) => state[name] !== null)
    .map((name) => [name, state[name]]);
  const chosenBy = isAsOpened() ? view.opened.chosenBy : null;
  if (view.command) {
    const flags = [...limits, ...projection].map(
      ([name, value]) => `--${name.replaceAll("_", "-")} ${value}`,
    );
    const threshold = chosenBy ?? `--threshold ${state.threshold}`;
    return [...view.command.split(/ (?=--)/), threshold, ...flags].filter(Boolean);
  }
  const keywords = (pairs) => pairs.map((pair) => pair.join("=")).join(", ");
  const threshold = state.threshold.replace(/.*inf/, 'float("$&")');
  const sweep = projection.length ? `s.project(${keywords(projection)})` : "s";
  return `${sweep}.check(${chosenBy ?? `${threshold}, `}${keywords(limits)})`.split(" ");
}
