// What to offer for a name that is unknown, as translation/suggestions.py does.

// The letters in the longest common stretch, and in those to its left and right. Python's difflib counts alike.
function lettersInCommon(one, other) {
  let [length, here, there] = [0, 0, 0], above = [];
  for (let i = 0; i < one.length; i++) {
    const line = [];
    for (let j = other.indexOf(one[i]); j >= 0; j = other.indexOf(one[i], j + 1)) {
      line[j] = (above[j - 1] ?? 0) + 1;
      if (line[j] > length) [length, here, there] = [line[j], i - line[j] + 1, j - line[j] + 1];
    }
    above = line;
  }
  return length && length + lettersInCommon(one.slice(0, here), other.slice(0, there))
    + lettersInCommon(one.slice(here + length), other.slice(there + length));
}

const likeness = (one, other) => (one || other ? 2 * lettersInCommon(one, other) / (one.length + other.length) : 1);

function closeMatches(typed, choices, most, cutoff) {
  const counts = new Int16Array(128);
  for (const letter of typed) counts[letter.charCodeAt(0)]++;
  // The letters that two texts share in any order are quick to count, and rule out nearly all.
  const couldBe = (choice) => {
    const left = counts.slice();
    let shared = 0;
    for (let at = 0; at < choice.length; at++) shared += left[choice.charCodeAt(at)]-- > 0;
    return 2 * shared / (typed.length + choice.length) >= cutoff;
  };
  const scored = choices.filter(couldBe).map((choice) => [likeness(choice, typed), choice]).filter(([score]) => score >= cutoff);
  return scored.sort((a, b) => b[0] - a[0] || (a[1] < b[1] ? 1 : -1)).slice(0, most).map(([, choice]) => choice);
}

const realWords = remembered(() => new Set(baseNames.flatMap((base) => base.split("_"))));

// The base metric that a slip of the fingers made into this one. Another number or word is another quantity.
function misspeltBase(typed) {
  const only = (one, other) => one.split("_").filter((word) => !other.split("_").includes(word));
  const numbers = (text) => String(text.match(/\d+/g)), singular = (words) => words.map((word) => word.replace(/s+$/, "")).join();
  return closeMatches(typed, baseNames, 5, 0.85).find((base) => {
    const mistyped = only(typed, base), meant = only(base, typed);
    const isSlip = likeness(mistyped.join(""), meant.join("")) >= 0.7 && !mistyped.every((word) => realWords().has(word));
    return numbers(typed) === numbers(base) && (isSlip || singular(mistyped) === singular(meant));
  });
}

// A percentage stays one, as does a rate.
function fittingSuffix(base, typed) {
  const { suffixes, plain } = kindOf(base), words = typed.split(/[._]/);
  const repaired = [typed, `avg.${typed}`, `sum.${typed}`].find((suffix) => suffixes.includes(suffix));
  if (repaired !== undefined) return repaired;
  const mark = ["pct", "second", "cycle"].find((each) => typed.replace("percent", "pct").includes(each));
  if (!mark) return closeMatches(typed, suffixes, 1, 0.7)[0] ?? plain;
  const narrowed = (some, test) => (some.some(test) ? some.filter(test) : some);
  const fitting = narrowed(narrowed(suffixes, (each) => each.includes(mark)), (each) => words.includes(baseOf(each)));
  return sortedBy(fitting, (each) => [-distinct(each.split(/[._]/)).filter((word) => words.includes(word)).length])[0];
}

function similarCounter(typed) {
  const base = baseOf(typed), otherUnit = base.replace(/^sm(sp)?__/, (_, sp) => (sp ? "sm__" : "smsp__"));
  const meant = [base, otherUnit].find((each) => bases.has(each)) ?? misspeltBase(base);
  return meant && counterRow(withSuffix(meant, fittingSuffix(meant, typed.slice(base.length + 1))));
}

// With a prefix, only names of that vocabulary. The names of the GPU's own vendor come before the other's.
function similarRows(text, vendor) {
  const [source, bare] = splitPrefix(text.slice(0, 200));
  if (bare.includes("__")) return [similarCounter(bare.toLowerCase())].filter(Boolean);
  const among = (isWanted) => {
    const keys = [...byKey.keys()].filter((key) => byKey.get(key).some(isWanted));
    return distinct(closeMatches(keyOf(bare), keys, 6, 0.75).map((key) => byKey.get(key).find(isWanted))).slice(0, 3);
  };
  if (rowsKeyed(source, bare).length) return rowsKeyed(source, bare);  // they differ in letter case
  if (source) return among((row) => row.source === source);
  const own = among((row) => isAtHome(row, vendor));
  return own.length ? own : among(() => true);
}
