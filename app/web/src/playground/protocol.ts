// What the page asks of the engine, and what app/web/engine answers.

import type { Page, Section, Story, TimelinesBlock } from "../data";

/** KILL for a whole worker, or for the child that runs `message` if that is not 0. */
export interface Kill {
  worker: string;
  time: number;
  message: number;
}

/** What the controls and clicks have done to one case. */
export interface Changes {
  /** As `--set` takes them. */
  set: Record<string, string>;
  kills: Kill[];
}

export interface Setup {
  scenario: string;
  /** By panel. */
  changes: Record<number, Changes | undefined>;
  panel: number;
}

/** One setting that the page can change. Its values are spelled as `--set` takes them. */
export interface Control {
  path: string;
  /** Of a switch, the setting's own name; otherwise words in lower case. */
  label: string;
  kind: "slider" | "choice" | "switch";
  /** As the scenario has it, which may be none of the candidates. */
  value: string;
  candidates: string[];
}

/** A `[workers.NAME]` table. */
export interface Group {
  name: string;
  controls: Control[];
}

/** A message moves between places such as "queue 0", "buffer 1", "slot 1 0", "store" and "fate lost". */
export interface Step {
  time: number;
  text: string;
  message: number;
  from: string[];
  to: string;
  /** Of the queues that changed. */
  depths: [queue: number, ready: number, unacked: number][];
  /** The new state of a worker; "" is up. */
  worker?: [worker: number, state: string];
}

export interface Playback {
  steps: Step[];
  /** False if the run goes on after the last step. */
  complete: boolean;
  /** By worker: whether its slots are processes of their own. */
  has_children: boolean[];
}

interface Run {
  /** That of `run --report`, without the stories. */
  page: Page;
  panel: number;
  groups: Group[];
  playback: Playback;
}

/** A run with its timelines taken out of the page, to stand under the stage. */
export interface Outcome extends Run {
  timelines: TimelinesBlock;
  sections: Section[];
}

export function outcomeOf(run: Run): Outcome {
  const { sections } = run.page;
  const timelines = sections.flatMap(({ blocks }) => blocks).find((block) => block.kind === "timelines");
  if (!timelines) throw new Error("a run has timelines");
  return { ...run, timelines, sections: sections.filter(({ blocks }) => !blocks.includes(timelines)) };
}

export interface Example {
  name: string;
  text: string;
}

export interface Questions {
  examples: [object, Example[]];
  run: [Setup, Run];
  story: [Setup & { message: number }, Story | null];
  /** The text of `run --attempts`, and of `run --format json`. */
  attempts: [Setup, string];
  results: [Setup, string];
}

export interface Problem {
  /** From 1; 0 where it is not in the scenario's text. */
  line: number;
  cause: string;
  fix: string;
}

export type Reply<Answer> = { answer: Answer; problem?: undefined } | { problem: Problem };
