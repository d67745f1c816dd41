import type { JSX } from "preact";

import type { Timeline } from "../data";
import { formatTime } from "../format";
import { changesOf, withKills, withSetting } from "./changes";
import { t } from "./language";
import type { Changes, Kill, Outcome, Settings } from "./protocol";

interface Props {
  changes: Changes;
  outcome: Outcome | undefined;
  /** Without it, nothing can be taken back. */
  onChange?: (changes: Changes) => void;
}

function describe({ worker, message, time, point }: Kill): string {
  const when = formatTime(Math.round(time * 1e6) / 1e6, 1e-3);
  const what = message
    ? t("KILL {0}'s child with message {1} at {2}", worker, message, when)
    : t("KILL {0} at {1}", worker, when);
  return point ? `${what} (${t("{0} of message {1}", point.point, point.message)})` : what;
}

/** Why a kill did nothing, as far as the timeline of a short run can tell. */
function whyIdle(kill: Kill, name: string, outcome: Outcome): string | undefined {
  if (!changesOf(outcome.setup, name).kills.includes(kill)) return undefined;
  if (outcome.idle_kills.some((idle) => idle.case === name && idle.worker === kill.worker))
    return t("no effect: there is no worker {0}", kill.worker);
  const { point } = kill;
  const mayHaveStruck = ({ items, windows, workers_left_out }: Timeline) =>
    windows.length + workers_left_out > 0 ||
    (items.some(([kind, , , , , time]) => kind === "kill" && (point ?? Math.abs(time - kill.time) < 2e-6)) &&
      // A delivery can be struck before its execution begins.
      (!point || items.some((item) => item[3] === point.message && item[4] >= point.execution - 1)));
  const panels = outcome.timelines.panels.filter((_, index) => outcome.cells[index]?.case === name);
  const missed = panels.length > 0 && !panels.some(({ timeline }) => mayHaveStruck(timeline));
  return missed ? t("no effect: in this run it finds nothing to kill") : undefined;
}

/** Each change as the option or fault that it stands for, with where it holds, or why it does not. */
export function ChangeList({ changes, outcome, onChange }: Props): JSX.Element {
  const names = outcome?.cases ?? [];
  const isGone = (name: string) => outcome && !(names.length > 0 ? names : [""]).includes(name);
  const entry = (text: string, name: string | undefined, without: Changes, idle?: string) => {
    const gone = name !== undefined && isGone(name);
    const trouble = gone
      ? name
        ? t("no effect: there is no case “{0}”", name)
        : t("no effect: it belongs to no case")
      : idle;
    const scope = name === undefined ? names.length > 1 && t("in every case") : name && t("in “{0}”", name);
    return (
      <li class={trouble ? "idle" : undefined}>
        <span>
          <code>{text}</code> <small>{trouble ?? scope}</small>
        </span>
        {onChange && (
          <button
            class="small"
            aria-label={t("Undo {0}", text)}
            onClick={() => {
              onChange(without);
            }}
          >
            ×
          </button>
        )}
      </li>
    );
  };
  const isSwept = (path: string) =>
    outcome?.groups.some(({ controls }) =>
      controls.some((one) => one.path === path && one.scope === "sweep"),
    );
  const settings = (set: Settings, name?: string) =>
    Object.entries(set).map(([path, value]) => {
      const outranked = name !== undefined && isSwept(path) ? t("no effect: [sweep] sets it") : undefined;
      return entry(`--set ${path}=${value}`, name, withSetting(changes, name, path), outranked);
    });
  const kill = (name: string, one: Kill) =>
    entry(
      describe(one),
      name,
      withKills(changes, name, (kills) => kills.filter((other) => other !== one)),
      outcome && whyIdle(one, name, outcome),
    );
  return (
    <ul class="changed" aria-label={t("Changes")}>
      {settings(changes.set)}
      {changes.cases.map(({ name, set, kills }) => [
        settings(set, name),
        kills.map((one) => kill(name, one)),
      ])}
    </ul>
  );
}
