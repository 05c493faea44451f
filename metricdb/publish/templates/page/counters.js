// ncu's own counters. publish/page/counters.py explains the patterns that hold their answers.
const baseOf = (counter) => counter.split(".")[0];
const bases = new Map();
data.counters.bases.reduce((before, [shared, rest, kind, bySort, ...others]) => {
  const base = before.slice(0, shared) + rest;
  bases.set(base, { kind, bySort, others });
  return base;
}, "");
const baseNames = [...bases.keys()];

const kindNumbered = remembered((number) => {
  const [form, units] = data.counters.kinds[number], [type, plain, suffixes, sorts, isReplayed] = data.counters.forms[form];
  return { type, plain, suffixes, sorts, isReplayed, units };
});
const kindOf = (base) => kindNumbered(bases.get(base).kind);
const withSuffix = (base, suffix) => (suffix ? `${base}.${suffix}` : base);

// Undefined unless some chip has it. Without a suffix it gets the usual one.
function counterRow(text) {
  const base = baseOf(text);
  if (!bases.has(base)) return undefined;
  const name = text === base ? withSuffix(base, kindOf(base).plain) : text;
  return kindOf(base).suffixes.includes(name.slice(base.length + 1)) && !name.endsWith(".") ? rowOfCounter(name) : undefined;
}

const rowOfCounter = remembered((name) => {
  const base = baseOf(name), suffix = name.slice(base.length + 1), { type, suffixes, units } = kindOf(base);
  const unit = textOf(units[suffixes.indexOf(suffix)]), on = remembered((place) => counterOn(place, base, suffix));
  return { id: `ncu:${name}`, source: "ncu", name, unit, summary: `ncu's ${type} ${base}.`, topic: "counters", on };
});

function counterOn(place, base, suffix) {
  if (place.chip.vendor.abroad) return counterAbroad(place, withSuffix(base, suffix));
  const { bySort, others } = bases.get(base), kind = kindOf(base), named = [base, ...others.map((number) => baseNames[number])];
  const packed = valueOn(place, data.counters.answers[bySort[kind.sorts[kind.suffixes.indexOf(suffix)]] ?? bySort[0]]);
  const fields = { ...named, s: suffix, ncu: data.onlyRelease ?? data.releases.find(([name]) => name === place.ncu)?.[2] };
  const filled = (number) => textOf(number)?.replace(/\{(\d+|s|ncu)\}/g, (_, field) => fields[field]) ?? null;
  const [fidelity, expression, method, note, evidence] = packed.slice(0, 5).map(filled), [dump, remark, passes] = packed.slice(5);
  const counters = distinct(expression?.match(/[a-z]\w*__[\w.]+/g) ?? []);
  const cost = storedCosts(place).get(passKey(counters)) ?? costWithSuffix(passes, suffix, kind);
  return { fidelity, expression, method, note, evidence, dump: textOf(dump), remark: filled(remark), counters, cost };
}

// The page has the passes of the usual suffix. A rate or a share also reads the cycles, and a peak may read nothing else.
function costWithSuffix(passes, suffix, kind) {
  if (!passes || suffix === kind.plain || ["avg", "min", "max", "pct"].includes(suffix)) return { least: passes, most: passes };
  if (kind.type === "throughput") return { least: passes, most: null };
  return { least: /\.peak_|max_rate/.test(suffix) ? 1 : passes, most: passes + 1 };
}

function counterAbroad(place, name) {
  const standIns = (entryOf(data.restingOn, name) ?? []).map((number) => metrics[number])
    .filter((row) => !data.vocabularies[row.source].vendor && row.on(place).expression);
  const advice = standIns.length ? ` These names rest on it, and have a recipe here: ${standIns.map((row) => row.id).join(", ")}.` : "";
  const cost = { least: null, most: null };
  return { fidelity: "unavailable", expression: null, method: null, counters: [], cost, note: place.chip.vendor.abroad + advice };
}

// The base metrics that a place has under their own names.
const basesOn = remembered((place) => baseNames.filter((base) => {
  const packed = valueOn(place, data.counters.answers[bases.get(base).bySort[0]]);
  return packed && ["{0}", "{0}.{s}"].includes(textOf(packed[1]));
}));
