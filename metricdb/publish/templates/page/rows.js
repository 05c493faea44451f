// Drawing the results.
const $ = (id) => document.getElementById(id);
const spaced = (text) => text.replaceAll("_", " ");
const plural = (count, word, ending = "s") => `${count} ${word}${count === 1 ? "" : ending}`;
const answerOf = (row) => row.on(state.gpu.chip);
const isAvailable = (row) => answerOf(row).fidelity !== "unavailable";
const drawn = new Map();  // each shown row's list item

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const button = (label, onclick, className = "") => element("button", { type: "button", onclick, className }, label);

async function copy(text, source) {
  const label = source.dataset.label ??= source.textContent;
  let copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  if (!copied) {  // the clipboard's own interface is only for secure pages
    const scratch = document.body.appendChild(element("textarea", { value: text, className: "scratch" }));
    scratch.select();
    copied = document.execCommand("copy");
    scratch.remove();
    source.focus({ preventScroll: true });
  }
  source.textContent = copied ? "Copied" : "Could not copy";
  setTimeout(() => { source.textContent = label; }, 2000);
}

// A word that explains itself on hover, and under the row's heading on a click or a tap.
function term(text, topic, className = "") {
  const title = $(`about-${topic}`).textContent;
  return element("abbr", { title, className, onclick: ({ target }) => {
    const item = target.closest("li"), shown = item.querySelector(".about");
    shown?.remove();
    if (shown?.textContent !== title) target.closest(".head, p").after(element("p", { className: "about" }, title));
  } }, text);
}

function facts(row, answer) {
  const passes = answer.passes ? plural(answer.passes, "pass", "es") : "passes unknown";
  const cost = answer.method ? [term(passes, "pass"), ...answer.method.split("+").map((method) => term(method, method))] : [];
  const parts = [row.source !== "nvprof" && row.source, row.unit, ...cost].filter(Boolean);
  return element("span", { className: "facts" }, ...parts.flatMap((part, place) => [place && " · ", part]));
}

function formula({ expression, readable }) {
  const level = expression.includes("level(") && element("p", { className: "facts" }, $("about-level").textContent);
  if (!readable) return [element("code", {}, expression), level];
  const whole = element("details", {}, element("summary", {}, "Written out"), element("code", {}, expression));
  return [element("code", {}, `${readable[0]}\nwhere total is ${readable[1]}`), whole, level];
}

function drawRow(row) {
  const answer = answerOf(row);
  const box = element("input", { type: "checkbox", autocomplete: "off", onchange: () => tick([row], box.checked) });
  box.setAttribute("aria-label", `Collect ${row.name}`);
  const copyLine = button("Copy ncu line", () => copy($("command").value, copyLine), "small line");
  const copyLink = button("Copy link", () => copy(new URL(linkTo(row), location).href, copyLink), "small link");
  const open = (event) => { event.preventDefault(); change({ linked: row }, "pushState"); };
  const basis = [answer.evidence && term("Evidence", "evidence"), answer.evidence && `: ${answer.evidence}. `, answer.dump && `Catalogue: ${answer.dump}`];
  return element("li", { id: row.id, className: row === state.linked ? "linked" : "" }, box,
    element("div", { className: "head" },
      element("a", { href: linkTo(row), onclick: open, tabIndex: -1 }, row.name),
      term(answer.fidelity, answer.fidelity, `fidelity ${answer.fidelity}`),
      facts(row, answer),
      element("span", { className: "actions" }, copyLine, copyLink)),
    element("p", {}, row.summary),
    ...(answer.expression ? formula(answer) : []),
    answer.note && element("p", { className: "note" }, answer.note),
    basis.some(Boolean) && element("p", { className: "facts" }, ...basis));
}

function passesFilters(row) {
  const wanted = { fidelity: answerOf(row).fidelity, source: row.source, topic: row.topic };
  return FILTERS.every((filter) => !state[filter] || state[filter] === wanted[filter]);
}

function unknownMessage(name, isListed) {
  const similar = similarRows(name).map(qualified), message = element("p", { className: "warning" });
  if (/^(regex|group|breakdown|pmsampling):/.test(name)) message.append(`"${name}" selects counters when ncu runs; metricdb check takes it.`);
  else message.append(isListed ? `Unknown name: "${name}".` : `No name matches "${name.slice(0, 80)}".`);
  const use = (other) => change({ query: state.query.replace(splitPrefix(name)[1], () => other) });
  if (similar.length) message.append(" Did you mean ", ...similar.map((other) => button(other, () => use(other), "small")), "?");
  return message;
}

function messages(found, shown) {
  const tickable = shown.filter(isAvailable), hidden = found.rows.length - shown.length;
  const active = FILTERS.filter((filter) => state[filter]);
  const pills = active.map((filter) => button(`${spaced(state[filter])} ×`, () => change({ [filter]: "" }), "small pill"));
  pills.forEach((pill, place) => pill.setAttribute("aria-label", `Remove the filter ${state[active[place]]}`));
  return [
    ...found.unknown.slice(0, 10).map((name) => unknownMessage(name, found.isList)),
    found.unknown.length > 10 && element("p", { className: "warning" }, `Also unknown: ${found.unknown.slice(10).join(", ")}.`),
    found.asksForNothing && element("p", { className: "warning" }, "This line names no metric. For timings, metricdb nvprof prints nvprof's tables on any GPU."),
    active.length && element("p", {}, "Only ", ...pills, state.query && hidden ? ` which hides ${hidden} more.` : ""),
    state.query && tickable.length > 1 && element("p", {}, button(`Tick all ${tickable.length}`, () => tick(tickable, true), "primary")),
  ].filter(Boolean);
}

function drawRows() {
  const found = search(state.query), shown = found.rows.filter(passesFilters);
  if (state.linked?.source === "ncu" && !shown.includes(state.linked)) shown.unshift(state.linked);
  drawn.clear();
  for (const row of shown) drawn.set(row, drawRow(row));
  $("rows").replaceChildren(...drawn.values());
  const others = state.gpu.others?.length ? ` It may also be ${state.gpu.others.map((chip) => chip.name).join(" or ")}.` : "";
  $("count").textContent = `${plural(shown.length, "name")} on ${describeGpu(state.gpu)}.${others}`;
  $("messages").replaceChildren(...messages(found, shown));
}
