// A chart drawn by uPlot in the stylesheet's colours.

import { html, render, useLayoutEffect, useRef, useSize, useState } from "/look/ui.js";
import { legend } from "./parts.js";

const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((size) => [size, 2 * size, 5 * size]);
const SHAPES = {
  area: (colour) => ({ fill: colour, width: 0, points: { show: false } }),
  bars: (colour) => ({ ...SHAPES.area(colour), paths: uPlot.paths.bars({ size: [0.8, Infinity] }) }),
  line: (colour) => ({ stroke: colour, width: 2, points: { show: true, fill: colour } }),
};

/**
 * `x` is {values, range, tick, axis}, where `tick` labels a value and `axis` has uPlot's options. Each of `series` is
 * {shape, tone, values}, the later ones on top. Each of `marks` is {x or y, classes, title, text}: a line across the
 * chart. `describe` gets the x under the pointer and the x of one pixel, and gives the text below the chart.
 */
export function Chart({ label, x, most, series, marks = [], keys = {}, describe, hint, height = 260 }) {
  const [frame, overlay] = [useRef(), useRef(document.createElement("div")).current];
  const [width] = useSize(frame);
  const [pointer, setPointer] = useState(null);
  const top = 1.08 * most;

  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  useLayoutEffect(() => {
    if (!width) return undefined;
    const axis = { stroke: colour("muted"), font: `12px ${style.fontFamily}`, ticks: { show: false }, grid: { show: false } };
    const point = ({ cursor: { left }, posToVal }) => left >= 0 && setPointer([posToVal(left, "x"), posToVal(1, "x") - x.range[0]]);
    const plot = new uPlot({
      width, height, legend: { show: false }, hooks: { setCursor: [point] },
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: { x: { time: false, range: x.range }, y: { range: [0, top] } },
      axes: [
        { ...axis, size: 36, values: (_, ticks) => ticks.map(x.tick), ...x.axis },
        { ...axis, size: 40, incrs: WHOLE_STEPS, grid: { stroke: colour("line"), width: 1 } },
      ],
      series: [{}, ...series.map(({ shape, tone }) => SHAPES[shape](colour(tone)))],
    }, [x.values, ...series.map(({ values }) => values)], frame.current);
    plot.over.append(overlay);
    return () => plot.destroy();
  }, [JSON.stringify([width, x, top, series, colour("text")])]);

  const placeOf = (mark) =>
    "y" in mark ? { bottom: `${(100 * mark.y) / top}%` } : { left: `${(100 * (mark.x - x.range[0])) / (x.range[1] - x.range[0])}%` };
  const line = (mark) => html`<i class=${mark.classes} title=${mark.title} style=${placeOf(mark)}>${mark.text}</i>`;
  useLayoutEffect(() => void render(marks.map(line), overlay));
  return html`
    <div class="chart">
      <div ref=${frame} role="img" aria-label=${label} style=${{ height: `${height}px` }} />
      <div class="row legend">${legend(keys)}<output class="push">${pointer ? describe(...pointer) : hint}</output></div>
    </div>`;
}

/** Each of `items` has a `label`, a `value` that is null if unknown, a `text` that describes it, and may have a `tone`. */
export function Bars({ items, slanted = false, ...rest }) {
  const most = Math.max(4, ...items.map((item) => item.value ?? 0));
  const toneOf = ({ value, tone = "sitting" }) => (value == null ? "sunken" : tone);
  const series = [...new Set(items.map(toneOf))].map((tone) => ({
    shape: "bars", tone,
    values: items.map((item) => (toneOf(item) === tone ? (item.value ?? most) : null)),
  }));
  const labels = items.map(({ label }) => (label.length > 20 ? `${label.slice(0, 19)}…` : label));
  const x = {
    labels, values: [...items.keys()], range: [-0.5, items.length - 0.5], tick: (place) => labels[place],
    axis: { incrs: WHOLE_STEPS, space: slanted ? 16 : 26, ...(slanted && { rotate: 55, size: 120 }) },
  };
  return html`
    <${Chart} x=${x} most=${most} series=${series} height=${slanted ? 320 : 220} hint="Point at a bar for its figures."
      describe=${(place) => items[Math.round(place)]?.text} ...${rest} />`;
}
