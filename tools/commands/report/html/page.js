// The heading, totals, findings and libraries; and the start of the page.

const SNAPSHOTS_SHOWN = 4;
const LIBRARIES_SHOWN = 8;
const CAUSES_SHOWN = 6;
const FINDINGS_OPEN = 3;
const SEVERITIES = {
  failure: { label: "Failure", tone: "failed" },
  slow: { label: "Slow", tone: "jit" },
  risk: { label: "Risk", tone: "other" },
};

const clock = summary.clock;
const loadCount = summary.kinds.load;
const buildCount = summary.kinds.compile + summary.kinds.link;

const isFiltered = report.filtered_events + report.filtered_processes > 0;

function headline() {
  if (!summary.events && isFiltered) return "No event passes the filters";
  if (!summary.events) return summary.processes ? "No GPU code was loaded or compiled" : "There is no log";
  const ofWall = clock.wall_ns ? ` of ${formatDuration(clock.wall_ns)}` : "";
  const parts = [
    summary.failures && `${counted(summary.failures, "call")} failed`,
    summary.unfinished && `${counted(summary.unfinished, "call")} never returned`,
    clock.compiling_ns && `${report.has_unseen_work ? "at least " : ""}${formatDuration(clock.compiling_ns)}${ofWall} went into compiling`,
    clock.waited_ns && `${formatDuration(clock.waited_ns)} went into waiting for a compile`,
  ].filter(Boolean);
  if (parts.length) return parts.join(", and ").replace(/^a/, "A");
  if (report.has_unseen_work) return "Code was made where jitlens could not time it";
  if (summary.saved_ns) return `The cache saved ${formatDuration(summary.saved_ns)} of compiling`;
  const isWhole = !isFiltered && !summary.truncated_logs && !summary.problems;
  const allSass = isWhole && loadCount && summary.verdicts.sass === loadCount;
  return allSass ? "Every load found machine code for its GPU" : "No failure and no compile time was recorded";
}

function showHeading() {
  const first = report.processes[0]?.process;
  const driver = report.driver_version;
  const others = report.driver_version_varies ? " (and others)" : "";
  document.title = printable(joined(first?.exe && baseName(first.exe), "jitlens report"));
  fill(byId("headline"), headline());
  fill(byId("command"), report.command);
  fill(byId("facts"), [
    report.devices,
    driver && `driver for CUDA ${Math.floor(driver / 1000)}.${Math.floor(driver / 10) % 100}${others}`,
    summary.processes && counted(summary.processes, "process", "processes"),
    originUs && `${new Date(originUs / 1000).toJSON()?.slice(0, 16).replace("T", " ")} UTC`,
    report.switches,
  ].filter(Boolean).map((fact) => element("li", "", fact)));
}

function showGaps() {
  const place = ({ file, offset }) => (offset === undefined ? file : `${file}, byte ${offset}`);
  const unlisted = summary.problems - report.problems.length;
  const filtered = [
    report.filtered_processes && counted(report.filtered_processes, "process", "processes"),
    report.filtered_events && counted(report.filtered_events, "event"),
  ].filter(Boolean);
  const gaps = [
    isFiltered && `Filters left ${filtered.join(" and ")} out of this page and its totals.`,
    summary.maybe_compiling_ns && `The driver may have compiled for up to ${formatDuration(summary.maybe_compiling_ns)} more; that could not be seen.`,
    report.has_unseen_work && "Not all compiling could be timed: see the findings.",
    summary.truncated_logs && `${counted(summary.truncated_logs, "log")} reached the size cap, so later events are missing.`,
    ...summary.static_nvrtc.map(({ owner }) => `${owner} seems to carry its own NVRTC, whose compiles cannot be seen.`),
    ...report.problems.map((problem) => `${place(problem)}: ${problem.message}`),
    unlisted && `${counted(unlisted, "more fault")} in the logs.`,
  ].filter(Boolean);
  fill(byId("gaps"), gaps.map((gap) => element("li", "", gap))).hidden = !gaps.length;
}

// `parts` are [tone, amount]; the bar is as long as their sum is of `whole`.
function bar(parts, whole) {
  return element("div", "bar", parts.filter(([, amount]) => amount).map(([tone, amount]) => {
    const part = element("span", tone);
    part.style.width = `${(100 * amount) / whole}%`;
    return part;
  }));
}

function figure(label, value, note, tone = "") {
  return element("div", `card figure ${tone}`,
    element("p", "label", label), element("p", "value", value), element("p", "note", note));
}

function loadsFigure() {
  const verdicts = Object.entries(VERDICTS).map(([name, look]) => ({ ...look, count: summary.verdicts[name] }));
  const predicted = Object.values(summary.only_predicted).reduce((sum, count) => sum + count);
  return element("div", "card figure", element("p", "label", "Loads"),
    element("div", "total", element("p", "value", formatCount(loadCount)),
      bar(verdicts.map(({ tone, count }) => [tone, count]), loadCount)),
    element("ul", "legend",
      verdicts.filter(({ count }) => count).map((v) => tag(v.tone, `${formatCount(v.count)} ${v.label}`, "li")),
      predicted > 0 && element("li", "", `${formatCount(predicted)} predicted only`)));
}

