import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";

import type { BarsBlock, DistributionBlock, Estimate, FrontBlock, RangesBlock } from "../data";
import { formatEstimate, formatTime, formatValue, shorten } from "../format";
import { Key } from "../timeline/Legend";
import { axisOf, Chart, logAxisOf, SeriesLegend, strokeOf } from "./Chart";

export function Distribution({ block }: { block: DistributionBlock }): JSX.Element {
  const points = block.series.flatMap(({ name, points }) => points.map(([x, y]) => ({ name, x, y })));
  // A lone straggler would squeeze all the rest against the left edge.
  const p99s = block.series.flatMap(({ points }) => points.find(([, share]) => share >= 0.99)?.[0] ?? []);
  const p99 = Math.max(0, ...p99s);
  // So would an overloaded cell.
  const least = Math.min(...p99s.filter((time) => time > 0));
  const most = Math.min(Math.max(0, ...points.map(({ x }) => x)), p99 > 0 ? 1.5 * p99 : Infinity);
  const options = (width: number): Plot.PlotOptions => ({
    height: 230,
    marginLeft: 40,
    x: p99 > 30 * least ? logAxisOf("seconds", least / 10, most) : axisOf("seconds", most, width),
    y: {
      domain: [0, 1],
      insetTop: 3,
      ticks: [0, 0.5, 0.95],
      tickFormat: (y: number) => (y ? `p${y * 100}` : "0"),
      label: null,
      grid: true,
    },
    marks: [
      block.series.map(({ points }, index) =>
        Plot.line([[points[0]?.[0] ?? 0, 0], ...points], {
          curve: "step-after",
          clip: true,
          strokeWidth: 2,
          ...strokeOf(index),
        }),
      ),
      Plot.tip(
        points,
        Plot.pointer({
          x: "x",
          y: "y",
          title: ({ name, x, y }: (typeof points)[number]) =>
            `${name}\n${formatValue(y, "share")} within ${formatTime(x)}`,
        }),
      ),
    ],
  });
  const legend = block.series.length > 1 && <SeriesLegend names={block.series.map(({ name }) => name)} />;
  return <Chart title={block.label} inputs={[block]} options={options} legend={legend} />;
}

export function Bars({ block }: { block: BarsBlock }): JSX.Element {
  const bars = block.series.flatMap(({ bars }, series) =>
    bars.map(({ name, value }) => ({ series, name, value, mean: value[0], low: value[1], high: value[2] })),
  );
  type Bar = (typeof bars)[number];
  const longest = Math.max(...bars.map(({ mean }) => formatValue(mean ?? 0, block.unit).length));
  const names = [...new Set(bars.map(({ name }) => name))];
  const options = (width: number): Plot.PlotOptions => {
    const step = (width - 50) / (names.length * block.series.length);
    const stride = Math.ceil((6.5 * Math.min(Math.max(...names.map(({ length }) => length)), 4) + 6) / step);
    const fits = block.series.every(({ name }) => 6.5 * name.length <= step * names.length);
    const place = { fx: "series", x: "name" };
    return {
      height: 230,
      marginLeft: 48,
      marginTop: 28,
      fx: {
        label: null,
        axis: block.series.length > 1 && fits ? "top" : null,
        tickFormat: (series: number) => block.series[series]?.name ?? "",
      },
      x: {
        domain: names,
        label: null,
        tickSize: 0,
        ticks: names.filter(
          (_, index) => index % stride === 0 && (index === 0 || index + stride <= names.length),
        ),
        tickFormat: (name: string) => shorten(name, Math.max(4, Math.floor(step / 7.5))),
        padding: step > 90 ? 1 - 70 / step : 0.15,
      },
      y: axisOf(
        block.unit,
        Math.max(block.unit === "share" ? 1 : 0, ...bars.map(({ mean, high }) => high ?? mean ?? 0)) * 1.06,
        320,
      ),
      marks: [
        Plot.barY(bars, {
          ...place,
          y: "mean",
          fill: ({ series }: Bar) => strokeOf(series).stroke,
          title: ({ name, value }: Bar) => `${name}: ${formatEstimate(value, block.unit)}`,
          tip: true,
        }),
        Plot.ruleX(bars, { ...place, y1: "low", y2: "high", strokeWidth: 1.5 }),
        step > 6.5 * longest &&
          Plot.text(bars, {
            ...place,
            y: ({ mean, high }: Bar) => high ?? mean,
            dy: -7,
            text: ({ mean }: Bar) => formatValue(mean ?? 0, block.unit),
          }),
      ].filter((mark) => mark !== false),
    };
  };
  const legend = block.series.length > 1 && (
    <ul class="legend">
      {block.series.map(({ name }, series) => (
        <Key label={name}>
          <path d="M13,2h12v12H13z" fill={strokeOf(series).stroke} />
        </Key>
      ))}
    </ul>
  );
  return <Chart title={block.label} inputs={[block]} options={options} legend={legend} />;
}

