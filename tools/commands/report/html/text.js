// Elements and quantities. Whatever comes from a log reaches the page through element().
"use strict";

const byId = (id) => document.getElementById(id);

// Control characters, line separators and changes of direction are shown, not obeyed.
function printable(text) {
  return String(text).replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const digits = character.charCodeAt(0).toString(16);
    return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
  });
}

// Children are nodes, text or arrays of them. Absent ones are passed over.
function fill(parent, ...children) {
  const present = children.flat().filter((child) => child || child === 0);
  parent.replaceChildren(...present.map((c) => (c instanceof Node ? c : printable(c))));
  return parent;
}

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  return fill(node, ...children);
}

function button(className, label, onclick) {
  return Object.assign(element("button", className, label), { type: "button", onclick });
}

const listOf = (value) => (Array.isArray(value) ? value.filter((item) => item !== null) : []);
const numberOf = (value) => (Number.isFinite(value) && value > 0 ? value : 0);
const baseName = (path) => String(path).split("/").pop() || String(path);
const joined = (...parts) => parts.filter(Boolean).join(" \u00b7 ");
const formatCount = (count) => count.toLocaleString("en-US");
const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;

function formatDuration(ns) {
  const seconds = Math.round(ns / 1e9);
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  if (seconds >= 60) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  for (const [unit, size] of [["s", 1e9], ["ms", 1e6], ["\u00b5s", 1e3]])
    if (ns >= size * 0.9995) return `${(ns / size).toFixed(ns < size * 99.95 ? 1 : 0)} ${unit}`;
  return ns ? `${Math.round(ns)} ns` : "0 s";
}

function formatSize(bytes) {
  for (const [unit, size] of [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10]])
    if (bytes >= size) return `${(bytes / size).toFixed(1)} ${unit}`;
  return `${numberOf(bytes)} B`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
