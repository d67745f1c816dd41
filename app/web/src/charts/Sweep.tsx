import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { Choice } from "../Choice";
import type { SweepBlock } from "../data";
import { formatEstimate, formatNumber } from "../format";
import { translated } from "../words";
import { Curves, HeatMap, type Plane, type Point } from "./plane";
import { bestCells, troubles } from "./soundness";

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
  const [best, ...asGood] = bestCells(block, metric);
  const held = axes.map(({ name, values }, axis) => {
    const index = values.indexOf(heldValues.get(name) ?? "");
    return index < 0 ? (best?.at[axis] ?? 0) : index;
  });
  const settingsOf = (at: number[]) =>
    axes.map((axis, index) => `${axis.name}=${axis.values[at[index] ?? 0] ?? ""}`);
  const setPair = (indices: number[]) => {
    setPairNames(indices.map((axis) => names[axis]));
  };

  const quantity = metrics[metric];
  const plane = useMemo((): Plane | undefined => {
    const acrossAxis = axes[across];
    if (!quantity || !acrossAxis) return undefined;
    const points = cells
      .filter(({ at }) => at.every((index, axis) => axis === across || axis === down || index === held[axis]))
      .map((cell): Point => {
        const { at, values, trouble, loses } = cell;
        const value = values[metric] ?? [null, null, null];
        const title = [
          formatEstimate(value, quantity.unit),
          ...settingsOf(at),
          ...(trouble ? [trouble] : []),
          ...(loses ? ["loses messages"] : []),
        ];
        const [mean, low, high] = value;
        return {
          column: at[across] ?? 0,
          row: at[down] ?? 0,
          mean,
          low,
          high,
          trouble,
          best: cell === best,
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
      {best && quantity && (
        <p class="note best">
          <b>★ {cells.some(({ trouble }) => trouble) ? "Best of the cells that are not marked" : "Best"}: </b>
          {settingsOf(best.at).join(", ")}, with {quantity.name}{" "}
          {formatEstimate(best.values[metric] ?? [null, null, null], quantity.unit)}.
          {asGood.length > 0 && ` It ties with ${formatNumber(asGood.length)} more.`}
          {best.loses
            ? " It loses messages, but so do all its rivals."
            : cells.some(({ loses }) => loses) && " Cells that lose messages do not count."}
        </p>
      )}
      {cells.every(({ trouble }) => trouble) && (
        <p class="note best bad">No cell is best, because each has one of the problems below.</p>
      )}
      <div class="blocks">
        {plane && <Curves plane={plane} />}
        {plane?.down && <HeatMap plane={plane} down={plane.down} />}
      </div>
      {Object.entries(troubles).map(([name, { sign, meaning }]) => {
        const count = cells.filter(({ trouble }) => trouble === name).length;
        return (
          count > 0 && (
            <p class="hint trouble">
              <b>
                {sign} {name} ({formatNumber(count)} of {formatNumber(cells.length)} cells):
              </b>{" "}
              {meaning}
            </p>
          )
        );
      })}
    </div>
  );
}
