import * as Plot from "@observablehq/plot";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { Choice } from "../Choice";
import type { Dashboard, DashboardsBlock, Line, Unit } from "../data";
import { formatNumber, formatTime, formatValue } from "../format";
import { ticksOf } from "../timeline/view";
import { axisOf, Chart, logAxisOf, SeriesLegend, strokeOf } from "./Chart";

const crashes = "worker crashes";
const mostCrashesMarked = 30;

/** One stretch of one line. */
interface Reading {
  name: string;
  from: number;
  to: number;
  value: number;
}

function readingsOf({ name, values }: Line, { stretch }: Dashboard): Reading[] {
  return values.map((value, index) => ({
    name,
    from: index * stretch,
    to: (index + 1) * stretch,
    value: value ?? NaN,
  }));
}

function occurrences(line: Line, run: Dashboard): Reading[] {
  return readingsOf(line, run).filter(({ value }) => value > 0);
}

const middle = ({ from, to }: Reading) => (from + to) / 2;
const moment = (time: number, run: Dashboard) => formatTime(time, Math.min(run.stretch, 60));
const during = ({ from, to }: Reading, run: Dashboard) => `${moment(from, run)} to ${moment(to, run)}`;

function timeAxis(run: Dashboard, pixels: number): Plot.ScaleOptions {
  const to = run.stretch * Math.max(...run.charts.map(({ lines }) => lines[0]?.values.length ?? 1));
  const ticks = new Map(ticksOf({ from: 0, to }, pixels).map(({ time, label }) => [time, label]));
  return {
    domain: [0, to],
    ticks: [...ticks.keys()],
    tickFormat: (time: number) => ticks.get(time),
    label: null,
    grid: true,
  };
}

/** The readings that have no neighbour, as of an hourly task. A line alone would not show them. */
function lone(line: Reading[]): Reading[] {
  const has = (index: number) => !Number.isNaN(line[index]?.value ?? NaN);
  return line.filter((_, index) => has(index) && !has(index - 1) && !has(index + 1));
}

/** Times go on a log scale where one slow task would flatten the lines of the others. */
function valueAxis(unit: Unit, lines: Reading[][], most: number): Plot.ScaleOptions {
  const values = lines.map((line) => line.map(({ value }) => value).filter((value) => value > 0));
  const flattens = values.some((line) => line.length > 0 && 10 * Math.max(...line) < most);
  return unit === "seconds" && flattens
    ? logAxisOf(unit, Math.min(...values.flat()), most)
    : axisOf(unit, unit === "share" ? 1 : most, 240);
}

function TimeChart({ run, chart }: { run: Dashboard; chart: Dashboard["charts"][number] }): JSX.Element {
  const lines = chart.lines.map((line) => readingsOf(line, run));
  const readings = lines.flat().filter(({ value }) => !Number.isNaN(value));
  const most = Math.max(0, ...readings.map(({ value }) => value));
  const peak = chart.names_peak && most > 0 && readings.find(({ value }) => value === most);
  const crashed = run.events.filter(({ name }) => name === crashes).flatMap((line) => occurrences(line, run));
  const options = (width: number): Plot.PlotOptions => ({
    height: 170,
    marginLeft: 58,
    marginTop: 10,
    x: timeAxis(run, width),
    y: valueAxis(chart.unit, lines, most),
    marks: [
      Plot.ruleX(crashed.length <= mostCrashesMarked ? crashed : [], {
        x: middle,
        stroke: "var(--bad)",
        strokeOpacity: 0.45,
      }),
      lines.map((line, index) => [
        Plot.line(line, { x: middle, y: "value", curve: "step", strokeWidth: 1.5, ...strokeOf(index) }),
        Plot.dot(lone(line), { x: middle, y: "value", r: 2, fill: strokeOf(index).stroke }),
      ]),
      Plot.tip(
        readings,
        Plot.pointer({
          x: middle,
          y: "value",
          title: (reading: Reading) =>
            `${reading.name}: ${formatValue(reading.value, chart.unit)}\n${during(reading, run)}`,
        }),
      ),
    ],
  });
  const legend = (
    <div class="under-title">
      <SeriesLegend names={chart.lines.map(({ name }) => name)} />
      {peak && (
        <p class="legend peak">
          highest: {formatValue(most, chart.unit)}{" "}
          {peak.from > 0 ? `around ${moment(peak.from, run)}` : "at the start"}
        </p>
      )}
    </div>
  );
  return <Chart title={chart.label} inputs={[chart]} options={options} legend={legend} />;
}

function Events({ run }: { run: Dashboard }): JSX.Element {
  const total = ({ values }: Line) => values.reduce<number>((sum, value) => sum + (value ?? 0), 0);
  const readings = run.events.flatMap((line) => occurrences(line, run));
  const options = (width: number): Plot.PlotOptions => ({
    height: 34 + 34 * run.events.length,
    marginLeft: 58,
    marginTop: 4,
    x: timeAxis(run, width),
    y: { domain: run.events.map(({ name }) => name), axis: null },
    marks: [
      Plot.ruleY(run.events, { y: "name", dy: 8, stroke: "var(--line)" }),
      Plot.text(run.events, {
        y: "name",
        frameAnchor: "left",
        dy: -8,
        text: (line: Line) => `${line.name}: ${formatNumber(total(line))}`,
      }),
      Plot.tickX(readings, {
        x: middle,
        y: "name",
        insetTop: 16,
        strokeWidth: 2.5,
        stroke: ({ name }: Reading) => (name.includes("deploy") ? "var(--muted)" : "var(--bad)"),
        title: (reading: Reading) =>
          `${reading.name}: ${formatNumber(reading.value)}\n${during(reading, run)}`,
        tip: true,
      }),
    ],
  });
  return <Chart title="Deploys, crashes and their results" inputs={[run]} options={options} />;
}

function Waits({ run }: { run: Dashboard }): JSX.Element {
  return (
    <figure class="chart waits">
      <figcaption>Where the waiting went</figcaption>
      <p class="legend">
        From its publish to its last start, a message waited {formatTime(run.mean_wait ?? 0)} on average.
      </p>
      <ul>
        {run.waits.map(({ cause, share }) => (
          <li style={{ "--share": `${100 * share}%` }}>
            <b>{formatValue(share, "share")}</b> {cause}
          </li>
        ))}
      </ul>
    </figure>
  );
}

/** What a monitoring dashboard would have shown of a run. */
export function Dashboards({ block }: { block: DashboardsBlock }): JSX.Element | undefined {
  const [chosen, setChosen] = useState(0);
  const run = block.runs[chosen];
  if (!run) return undefined;
  const charts = run.charts.map((chart) => <TimeChart key={chart.label} run={run} chart={chart} />);
  return (
    <div class="dashboard">
      <div class="choices">
        {run.name && (
          <Choice
            label="Run"
            options={block.runs.map(({ name }) => name)}
            chosen={chosen}
            onChoose={setChosen}
          />
        )}
        <p class="lead">
          Each value covers {formatTime(run.stretch)}.
          {run.events.some(
            (line) => line.name === crashes && occurrences(line, run).length <= mostCrashesMarked,
          ) && " A red line is a worker's crash."}
        </p>
      </div>
      <div class="blocks">
        {charts.slice(0, 2)}
        {run.events.length > 0 && <Events run={run} />}
        {run.waits.length > 0 && <Waits run={run} />}
        {charts.slice(2)}
      </div>
    </div>
  );
}