function snapshotFigure(total) {
  return figure(total.action === "save" ? "Snapshot saved" : "Snapshot restored", counted(total.files, "file"),
    joined(total.name, total.arch, formatDuration(total.elapsed_ns), total.cause ?? total.reason));
}

function showFigures() {
  const { hit, miss, bypass } = summary.cache;
  fill(byId("figures"),
    figure("Spent compiling", formatDuration(clock.compiling_ns),
      joined(counted(miss, "miss", "misses"), bypass && counted(bypass, "bypass", "bypasses"),
        summary.compiling_ns > 1.05 * clock.compiling_ns && `${formatDuration(summary.compiling_ns)} summed`)),
    figure("Saved by the cache", formatDuration(summary.saved_ns), `${counted(hit, "hit")}, against cold compiles`),
    figure("Failures", formatCount(summary.failures), `of ${counted(loadCount + buildCount, "call")}`,
      summary.failures ? "failed" : ""),
    loadsFigure(), summary.snapshots.slice(0, SNAPSHOTS_SHOWN).map(snapshotFigure));
}

// Where the clipboard is barred, the text is left selected for the user's own copy.
function copyable(text) {
  const block = element("pre", "", text);
  const copy = button("", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(block.textContent);
      fill(copy, "Copied");
    } catch {
      getSelection().selectAllChildren(block);
      fill(copy, "Selected");
    }
    setTimeout(() => fill(copy, "Copy"), 1500);
  });
  return element("div", "remedy", block, copy);
}

function makeFinding(finding, index) {
  const { tone, label } = SEVERITIES[finding.severity];
  const [advice, ...values] = finding.remedy;
  const node = element("details", "finding",
    element("summary", "", tag(tone, label), element("span", "title", finding.title),
      finding.cost_ns > 0 && element("span", "number", formatDuration(finding.cost_ns))),
    element("div", "body", element("ul", "", finding.evidence.map((line) => element("li", "", line))),
      advice && element("p", "", element("strong", "", "Remedy. "), advice), values.map(copyable)));
  node.open = index < FINDINGS_OPEN;
  return node;
}

function showFindings() {
  const more = report.finding_count - report.findings.length;
  const note = more ? `and ${counted(more, "lesser finding")}` : !report.findings.length && "None for this run.";
  fill(byId("findings"), report.findings.map(makeFinding), note && element("p", "padded note", note));
}

function makeLibrary(group, longest) {
  const name = group.kind ? group.compiler ?? group.kind : group.origin;
  const query = group.kind ? `${group.kind} ${group.compiler ?? ""}` : group.origin;
  const label = button("plain clip", name, () => searchFor(query));
  label.title = printable(query);
  const note = joined(counted(group.events, group.kind ?? "load"), group.failures && `${formatCount(group.failures)} failed`);
  return element("div", "library", element("div", "", label, element("span", "note clip", note)),
    bar([[group.kind ? "compile" : "jit", group.compiling_ns], ["hit", group.saved_ns]], longest),
    element("div", "number", formatDuration(group.compiling_ns),
      group.saved_ns > 0 && element("span", "note", `\u2212${formatDuration(group.saved_ns)}`)));
}

function showLibraries() {
  const length = (group) => group.compiling_ns + group.saved_ns;
  const groups = [...summary.origins, ...summary.compilers].sort((a, b) => length(b) - length(a));
  const show = (limit) => {
    const shown = groups.slice(0, limit);
    const more = report.library_count - shown.length;
    fill(byId("libraries"), shown.map((group) => makeLibrary(group, length(groups[0]))),
      element("div", "below",
        element("ul", "legend", tag("jit", "PTX JIT", "li"), tag("compile", "Compile or link", "li"),
          tag("hit", "Saved by hits (\u2212)", "li"), more > 0 && element("li", "", `and ${formatCount(more)} more`)),
        shown.length < groups.length && button("", "Show more", () => show(groups.length))));
  };
  show(LIBRARIES_SHOWN);
}

function showCauses() {
  const causes = [
    ...summary.misses.map((miss) => [miss.events, `Missed: ${miss.cause}`,
      joined(formatDuration(miss.compiling_ns), miss.details[0]?.detail)]),
    ...summary.bypasses.map((bypass) => [bypass.events, `Bypassed: ${bypass.reason}`, bypass.cause]),
    ...summary.store_faults.map((fault) => [fault.events, `Store: ${fault.reason}`, fault.cause]),
  ].sort(([a], [b]) => b - a);
  const more = causes.length - CAUSES_SHOWN;
  fill(byId("causes"), causes.slice(0, CAUSES_SHOWN).map(([count, title, note]) =>
    element("div", "cause", element("span", "number", formatCount(count)), element("span", "", title),
      element("span", "note", note))), more > 0 && element("p", "note", `and ${counted(more, "rarer cause")}`));
  byId("causes-section").hidden = !causes.length;
}

showHeading();
showGaps();
byId("content").hidden = !summary.events;
byId("empty").hidden = summary.events > 0 || isFiltered;
if (summary.events) {
  showFigures();
  showFindings();
  showLibraries();
  showCauses();
  startTable();
  startTimeline(revealItem);
}
