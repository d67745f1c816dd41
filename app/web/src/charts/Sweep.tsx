import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { Choice } from "../Choice";
import type { Estimate, Quantity, SweepBlock } from "../data";
import { formatEstimate, formatValue, shorten } from "../format";
import { translated } from "../words";
import { axisOf, Chart, SeriesLegend, strokeOf } from "./Chart";

type Axis = SweepBlock["axes"][number];

/** One cell of the plane that is on show. `column` and `row` index the values of its two axes. */
interface Point {
  column: number;
  row: number;
  mean: Estimate[0];
  low: Estimate[1];
  high: Estimate[2];
  unsteady: boolean;
  title: string;
}

interface Plane {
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

function Curves({ plane }: { plane: Plane }): JSX.Element {
  const { metric, across, down } = plane;
  const rows = down ? spread(down, 7) : [0];
  const points = plane.points.filter(({ row }) => rows.includes(row));
  const { numbers } = across;
  const x = ({ column }: Point) => numbers[column] ?? column;
  const steep = Math.min(...numbers) > 0 && Math.max(...numbers) > 5 * numbers.length * Math.min(...numbers);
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
    y: axisOf(metric.unit, Math.max(0, ...points.map(({ mean, high }) => high ?? mean ?? 0)), 400),
    marks: [
      rows.map((row, series) => {
        const line = points.filter((point) => point.row === row).sort((left, right) => x(left) - x(right));
        const { stroke } = strokeOf(series);
        const unsteady = line.filter((point) => point.unsteady);
        return [
          Plot.areaY(line, { x, y1: "low", y2: "high", fill: stroke, fillOpacity: 0.16, clip: true }),
          Plot.line(line, { x, y: "mean", strokeWidth: 2, ...strokeOf(series) }),
          Plot.dot(line.length <= 40 ? line : [], { x, y: "mean", fill: stroke, r: 2.5 }),
          Plot.dot(unsteady, { x, y: "mean", stroke, fill: "var(--card)", symbol: "triangle", r: 4 }),
        ];
      }),
      Plot.tip(points, Plot.pointer({ x, y: "mean", title: "title" })),
    ],
  });
  const legend = down && <SeriesLegend names={rows.map((row) => `${down.name} ${down.values[row] ?? ""}`)} />;
  return <Chart title={metric.name} inputs={[plane]} options={options} legend={legend} />;
}

function HeatMap({ plane, down }: { plane: Plane; down: Axis }): JSX.Element {
  const { metric, across } = plane;
  const points = plane.points.filter(({ mean }) => mean !== null);
  const means = points.map(({ mean }) => mean ?? 0).sort((left, right) => left - right);
  const [least = 0, most = 0] = [means[0], means.at(-1)];
  const rescale = least > 0 && most > 20 * least ? Math.log : (value: number) => value;
  const heat = ({ mean }: Point) =>
    most > least ? (rescale(mean ?? 0) - rescale(least)) / (rescale(most) - rescale(least)) : 0;
  const label = ({ mean, low, high, unsteady }: Point) => {
    const margin =
      low === null || high === null || low === high
        ? ""
        : `\n± ${formatValue((high - low) / 2, metric.unit)}`;
    return `${unsteady ? "△ " : ""}${formatValue(mean ?? 0, metric.unit)}${margin}`;
  };
  const options = (width: number): Plot.PlotOptions => {
    const roomy = (width - 80) / across.values.length > 50 && down.values.length <= 10;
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
        Plot.cell(points, { ...place, fill: heat, title: "title", tip: true }),
        Plot.text(roomy ? points : [], {
          ...place,
          text: label,
          fontSize: 10,
          lineHeight: 1.15,
          fill: (point: Point) => (heat(point) > 0.55 ? "white" : "black"),
        }),
      ],
    };
  };
  const legend = (
    <p class="legend">
      {formatValue(least, metric.unit)} <span class="ramp" /> {formatValue(most, metric.unit)}
    </p>
  );
  return <Chart title={`${metric.name}, cell by cell`} inputs={[plane]} options={options} legend={legend} />;
}

/** Any metric over any two axes of a sweep, with the other axes held at a value. */
export function Sweep({ block }: { block: SweepBlock }): JSX.Element {
  const { axes, metrics, cells } = block;
  const longestFirst = axes.map((_, index) => index);
  longestFirst.sort((left, right) => (axes[right]?.numbers.length ?? 0) - (axes[left]?.numbers.length ?? 0));
  // Choices are kept by name: in the playground, the axes and metrics change under them.
  const names = axes.map(({ name }) => name);
  const [metricName, setMetricName] = useState<string>();
  const [pair, setPairNames] = useState<(string | undefined)[]>([]);
  const [heldValues, setHeldValues] = useState(new Map<string, string | undefined>());
  const metric = Math.max(
    metrics.findIndex(({ name }) => name === metricName),
    0,
  );
  const chosen = pair.map((name) => names.indexOf(name ?? "")).filter((axis) => axis >= 0);
  const [across = 0, down = -1] = new Set([...chosen, ...longestFirst]);
  const held = axes.map(({ name, values }) => Math.max(values.indexOf(heldValues.get(name) ?? ""), 0));
  const setPair = (indices: number[]) => {
    setPairNames(indices.map((axis) => names[axis]));
  };

  const plane = useMemo((): Plane | undefined => {
    const [quantity, acrossAxis] = [metrics[metric], axes[across]];
    if (!quantity || !acrossAxis) return undefined;
    const points = cells
      .filter(({ at }) => at.every((index, axis) => axis === across || axis === down || index === held[axis]))
      .map(({ at, values, unsteady = false }): Point => {
        const value = values[metric] ?? [null, null, null];
        const where = axes.map((axis, index) => `${axis.name} ${axis.values[at[index] ?? 0] ?? ""}`);
        const title = [
          formatEstimate(value, quantity.unit),
          ...where,
          ...(unsteady ? ["the backlog grows"] : []),
        ];
        const [mean, low, high] = value;
        return {
          column: at[across] ?? 0,
          row: at[down] ?? 0,
          mean,
          low,
          high,
          unsteady,
          title: title.join("\n"),
        };
      });
    return { points, metric: quantity, across: acrossAxis, down: axes[down] };
  }, [block, metric, across, down, heldValues]);

  return (
    <div class="sweep">
      <div class="choices">
        <Choice
          label={translated("Metric")}
          options={metrics.map(({ name }) => name)}
          chosen={metric}
          onChoose={(index) => {
            setMetricName(metrics[index]?.name);
          }}
        />
        {axes.length > 1 && (
          <Choice
            label={translated("Across")}
            options={names}
            chosen={across}
            onChoose={(axis) => {
              setPair([axis, axis === down ? across : down]);
            }}
          />
        )}
        {axes.length > 2 && (
          <Choice
            label={translated("Compare")}
            options={names}
            chosen={down}
            onChoose={(axis) => {
              setPair([axis === across ? down : across, axis]);
            }}
          />
        )}
        {axes.map(
          (axis, index) =>
            index !== across &&
            index !== down && (
              <Choice
                label={axis.name}
                options={axis.values}
                chosen={held[index] ?? 0}
                onChoose={(value) => {
                  setHeldValues(new Map(heldValues).set(axis.name, axis.values[value]));
                }}
              />
            ),
        )}
      </div>
      <div class="blocks">
        {plane && <Curves plane={plane} />}
        {plane?.down && <HeatMap plane={plane} down={plane.down} />}
      </div>
      {cells.some(({ unsteady }) => unsteady) && (
        <p class="hint">△ The backlog grows all through this run, so its latency is not a steady figure.</p>
      )}
    </div>
  );
}
