// From what people type or paste to rows.

// One key for a name however it was typed, as lookup_key in model.py.
function keyOf(text) {
  const plain = text.toLowerCase().replace(/[\u03bc\u00b5]/g, "u").replace(/\(%\)|\(bytes\/sec\)|\[\d+\]/g, "");
  return (plain.match(/[\p{L}\p{N}]+/gu) ?? []).join("_");
}

function splitPrefix(text) {
  const prefix = text.split(":")[0].trim().toLowerCase();
  const isVocabulary = text.includes(":") && Object.hasOwn(data.vocabularies, prefix);
  return isVocabulary ? [prefix, text.slice(text.indexOf(":") + 1).trim()] : [null, text.trim()];
}

function findRow(text) {
  const [source, bare] = splitPrefix(text), key = keyOf(bare);
  const found = metrics.find((metric) => [null, metric.source].includes(source) && metric.keys.includes(key));
  if (!bare.includes("__") || ![null, "ncu"].includes(source)) return found;
  // Keys ignore a doubled underscore, but dram__bytes is ncu's counter and not the portable dram_bytes.
  const order = Object.keys(data.vocabularies);
  return found && order.indexOf(found.source) < order.indexOf("ncu") ? found : counterRow(bare.toLowerCase());
}

// The name, with its vocabulary where the bare name would find another row.
const qualified = (row) => (findRow(row.name) === row ? row.name : row.id);

function rowsNamed(text) {
  const [source, bare] = splitPrefix(text), key = keyOf(bare);
  if (key === "all") return metrics.filter((metric) => metric.inAll && metric.source === (source ?? "nvprof"));
  return (Object.hasOwn(data.groups, key) ? data.groups[key] : [text]).map(findRow).filter(Boolean);
}

function editDistance(one, other) {
  let above = [...Array(other.length + 1).keys()];
  for (let i = 0; i < one.length; i++) {
    const line = [i + 1];
    for (let j = 0; j < other.length; j++) line.push(Math.min(line[j] + 1, above[j + 1] + 1, above[j] + (one[i] !== other[j])));
    above = line;
  }
  return above[other.length];
}

function similarRows(text) {
  const bare = splitPrefix(text)[1].slice(0, 120).toLowerCase(), isCounter = bare.includes("__");
  const typed = isCounter ? baseOf(bare) : keyOf(bare), most = isCounter ? 1 : Math.ceil(typed.length / 4);
  const pairs = isCounter ? [...counters.keys()].map((base) => [base, base]) : metrics.flatMap((m) => m.keys.map((key) => [key, m]));
  const near = pairs.filter(([key]) => Math.abs(key.length - typed.length) <= most)
    .map(([key, found]) => ({ found, distance: editDistance(typed, key) }))
    .filter(({ distance }) => distance <= most).sort((a, b) => a.distance - b.distance);
  // A counter keeps its suffix or is not suggested, so that a percentage never becomes a sum.
  const rowOf = ({ found }) => (isCounter ? counterRow(found + bare.slice(typed.length)) : found);
  return distinct(near.map(rowOf).filter(Boolean)).slice(0, 3);
}

// The names in a call of nvprof or ncu, or null if the text is none.
function namesInCommand(text) {
  const words = (text.replace(/,\s*\\\s*/g, ",").match(/(?:"[^"]*"|'[^']*'|[^\s"'\\])+/g) ?? []).map((w) => w.replace(/["']/g, ""));
  const start = words.findIndex((word) => /(^|[/!])(nvprof|ncu|nv-nsight-cu-cli)(\.exe)?$/.test(word));
  const isCall = start >= 0 && words.slice(start + 1).some((word) => /^[-./]/.test(word));
  if (!isCall && !words.some((word) => /^(--(metrics|events)(=|$)|-[me]$)/.test(word))) return null;
  const names = [];
  for (let at = start + 1; at < words.length; at++) {
    const [, option, attached] = /^(--metrics|--events|-m|-e)(?:=(.*))?$/.exec(words[at]) ?? [];
    const listed = option ? (attached ?? words[++at] ?? "").split(",").filter(Boolean) : [];
    names.push(...listed.map((name) => (["--events", "-e"].includes(option) ? `event:${name}` : name)));
    // The program ends the profiler's options, and may have a -m of its own.
    if (!option && at > start + 1 && !words[at].startsWith("-") && !words[at - 1].startsWith("-")) break;
    if (!option && /^(\.\/|python)/.test(words[at]) && !/^(-o|--log-file|--export)/.test(words[at - 1])) break;
  }
  return names;
}

function namesInList(text) {
  if (/[,;]/.test(text)) return text.split(/[,;]/).map((name) => name.replace(/["'\\\[\]]/g, "").trim()).filter(Boolean);
  const words = text.split(/\s+/);
  return words.length > 1 && !findRow(text) && words.every((word) => word.includes("_") || word === "ipc") ? words : null;
}

function haystackOf(metric) {
  if (metric.haystack) return metric.haystack;
  const groups = Object.keys(data.groups).filter((group) => data.groups[group].includes(metric.name));
  const ofAnswers = metric.everyAnswer.flatMap((answer) => [...answer.counters, ...(answer.note?.match(/\w+__[\w.]+/g) ?? [])]);
  metric.haystack = [...metric.keys, metric.summary, metric.guide, ...groups, ...distinct(ofAnswers)].join(" ").toLowerCase();
  return metric.haystack;
}

function rowsByWords(text) {
  const [source, bare] = splitPrefix(text), isCounter = bare.includes("__"), named = findRow(text);
  // A counter finds the names that use it on any chip, whatever their suffix.
  const words = isCounter ? bare.toLowerCase().split(/\s+/).map(baseOf) : keyOf(bare).split("_");
  const holds = (haystack) => words.every((word) => haystack.includes(word.length > 4 ? word.replace(/s$/, "") : word));
  const rank = (metric) => [metric.keys.includes(keyOf(bare)), holds(metric.name.toLowerCase()),
    holds(metric.summary.toLowerCase()), haystackOf(metric).includes(bare.toLowerCase()), true].indexOf(true);
  const found = metrics.filter((metric) => [null, metric.source].includes(source) && holds(haystackOf(metric)));
  const ranks = new Map(found.map((metric) => [metric, rank(metric)]));
  return distinct([...(named ? [named] : []), ...found.sort((a, b) => ranks.get(a) - ranks.get(b))]);
}

// Gives the `rows`, the `unknown` names, and whether the text was a list or a command line.
function search(typed) {
  const text = typed.trim(), command = namesInCommand(text), names = command ?? namesInList(text);
  if (!text) return { rows: metrics, unknown: [] };
  if (names) {
    const unknown = distinct(names.filter((name) => !rowsNamed(name).length));
    return { rows: distinct(names.flatMap(rowsNamed)), unknown, isList: true, asksForNothing: !names.length };
  }
  if (keyOf(splitPrefix(text)[1]) === "all") return { rows: rowsNamed(text), unknown: [], isList: true };
  const rows = rowsByWords(text), isWrongCounter = /__\w+\.\w/.test(text) && !findRow(text);
  return { rows: rows.length ? rows : similarRows(text), unknown: rows.length && !isWrongCounter ? [] : [text] };
}
