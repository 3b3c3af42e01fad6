// The timeline: a canvas, so that its cost does not grow with the number of events.

const LANES_SHOWN = 64;
const TRACKS_PER_LANE = 4;
const TRACK_PX = 16;
const AXIS_PX = 22;
const NARROWEST_NS = 10e3;

const timeline = {
  canvas: byId("timeline"),
  endNs: Math.max((report.end_us - originUs) * 1000, NARROWEST_NS),
  fromNs: 0,
  spanNs: 0,
  lanes: [],
  boxes: [], // What was last drawn, for the pointer.
  left: 0,
  width: 0,
};

// Puts calls that overlap in time on tracks of their own.
function makeLane(name, members, activity) {
  const ends = [];
  const placed = [...members].sort((a, b) => a.startNs - b.startNs).map((item) => {
    let track = ends.findIndex((end) => end <= item.startNs + 1000);
    if (track < 0) track = Math.min(ends.length, TRACKS_PER_LANE - 1);
    ends[track] = Math.max(ends[track] ?? 0, item.startNs + item.elapsedNs);
    return { item, track };
  });
  // Drawn last, a failure is never covered.
  placed.sort((a, b) => (a.item.tone === "failed") - (b.item.tone === "failed"));
  return { name, placed, activity, height: Math.max(ends.length, 1) * TRACK_PX + (activity ? 17 : 10) };
}

function processGroups() {
  const members = groupBy(items, (item) => item.process);
  const groups = report.processes.map(({ process, activity }, index) => {
    const own = members.get(index) ?? [];
    const name = joined(processName(process, process.pid ?? "?"), process.exe && baseName(process.exe));
    return { name, members: own, activity: own.length < activity.events ? activity : null };
  });
  groups.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const unlisted = items.filter((item) => item.process >= report.processes.length);
  return unlisted.length ? [...groups, { name: "others", members: unlisted }] : groups;
}

function libraryGroups() {
  const byStart = [...items].sort((a, b) => a.startNs - b.startNs);
  const groups = groupBy(byStart, (item) => item.library).values();
  return [...groups].map((members) => ({ name: members[0].library, members }));
}

function layOutLanes() {
  const groups = byId("lanes").value === "process" ? processGroups() : libraryGroups();
  if (groups.length > LANES_SHOWN) {
    const rest = groups.splice(LANES_SHOWN - 1);
    groups.push({ name: "all others", members: rest.flatMap((group) => group.members) });
  }
  timeline.lanes = groups.map((group) => makeLane(group.name, group.members, group.activity));
}

const xOf = (ns) => timeline.left + ((ns - timeline.fromNs) / timeline.spanNs) * timeline.width;

function fitText(pen, text, width) {
  let shown = printable(text).slice(0, 120);
  if (pen.measureText(shown).width <= width) return shown;
  while (shown && pen.measureText(`${shown}\u2026`).width > width) shown = shown.slice(0, -1);
  return `${shown}\u2026`;
}

function drawAxis(pen, colours, height) {
  const least = (timeline.spanNs * 80) / timeline.width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const [unit, size] = timeline.fromNs + timeline.spanNs >= 1e9 ? ["s", 1e9] : ["ms", 1e6];
  const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  const first = Math.ceil(timeline.fromNs / step);
  for (let tick = 0; tick <= timeline.spanNs / step; tick++) {
    const ns = (first + tick) * step;
    const label = `${(ns / size).toFixed(digits)} ${unit}`;
    const x = Math.round(xOf(ns));
    pen.fillStyle = colours.line;
    pen.fillRect(x, 4, 1, height);
    pen.fillStyle = colours.muted;
    if (x + 5 + pen.measureText(label).width < timeline.left + timeline.width) pen.fillText(label, x + 5, 10);
  }
}

// A strip that is darker where more calls began, those that the page leaves out included.
function drawActivity(pen, colours, activity, y) {
  const sliceNs = ((activity.end_us - activity.start_us) * 1000) / activity.counts.length;
  const most = Math.max(...activity.counts);
  pen.fillStyle = colours.other;
  activity.counts.forEach((count, index) => {
    const startNs = (activity.start_us - originUs) * 1000 + index * sliceNs;
    const x = Math.round(xOf(startNs));
    pen.globalAlpha = count && 0.25 + (0.75 * count) / most;
    pen.fillRect(x, y, Math.max(Math.round(xOf(startNs + sliceNs)) - x, 1), 4);
  });
  pen.globalAlpha = 1;
}

function drawItem(pen, colours, item, y) {
  const from = xOf(item.startNs);
  const to = xOf(item.startNs + item.elapsedNs);
  if (to < timeline.left || from > timeline.left + timeline.width) return;
  const x = Math.max(from, timeline.left);
  const width = Math.max(Math.min(to, timeline.left + timeline.width) - x - 1, 2);
  pen.fillStyle = colours[item.tone];
  pen.fillRect(x, y, width, TRACK_PX - 2);
  if (item.tone === "failed") {
    pen.fill(new Path2D(`M${x + 1} ${y - 1} l8 8 l-8 8 l-8 -8 z`));
  } else if (width > 60) {
    pen.fillStyle = item.tone === "sass" ? colours.card : "#000";
    pen.fillText(fitText(pen, item.subject, width - 10), x + 5, y + TRACK_PX / 2 - 0.5);
  }
  timeline.boxes.push({ item, x, y, width });
}

