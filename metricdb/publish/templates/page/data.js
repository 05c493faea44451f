// The data that page_data.py packs, and the answer for a name or a counter on a chip.
const data = JSON.parse(document.getElementById("data").textContent);
const FIDELITIES = ["exact", "approximate", "unavailable"];
const distinct = (items) => [...new Set(items)];
const baseOf = (counter) => counter.split(".")[0];

const chips = data.chips.map(([name, arch, family, products, catalog], index) =>
  ({ name, arch, family, products, catalog, index }));
const isAmong = (chip, bits) => Boolean(BigInt(`0x${bits}`) >> BigInt(chip.catalog) & 1n);

const answers = data.answers.map(([fidelity, expression, counters, passes, method, note, evidence, dump, readable]) => ({
  fidelity: FIDELITIES[fidelity], expression, counters, passes, method, dump, readable,
  note: data.texts[note], evidence: data.texts[evidence],
}));

// A row is a name of some vocabulary, or one of ncu's counters. `on(chip)` is its answer.
const metrics = data.metrics.map(([source, name, unit, summary, topic, keys, guide, inAll, byChip]) => ({
  id: `${source}:${name}`, source, name, unit, summary, topic, keys, guide, inAll,
  on: (chip) => answers[byChip[chip.index]],
  everyAnswer: distinct(byChip).map((number) => answers[number]),
}));

const counters = new Map();
data.counters.reduce((before, packed) => {
  const [shared, rest, initial, bits] = packed.split(" "), base = before.slice(0, shared) + rest;
  counters.set(base, { type: Object.keys(data.plainSuffix).find((type) => type[0] === initial), bits });
  return base;
}, "");

const needsNoSuffix = (base) => /^(launch|device|sass|derived)__|__maximum_warps/.test(base);
const counterRows = new Map();

// Null unless some chip has it. Without a suffix it gets the usual one.
function counterRow(text) {
  const base = baseOf(text), known = counters.get(base);
  if (!known) return null;
  const suffix = text.slice(base.length + 1) || (needsNoSuffix(base) ? "" : data.plainSuffix[known.type]);
  if (needsNoSuffix(base) ? suffix : !data.suffixes[known.type].includes(suffix)) return null;
  const name = suffix ? `${base}.${suffix}` : base;
  if (!counterRows.has(name)) {
    const on = (chip) => counterOn(chip, name, base, suffix);
    counterRows.set(name, { id: `ncu:${name}`, source: "ncu", name, summary: "One of ncu's own counters.", on });
  }
  return counterRows.get(name);
}

function counterOn(chip, name, base, suffix) {
  const unavailable = (note) => ({ fidelity: "unavailable", counters: [], note });
  if (isAmong(chip, counters.get(base).bits)) {
    return { fidelity: "exact", expression: name, counters: [name], note: "It has this very name on this chip." };
  }
  const rename = data.renames.find(([old, bits]) => old === base && isAmong(chip, bits));
  if (rename) {
    const [, , fidelity, plain, note, holdsForEverySuffix] = rename;
    if (!holdsForEverySuffix && !["sum", "sum.per_second"].includes(suffix)) {
      return unavailable(`Its total carries over to this chip: for ${base}.sum, use ${plain}.`);
    }
    const expression = plain.replace(/(\w+__\w+)[\w.]*/g, (_, other) => (suffix ? `${other}.${suffix}` : other));
    return { fidelity: FIDELITIES[fidelity], expression, counters: expression.match(/\w+__[\w.]+/g), note: data.texts[note] };
  }
  if (!data.complete[chip.catalog]) return unavailable("Unknown: the dump of this chip is partial, and does not list it.");
  const fits = (glob) => new RegExp(`^${glob.replaceAll("?", ".").replaceAll("*", ".*")}$`).test(base);
  return unavailable(data.texts[data.absences.find(([globs, , bits]) => isAmong(chip, bits) && globs.some(fits))[1]]);
}