export function Front({ block }: { block: FrontBlock }): JSX.Element {
  const { points, x, y } = block;
  type Point = (typeof points)[number];
  const front = points.toSorted((left, right) => left.x - right.x);
  const chosen = points.filter((point) => point.chosen);
  const place = { x: "x", y: "y" };
  const ys = points.map((point) => point.y);
  const steep = Math.min(...ys) > 0 && Math.max(...ys) > 30 * Math.min(...ys);
  const options = (width: number): Plot.PlotOptions => ({
    height: 340,
    marginLeft: 64,
    marginBottom: 40,
    x: {
      label: x.name,
      inset: 24,
      grid: true,
      ticks: Math.min(points.length, width / 80),
      tickFormat: (value: number) => formatValue(value, x.unit),
    },
    y: steep ? logAxisOf(y.unit, Math.min(...ys), Math.max(...ys)) : axisOf(y.unit, Math.max(...ys), 400),
    marks: [
      Plot.dot(
        points.filter((point) => !point.feasible),
        { ...place, symbol: "times", stroke: "var(--muted)", r: 3 },
      ),
      Plot.line(front, { ...place, stroke: "var(--series-0)", strokeWidth: 2 }),
      Plot.dot(
        points.filter((point) => point.feasible),
        { ...place, fill: "var(--series-0)", r: 3.5 },
      ),
      Plot.dot(chosen, { ...place, r: 9, stroke: "var(--good)", strokeWidth: 2.5 }),
      Plot.tip(
        points,
        Plot.pointer({
          ...place,
          title: (point: Point) => `${point.name}\n${y.name} ${formatValue(point.y, y.unit)}`,
        }),
      ),
    ],
  });
  const legend = (
    <ul class="legend">
      <Key label="meets the requirements">
        <circle cx={18} cy={8} r={3.5} fill="var(--series-0)" />
      </Key>
      <Key label="misses one">
        <path d="M15,5l6,6m0,-6l-6,6" stroke="var(--muted)" stroke-width={1.5} />
      </Key>
      {chosen.length > 0 && (
        <Key label="the answer">
          <circle cx={18} cy={8} r={6} fill="none" stroke="var(--good)" stroke-width={2.5} />
        </Key>
      )}
    </ul>
  );
  return <Chart title={`${y.name} against ${x.name}`} inputs={[block]} options={options} legend={legend} />;
}

const farthest = 3;

/** Each quantity as a share of its prediction, so that all fit on one axis. */
export function Ranges({ block }: { block: RangesBlock }): JSX.Element {
  const side = (which: "predicted" | "measured") =>
    block.rows.flatMap((row) => {
      // A share of a prediction near zero says nothing, and its range would fill the axis.
      const [base, , top] = row.predicted;
      if (!base || (top ?? 0) / base - 1 >= farthest) return [];
      const [mean, low, high] = row[which].map((value) =>
        value === null ? null : value / base - 1,
      ) as Estimate;
      const title = `${row.name}, ${which}: ${formatEstimate(row[which], row.unit)}`;
      return [{ name: row.name, mean, low: low ?? mean, high: high ?? mean, title, agrees: row.agrees }];
    });
  const [predicted, measured] = [side("predicted"), side("measured")];
  const colour = ({ agrees }: { agrees: boolean }) => (agrees ? "var(--ink)" : "var(--bad)");
  const reach = Math.max(
    0.02,
    ...[...predicted, ...measured].flatMap(({ low, high }) => [-(low ?? 0), high ?? 0]),
  );
  const span = { y: "name", x1: "low", x2: "high" };
  const options = (width: number): Plot.PlotOptions => ({
    height: 40 + 26 * predicted.length,
    marginLeft: 130,
    x: {
      domain: [-Math.min(reach, 1), Math.min(reach, farthest)],
      clamp: true,
      nice: true,
      tickFormat: (share: number) => (share ? `${share > 0 ? "+" : ""}${formatValue(share, "share")}` : "0"),
      ticks: (width - 130) / 90,
      grid: true,
      label: null,
    },
    y: { domain: predicted.map(({ name }) => name), label: null },
    marks: [
      Plot.axisY({ tickSize: 0, lineWidth: 10 }),
      Plot.ruleY(predicted, {
        ...span,
        stroke: "var(--series-0)",
        strokeOpacity: 0.35,
        strokeWidth: 14,
        title: "title",
      }),
      Plot.ruleX([0], { stroke: "var(--series-0)" }),
      Plot.ruleY(measured, { ...span, stroke: colour, strokeWidth: 1.5 }),
      Plot.dot(measured, { y: "name", x: "mean", fill: colour, r: 4, title: "title", tip: true }),
      Plot.dot(
        measured.filter(({ agrees }) => !agrees),
        { y: "name", x: "mean", stroke: colour, r: 8 },
      ),
    ],
  });
  const legend = (
    <ul class="legend">
      <Key label="expected range">
        <path d="M1,8h24" stroke="var(--series-0)" stroke-opacity={0.35} stroke-width={12} />
      </Key>
      <Key label="measured, with the spread of the runs">
        <path d="M1,8h24M13,5a3,3 0 1 0 0.01,0" stroke="var(--ink)" fill="var(--ink)" stroke-width={1.5} />
      </Key>
      <Key label="differs">
        <circle cx={18} cy={8} r={6} fill="none" stroke="var(--bad)" stroke-width={1.5} />
      </Key>
    </ul>
  );
  return <Chart title="Distance from the prediction" inputs={[block]} options={options} legend={legend} />;
}
