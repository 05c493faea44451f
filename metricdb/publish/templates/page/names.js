// Rows and groups, and finding them by name as translation/vocabularies.py does.
// A row is a name of some vocabulary, or one of ncu's counters. `on(place)` is its answer.
const runsOf = (packed) => packed && packed.map((run) => run.map(textOf));

const answerNumbered = remembered((number) => {
  const [texts, numbers, passes, isAnalogous, runs] = data.answers[number];
  const [fidelity, expression, method, note, evidence, dump, remark, short, total] = texts.map(textOf);
  const counters = numbers.map(textOf), cost = { least: passes, most: passes };
  return { fidelity, expression, method, note, evidence, dump, remark, short, total, counters, cost, isAnalogous, runs: runsOf(runs) };
});

const metrics = data.metrics.map(([name, texts, keys, isInAll, variants]) => {
  const [source, unit, summary, topic, guide] = texts.map(textOf);
  return {
    id: `${source}:${name}`, source, name, unit, summary, topic, keys, guide, isInAll,
    on: (place) => answerNumbered(valueOn(place, variants)),
    everyAnswer: () => variants.map(([, number]) => answerNumbered(number)),
  };
});

const groups = distinct([...Object.keys(data.words.groups), ...Object.keys(data.groups)])
  .filter((name) => entryOf(data.groups, name))
  .map((name) => {
    const [members, variants] = data.groups[name];
    const on = (place) => {
      const [least, most, runs] = valueOn(place, variants);
      return { cost: { least, most }, runs: runsOf(runs) };
    };
    return { name, summary: entryOf(data.words.groups, name), rows: members.map((number) => metrics[number]), on };
  });

const byKey = new Map();
for (const metric of metrics) for (const key of metric.keys) byKey.set(key, [...byKey.get(key) ?? [], metric]);

// One key for a name however it was typed, as lookup_key in model.py.
function keyOf(text) {
  const plain = text.toLowerCase().replace(/[\u03bc\u00b5]/g, "u").replace(/\(%\)|\(bytes\/sec\)|\[\d+\]/g, "");
  return (plain.match(/[\p{L}\p{N}]+/gu) ?? []).join("_");
}

function splitPrefix(text) {
  const prefix = text.split(":")[0].trim().toLowerCase();
  const isVocabulary = text.includes(":") && entryOf(data.vocabularies, prefix);
  return isVocabulary ? [prefix, text.slice(text.indexOf(":") + 1).trim()] : [null, text.trim()];
}

const isLegacy = (row) => data.vocabularies[row.source].isLegacy;
const rowsKeyed = (source, bare) => (byKey.get(keyOf(bare)) ?? []).filter((row) => [null, row.source].includes(source));

function firstRow(text) {
  const [source, bare] = splitPrefix(text), named = rowsKeyed(source, bare);
  // Where a vocabulary has names that differ in letter case alone, only the very spelling counts.
  const rivals = named.filter((row) => row.id.toLowerCase() === named[0].id.toLowerCase());
  const found = rivals.length > 1 ? rivals.find((row) => row.name === bare) : named[0];
  if (!bare.includes("__") || ![null, "ncu"].includes(source)) return found;
  // Keys ignore a doubled underscore, but dram__bytes is ncu's counter and not the portable dram_bytes.
  return found && isLegacy(found) ? found : counterRow(bare) ?? counterRow(bare.toLowerCase());
}

// A name that none of a vendor's chips can give yields to a twin that is spelled just as it was typed.
const findRow = (text, vendor) => metrics[entryOf(vendor.spelled, text.trim().toLowerCase())] ?? firstRow(text);
const findGroup = (text) => groups.find((group) => group.name === keyOf(text));

// The later vocabularies' rows that are spelled just as this bare name, which does not find them.
function twinsOf(text, found) {
  const named = rowsKeyed(null, text), isSpelledSo = (row) => row.name.toLowerCase() === text.trim().toLowerCase();
  return named.filter((row) => found && row !== found && row.source !== named[0].source && !isLegacy(row) && isSpelledSo(row));
}

// The name, with its vocabulary where the bare name could find another row.
function qualified(row) {
  return firstRow(row.name) === row && vendors.every((vendor) => findRow(row.name, vendor) === row) ? row.name : row.id;
}

// The rows of a name, of a group, or of `all` in some vocabulary.
function rowsNamed(text, vendor) {
  const [source, bare] = splitPrefix(text), row = findRow(text, vendor);
  if (keyOf(bare) === "all") return metrics.filter((metric) => metric.isInAll && metric.source === (source ?? "nvprof"));
  return row ? [row] : findGroup(text)?.rows ?? [];
}
