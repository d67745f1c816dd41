import type { JSX } from "preact";
import { useId } from "preact/hooks";

import type { Unit } from "../data";
import { formatTime, formatValue } from "../format";
import { type Phrase, t } from "./language";
import type { Cell, Outcome } from "./protocol";

export type Figure = [metric: string, label: Phrase, unit: Unit];

interface Props {
  outcome: Outcome;
  /** The key that was chosen last, which the outcome may not have caught up with. */
  stage: string;
  figures: Figure[];
  /** The cells before any change. */
  before: Cell[];
  onChoose: (key: string) => void;
}

/** A few figures of each case, right above the controls that move them. A row also puts its case on the stage. */
export function Scoreboard({
  outcome: { cells, cell: chosen },
  stage,
  figures,
  before,
  onChoose,
}: Props): JSX.Element {
  const group = useId();
  const several = cells.length > 1;
  const figure = ({ key, metrics }: Cell, [metric, , unit]: Figure) => {
    const text = (value: number | null | undefined) => {
      if (typeof value !== "number") return "–";
      return unit === "seconds" && value > 600 ? formatTime(value, 60) : formatValue(value, unit);
    };
    const old = before.find((cell) => cell.key === key);
    const was = text(old?.metrics[metric]);
    const change = old && was !== text(metrics[metric]) && t("was {0}", was);
    // A run that ends early because its workers are dead must not look like a fast one.
    const undone = metric === "elapsed" ? (metrics.unfinished ?? 0) : 0;
    return (
      <td>
        <b>{text(metrics[metric])}</b>{" "}
        <small>{undone > 0 ? t("{0} unfinished", formatValue(undone, "count")) : change}</small>
      </td>
    );
  };
  return (
    <div class="scoreboard">
      <table aria-label={t("Main figures")}>
        <thead>
          <tr>
            {several && <th scope="col">{t("Case")}</th>}
            {figures.map(([, label]) => (
              <th scope="col">{t(label)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {cells.map((cell) => (
            <tr key={cell.key}>
              {several && (
                <th scope="row">
                  <label>
                    <input
                      type="radio"
                      name={group}
                      checked={cell.key === (cells.some(({ key }) => key === stage) ? stage : chosen.key)}
                      onChange={() => {
                        onChoose(cell.key);
                      }}
                    />
                    {cell.key}
                  </label>
                </th>
              )}
              {figures.map((each) => figure(cell, each))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
