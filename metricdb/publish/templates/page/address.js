// All that a visitor chooses is in the address: #GPU/name?q=search&tick=a,b&fidelity=...
const FILTERS = ["fidelity", "source", "topic"];
const USUAL_GPU = findGpu("RTX 3090").chip ? findGpu("RTX 3090") : findGpu(chips[0].name);
const state = { gpu: USUAL_GPU, query: "", fidelity: "", source: "", topic: "", ticked: new Set(), linked: null, problems: [] };

const encode = (text) => encodeURIComponent(text).replaceAll("%3A", ":").replaceAll("%2C", ",");
const linkTo = (row) => `#${encode(state.gpu.name)}${row ? `/${encode(row.id)}` : ""}`;

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;  // a stray percent sign
  }
}

function writeAddress(how = "replaceState") {
  const fields = [["q", state.query], ["tick", [...state.ticked].map(qualified).join()], ...FILTERS.map((f) => [f, state[f]])];
  const options = fields.filter(([, value]) => value).map(([name, value]) => `${name}=${encode(value)}`).join("&");
  history[how]({ written: true }, "", linkTo(state.linked) + (options && `?${options}`));
}

function readAddress() {
  const [, path, options = ""] = /^#?([^?]*)\??(.*)$/.exec(location.hash), fields = new URLSearchParams(options);
  let [gpu, ...rest] = decode(path).split("/");
  if (gpu && !rest.length && !findGpu(gpu).chip && findRow(gpu)) [gpu, rest] = ["", [gpu]];
  const found = gpu ? findGpu(gpu) : state.gpu, name = rest.join("/");
  state.gpu = found.chip ? found : state.gpu;
  state.problems = found.problem ? [`${found.problem} These are the answers for ${state.gpu.name}.`] : [];
  state.linked = (name && findRow(name)) || null;
  state.query = fields.get("q") ?? (state.linked ? "" : name);
  for (const filter of FILTERS) state[filter] = fields.get(filter) ?? "";
  if (name && !state.linked) state.problems.push(`The link's name "${name.slice(0, 80)}" is unknown.`);
  // Following a plain link keeps the ticks. Going back gives those that the page had then.
  if (fields.has("tick") || history.state?.written) {
    const names = (fields.get("tick") ?? "").split(",").filter(Boolean), unknown = names.filter((each) => !findRow(each));
    state.ticked = new Set(names.map(findRow).filter(Boolean));
    if (unknown.length) state.problems.push(`These ticked names are unknown: ${unknown.join(", ").slice(0, 200)}.`);
  }
}
