// The ticked names and their ncu line.
function tick(rows, isOn) {
  for (const row of rows) state.ticked[isOn ? "add" : "delete"](row);
  writeAddress();
  drawBasket();
}

const shellQuoted = (text) => (/^[\w.,:]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function tickedItem(row) {
  const remove = button("×", () => {
    const place = [...state.ticked].indexOf(row);
    tick([row], false);
    const left = $("ticked").querySelectorAll("button");
    (left[place] ?? left[place - 1] ?? $("search")).focus({ preventScroll: true });
  }, "small");
  remove.setAttribute("aria-label", `Remove ${row.name}`);
  return element("li", { className: isAvailable(row) ? "" : "unavailable" }, element("span", {}, qualified(row)), remove);
}

function drawBasket() {
  const rows = [...state.ticked], usable = rows.filter(isAvailable), lost = rows.filter((row) => !isAvailable(row));
  const needed = distinct(usable.flatMap((row) => answerOf(row).counters));
  const passes = Math.max(0, ...usable.map((row) => answerOf(row).passes ?? 0));
  for (const [row, item] of drawn) {
    const isTicked = state.ticked.has(row);
    Object.assign(item.firstChild, { checked: isTicked, disabled: !isTicked && !isAvailable(row) });
    item.classList.toggle("ticked", isTicked && needed.length > 0);
  }
  $("basket").hidden = !rows.length;
  $("toggle").textContent = `${rows.length} ticked${lost.length ? `, ${lost.length} left out` : ""}`;
  $("ticked").replaceChildren(...rows.map(tickedItem));
  $("command").value = needed.length ? `${data.command} ${needed.join(",")}` : "";
  $("convert").textContent = `metricdb convert FILE --metrics ${shellQuoted(usable.map(qualified).join())}`;
  $("picked").textContent = `${plural(needed.length, "counter")} on ${state.gpu.name}`
    + (passes ? `, in ${usable.length > 1 ? "at least " : ""}${plural(passes, "pass", "es")}.` : ".")
    + (lost.length ? ` Unavailable on this GPU: ${lost.map(qualified).join(", ")}.` : "");
  $("copy").disabled = !needed.length;
}

$("copy").onclick = () => copy($("command").value, $("copy"));
$("toggle").onclick = () => $("toggle").setAttribute("aria-expanded", $("basket").classList.toggle("open"));
$("clear").onclick = () => { tick([...state.ticked], false); $("search").focus({ preventScroll: true }); };
