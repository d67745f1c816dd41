import lzString from "lz-string";

import { type Lesson, lessons } from "./lessons";
import type { Changes, Kill, Setup } from "./protocol";

/** A moment of the run. Several steps may share a time; without `step`, it is after them all. */
export interface Position {
  time: number;
  step?: number;
}

/** All that a link restores. */
export interface State extends Setup {
  lesson?: Lesson;
  /** The option that was predicted, or -1 if the question was skipped. */
  guess?: number;
  position?: Position;
}

export const unchanged: Changes = { set: {}, kills: [] };

export function startOf(lesson: Lesson): State {
  return {
    lesson,
    scenario: lesson.scenario,
    changes: {},
    panel: lesson.panel,
    position: { time: lesson.time },
  };
}

export function toLink(state: State): string {
  const { lesson, guess, scenario, changes, panel, position } = state;
  const parts = {
    lesson: lesson?.id,
    guess,
    panel,
    time: position?.time,
    step: position?.step,
    changes:
      Object.keys(changes).length > 0
        ? lzString.compressToEncodedURIComponent(JSON.stringify(changes))
        : undefined,
    scenario: scenario === lesson?.scenario ? undefined : lzString.compressToEncodedURIComponent(scenario),
  };
  const present = Object.entries(parts).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return `#${new URLSearchParams(present).toString()}`;
}

function isKill({ worker, time, message }: Partial<Kill>): boolean {
  return typeof worker === "string" && Number.isFinite(time) && Number.isInteger(message);
}

function readChanges(json: string): Setup["changes"] {
  const changes = JSON.parse(json) as Record<number, Changes>;
  for (const { set, kills } of Object.values(changes)) {
    if (!Object.values(set).every((value) => typeof value === "string") || !kills.every(isKill))
      throw new TypeError();
  }
  return changes;
}

/** Nothing for a link that is damaged, as by a chat program that cut it short. */
export function fromLink(hash: string): State | undefined {
  const parts = new URLSearchParams(hash.slice(1));
  const number = (key: string) =>
    /^-?\d/.test(parts.get(key) ?? "") ? parseFloat(parts.get(key) ?? "") : undefined;
  const unpack = (key: string) => {
    const packed = parts.get(key);
    if (packed === null) return undefined;
    const text = lzString.decompressFromEncodedURIComponent(packed);
    if (lzString.compressToEncodedURIComponent(text) !== packed) throw new TypeError();
    return text;
  };
  if (hash.length <= 1) return startOf(lessons[0]);
  try {
    const lesson = lessons.find(({ id }) => id === parts.get("lesson"));
    const scenario = unpack("scenario") ?? lesson?.scenario;
    const time = number("time") ?? lesson?.time;
    if (scenario === undefined) return undefined;
    return {
      lesson,
      scenario,
      guess: number("guess"),
      changes: readChanges(unpack("changes") ?? "{}"),
      panel: Math.max(0, Math.floor(number("panel") ?? lesson?.panel ?? 0)),
      position: time === undefined ? undefined : { time, step: number("step") },
    };
  } catch {
    return undefined;
  }
}
