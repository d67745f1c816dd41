import { changesOf, hasChanges, noChanges, withKills, withSetting } from "./changes";
import type { Lesson } from "./lesson";
import type { CaseChanges, Outline, Setup } from "./protocol";

/** A moment of the run. Several steps may share a time; without `step`, it is after them all. */
export interface Position {
  time: number;
  step?: number;
}

/** How a link of 0.1 names its cases: by the places of their panels. */
export interface Counted {
  panel: number;
  changes: Record<string, Omit<CaseChanges, "name">>;
}

/** All that a link restores. */
export interface State extends Setup {
  lesson?: Lesson;
  /** The option that was predicted, or -1 if the question was skipped. */
  guess?: number;
  /** Of a question that was put with changes: the option that its run bore out, or -1 for none. */
  truth?: number;
  position?: Position;
  /** Until the engine has named the panels. */
  counted?: Counted;
}

export function stateOf(scenario: string, files: Setup["files"] = {}): State {
  return { scenario, files, ...noChanges, stage: "" };
}

export function startOf(lesson: Lesson): State {
  return { ...stateOf(lesson.scenario), lesson, stage: lesson.stage, position: { time: lesson.time } };
}

export function differsFromLesson(state: State): boolean {
  return state.scenario !== state.lesson?.scenario || hasChanges(state);
}

/** A change to one cell of a sweep goes to its whole case, and one to a swept key takes the sweep's place. */
export function withNames({ counted, ...state }: State, { cells, swept }: Outline): State {
  if (!counted) return state;
  const shown = Math.min(counted.panel, cells.length - 1);
  // The panel that was on show comes last, and so prevails.
  const panels = Object.entries(counted.changes).sort(
    ([left], [right]) => +(+left === shown) - +(+right === shown),
  );
  let changes = noChanges;
  for (const [panel, { set, kills }] of panels) {
    const name = cells[Number(panel)]?.case;
    if (name === undefined) continue;
    for (const [path, value] of Object.entries(set))
      changes = withSetting(changes, swept.includes(path) || name === "" ? undefined : name, path, value);
    changes = withKills(changes, name, () => [...changesOf(changes, name).kills, ...kills]);
  }
  return { ...state, ...changes, stage: cells[shown]?.key ?? "" };
}
