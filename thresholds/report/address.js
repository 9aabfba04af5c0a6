// Keeps the state in the address's fragment, so that a link or a reload shows the same verdict.

function writeAddress() {
  if (location.protocol === "about:") return; // a notebook's frame has no address
  const saved = new URLSearchParams();
  if (state.model) saved.set("model", view.name);
  if (!isAtLabel(view.start)) saved.set("threshold", state.threshold);
  for (const [name, { isRate }] of Object.entries(FIELDS))
    if (differs(name)) saved.set(name, state[name] && isRate ? statedPercent(state[name]) : (state[name] ?? ""));
  if (differs("confident")) saved.set("confidence", state.confident ? "yes" : "no");
  if (find("#rows").checked) saved.set("histogram", "items");
  const address = location.href.split("#")[0] + (saved.size ? `#${saved}` : "");
  if (address !== location.href) history.replaceState(null, "", address);
}

function readAddress() {
  const saved = new URLSearchParams(location.hash.slice(1));
  const model = views.findIndex(({ name }) => name === (saved.get("model") ?? name));
  const confident = saved.has("confidence") ? saved.get("confidence") === "yes" : settings.confident;
  state.confident = confident && !find("#confident").disabled;
  find("#rows").checked = saved.get("histogram") === "items";
  setFields(saved);
  chooseModel(Math.max(model, 0));
  if (model < 0) write("#message", say("noSuchModel"));
  else if (saved.has("threshold")) enterThreshold(saved.get("threshold"));
  scrollTo(0, 0);
}