function drawTimeline() {
  const { canvas, lanes } = timeline;
  const height = lanes.reduce((sum, lane) => sum + lane.height, AXIS_PX);
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  if (width < 100) return;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const style = getComputedStyle(canvas);
  const names = [...Object.keys(OUTCOMES), "line", "muted", "text", "card"];
  const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: `11.5px ${style.fontFamily}`, textBaseline: "middle" });
  const longest = Math.max(...lanes.map((lane) => pen.measureText(printable(lane.name)).width));
  const left = Math.ceil(Math.min(longest + 20, width * 0.3, 220));
  Object.assign(timeline, { left, width: width - left - 9, boxes: [] });

  drawAxis(pen, colours, height);
  let top = AXIS_PX;
  for (const lane of lanes) {
    if (lane.activity) drawActivity(pen, colours, lane.activity, top + lane.height - 8);
    pen.clearRect(0, top, left, lane.height);
    pen.fillStyle = colours.line;
    pen.fillRect(0, top, width, 1);
    pen.fillStyle = colours.text;
    pen.fillText(fitText(pen, lane.name, left - 14), 0, top + 6 + TRACK_PX / 2);
    for (const { item, track } of lane.placed) drawItem(pen, colours, item, top + 6 + track * TRACK_PX);
    top += lane.height;
  }
}

function showRange(fromNs, spanNs) {
  timeline.spanNs = spanNs;
  timeline.fromNs = Math.max(0, Math.min(fromNs, timeline.endNs - spanNs));
  drawTimeline();
}

// Keeps the moment at `anchor`, a fraction of the width, where it is.
function zoom(factor, anchor = 0.5) {
  const spanNs = Math.max(NARROWEST_NS, Math.min(timeline.spanNs / factor, timeline.endNs));
  showRange(timeline.fromNs + (timeline.spanNs - spanNs) * anchor, spanNs);
}

const pan = (fraction) => showRange(timeline.fromNs + timeline.spanNs * fraction, timeline.spanNs);
const fitTimeline = () => showRange(0, timeline.endNs);

function itemAt({ offsetX: x, offsetY: y }) {
  const within = (slack) => (box) =>
    x >= box.x - slack && x <= box.x + box.width + slack && y >= box.y && y < box.y + TRACK_PX;
  return (timeline.boxes.findLast(within(0)) ?? timeline.boxes.findLast(within(6)))?.item;
}

function showTooltip(item, pointer) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !item;
  timeline.canvas.style.cursor = item ? "pointer" : "";
  if (!item) return;
  fill(tooltip,
    element("div", "clip code", item.subject),
    element("div", "", tag(item.tone, joined(item.label, formatDuration(item.elapsedNs)))),
    element("div", "clip note", joined(item.library, item.processName, `at ${formatDuration(item.startNs)}`)));
  const inside = (at, size, room) => `${at + size + 30 < room ? at + 14 : Math.max(at - size - 10, 0)}px`;
  tooltip.style.left = "0";
  tooltip.style.left = inside(pointer.clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = inside(pointer.clientY, tooltip.offsetHeight, innerHeight);
}

function watchPointer(canvas, onPick) {
  const anchorOf = (pointer) => Math.max(0, (pointer.offsetX - timeline.left) / timeline.width);
  let press = null;
  canvas.onpointerdown = (pointer) => {
    press = { x: pointer.clientX, fromNs: timeline.fromNs, moved: false };
    canvas.setPointerCapture(pointer.pointerId);
  };
  canvas.onpointermove = (pointer) => {
    showTooltip(!press && itemAt(pointer), pointer);
    if (!press) return;
    const distance = press.x - pointer.clientX;
    press.moved ||= Math.abs(distance) > 3;
    if (press.moved) showRange(press.fromNs + (distance / timeline.width) * timeline.spanNs, timeline.spanNs);
  };
  canvas.onpointerup = (pointer) => {
    const item = press && !press.moved && itemAt(pointer);
    press = null;
    showTooltip(null);
    if (item) onPick(item);
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onpointerleave = () => showTooltip(null);
  canvas.addEventListener("wheel", (wheel) => {
    if (!wheel.ctrlKey && !wheel.metaKey) return;
    wheel.preventDefault();
    zoom(2 ** Math.max(-0.5, Math.min(-wheel.deltaY / 60, 0.5)), anchorOf(wheel));
  }, { passive: false });
}

function startTimeline(onPick) {
  const keys = {
    "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: fitTimeline,
    ArrowLeft: () => pan(-0.2), ArrowRight: () => pan(0.2),
  };
  timeline.canvas.onkeydown = (press) => {
    if (!keys[press.key] || press.ctrlKey || press.metaKey || press.altKey) return;
    press.preventDefault();
    keys[press.key]();
  };
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("zoom-reset").onclick = fitTimeline;
  watchPointer(timeline.canvas, onPick);

  const partial = items.length < summary.events;
  const tones = Object.keys(OUTCOMES).filter((tone) => items.some((item) => item.tone === tone));
  fill(byId("legend"), tones.map((tone) => tag(tone, OUTCOMES[tone], "li")),
    partial && element("li", "", "Grey strip under a process: all its calls"));
  byId("lanes").value = summary.processes > 1 || partial ? "process" : "library";
  byId("lanes").onchange = () => {
    layOutLanes();
    drawTimeline();
  };
  layOutLanes();
  fitTimeline();
  addEventListener("resize", drawTimeline);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
}
