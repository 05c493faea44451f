// The coverage map. A cell lists its topic, and leaves the chosen GPU as it is.
function listTopic(topic, chip, title, count) {
  change({ topic, query: "", fidelity: "", linked: null }, "pushState");
  if (chip && chip !== state.place.chip) {
    const switchGpu = button(`Switch to ${title}`, () => change({ gpu: findGpu(chip.name) }), "small");
    $("messages").append(element("p", {}, `On ${title}, ${count} of these translate. `, switchGpu));
  }
  $("results").scrollIntoView();
}

function heatCell(group, place, title) {
  const count = group.filter((metric) => metric.on(place).fidelity !== "unavailable").length;
  const cell = button(`${count}/${group.length}`, () => listTopic(group[0].topic, place.chip, title, count));
  cell.tabIndex = -1;  // the topic's own button does the same
  cell.setAttribute("aria-label", `${spaced(group[0].topic)} on ${title}: ${count} of ${group.length} translate`);
  cell.style.setProperty("--share", count / group.length);
  return element("td", {}, cell);
}

function drawCoverage() {
  if (!$("coverage").open) return;
  const names = listedNames(), topics = topicsOf(names);
  const columns = [[state.place, state.gpu.name], ...data.leading.map(([index, title]) => [placeOf(chips[index]), title])];
  const line = (topic) => element("tr", {},
    element("th", { scope: "row" }, button(spaced(topic), () => listTopic(topic))),
    ...columns.map(([place, title]) => heatCell(names.filter((metric) => metric.topic === topic), place, title)));
  const heading = element("tr", {}, element("td"), ...columns.map(([, title]) => element("th", { scope: "col" }, title)));
  $("heat").replaceChildren(heading, ...topics.map(line));
}

$("coverage").ontoggle = drawCoverage;
