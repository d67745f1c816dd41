import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";

import type { Estimate, Quantity, SweepBlock, Trouble } from "../data";
import { formatValue, shorten } from "../format";
import { axisOf, Chart, logAxisOf, SeriesLegend, strokeOf } from "./Chart";
import { troubles } from "./soundness";

type Axis = SweepBlock["axes"][number];

/** One cell of the plane that is on show. `column` and `row` index the values of its two axes. */
export interface Point {
  column: number;
  row: number;
  mean: Estimate[0];
  low: Estimate[1];
  high: Estimate[2];
  trouble: Trouble | undefined;
  best: boolean;
  title: string;
}

export interface Plane {
  points: Point[];
  metric: Quantity;
  across: Axis;
  down: Axis | undefined;
}

/** At most `most` indices of the values, evenly spread. */
function spread(axis: Axis, most: number): number[] {
  const count = Math.max(Math.min(axis.values.length, Math.floor(most)), 1);
  const stride = Math.ceil(axis.values.length / count);
  return axis.values.map((_, index) => index).filter((index) => index % stride === 0);
}

function categories(axis: Axis, room: number): Plot.ScaleOptions {
  return {
    domain: axis.values.map((_, index) => index),
    ticks: spread(axis, room),
    tickFormat: (index: number) => shorten(axis.values[index] ?? "", 14),
    label: axis.name,
  };
}

/** The points that set a chart's scale. One in trouble would flatten the rest, unless those are all zero. */
function yardstick(points: Point[]): Point[] {
  const sampled = points.filter(({ mean }) => mean !== null);
  const sound = sampled.filter(({ trouble }) => !trouble);
  return sound.some(({ mean }) => mean !== 0) ? sound : sampled;
}

const signOf = ({ trouble, best }: Point) => (trouble ? troubles[trouble].sign : best ? "★" : "");

export function Curves({ plane }: { plane: Plane }): JSX.Element {
  const { metric, across, down } = plane;
  const rows = down ? spread(down, 7) : [0];
  const points = plane.points.filter(({ row }) => rows.includes(row));
  const { numbers } = across;
  const x = ({ column }: Point) => numbers[column] ?? column;
  const steep = Math.min(...numbers) > 0 && Math.max(...numbers) > 5 * numbers.length * Math.min(...numbers);
  const scaled = yardstick(points);
  const least = Math.min(...scaled.map(({ mean }) => mean ?? 0));
  const most = Math.max(0, ...scaled.map(({ mean, high }) => high ?? mean ?? 0));
  const isLog = least > 0 && most > 50 * least;
  const ifSound = (key: "mean" | "low" | "high") => (point: Point) => (point.trouble ? null : point[key]);
  // A cell in trouble stands at the edge if it is off the scale, or has no sample.
  const height = ({ mean }: Point) => mean ?? most;
  const options = (width: number): Plot.PlotOptions => ({
    height: 320,
    marginLeft: 64,
    marginBottom: 42,
    x:
      numbers.length === 0
        ? { ...categories(across, width / 90), type: "point" }
        : {
            type: steep ? "log" : "linear",
            ticks: spread(across, width / 50).map((index) => numbers[index]),
            tickFormat: (value: number) => formatValue(value, across.unit),
            label: across.name,
            inset: 8,
          },
    y: {
      ...(isLog ? logAxisOf(metric.unit, least, most) : axisOf(metric.unit, most * 1.06, 400)),
      clamp: true,
    },
    marks: [
      rows.map((row, series) => {
        const line = points.filter((point) => point.row === row).sort((left, right) => x(left) - x(right));
        const { stroke } = strokeOf(series);
        return [
          Plot.areaY(line, { x, y1: ifSound("low"), y2: ifSound("high"), fill: stroke, fillOpacity: 0.16 }),
          Plot.line(line, { x, y: ifSound("mean"), strokeWidth: 2, ...strokeOf(series) }),
          Plot.dot(line.length <= 40 ? line : [], { x, y: ifSound("mean"), fill: stroke, r: 2.5 }),
          Plot.text(line.filter(signOf), {
            x,
            y: height,
            text: signOf,
            fill: stroke,
            stroke: "var(--card)",
            fontSize: 16,
            fontWeight: 700,
          }),
        ];
      }),
      Plot.tip(points, Plot.pointer({ x, y: height, title: "title" })),
    ],
  });
  const legend = down && <SeriesLegend names={rows.map((row) => `${down.name} ${down.values[row] ?? ""}`)} />;
  return <Chart title={metric.name} inputs={[plane]} options={options} legend={legend} />;
}

export function HeatMap({ plane, down }: { plane: Plane; down: Axis }): JSX.Element {
  const { metric, across } = plane;
  const troubled = plane.points.filter(({ trouble }) => trouble);
  const points = plane.points.filter(({ mean, trouble }) => mean !== null && !trouble);
  const means = points.map(({ mean }) => mean ?? 0).sort((left, right) => left - right);
  const [least = 0, most = 0] = [means[0], means.at(-1)];
  const rescale = least > 0 && most > 20 * least ? Math.log : (value: number) => value;
  const heat = ({ mean }: Point) =>
    most > least ? (rescale(mean ?? 0) - rescale(least)) / (rescale(most) - rescale(least)) : 0;
  const label = (point: Point) => {
    const { mean, low, high, trouble } = point;
    if (trouble)
      return `${signOf(point)}\n${trouble.replace(" ", "\n")}\n${mean === null ? "" : formatValue(mean, metric.unit)}`;
    const margin =
      low === null || high === null || low === high
        ? ""
        : `\n± ${formatValue((high - low) / 2, metric.unit)}`;
    return `${point.best ? "★\n" : ""}${formatValue(mean ?? 0, metric.unit)}${margin}`;
  };
  const options = (width: number): Plot.PlotOptions => {
    const roomy = (width - 80) / across.values.length > 44 && down.values.length <= 10;
    const place = { x: "column", y: "row" };
    return {
      height: 320,
      marginLeft: 80,
      marginBottom: 42,
      padding: roomy ? 0.04 : 0,
      x: categories(across, width / 60),
      y: { ...categories(down, 14), reverse: true },
      color: { scheme: "YlGnBu", domain: [0, 1], range: [0.04, 0.9] },
      marks: [
        Plot.cell(points, { ...place, fill: heat }),
        Plot.cell(troubled, { ...place, fill: "var(--lane)", stroke: "var(--line)", className: "troubled" }),
        Plot.text(roomy ? points : points.filter(signOf), {
          ...place,
          text: roomy ? label : signOf,
          fontSize: 10,
          lineHeight: 1.15,
          fill: (point: Point) => (heat(point) > 0.55 ? "white" : "black"),
        }),
        Plot.text(troubled, { ...place, text: roomy ? label : signOf, fontSize: 10, fill: "var(--bad)" }),
        Plot.tip(plane.points, Plot.pointer({ ...place, title: "title" })),
      ],
    };
  };
  const legend = points.length > 0 && (
    <p class="legend">
      {formatValue(least, metric.unit)} <span class="ramp" /> {formatValue(most, metric.unit)}
    </p>
  );
  return <Chart title={`${metric.name}, cell by cell`} inputs={[plane]} options={options} legend={legend} />;
}
