"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const GRADES = ["exact", "approximate", "unavailable"];
const UNAVAILABLE = 2;
const answers = data.answers.map(([grade, expression, counters, passes, method, note, evidence, catalog]) =>
  ({ grade, expression, counters, passes, method, note, evidence, catalog }));
const metrics = data.metrics.map(([source, name, unit, summary, topic, label, byChip]) =>
  ({ id: `${source}:${name}`, source, name, unit, summary, topic, label, byChip }));
const picked = new Set();
let linked = null;

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const distinct = (items) => [...new Set(items)];
const spaced = (text) => text.replaceAll("_", " ");
const plural = (count, word, ending = "s") => `${count} ${word}${count === 1 ? "" : ending}`;
const answerOf = (metric, chip = $("chip").selectedIndex) => answers[metric.byChip[chip]];
const inSource = () => metrics.filter((metric) => !$("source").value || metric.source === $("source").value);
const hashFor = (id) => `#${$("chip").value}${id ? "/" + id : ""}`;

function fill(select, values, everything) {
  const chosen = select.value;
  select.replaceChildren(new Option(everything, ""), ...values.map((value) => new Option(spaced(value), value)));
  select.value = values.includes(chosen) ? chosen : "";
}

function row(metric) {
  const answer = answerOf(metric);
  const box = element("input", {
    type: "checkbox",
    checked: picked.has(metric),
    disabled: answer.grade === UNAVAILABLE && !picked.has(metric),
    onchange: () => { picked[box.checked ? "add" : "delete"](metric); drawBasket(); },
  });
  box.setAttribute("aria-label", `Collect ${metric.name}`);
  const cost = answer.method && `${answer.passes ? plural(answer.passes, "pass", "es") : "passes unknown"} · ${answer.method}`;
  const facts = [metric.source !== "nvprof" && metric.source, metric.unit, cost].filter(Boolean).join(" · ");
  const basis = [answer.evidence && `Evidence: ${answer.evidence}.`, answer.catalog && `Catalogue: ${answer.catalog}`];
  return element("li", { id: metric.id, className: metric.id === linked ? "linked" : "" }, box,
    element("div", { className: "head" },
      element("a", { href: hashFor(metric.id), title: "Link to this row" }, metric.name),
      element("span", { className: `grade ${GRADES[answer.grade]}` }, GRADES[answer.grade]),
      element("span", { className: "facts" }, facts)),
    element("p", {}, metric.summary),
    answer.expression && element("code", {}, answer.expression),
    answer.note && element("p", { className: "note" }, answer.note),
    basis.some(Boolean) && element("p", { className: "facts" }, basis.filter(Boolean).join(" ")));
}

function drawRows() {
  const query = $("search").value.trim().toLowerCase(), words = query.split(/\s+/);
  const holds = (text) => words.every((word) => text.toLowerCase().includes(word));
  const rank = (metric) => (metric.name.toLowerCase() === query ? 0 : holds(metric.name) ? 1 : 2);
  const shown = inSource()
    .filter((metric) => !$("topic").value || metric.topic === $("topic").value)
    .filter((metric) => holds(`${metric.name} ${metric.label} ${metric.summary} ${answerOf(metric).expression ?? ""}`))
    .sort((a, b) => rank(a) - rank(b));
  $("rows").replaceChildren(...shown.map(row));
  $("count").textContent = shown.length
    ? `${plural(shown.length, "name")} on ${$("chip").value}. Tick some to build an ncu line.`
    : "No name matches. Try fewer words, or another vocabulary or topic.";
}

function drawBasket() {
  const chosen = [...picked].map((metric) => answerOf(metric));
  const counters = distinct(chosen.flatMap((answer) => answer.counters));
  const lost = [...picked].filter((metric) => answerOf(metric).grade === UNAVAILABLE).map((metric) => metric.name);
  const passes = Math.max(0, ...chosen.map((answer) => answer.passes ?? 0));
  $("basket").hidden = !picked.size;
  $("command").value = counters.length ? `${data.command} ${counters.join(",")}` : "";
  $("picked").textContent = `${plural(picked.size, "name")}, ${plural(counters.length, "counter")}`
    + (passes ? `, ${picked.size > 1 ? "at least " : ""}${plural(passes, "pass", "es")}.` : ".")
    + (lost.length ? ` Unavailable on this GPU: ${lost.join(", ")}.` : " Add your program at the end.");
  $("copy").textContent = "Copy";
  $("copy").disabled = !counters.length;
}

function heatCell(group, chip, title) {
  const count = group.filter((metric) => answerOf(metric, chip).grade !== UNAVAILABLE).length;
  const button = element("button", {
    type: "button",
    onclick: () => { $("chip").selectedIndex = chip; $("topic").value = group[0].topic; $("search").value = ""; chipChanged(); },
  }, `${count}/${group.length}`);
  button.setAttribute("aria-label", `${spaced(group[0].topic)} on ${title}: ${count} of ${group.length} translate`);
  button.style.setProperty("--share", count / group.length);
  return element("td", {}, button);
}

function sourceChanged() {
  const names = inSource(), topics = distinct(names.map((metric) => metric.topic)).sort();
  fill($("topic"), topics, "all");
  $("heat").replaceChildren(
    element("tr", {}, element("td"), ...data.leading.map(([, title]) => element("th", { scope: "col" }, title))),
    ...topics.map((topic) => element("tr", {}, element("th", { scope: "row" }, spaced(topic)),
      ...data.leading.map(([chip, title]) => heatCell(names.filter((metric) => metric.topic === topic), chip, title)))));
  drawRows();
}

function chipChanged() {
  history.replaceState(null, "", hashFor(linked));
  drawRows();
  drawBasket();
}

function followLink() {
  const [chip, id] = location.hash.slice(1).replace("%3A", ":").split("/");
  const index = data.chips.findIndex(([name, arch]) => chip === name || chip === arch);
  if (index >= 0) $("chip").selectedIndex = index;
  const metric = metrics.find((candidate) => candidate.id === id || candidate.name === id);
  linked = metric?.id ?? null;
  if (metric && !$(linked)) $("search").value = $("topic").value = $("source").value = "";
  sourceChanged();
  drawBasket();
  if (metric) {
    $(linked).scrollIntoView({ block: "center" });
    $(linked).querySelector("a").focus({ preventScroll: true });
  }
}

$("chip").append(...data.chips.map(([name, arch, , products]) =>
  new Option([arch, arch !== name && name, products.slice(0, 5).join(", ")].filter(Boolean).join(" · "), name)));
$("chip").selectedIndex = Math.max(0, data.chips.findIndex(([, arch]) => arch === "sm_86"));
fill($("source"), distinct(metrics.map((metric) => metric.source)), "all");
$("chip").onchange = chipChanged;
$("source").onchange = sourceChanged;
$("search").oninput = $("topic").onchange = drawRows;
$("controls").onsubmit = (event) => event.preventDefault();
$("clear").onclick = () => { picked.clear(); drawRows(); drawBasket(); $("search").focus({ preventScroll: true }); };
$("copy").onclick = async () => {
  $("command").select();
  const copied = await navigator.clipboard?.writeText($("command").value).then(() => true, () => false);
  $("copy").textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  $("copy").focus();
};
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("search")) { event.preventDefault(); $("search").focus(); }
});
addEventListener("hashchange", followLink);
followLink();
