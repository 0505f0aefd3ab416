// Writing into the page. Whatever the daemon sends becomes text, never markup.

export const element = (id) => document.getElementById(id);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const length = (mm) => (mm < 2000 ? `${Math.round(mm)} mm` : `${(mm / 1000).toFixed(1)} m`);

// Unchanged text is left alone, so that it can be selected, and a screen reader says it once.
export function show(id, text) {
  if (element(id).textContent !== String(text)) element(id).textContent = text;
}

export function showOrHide(id, text) {
  show(id, text ?? "");
  element(id).hidden = !text;
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const line = (kind, points) => svg("polyline", { class: kind, points: points.join(" ") });

export const circle = (kind, [cx, cy], r) => svg("circle", { class: kind, cx, cy, r });

export const label = (kind, [x, y], text) => svg("text", { class: kind, x, y }, text);

// The least of these leading digits, times a power of ten, that is not under the value.
export function roundNumberFrom(value, leads) {
  const power = 10 ** Math.floor(Math.log10(value));
  return leads.map((lead) => lead * power).find((number) => number >= value);
}
