// The student's work: in the address for a reload, and in the browser's storage for a return.

import { useLayoutEffect, useRef } from "preact/hooks";

import type { Lesson } from "./lesson";
import { lessons } from "./lessons";
import { fromLink, holdsItsFiles, toLink } from "./link";
import type { Setup } from "./protocol";
import { startOf, type State } from "./state";
import { recall, store } from "./storage";

export type Progress = "begun" | "done" | undefined;

const keyOf = (lesson: Lesson | undefined) => (lesson ? `lesson ${lesson.id}` : "scenario");

/** The last work on a lesson, or without one on a scenario of the student's own. */
export function keptWork(lesson?: Lesson): State | undefined {
  const link = recall(keyOf(lesson));
  return link === undefined ? undefined : fromLink(link);
}

export const resumed = (lesson: Lesson): State => keptWork(lesson) ?? startOf(lesson);

export const progressIn = ({ id }: Lesson) => recall(`progress ${id}`) as Progress;

export function noteProgress(lesson: Lesson, progress: NonNullable<Progress>): void {
  if (progressIn(lesson) !== "done") store(`progress ${lesson.id}`, progress);
}

/** Files that are too large for the link stay with the browser's history instead. */
export function putInAddress(state: State, how: "pushState" | "replaceState" = "replaceState"): void {
  history[how](holdsItsFiles(state) ? null : state.files, "", toLink(state));
}

/** An address that names only a lesson goes on with it, and an empty one with the first that is not done. */
export function fromAddress(): State | undefined {
  const { hash } = location;
  if (hash.length <= 1) return resumed(lessons.find((lesson) => progressIn(lesson) !== "done") ?? lessons[0]);
  const named = lessons.find(({ id }) => hash === `#lesson=${id}`);
  if (named) return resumed(named);
  const state = fromLink(hash);
  return state && { ...state, files: (history.state as Setup["files"] | null) ?? state.files };
}

export function keep(state: State): void {
  store(keyOf(state.lesson), toLink(state));
}

/** A link or an example that has only been looked at replaces nothing that is kept. */
export function keepIfWorkedOn(now: State, start: State): void {
  if (now.lesson ? now !== start : now.scenario !== start.scenario) keep(now);
}

/** Keeps up with the state, but only a few times a second, since browsers ration changes of address. */
export function useKeeping(state: State, start: State): void {
  const latest = useRef(state);
  latest.current = state;
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useLayoutEffect(() => {
    if (state === start) return;
    timer.current ??= setTimeout(() => {
      timer.current = undefined;
      putInAddress(latest.current);
      keepIfWorkedOn(latest.current, start);
    }, 300);
  }, [state]);
  useLayoutEffect(
    () => () => {
      clearTimeout(timer.current);
    },
    [],
  );
}
