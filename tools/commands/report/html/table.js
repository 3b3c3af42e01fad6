// The table of events: search, order, pages, and the details under a row.

const ROWS_PER_PAGE = 50;
const LINES_PER_DETAIL = 500;

const COLUMNS = [
  { title: "Kernel or program", style: "subject", key: (item) => item.subject },
  { title: "Outcome", style: "outcome", key: (item) => Object.keys(OUTCOMES).indexOf(item.tone) + item.label,
    cell: (item) => tag(item.tone, item.label) },
  { title: "Origin", style: "library-name wide", key: (item) => item.library },
  { title: "Cache", style: "cache wide", key: ({ event }) => (event.cache === "none" ? "" : String(event.cache)) },
  { title: "Process", style: "process wide", key: (item) => item.processName },
  { title: "Start", style: "number wide", key: (item) => item.startNs, cell: (item) => formatDuration(item.startNs) },
  { title: "Time", style: "number", key: (item) => item.elapsedNs, direction: -1,
    cell: (item) => formatDuration(item.elapsedNs) },
];

// With no column chosen, the order is the report's: failures, then the costliest.
const table = { column: null, direction: 1, page: 0, matches: [] };

function valuesIn(value) {
  return value && typeof value === "object" ? Object.values(value).flatMap(valuesIn) : [value ?? ""];
}

function searchText(item) {
  item.text ??= printable([item.label, item.processName, ...valuesIn(item.event)].join(" ")).toLowerCase();
  return item.text;
}

function frameText(frame) {
  const place = `${baseName(frame.object ?? "?")}+0x${numberOf(frame.address).toString(16)}`;
  if (!frame.function) return place;
  return `${frame.function} (${frame.file ? `${frame.file}:${frame.line}` : place})`;
}

function entryText(entry, index, event) {
  const chosen = index === event.chosen && "\u2190 chosen";
  return joined(entry.arch, entry.kind, entry.isa && `ISA ${entry.isa}`, formatSize(entry.bytes), chosen);
}

function lines(texts) {
  if (!texts.length) return null;
  const more = texts.length - LINES_PER_DETAIL;
  return element("ul", "code", texts.slice(0, LINES_PER_DETAIL).map((text) => element("li", "", text)),
    more > 0 && element("li", "note", `and ${formatCount(more)} more`));
}

function explained(reason) {
  return reason && (Object.hasOwn(report.reasons, reason) ? `${reason}: ${report.reasons[reason]}` : reason);
}

function verdictText(event) {
  if (event.contradicted) return `${event.verdict}, by the driver's answer; ${event.predicted} was predicted`;
  return `${event.verdict}, ${event.observed ? "observed" : "predicted only"}`;
}

function detailsOf({ event, process, processName: name, startNs, elapsedNs }) {
  const saved = event.cache === "hit" &&
    `${formatDuration(numberOf(event.saved_ns))}, against a cold compile of ${formatDuration(numberOf(event.compile_ns))}`;
  const host = report.processes[process]?.process.host;
  const details = {
    Library: event.owner,
    Error: event.error,
    File: event.file,
    Call: joined(event.api, event.compiler, event.device, event.result && `returned ${event.result}`),
    When: event.unfinished ? `at ${formatDuration(startNs)}; the call never returned`
      : `${formatDuration(elapsedNs)}, at ${formatDuration(startNs)}`,
    Process: joined(name, host, event.tid && `thread ${event.tid}`),
    Verdict: event.kind === "load" && verdictText(event),
    Reason: explained(event.reason),
    Bypassed: explained(event.bypass_reason),
    "Missed because": event.miss && [event.miss.cause, event.miss.detail].filter(Boolean).join(": "),
    "Driver's JIT": event.driver_jit,
    Waited: event.waited_ns && `${formatDuration(numberOf(event.waited_ns))}, for another thread or process`,
    Remote: event.remote_ns && formatDuration(numberOf(event.remote_ns)),
    Saved: saved,
    Entries: lines(listOf(event.entries).map((entry, index) => entryText(entry, index, event))),
    Kernels: event.kind === "register" ? event.kernels
      : lines([...kernelsOf(event), ...(event.more_kernels ? ["and more, not recorded"] : [])]),
    Options: lines(listOf(event.options)),
    Inputs: lines(listOf(event.inputs).map((i) => joined(i.name ?? i.file, i.kind, formatSize(i.bytes)))),
    Stack: lines(listOf(event.stack).map(frameText)),
    Key: event.key && element("code", "", event.key),
  };
  const present = Object.entries(details).filter(([, value]) => value);
  return element("dl", "", present.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]));
}

