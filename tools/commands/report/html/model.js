// The embedded report, and each event in the form that the timeline and the table share.

const report = JSON.parse(byId("report").textContent);
const summary = report.summary;

// By the name of their colour in page.css, the gravest first.
const OUTCOMES = {
  failed: "Failed",
  jit: "PTX JIT",
  compile: "Compile or link",
  wait: "Waited for a compile",
  hit: "Cache hit",
  sass: "SASS",
  other: "Other",
};
const VERDICTS = {
  sass: { label: "SASS", tone: "sass" },
  ptx_jit: { label: "PTX JIT", tone: "jit" },
  no_binary: { label: "No binary", tone: "failed" },
  jit_failed: { label: "JIT failed", tone: "failed" },
  unknown: { label: "Unknown", tone: "other" },
};

function outcomeOf(event) {
  if (event.kind === "register") return { label: "Registered", tone: "other" };
  const work = { label: event.kind === "link" ? "Link" : "Compile", tone: "compile" };
  const { label, tone } = event.kind === "load" ? VERDICTS[event.verdict] : work;
  if (event.unfinished) return { label: "Unfinished", tone: "failed" };
  if (tone === "failed") return { label, tone };
  if (event.result) return { label: `${event.api === "exec" ? "Exit code" : "Error"} ${event.result}`, tone: "failed" };
  if (numberOf(event.waited_ns) > numberOf(event.elapsed_ns) / 2) return { label: `${label}, waited`, tone: "wait" };
  return event.cache === "hit" ? { label: `${label}, hit`, tone: "hit" } : { label, tone };
}

const kernelsOf = (event) => listOf(event.demangled ?? event.kernels);

function subjectOf(event) {
  if (event.kind === "register") return counted(numberOf(event.images), "image");
  const kernels = kernelsOf(event);
  const failed = Math.max(listOf(event.kernels).indexOf(event.failed_kernel), 0);
  if (kernels.length) return kernels[failed] + (kernels.length > 1 ? ` +${kernels.length - 1}` : "");
  const arches = listOf(event.entries).map((entry) => entry.arch).join(", ");
  return String(event.name || (event.file && baseName(event.file)) || arches || event.api || event.kind);
}

function processName(process, pid) {
  const name = process?.rank === undefined ? `pid ${pid}` : `rank ${process.rank}`;
  return process?.programs ? `${name} tools` : name;
}

const originUs = report.start_us;
const items = report.events.map(({ process, event }) => ({
  event,
  process,
  ...outcomeOf(event),
  subject: subjectOf(event),
  library: event.origin,
  processName: processName(report.processes[process]?.process, event.pid),
  startNs: Math.max(numberOf(event.start_us) - originUs, 0) * 1000,
  elapsedNs: numberOf(event.elapsed_ns),
}));

const tag = (tone, label, name = "span") => element(name, `tag ${tone}`, label);
