// Wires the controls, and starts the page.

const DRAG = 12; // pixels sideways, before a finger on a chart is taken to be dragging

function moveTo(stop, threshold = stops.label[stop]) {
  Object.assign(state, { stop, threshold });
  slider.value = stops.place[stop];
  show();
}

function chooseModel(model) {
  view = views[model];
  stops = view.stops;
  everyStop = [...stops.label.keys()];
  state.model = model;
  for (const element of findAll("[data-model]"))
    element.toggleAttribute("hidden", Number(element.dataset.model) !== model);
  if (find("#model")) find("#model").selectedIndex = model;
  document.title = document.title.replace(/: .*/, () => `: ${view.name}`);
  moveTo(view.start);
  showAll();
  makeRoom();
  scrollTo(0, 0);
}

function jump(name) {
  // These two are answers to a question, so they bring its confidence level with them.
  if (name === "certified") state.confident = true;
  if (name === "start") state.confident = settings.confident;
  moveTo(jumps[name]);
  showAll();
}

// Moves right or left by so many stops, or hundredths of them.
function step(right, isLong) {
  const stride = isLong ? Math.ceil(everyStop.length / 100) : 1;
  moveTo(Math.min(Math.max(state.stop + right * stride * (view.lower ? 1 : -1), 0), everyStop.at(-1)));
}

function pressKey(event) {
  const { target, key } = event;
  const upright = target.matches("#slider, #threshold") && { ArrowUp: 1, ArrowDown: -1 };
  const right = { ArrowRight: 1, ArrowLeft: -1, ...upright }[key];
  const hasOwnUse =
    target.matches("select, .field input, #threshold") ||
    (target.matches(".scroll") && target.scrollWidth > target.clientWidth);
  if (!right || (hasOwnUse && /Left|Right/.test(key))) return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (target.id === "threshold") enterThreshold(target.value);
  step(right, event.shiftKey);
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
  const at = slider.valueAsNumber;
  state.stop = nearestStop((stop) => Math.abs(stops.place[stop] - at));
  state.threshold = stops.label[state.stop];
  show();
}

function on(selector, type, handle) {
  for (const element of findAll(selector)) element.addEventListener(type, () => handle(element));
}

// A table that was reached by Tab keeps the arrow keys for scrolling. One that was clicked does not.
on(".scroll", "click", (table) => table.blur());

on("#slider", "input", followSlider);
onDrag(find(".track"), (event) => {
  if (event.target === slider) return; // a mouse moves it natively
  const { left, width, height } = slider.getBoundingClientRect();
  const thumb = 0.64 * height;
  slider.value = (event.clientX - left - thumb / 2) / (width - thumb);
  followSlider();
});
for (const chart of Object.keys(spotAt))
  onDrag(find(`#${chart} svg`), (event) => moveTo(stopUnder(chart, event)));
on("#threshold", "change", ({ value }) => enterThreshold(value));
on("#model", "change", ({ selectedIndex }) => chooseModel(selectedIndex));
on("[data-jump]", "click", ({ dataset }) => jump(dataset.jump));
on(".field input", "input", ({ id }) => {
  readField(id);
  showAll();
  writeAddress();
});
on(".field input", "change", ({ id }) => (settled[id] = state[id]));
on("#confident, #rows", "input", ({ id, checked }) => {
  state[id] = checked;
  showAll();
});
on("#reset", "click", () => {
  state.confident = settings.confident;
  setFields();
  showAll();
  steadily(makeRoom);
  slider.focus({ preventScroll: true });
});
on("[data-step]", "click", ({ dataset }) => step(dataset.step, true));
on(".command button", "click", (button) => {
  getSelection().selectAllChildren(button.previousSibling);
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
});
document.addEventListener("keydown", pressKey);
// Browsers limit how often the address may change, so a drag is saved when it ends.
for (const type of ["change", "click", "keyup", "pointerup"]) document.addEventListener(type, writeAddress);
addEventListener("hashchange", readAddress);
addEventListener("resize", () => steadily(makeRoom));

body.classList.add("running");
readAddress();