function spanVisibleColumns() {
  const visible = [...byId("columns").children].filter((cell) => cell.offsetWidth).length;
  for (const cell of document.querySelectorAll("tr.detail td")) cell.colSpan = visible;
}

function toggleRow(row, item) {
  const opener = row.querySelector("button");
  const wasOpen = opener.getAttribute("aria-expanded") === "true";
  opener.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) row.nextSibling.remove();
  else row.after(element("tr", "detail", element("td", "", detailsOf(item))));
  spanVisibleColumns();
}

function makeRow(item) {
  const opener = button("plain clip", item.subject);
  opener.setAttribute("aria-expanded", false);
  const cells = COLUMNS.slice(1).map((c) => element("td", `clip ${c.style}`, (c.cell ?? c.key)(item)));
  const row = element("tr", "event", element("td", "", opener), cells);
  row.onclick = () => toggleRow(row, item);
  return row;
}

function showPage(page) {
  const total = table.matches.length;
  const first = page * ROWS_PER_PAGE;
  const shown = table.matches.slice(first, first + ROWS_PER_PAGE);
  table.page = page;
  fill(byId("rows"), shown.map(makeRow));
  fill(byId("count"), total
    ? `${formatCount(first + 1)}\u2013${formatCount(first + shown.length)} of ${counted(total, "event")}`
    : "No event on this page matches.");
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + shown.length >= total;
}

function refreshTable() {
  const words = printable(byId("search").value).toLowerCase().split(" ").filter(Boolean);
  const tone = byId("outcome").value;
  table.matches = items.filter((item) =>
    (!tone || item.tone === tone) && words.every((word) => searchText(item).includes(word)));
  if (table.column) {
    const { key } = table.column;
    const { compare } = new Intl.Collator("en", { numeric: true });
    const order = (a, b) => (typeof a === "number" ? a - b : compare(a, b));
    table.matches.sort((a, b) => table.direction * order(key(a), key(b)));
  }
  showPage(0);
}

function makeHeading(column) {
  const heading = element("th", column.style, button("plain", column.title, () => {
    table.direction = table.column === column ? -table.direction : column.direction ?? 1;
    table.column = column;
    for (const other of byId("columns").children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", table.direction > 0 ? "ascending" : "descending");
    refreshTable();
  }));
  heading.scope = "col";
  return heading;
}

function setSearch(text) {
  byId("search").value = printable(text);
  byId("outcome").value = "";
  refreshTable();
}

function searchFor(text) {
  setSearch(text);
  byId("events-title").scrollIntoView();
  byId("search").focus();
}

function revealItem(item) {
  if (!table.matches.includes(item)) setSearch("");
  const index = table.matches.indexOf(item);
  showPage(Math.floor(index / ROWS_PER_PAGE));
  const row = byId("rows").children[index % ROWS_PER_PAGE];
  toggleRow(row, item);
  row.scrollIntoView({ block: "center" });
  row.querySelector("button").focus();
}

function startTable() {
  fill(byId("columns"), COLUMNS.map(makeHeading));
  for (const [tone, label] of Object.entries(OUTCOMES))
    if (items.some((item) => item.tone === tone)) byId("outcome").add(new Option(label, tone));
  byId("search").oninput = byId("outcome").onchange = refreshTable;
  byId("previous").onclick = () => showPage(table.page - 1);
  byId("next").onclick = () => showPage(table.page + 1);
  addEventListener("resize", spanVisibleColumns);
  if (items.length < summary.events) {
    fill(byId("selection"), `This page holds ${formatCount(items.length)} of ${counted(summary.events, "event")}: `,
      "failures first, then those that took or saved the most time. The totals and findings count every event, and ",
      element("code", "", "jitlens report --json"), " lists them all.").hidden = false;
  }
  refreshTable();
}
