// Elements, numbers and axes. Text only ever enters the page as a text node.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const aside = (text) => element("span", { className: "aside" }, text);
const whole = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const range = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const sorted = (values) => Float64Array.from(values).sort();
const quantile = (ordered, share) => ordered[Math.round(share * (ordered.length - 1))];
const extremes = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function legendKey(color, text) {
  return element("span", {}, element("i", { style: `background: ${color}` }), text);
}

// Round numbers within the limits, each with its label.
function ticks([low, high], most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= most);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((i) => [(first + i) * step, shortNumber((first + i) * step)]);
}

// For limits that are logarithms.
function logTicks([low, high], most) {
  const factors = high - low > 3 ? [1] : high - low > 1.5 ? [1, 3] : [1, 2, 5];
  const values = range(Math.ceil(high) - Math.floor(low))
    .flatMap((i) => factors.map((factor) => factor * 10 ** (Math.floor(low) + i)))
    .filter((value) => Math.log10(value) >= low && Math.log10(value) <= high);
  const spacing = Math.ceil(values.length / (most + 1));
  return values.filter((_, i) => i % spacing === 0).map((value) => [Math.log10(value), shortNumber(value)]);
}

function shortNumber(value) {
  const rounded = Number(value.toPrecision(14));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential().replace("+", "") : String(rounded);
}

const LETTER_WIDTH = 7;

// A drawing in which points are given in the data's units. An axis is {limits, ticks, label}.
class Chart {
  constructor(title, x, y, width = 350, height = 150) {
    this.svg = byId("drawing").content.firstChild.cloneNode();
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.svg.setAttribute("aria-label", title);
    const labelRoom = LETTER_WIDTH * Math.max(3, ...y.ticks.map(([, label]) => label.length));
    const [left, right, top, bottom] = [labelRoom + 8, width - 14, 22, height - (x.label ? 38 : 22)];
    const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
    this.x = scale(x.limits, left, right);
    this.y = scale(y.limits, bottom, top);

    this.text(title, left, 14, "start");
    if (x.label) this.text(x.label, (left + right) / 2, height - 5, "middle");
    let frame = `M${left},${bottom}H${right}`;
    let taken = 0;
    for (const [value, label] of x.ticks) {
      const [place, reach] = [this.x(value), (LETTER_WIDTH * label.length) / 2];
      if (place - reach < taken || place + reach > width + 2) continue;
      taken = place + reach + 4;
      frame += `M${place},${bottom}v4`;
      this.text(label, place, bottom + 16, "middle");
    }
    for (const [value, label] of y.ticks) {
      frame += `M${left},${this.y(value)}H${right}`;
      this.text(label, left - 5, this.y(value) + 4, "end");
    }
    this.add("path", { d: frame, style: "stroke: var(--rule)" });
  }

  add(tag, attributes) {
    const shape = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  }

  text(words, x, y, anchor) {
    this.add("text", { x, y, "text-anchor": anchor }).textContent = words;
  }

  places(points) {
    return points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`);
  }

  stroke(d, color, width, opacity) {
    if (d) this.add("path", { d, style: `stroke: ${color}; stroke-width: ${width}; opacity: ${opacity}` });
  }

  line(points, color, width = 1.5, opacity = 1) {
    this.stroke(`M${this.places(points).join("L")}`, color, width, opacity);
  }

  dots(points, color, size, opacity) {
    this.stroke(this.places(points).map((place) => `M${place}h0`).join(""), color, size, opacity);
  }

  area(points, color, opacity) {
    this.add("path", { d: `M${this.places(points).join("L")}Z`, style: `fill: ${color}; opacity: ${opacity}` });
  }
}

function axis([low, high], most = 4, label = "") {
  const margin = high > low ? 0 : Math.abs(low) / 2 || 1;
  const limits = [low - margin, high + margin];
  return { limits, ticks: ticks(limits, most), label };
}

const bareAxis = (limits) => ({ limits, ticks: [] });

// A kernel estimate on a grid. It is folded back at the limits, so that a density does not sag at a bound.
function densityCurve(values, [low, high]) {
  const points = 96;
  const cell = (high - low) / (points - 1);
  const ordered = sorted(values);
  const spread = (quantile(ordered, 0.75) - quantile(ordered, 0.25)) / 1.34;
  const width = Math.max((0.9 * spread * values.length ** -0.2) / cell, 0.7);
  const counts = new Float64Array(points);
  for (const value of values) if (value >= low && value <= high) counts[Math.round((value - low) / cell)]++;
  const kernel = (gap) => Math.exp(-0.5 * (gap / width) ** 2) / (width * values.length);
  const weight = (i, j) => kernel(i - j) + kernel(i + j) + kernel(2 * (points - 1) - i - j);
  return range(points).map((i) => [low + i * cell, counts.reduce((total, count, j) => total + count * weight(i, j), 0)]);
}

const highestOf = (curves) => extremes(curves.flat().map(([, height]) => height))[1] || 1;
