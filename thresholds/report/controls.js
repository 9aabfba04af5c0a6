// Wires the controls, and starts the page.

const DRAG = 12; // pixels sideways, before a finger on a chart is taken to be dragging

function moveTo(stop, threshold = stops.label[stop]) {
  Object.assign(state, { stop, threshold });
  find("#slider").value = stops.place[stop];
  show();
}

function chooseModel(model) {
  view = data.views[model];
  ({ stops } = view);
  everyStop = [...stops.label.keys()];
  Object.assign(state, { model, stop: view.start, threshold: stops.label[view.start] });
  for (const element of findAll("[data-model]"))
    element.toggleAttribute("hidden", Number(element.dataset.model) !== model);
  if (find("#model")) find("#model").selectedIndex = model;
  document.title = document.title.replace(/: .*/, () => `: ${view.name}`);
  find("#slider").value = stops.place[view.start];
  makeRoom();
  showAll();
}

function jump(name) {
  // These two are answers to a question, so they bring its confidence level with them.
  if (name === "certified") state.confident = true;
  if (name === "start" || name === "groups") state.confident = data.settings.confident;
  moveTo(jumps[name]);
  showAll();
}

function pressKey(event) {
  const { target, key } = event;
  const steps = { ArrowRight: 1, ArrowLeft: -1 };
  if (target.matches("#slider, #threshold")) Object.assign(steps, { ArrowUp: 1, ArrowDown: -1 });
  const hasOwnUse =
    target.matches("select, .field input, #threshold") ||
    (target.matches(".scroll:focus-visible") && target.scrollWidth > target.clientWidth && !clicked);
  if (!steps[key] || (hasOwnUse && /Left|Right/.test(key))) return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (target.id === "threshold" && target.value !== written(state.threshold)) enterThreshold(target.value);
  const stride = event.shiftKey ? Math.ceil(everyStop.length / 100) : 1;
  const stop = state.stop + steps[key] * stride * (view.lower ? 1 : -1);
  moveTo(Math.min(Math.max(stop, 0), everyStop.at(-1)));
}

async function copyCommand() {
  getSelection().selectAllChildren(find("#command"));
  try {
    await navigator.clipboard.writeText(find("#command").textContent);
    find("#copy").textContent = "Copied";
  } catch {
    find("#copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
}

// Calls `follow` on a tap, a click or a sideways drag, and never while a finger scrolls the page.
function onDrag(element, follow) {
  let start = null;
  element.addEventListener("pointerdown", (event) => {
    start = { x: event.clientX, y: event.clientY, isDragging: event.pointerType === "mouse" };
  });
  element.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || !start) return;
    const [sideways, upright] = [event.clientX - start.x, event.clientY - start.y].map(Math.abs);
    start.isDragging ||= sideways > Math.max(DRAG, 2 * upright);
    if (start.isDragging) follow(event);
  });
  element.addEventListener("pointerleave", () => (start = null));
  element.addEventListener("click", follow);
}

// The thumb stays where it was put, so that small steps add up between distant stops.
function followSlider() {
  const at = find("#slider").valueAsNumber;
  state.stop = nearestStop((stop) => Math.abs(stops.place[stop] - at));
  state.threshold = stops.label[state.stop];
  show();
}

function on(selector, type, handle) {
  for (const element of findAll(selector))
    element.addEventListener(type, (event) => handle(element, event));
}

// A table that was reached by Tab keeps the arrow keys for scrolling. One that was clicked does not.
let clicked = false;
on(".scroll", "pointerdown", () => (clicked = true));
on(".scroll", "blur", () => (clicked = false));

on("#slider", "input", followSlider);
onDrag(find(".track"), (event) => {
  if (event.target === find("#slider")) return; // a mouse moves it natively
  const { left, width, height } = find("#slider").getBoundingClientRect();
  const thumb = 0.64 * height;
  find("#slider").value = (event.clientX - left - thumb / 2) / (width - thumb);
  followSlider();
});
for (const chart of Object.keys(spotAt))
  onDrag(find(`#${chart} svg`), (event) => moveTo(stopUnder(chart, event)));
on("#threshold", "change", ({ value }) => {
  if (value !== written(state.threshold)) enterThreshold(value);
});
on("#model", "change", ({ selectedIndex }) => chooseModel(selectedIndex));
on("[data-jump]", "click", ({ dataset }) => jump(dataset.jump));
on(".field input", "input", ({ id }) => {
  readField(id);
  showAll();
});
on(".field input", "change", ({ id }) => (settled[id] = state[id]));
on("#confident, #rows", "input", ({ id, checked }) => {
  state[id] = checked;
  showAll();
});
on("#reset", "click", () => {
  state.confident = data.settings.confident;
  setFields();
  showAll();
  find("#slider").focus({ preventScroll: true });
});
on("#copy", "click", copyCommand);
on("#verdict a", "click", (_, event) => {
  event.preventDefault(); // the fragment holds the state
  find("#groups").scrollIntoView();
});
document.addEventListener("keydown", pressKey);
// Browsers limit how often the address may change, so a drag is saved when it ends.
for (const type of ["change", "click", "keyup", "pointerup"]) document.addEventListener(type, writeAddress);
on(".field input", "input", writeAddress);
addEventListener("hashchange", readAddress);
let roomWidth = innerWidth;
addEventListener("resize", () => {
  if (roomWidth !== innerWidth) makeRoom(); // a phone's height changes as it scrolls
  roomWidth = innerWidth;
});

document.body.classList.add("running");
readAddress();
