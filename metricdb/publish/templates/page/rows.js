// Drawing the rows. A long list is drawn a part at a time, so that the page opens and answers at once.
const ROWS_AT_A_TIME = 100;
const answerOf = (row) => row.on(state.place);
const isAvailable = (row) => answerOf(row).fidelity !== "unavailable";
const drawn = new Map();  // each shown row's list item

function facts(row, answer, plan) {
  const passes = answer.expression && term(passesInWords(plan), state.place.chip.slots ? "run" : "pass");
  const methods = answer.method?.split("+").map((method) => term(method, method)) ?? [];
  const parts = [term(row.source, `vocabulary-${row.source}`), row.unit, passes, ...methods].filter(Boolean);
  return element("span", { className: "facts" }, ...parts.flatMap((part, place) => [place && " · ", part]));
}

function formula({ expression, short, total }) {
  const level = expression.includes("level(") && element("p", { className: "facts" }, $("about-level").textContent);
  if (!total) return [element("code", {}, expression), level];
  const whole = element("details", {}, element("summary", {}, "Written out"), element("code", {}, expression));
  return [element("code", {}, `${short}\nwhere total is ${total}`), whole, level];
}

function remarks(answer) {
  const figures = Object.entries(figuresOf(state.gpu)).filter(([name]) => answer.counters.includes(name));
  const basis = [answer.evidence && term("Evidence", "evidence"), answer.evidence && `: ${answer.evidence}. `, answer.dump && `Catalogue: ${answer.dump}`];
  return [
    answer.note && element("p", { className: "note" }, answer.note),
    answer.remark && !state.place.ncu && element("p", { className: "note" }, `This is for the newest ncu; ${answer.remark}.`),
    figures.length && element("p", { className: "facts" }, `For ${state.gpu.name}, unless it is partitioned: ${figures.map((pair) => pair.join(" = ")).join(", ")}.`),
    basis.some(Boolean) && element("p", { className: "facts" }, ...basis),
  ];
}

function drawRow(row) {
  const answer = answerOf(row), plan = planOf([row], state.place);
  const box = element("input", { type: "checkbox", autocomplete: "off", checked: state.ticked.has(row), onchange: () => tick([row], box.checked) });
  box.setAttribute("aria-label", `Collect ${row.name}`);
  const copyLink = button("Copy link", () => copy(new URL(linkTo(row), location).href, copyLink), "small link");
  const open = (event) => { event.preventDefault(); change({ linked: row }, "pushState"); };
  return element("li", { id: row.id, className: row === state.linked ? "linked" : "" }, box,
    element("div", { className: "head" },
      element("a", { href: linkTo(row), onclick: open, tabIndex: -1 }, row.name),
      term(answer.fidelity, answer.fidelity, `fidelity ${answer.fidelity}`),
      answer.isAnalogous && term("analogous", "analogous", "fidelity approximate"),
      facts(row, answer, plan),
      element("span", { className: "actions" }, copyButton(plan, row.name), copyLink)),
    element("p", {}, row.summary),
    ...(answer.expression ? formula(answer) : []),
    ...remarks(answer));
}

function passesFilters(row) {
  const wanted = { fidelity: () => answerOf(row).fidelity, source: () => row.source, topic: () => row.topic };
  return FILTERS.every((filter) => !state[filter] || state[filter] === wanted[filter]());
}

function drawMoreRows(shown, count) {
  const added = shown.slice(drawn.size, drawn.size + count).map((row) => drawn.set(row, drawRow(row)).get(row));
  $("rows").append(...added);
  $("more").hidden = drawn.size === shown.length;
  $("more").textContent = `Show more of the other ${shown.length - drawn.size}`;
  $("more").onclick = () => drawMoreRows(shown, ROWS_AT_A_TIME)[0].firstChild.focus();
  return added;
}

function drawRows(atLeast) {
  const shown = state.found.rows.filter(passesFilters), { place, gpu, linked } = state;
  const count = Math.max(atLeast, ROWS_AT_A_TIME), isFar = linked && !shown.slice(0, count).includes(linked);
  drawn.clear();
  $("rows").replaceChildren();
  drawMoreRows(isFar ? distinct([linked, ...shown]) : shown, count);
  const others = gpu.isProduct ? gpu.chips.filter((chip) => chip !== place.chip).map((chip) => chip.name) : [];
  $("count").textContent = `${plural(shown.length, "name")} on ${describeGpu(gpu, place)}${place.ncu ? `, with ncu ${place.ncu}` : ""}.`
    + (others.length ? ` It may also be ${others.join(" or ")}.` : "");
  $("messages").replaceChildren(...messages(state.found, shown));
}
