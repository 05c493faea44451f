// The controls. Each change goes to the state, and from there to the address and the page.
function fill(filter, values) {
  state[filter] = values.includes(state[filter]) ? state[filter] : "";
  $(filter).replaceChildren(new Option("all", ""), ...values.map((value) => new Option(spaced(value), value)));
  $(filter).value = state[filter];
}

function draw() {
  fill("fidelity", FIDELITIES);
  fill("source", distinct(metrics.map((metric) => metric.source)));
  const names = metrics.filter((metric) => !state.source || metric.source === state.source);
  const topics = distinct(names.map((metric) => metric.topic)).sort();
  fill("topic", topics);
  if ($("search").value !== state.query) $("search").value = state.query;
  if (document.activeElement !== $("chip")) $("chip").value = state.gpu.name;
  $("problem").textContent = state.problems.join(" ");
  $("problem").hidden = !state.problems.length;
  document.documentElement.style.setProperty("--controls", `${$("controls").offsetHeight}px`);
  drawCoverage(names, topics);
  drawRows();
  drawBasket();
}

// Another GPU keeps the row that was being read in its place. Another search or filter starts from its first result.
function change(changes, how) {
  const top = $("controls").getBoundingClientRect().bottom, isNewList = !("gpu" in changes) && !changes.linked;
  const isRead = ([, item]) => item.getBoundingClientRect().bottom > top;
  const [row, item] = (scrollY && [...drawn].find(isRead)) || [], before = item?.getBoundingClientRect().top;
  Object.assign(state, { problems: [] }, isNewList && { linked: null }, changes);
  draw();
  writeAddress(how);
  const results = $("results").getBoundingClientRect().top;
  if (!isNewList && drawn.has(row) && before < innerHeight) scrollBy(0, drawn.get(row).getBoundingClientRect().top - before);
  else if (results < top || results > innerHeight * 0.7) $("results").scrollIntoView();
}

function followAddress() {
  readAddress();
  if (state.linked && !(search(state.query).rows.includes(state.linked) && passesFilters(state.linked))) {
    Object.assign(state, { query: "", fidelity: "", source: "", topic: "" });
  }
  $("chip").value = state.gpu.name;
  draw();
  if (location.hash && !state.problems.length) writeAddress();
  drawn.get(state.linked)?.scrollIntoView({ block: "center" });
  drawn.get(state.linked)?.firstChild.focus({ preventScroll: true });
}

function chooseGpu(isFinal) {
  const typed = $("chip").value, found = typed.trim() ? findGpu(typed) : state.gpu;
  if (found.chip && (found.name !== state.gpu.name || state.problems.length)) change({ gpu: found });
  if (!isFinal) return;
  if (found.problem) change({ gpu: state.gpu, problems: [`${found.problem} These are still the answers for ${state.gpu.name}.`] });
  $("chip").value = state.gpu.name;
}

const choices = [...data.gpus.names, ...chips.flatMap((chip) => [chip.arch, chip.name])];
$("gpus").append(...distinct(choices).map((name) => new Option("", name)));
// A browser offers only the choices that match the field's text, so a click empties it to offer them all.
$("chip").onpointerdown = () => {
  if ($("chip").value === state.gpu.name) Object.assign($("chip"), { placeholder: state.gpu.name, value: "" });
};
$("chip").oninput = () => chooseGpu(false);
$("chip").onchange = () => chooseGpu(true);
$("chip").onblur = () => { $("chip").value = state.gpu.name; };
$("search").oninput = () => change({ query: $("search").value });
for (const filter of FILTERS) $(filter).onchange = () => change({ [filter]: $(filter).value });
$("controls").onsubmit = $("filters").onsubmit = (event) => event.preventDefault();
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea");
  if (event.key === "/" && !isTyping) { event.preventDefault(); $("search").select(); }
});
addEventListener("popstate", followAddress);
followAddress();
