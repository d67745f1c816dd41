import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import type { Unit } from "../data";
import { formatValue } from "../format";
import { Key } from "../timeline/Legend";
import { ticksOf } from "../timeline/view";
import { useWidth } from "../useWidth";
import { translated } from "../words";

const dashes = ["none", "7 3", "2 3", "9 3 2 3"];

/** Series differ in their dashes as well as in colour. */
export function strokeOf(series: number): { stroke: string; strokeDasharray: string } {
  return { stroke: `var(--series-${series % 7})`, strokeDasharray: dashes[series % dashes.length] ?? "none" };
}

/** A linear axis from zero, with its unit on every tick. */
export function axisOf(unit: Unit, most: number, pixels: number): Plot.ScaleOptions {
  const to = most > 0 ? most * 1.04 : 1;
  const ticks = unit === "seconds" ? ticksOf({ from: 0, to }, pixels).map(({ time }) => time) : pixels / 80;
  return {
    domain: [0, to],
    ticks,
    tickFormat: (value: number) => formatValue(value, unit),
    label: null,
    grid: true,
  };
}

const clockSteps = [10, 60, 600, 3600, 86400];

/** For values that lie orders of magnitude apart. Its ticks are powers of ten, and long times go by the clock. */
export function logAxisOf(unit: Unit, least: number, most: number): Plot.ScaleOptions {
  const first = Math.floor(Math.log10(least));
  const decades = Math.floor(Math.log10(most)) - first + 1;
  const stride = Math.ceil(decades / 5);
  const tickAt = (power: number) => (unit === "seconds" ? clockSteps[power - 1] : undefined) ?? 10 ** power;
  const powers = Array.from({ length: Math.ceil(decades / stride) }, (_, step) => first + step * stride);
  return {
    // As good as "log" with so small a constant, but Plot then labels every tick that it is given.
    type: "symlog",
    constant: tickAt(first) / 1000,
    clamp: true,
    domain: [tickAt(first), most * 1.2],
    ticks: powers.map(tickAt),
    tickFormat: (value: number) => formatValue(value, unit),
    label: null,
    grid: true,
  };
}

export function SeriesLegend({ names }: { names: string[] }): JSX.Element {
  return (
    <ul class="legend">
      {names.map((name, index) => (
        <Key label={name}>
          <path d="M1,8h24" style={{ ...strokeOf(index), strokeWidth: "2" }} />
        </Key>
      ))}
    </ul>
  );
}

interface Props {
  title: string;
  /** The chart is drawn again when one of these changes. */
  inputs: unknown[];
  options: (width: number) => Plot.PlotOptions;
  legend?: JSX.Element | false;
}

export function Chart({ title, inputs, options, legend }: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const width = useWidth(holder);
  useEffect(() => {
    if (width === 0) return;
    const draw = () => {
      const style = { fontSize: "11px", fontFamily: "inherit", overflow: "visible" };
      holder.current?.replaceChildren(Plot.plot({ width, style, ariaLabel: title, ...options(width) }));
    };
    // While a control is dragged, the timeline comes first.
    const timer = setTimeout(draw, holder.current?.firstChild ? 120 : 0);
    return () => {
      clearTimeout(timer);
    };
  }, [width, ...inputs]);
  return (
    <figure class="chart">
      <figcaption>{translated(title)}</figcaption>
      {legend}
      <div ref={holder} />
    </figure>
  );
}
