// What the page asks of the engine, and what app/web/engine answers.

import type { Page, Section, Story, TimelinesBlock } from "../data";

/** A point in one execution of one message, as `[faults.at]` has it. */
export interface Point {
  message: number;
  execution: number;
  point: string;
}

/** KILL for a whole worker, or for the child that runs `message` if that is not 0. */
export interface Kill {
  worker: string;
  time: number;
  message: number;
  /** Where it strikes instead, if it was aimed between two steps of one instant. */
  point?: Point;
  /** The one that was on show. */
  replication?: number;
}

/** Values by path, as `--set` takes them. */
export type Settings = Record<string, string>;

/** What the controls and clicks have done to one case. A scenario without cases has one, called "". */
export interface CaseChanges {
  name: string;
  set: Settings;
  kills: Kill[];
}

export interface Changes {
  /** In every case. */
  set: Settings;
  cases: CaseChanges[];
}

export interface Setup extends Changes {
  scenario: string;
  /** The text of the files that it reads, by name. */
  files: Record<string, string>;
  /** The key of the cell that is played. */
  stage: string;
}

/** One setting that the page can change. Its values are spelled as `--set` takes them. */
export interface Control {
  path: string;
  /** Of a switch, the setting's own name; otherwise words in lower case. */
  label: string;
  kind: "slider" | "choice" | "switch";
  /** Who states it: some case, the sweep, or neither, so that it is the same in all. */
  scope: "case" | "sweep" | "all";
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
  /** The first time that is later than it, to the nanosecond. */
  after: number;
  /** The next point at which a fault can strike, if there is one in the same instant. */
  pause?: Point;
  text: string;
  message: number;
  from: string[];
  to: string;
  /** Of the queues that changed. */
  depths: [queue: number, ready: number, unacked: number][];
  /** The new state of a worker; "" is up. */
  worker?: [worker: number, state: string];
}

/** The steps of a run, or of a long one those around some moment. */
export interface Playback {
  /** How many steps came before these, and what they left. Of a pile, only the top is listed. */
  skipped: number;
  opening: {
    places: [place: string, messages: number[], buried: number][];
    depths: Step["depths"];
    states: [worker: number, state: string][];
  };
  steps: Step[];
  /** False if the run goes on after the last step. */
  complete: boolean;
  /** By worker: whether its slots are processes of their own. */
  has_children: boolean[];
}

/** One case with one combination of the sweep. Its key is its name before any change. */
interface CellName {
  key: string;
  case: string;
}

export interface Cell extends CellName {
  index: number;
  /** The one that is drawn and played. */
  replication: number;
  workers: number;
  metrics: Record<string, number | null | undefined>;
}

export interface Run {
  /** That of `run --report`, without the stories. */
  page: Page;
  /** One for each panel of the timelines. */
  cells: Cell[];
  /** The one on the stage. */
  panel: number;
  /** The names of those in the text. */
  cases: string[];
  groups: Group[];
  /** Their workers are not there. */
  idle_kills: { case: string; worker: string }[];
  playback: Playback;
}

/** A run with its timelines taken out of the page, to stand under the stage. */
export interface Outcome extends Run {
  setup: Setup;
  cell: Cell;
  timelines: TimelinesBlock;
  sections: Section[];
}

export function outcomeOf(run: Run, setup: Setup): Outcome {
  const { sections } = run.page;
  const timelines = sections.flatMap(({ blocks }) => blocks).find((block) => block.kind === "timelines");
  const cell = run.cells[run.panel];
  if (!timelines || !cell) throw new Error("a run has timelines");
  const others = sections.filter(({ blocks }) => !blocks.includes(timelines));
  return { ...run, setup, cell, timelines, sections: others };
}

/** The cells that are drawn, and the paths that the sweep varies. */
export interface Outline {
  cells: CellName[];
  swept: string[];
}

export interface Example {
  name: string;
  text: string;
}

interface OfSetup {
  setup: Setup;
}

interface OfRun extends OfSetup {
  cell: number;
  replication: number;
}

/** For each kind of question, its details and its answer. */
export interface Questions {
  examples: [Partial<OfSetup>, Example[]];
  run: [OfSetup, Run];
  outline: [OfSetup, Outline];
  story: [OfRun & { message: number }, Story | null];
  playback: [OfRun & { time: number; step?: number }, Playback];
  /** The text of `run --attempts`, of `run --format json`, and of a file that has the changes in it. */
  attempts: [OfSetup, string];
  results: [OfSetup, string];
  scenario: [OfSetup, string];
}

export interface Problem {
  /** From 1; 0 where it is not in the scenario's text. */
  line: number;
  cause: string;
  fix: string;
}

export type Reply<Answer> =
  { answer: Answer; problem?: undefined } | { answer?: undefined; problem: Problem };
