// The data that publish/page packs. A place is a chip under one version of its profiler.
const data = JSON.parse(document.getElementById("data").textContent);
const FIDELITIES = ["exact", "approximate", "unavailable"];
const distinct = (items) => [...new Set(items)];
const textOf = (number) => data.texts[number];
const entryOf = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);  // a key may be a user's text
const plural = (count, word, ending = "s") => `${count} ${word}${count === 1 ? "" : ending}`;

function remembered(work) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, work(key))).get(key);
}

// The items in the order of their ranks, which are lists of numbers or truth values.
function sortedBy(items, rankOf) {
  const difference = (one, other) => one.map((value, at) => value - other[at]).find(Boolean) ?? 0;
  return items.map((item) => [item, rankOf(item)]).sort((a, b) => difference(a[1], b[1])).map(([item]) => item);
}

const vendors = Object.entries(data.vendors).map(([name, facts]) => ({ name, ...facts }));
const chips = data.chips.map((chip) => ({ ...chip, vendor: vendors.find(({ name }) => name === chip.vendor) }));
const places = data.places.map(([chip, ncu], index) => ({ chip: chips[chip], ncu, bit: 1n << BigInt(index) }));
const placeOf = (chip, ncu = null) => places.find((place) => place.chip === chip && place.ncu === ncu);

const placesIn = remembered((number) => BigInt(`0x${data.sets[number]}`));
const valueOn = (place, variants) => variants.find(([set]) => placesIn(set) & place.bit)?.[1];
