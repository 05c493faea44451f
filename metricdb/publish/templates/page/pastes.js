// The names in a pasted list, script or result. It finds what porting/name_lists.py finds, and accounts for the rest.
const NAME = /^[A-Za-z][\w.:]*$/;
const COUNTER = /^[a-z][a-z0-9]*__\w+(\.\w+)*$/;
const PROFILER = /(?<![\w.-])(nvprof|ncu|nv-nsight-cu-cli|rocprof(?:v[23]|-compute)?|omniperf|nsys)(?:\.exe)?\b(?![./-])/i;
const CALL = new RegExp(`${PROFILER.source}["']? +(?:[-./$~]|python|profile )`, "i");
const OUR_CALL = /\bmetricdb (?:(?:translate|command|plan|show|check)((?: +[^\s>-]\S*)*)|profile|convert|compare)/;  // and the names after it
const COMMENT = /(?:^|\s)(?:#(?!define| (?:SMs|TPCs)\b)|\/\/).*/;  // two of ncu's labels start like one
const BUILT_COUNTER = /(?<![\w.])[a-z][a-z0-9]*__[\w.]*(?:\$?\{[^{}\s]*\}[\w.]*)+/g;  // as in dram__bytes_{read,write}.sum
const DEEPEST_VARIABLE = 2;  // one that is set from others, which are set to names
const CODE = /[={}$]|\[["'\s]|\w\(["']|^grep |dcgmi dmon |cuda:::/;

// What PDFs, web pages and terminals do to a command: dashes, quotes, ligatures, escapes, hidden signs and colours.
function tidy(text) {
  const dashes = (found, word) => (/^-+$/.test(found) ? found : "-".repeat(word.length > 1 ? 2 : 1));
  return text.normalize("NFKC").replace(/\x1b\[[\d;]*m|[\u00ad\u200b-\u200d\u2060\ufeff]/g, "").replace(/\r\n?/g, "\n").replaceAll("\\_", "_")
    .replace(/[\u2018\u2019]/g, "'").replace(/[\u201c\u201d]/g, '"')
    .replace(/(?<![^\s"'])[-\u2010-\u2015\u2212]{1,2}(?=([a-z]{1,2}))/g, dashes);
}

// A line may go on after a backslash, or on Windows after a caret or a backtick. A web page's copy has line numbers.
function linesOf(text) {
  const joined = text.replace(/, ?(?:\\\s+|[\^`]\n\s*)/g, ",").replace(/(?:\\| [\^`])[ \t]*\n/g, " ");
  const lines = joined.split("\n").map((line) => line.replace(COMMENT, "").trim());
  return lines.filter((line) => /[A-Za-z]/.test(line) && !/^==\w+==/.test(line));
}

// What rocprofv3's passes ask for: on a line, in a text file, or in either kind of YAML's lists. An item may be a variable.
function itemsOfPasses(text) {
  const item = String.raw`[A-Za-z]\w*(?:\[\d+\])?|\$\([^)\n]*\)|\$?\{[^}\n]*\}|\$[\w@*]+`;
  const forms = [
    String.raw`\bpmc["']? *: *\[([\w\s,"']*)\]`,
    String.raw`\bpmc["']? *:((?:[ \t]*\n\s*- +["']?\w+["']?(?=[ \t]*$))+)`,
    String.raw`(?:^[ \t]*(?:- +)?pmc *:|--pmc[ =])((?:(?:[ \t,"']|\\\n)*(?:${item}))+)`,
  ];
  return [...withoutRemarks(text).matchAll(new RegExp(forms.join("|"), "gm"))]
    .flatMap((found) => found.slice(1).join("").match(new RegExp(item, "g")) ?? []).map((each) => each.replace(/\[\d+\]$/, ""));
}

const withoutRemarks = (text) => text.replace(/(?:^|\s)#.*/gm, "");

// The fields of DCGM's commands, tables and lists.
function fieldsOfDcgm(text) {
  const all = (pattern, within) => [...within.matchAll(pattern)].map((found) => found[1]);
  const columns = all(/# ?(?:Entity|GPU)((?:[ \t]+[A-Z][A-Z0-9]{3,5})+)\s+(?:.{0,40}\bI[Dd]\b|GPU[ -]|\d)/g, text);
  return [
    ...columns.flatMap((list) => list.match(/\w+/g)),
    ...all(/^[ \t"]*(DCGM_\w+)(?:"? *[,;\t][ "]*(?:gauge|counter|label)\b|\{\w+=")/gim, text),
    ...all(/\bdcgmi dmon\b.*? (?:-e|--field-id)[ =]*["']?([\d,]+)/g, withoutRemarks(text)).flatMap((list) => list.split(",").filter(Boolean)),
  ];
}

// The options of one command, as [name, value]. nvprof's end at its program, which may have a -m of its own.
function optionsOf(command) {
  const words = (command.match(/\$\([^)]*\)?|`[^`]*`?|(?:\$\{[^}]*\}?|[^\s"'[\]])+/g) ?? []).filter((word) => !/^(,|f|\))$/.test(word));
  const start = words.findIndex((word) => /nvprof$/i.test(PROFILER.exec(word)?.[1] ?? "")), options = [];
  const isAFragment = !PROFILER.test(command), ours = OUR_CALL.exec(command);
  if (ours?.[1]) options.push(["--metrics", (ours[1].match(/"[^"]*"|'[^']*'|\S+/g) ?? []).join().replace(/["']/g, "")]);
  for (let at = start + 1; at < words.length; at++) {
    const [name, ...attached] = words[at].split("="), isOption = /^--?[a-z]/.test(name);
    if (start >= 0 && !isOption && !/^[${+%]/.test(name)) break;
    const takesValue = start >= 0 ? !data.words.nvprof.flags.includes(name) : /^--(metrics|events|set|section)$/.test(name);
    if (ours && name === "--") break;
    const isBare = isAFragment && (at === 0 || ours) && /^-[me]$/.test(name);
    if (!isOption || !(start >= 0 || takesValue || isBare)) continue;
    const value = attached.join("=") || ((takesValue || isBare) && words[++at]) || "";
    options.push([{ "-m": "--metrics", "-e": "--events" }[name] ?? name, value.replace(/\)+,?$/, (end) => (value.includes("(") ? end : ""))]);
  }
  return options;
}

// AMD's tool for whole profiles, and its former name. It chooses its own counters.
const isAWholeProfile = (profiler) => ["rocprof-compute", "omniperf"].includes(profiler);

// A set or a section of ncu's, with what it collects and our nearest group.
function presetOf(option, value) {
  const { sets, sections } = data.words;
  const section = Object.keys(sections).filter((name) => value.startsWith(name)).sort().at(-1);
  const [collects, group] = (option === "--set" ? entryOf(sets, value) : sections[section]) ?? [];
  return { asked: `${option} ${value}`, collects, group };
}

// The words of a variable of the shell or of make. It stays as it is unless the paste sets it, and only ever to plain words.
function valuesOf(item, lines, within = []) {
  const name = /^\$[{(]?(\w+)(?:\[[@*]\])?[})]?$/.exec(item)?.[1];
  if (!name) return [item];
  if (within.includes(name)) return [];  // a list that adds to itself
  const setting = new RegExp(String.raw`(?<![\w$-])(?:for ${name} in |${name} ?[+:?]?= ?|read .*\b${name}\b)([^;&]*)`, "g");
  const values = lines.flatMap((line) => [...line.matchAll(setting)].map((found) => found[1].trim().replace(/^\((.+)\)$/, "$1")));
  const isPlain = (value) => /^(?:[\w.:, "']|\$\{\w+\}|\$\(\w+\)|\$(?=[A-Za-z]))+$/.test(value) && (value.match(/["']/g) ?? []).length % 2 === 0;
  if (within.length >= DEEPEST_VARIABLE || !values.length || !values.every(isPlain) || PROFILER.test(values.join(" "))) return [item];
  return distinct(values.flatMap((value) => value.match(/[^\s,"']+/g) ?? [])).flatMap((word) => valuesOf(word, lines, [...within, name]));
}

function readCommands(lines, vendor, paste) {
  // People put a space or a line's end after a list's commas, which the profilers would not take.
  const goesOn = (gap, word) => (word.includes("_") || findRow(word, vendor) ? "," : gap);
  const text = lines.join("\n").replace(/(?<=\w)[ \t]{0,9},\s*(?=([A-Za-z][\w.:]*))/g, goesOn).replace(/(?<=["'],)\n/g, " ");
  for (const command of text.match(/(?:regex:[^\s"']*|[^\n;|&])+/g) ?? []) {
    const options = optionsOf(command), profiler = CALL.exec(command)?.[1].toLowerCase();
    for (const [option, value] of options) {
      if (["--set", "--section"].includes(option)) paste.presets.push(presetOf(option, value));
      if (option === "--analysis-metrics") paste.presets.push({ ...presetOf("--set", "full"), asked: option, collects: "all that nvprof's guided analysis needed" });
      if (!["--metrics", "--events"].includes(option)) continue;
      paste.hasVariables ||= value.includes("$");
      for (const item of (value.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []).flatMap((each) => valuesOf(each, lines))) {
        const isAName = (/^[\w.:]+$/.test(item) || (/^[^${`]* /.test(item) && findRow(item, vendor))) && !item.startsWith("regex:") && !isAVariable(item, command);
        if (isAName) paste.names.push(option === "--events" ? `event:${item}` : item);
        else paste.unread.push(item);
      }
    }
    const asksForNothing = !options.some(([option]) => /^--(metrics|events|set|section|analysis-metrics)$/.test(option));
    if (profiler && asksForNothing && !/--pmc\b/.test(command)) paste.bareCalls.push(profiler);
  }
}

// In a program's list of strings, an item without quotes.
const isAVariable = (item, command) => [`", ${item}`, `', ${item}`].some((text) => command.includes(text));

const counterUnits = remembered(() => new Set(baseNames.map((base) => base.split("__")[0])));

// A word that can only be meant as a name, such as VALUBusy or a misspelt lts__t_byte.sum. "Duration" is no such word.
function isClearlyAName(word, vendor) {
  if (COUNTER.test(word)) return bases.has(baseOf(word)) || (/\.(sum|avg|min|max|pct|ratio)\b/.test(word) && counterUnits().has(word.split("__")[0]));
  const row = findRow(word, vendor);
  return row && (/[_:]/.test(word) || word === "ipc" || (row.source === "rocprof" && row.name === word && /.[A-Z]/.test(word)));
}

// The names that stand anywhere in these lines. A word that is listed beside a name is one too, perhaps misspelt.
function mentionsIn(lines, vendor) {
  const label = String.raw`(?<=["'])[A-Z][A-Za-z0-9/.-]*(?: [A-Za-z0-9/.()-]+){1,7}(?=["'])`;
  const word = String.raw`(?:${label}|(?:[a-z]+:)?[A-Za-z][\w.]*(?![\w.]|[({/-]|\$\{| *\+?=(?!=)))`;
  const lists = new RegExp(String.raw`(?<![\w./$-]|\$[{(])${word}(?:["']?\s?,\s?["']?${word})*`, "g");
  const areLabels = (words) => words.length > 1 && words.some((each) => each.includes(" ")) && words.every((each) => findRow(each, vendor));
  let ofEvents = false;
  // A program's list of strings often has a line for each.
  return lines.join("\n").replace(/(?<=["'],)\n(?=["'])/g, " ").split("\n").flatMap((line) => {
    const code = line.replace(/"[^"]*"|'[^']*'/g, "").toLowerCase();
    if (/[=(]|define/.test(code)) ofEvents = code.includes("event") && !code.includes("metric");  // for the rest of a list
    const plain = line.replace(/cuda:::(?:metric:)?|:-|[/-](?=[a-z0-9]+__)/g, " ").replace(/(\w+__\w+)([\w.]*)(?::\w+=\w+)*?:stat=(\w+)/g, "$1.$3$2");
    return (plain.match(lists) ?? []).map((list) => list.split(/["']?\s?,\s?["']?/).map((each) => each.replace(/\.+$/, "")))
      .filter((words) => words.some((each) => isClearlyAName(each, vendor)) || areLabels(words))
      .flatMap((words) => words.filter((each) => each.includes("_") || findRow(each, vendor)))
      .filter((each) => !/\.(csv|dat|json|log|out|txt)$/.test(each))
      .map((each) => (ofEvents && findRow(`event:${each}`, vendor) ? `event:${each}` : each));
  });
}

const isNumber = (cell) => /^(\(!\) )?(-?\d[\d.,]*(e[+-]?\d+)?(%|[KMGT]?B\/s)?|n\/a|nan|inf|<\w+>|\w+ \(\d+\))$/i.test(cell ?? "");

const cellsOf = (line) => (line.match(/"[^"]*"|[^,;\t]+/g) ?? []).map((cell) => cell.replaceAll('"', "").trim());

// The name in a cell of a profiler's table. The next cell tells a label's meanings apart, and an event from a metric.
function nameInCell(text, before, next, vendor) {
  const cell = text.replace(/ \(\d+ instances\)$/, "");
  const counter = /(?:^|[ ([])([a-z0-9]+__[\w.]+)[)\]]?$/.exec(cell)?.[1], row = findRow(cell, vendor);
  if (counter && (bases.has(baseOf(counter)) || counter.includes("."))) return counter;
  if (/^\d+$/.test(before ?? "") && /^\d+$/.test(next ?? "") && firstRow(`event:${cell}`)?.name === cell) return `event:${cell}`;
  if (row?.name === cell && (/^[a-z]\w*$/.test(cell) || row.source === "rocprof")) return cell;
  const label = cell.toLowerCase(), unit = /byte\//i.test(next) ? "byte/s" : next;
  return entryOf(data.labels, label) ?? entryOf(data.labels, `${label} [${unit}]`) ?? (row?.source === "label" && row.name === cell ? row.id : undefined);
}

// The name in a row of a result: in columns, in CSV, or with single spaces as a web page leaves it.
function nameInRow(line, vendor) {
  const words = line.split(/\s+/), first = /^\d+$/.test(words[0]) ? 1 : 0;
  const ofWords = [6, 5, 4, 3, 2, 1].map((count) => [words[first - 1], words.slice(first, first + count).join(" "), ...words.slice(first + count)]);
  const ofCsv = cellsOf(line);
  const inCells = (cells, most = cells.length) => cells.slice(0, Math.min(most, Math.max(0, cells.findLastIndex(isNumber))))
    .map((cell, at) => cell && !isNumber(cell) && nameInCell(cell, cells[at - 1], cells[at + 1], vendor))
    .find(Boolean);
  if (words.length > 200 || ofCsv.length > 200) return undefined;
  return inCells(line.split(/\s{2,}|\s?[\t|]\s?/)) ?? inCells(ofCsv)
    ?? (isNumber(words.at(-1)) ? ofWords.map((cells) => inCells(cells, 2)).find(Boolean) : undefined);
}

const startsWithALabel = (line) => entryOf(data.labels, line.split(/\s{2,}/)[0].toLowerCase());

// What to show of a result's row whose name is unknown, or null if it is no such row. A kernel's heading and a rule's
// advice end in a number too. A CSV's name and unit stand before the value, far from the line's start.
function unreadRow(line) {
  const cells = cellsOf(line).filter(Boolean), isCsv = cells.length > 5;
  if (/, (Context \d+, Stream \d+|Device \d+, CC \d)|,"?(OPT|INF|WRN)"?,/.test(line)) return null;
  if (isCsv && isNumber(cells.at(-1))) return cells.filter((cell) => !isNumber(cell)).slice(-2).join(" ");
  return isNumber(line.split(/[\s,]+/).at(-1).replaceAll('"', "")) || startsWithALabel(line) ? line : null;
}

// The headings of a table with a column for each name: a line without numbers, above one that has many.
function headingsIn(lines) {
  const table = lines.slice(0, 50).map(cellsOf), hasValues = (cells) => cells.filter(isNumber).length >= 3;
  return table.find((cells, at) => cells.length >= 4 && !cells.some(isNumber) && table.slice(at + 1, at + 3).some(hasValues));
}

// Only the name, where a line goes on to describe it, as the profilers' own lists do.
function withoutDescription(line, vendor) {
  const [, name, rest] = /^([\w.]+)(?::\s+|\s{2,})([A-Za-z].*)/.exec(line) ?? [];
  if (!name || !(COUNTER.test(name) || isClearlyAName(name, vendor))) return line;
  const next = rest.split(/[,;\t|]|\s{2}/)[0], [word] = next.split(" ");
  const isAList = rest.includes("_") || isClearlyAName(word, vendor) || entryOf(data.labels, next.toLowerCase());
  return isAList ? line : name;
}

// Calls that all follow a # were copied with root's prompt, or are all that the paste is about.
function withoutPrompts(text) {
  const prompt = /^[ \t]*(?:[/~]\S* )?# /gm, commands = text.replace(/\\\n/g, " ").split("\n").filter((line) => line.trim());
  return commands.every((line) => line.match(prompt) && CALL.test(line)) ? text.replace(prompt, "") : text;
}

function readList(lines, vendor, paste) {
  const cells = lines.flatMap((line) => line.split(/[,;\t|]/))
    .map((cell) => cell.trim().replace(/^(?:[-*\u2022]|\d+[.)]?) +/, "").replace(/^["'`[ ]+|["'`\] ]{1,9}$/g, ""));
  for (const cell of cells.filter((each) => /[A-Za-z]/.test(each) || findRow(each, vendor))) {
    const words = cell.split(/\s+/), isAName = (word) => NAME.test(word) && (word.includes("_") || findRow(word, vendor));
    if (rowsNamed(cell, vendor).length || (NAME.test(cell) && !cell.endsWith(":"))) paste.names.push(cell);
    else if (!cell.endsWith(":") && words.every(isAName)) paste.names.push(...words);
    else paste.unread.push(cell);
  }
}

// Whether one line is words to search for, and no list. "dram_bytes ipc" is a list.
function isASearch(text, vendor) {
  const words = text.split(/\s+/);
  if (/[\n,;\t|]/.test(text)) return false;
  if (findRow(text, vendor)) return true;
  if (CODE.test(text) || CALL.test(text) || OUR_CALL.test(text) || /(^|\s)--?[a-z]+\s|^pmc *:/.test(text) || nameInRow(text, vendor)) return false;
  if (withoutDescription(text, vendor) !== text) return false;
  if (distinct(mentionsIn([text], vendor)).length > 1) return false;  // a formula, or a sentence
  return words.length === 1 || !words.every((word) => word.includes("_") || word === "ipc");
}

// Null for words to search for. Otherwise the `names`; what was asked for but is `unread`; the names that are only
// `mentioned`; ncu's `presets`; and the profilers whose `bareCalls` name no metric.
function readPaste(pasted, vendor) {
  const text = withoutPrompts(pasted);
  if (isASearch(text, vendor)) return null;
  const paste = { names: fieldsOfDcgm(text), unread: [], presets: [], bareCalls: [] }, lines = linesOf(text), others = [];
  for (const item of distinct(itemsOfPasses(text)).flatMap((each) => valuesOf(each, lines))) paste[NAME.test(item) ? "names" : "unread"].push(item);
  const isOfOtherTools = paste.names.length > 0, isCommand = (line) => CALL.test(line) || OUR_CALL.test(line) || /(^|[\s"'])(--[a-z]{3}|-[me] )/.test(line);
  let isResult = false;
  for (const line of lines) {
    const name = !isOfOtherTools && !isCommand(line) && nameInRow(line, vendor);
    if (name) paste.names.push(name);
    else others.push(line);
    isResult ||= Boolean(name);
  }
  const headings = !isResult && !isOfOtherTools && headingsIn(text.split("\n"));
  const entries = others.map((line) => withoutDescription(line, vendor));
  const isCode = others.some(isCommand) || (!isResult && !headings && entries.some((line) => CODE.test(line)));
  if (isCode) paste.unread.push(...(others.join("\n").match(BUILT_COUNTER) ?? []));
  if (isCode) readCommands(others, vendor, paste);
  else if (isResult) paste.unread.push(...others.map(unreadRow).filter(Boolean));
  else if (headings) for (const cell of headings) paste[findRow(cell, vendor) || COUNTER.test(cell) ? "names" : "unread"].push(cell);
  else if (!isOfOtherTools) readList(entries, vendor, paste);
  // Where a script asks through variables, or through no option at all, its names are wherever they stand.
  const mentions = mentionsIn(lines, vendor), asked = new Set(paste.names.map((name) => splitPrefix(name)[1]));
  const isIndirect = !paste.names.length || paste.hasVariables || paste.unread.some((item) => !item.startsWith("regex:"));
  if (isCode ? isIndirect : !paste.names.length) paste.names.push(...mentions.filter((name) => !asked.has(splitPrefix(name)[1])));
  const isASentence = !isCode && !text.includes("\n") && !paste.names.some((name) => name.includes("_") || rowsNamed(name, vendor).length);
  if (isASentence) return null;
  const taken = new Set(paste.names.flatMap((name) => [splitPrefix(name)[1], ...rowsNamed(name, vendor)]));
  const isNew = (name) => isClearlyAName(name, vendor) && findRow(name, vendor) && !taken.has(findRow(name, vendor)) && !taken.has(splitPrefix(name)[1]);
  return {
    names: distinct(paste.names), unread: distinct(paste.unread), mentioned: distinct(mentions).filter(isNew),
    presets: [...new Map(paste.presets.map((preset) => [preset.asked, preset])).values()], bareCalls: distinct(paste.bareCalls),
  };
}
