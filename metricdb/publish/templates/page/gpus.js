// From what people type to a chip. It follows architectures.py and devices.py, and a test holds it to them.
const LAPTOP = "laptop";
const products = data.gpus.entries.map(([model, variant, isLaptop, owner]) => ({ model, variant, isLaptop, owner }));

function capability(text) {
  const found = /^(?:sm|compute|cc)?[ _-]*(\d{2,3}|\d{1,2}\.\d)[af]?$/.exec(text);
  return found && Number(found[1].replace(".", ""));
}

function wordsOfProduct(text) {
  const plain = text.slice(0, 200).toLowerCase().trim()
    .replace(/\(\d+\)$|quadro(?= *rtx)|max-?q workstation/g, "")
    .replace(/mobile|notebook|max-?q/g, LAPTOP)
    .replace(/([rg]tx|\d(?=ti|super)|\d{4}(?=d\b))/g, "$1 ");
  return (plain.match(/[a-z0-9]+/g) ?? []).filter((word) => !data.gpus.noMeaning.includes(word));
}

// Those of the longest model within the text, narrowed by whatever else it says.
function ownersOf(text) {
  const words = wordsOfProduct(text), line = ` ${words.filter((word) => word !== LAPTOP).join(" ")} `;
  const score = ({ model }) => {
    const [brand, ...rest] = model.split(" ");
    if (line.includes(` ${model} `)) return 2 * (rest.length + 1) + 1;
    return data.gpus.brands.includes(brand) && line.startsWith(` ${rest.join(" ")} `) ? 2 * rest.length : 0;
  };
  const best = Math.max(...products.map(score));
  let found = products.filter((product) => best && score(product) === best);
  const sameForm = found.filter((product) => product.isLaptop === words.includes(LAPTOP));
  found = sameForm.length ? sameForm : found;
  const said = (product) => (product.variant.every((word) => words.includes(word)) ? product.variant.length : 0);
  const mostSaid = Math.max(0, ...found.map(said));
  found = found.filter((product) => said(product) === mostSaid);
  return distinct(found.sort((a, b) => Boolean(a.variant.length) - Boolean(b.variant.length)).map((p) => p.owner));
}

// Gives {chip, name}, where `name` is what to call it, or {problem}.
function findGpu(typed) {
  const text = typed.toLowerCase().trim().split(/\s+/).join(" "), sm = capability(text);
  const direct = chips.find((chip) => chip.name === text)
    ?? chips.find((chip) => chip.family === text || chip.arch === `sm_${sm}`);
  if (direct) return { chip: direct, name: sm ? direct.arch : text };
  const alias = Object.entries(data.gpus.aliases).find(([other]) => other === (sm ? `sm_${sm}` : text));
  if (alias) return findGpu(alias[1]);
  const owners = ownersOf(text);
  for (const [family, [prefix, sms, keep]] of Object.entries(data.gpus.retired)) {
    if ([text, owners[0]].includes(family) || sms.includes(sm) || new RegExp(`^${prefix}\\d\\d\\w{1,2}$`).test(text)) {
      return { problem: `ncu cannot profile "${typed}", which is from before Volta. Keep using nvprof from ${keep}.` };
    }
  }
  const candidates = owners.map((owner) => chips.find((chip) => chip.name === owner)).filter(Boolean);
  if (!candidates.length) return { problem: `This page knows no GPU "${typed.slice(0, 80)}".` };
  const same = (name) => wordsOfProduct(name).join() === wordsOfProduct(text).join();
  const name = data.gpus.names.find(same) ?? data.gpus.names.find((n) => same(n.replace(/^\S+ /, ""))) ?? typed.trim();
  return { chip: candidates[0], name, others: candidates.slice(1) };
}

function describeGpu({ chip, name }) {
  const facts = distinct([name, chip.name, chip.arch]).slice(1);
  const example = [chip.name, chip.arch, chip.family].includes(name) && chip.products[0];
  const details = [...facts, example && `as in the ${example}`].filter(Boolean).join(", ");
  return details ? `${name} (${details})` : name;
}
