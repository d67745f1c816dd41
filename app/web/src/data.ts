// What the program hands to the page; study/report writes it. Times are in seconds.

export type ItemKind =
  | "ok"
  | "retry"
  | "failed"
  | "timeout"
  | "killed"
  | "running"
  | "blocked"
  | "held"
  | "deferred"
  | "down"
  | "frozen"
  | "draining"
  | "disconnected"
  | "redelivery"
  | "commit"
  | "duplicate_commit"
  | "refused_commit"
  | "external"
  | "duplicate_external"
  | "ack"
  | "reject"
  | "ack_lost"
  | "kill"
  | "term"
  | "quit"
  | "stop"
  | "cont"
  | "requeued"
  | "dropped";

/** `owner` is a worker or a queue. `slot` is -1 where there is none. */
export type PackedItem = [
  kind: ItemKind,
  owner: number,
  slot: number,
  message: number,
  execution: number,
  from: number,
  to: number,
  reason: number,
  parent?: number,
];

export type Depth = [time: number, ready: number, unacked: number];

export interface WorkerLanes {
  name: string;
  concurrency: number;
  slots: number;
  /** Means in equal bins over the whole run; empty unless the timeline has windows. */
  busy: number[];
  held: number[];
  /** It held too many to draw one by one, so `held` stands for them. */
  crowded: boolean;
}

export interface QueueLane {
  name: string;
  depths: Depth[];
  /** Peaks in equal bins over the whole run; empty unless the timeline has windows. */
  ready: number[];
  unacked: number[];
}

/** A stretch of a long run of which every item is kept. */
export interface Window {
  label: string;
  /** The one that it is about, or 0. */
  message: number;
  from: number;
  to: number;
}

export type Harm = [message: number, kind: "lost" | "doubled", time: number];

export interface Timeline {
  end: number;
  focus: number;
  workers: WorkerLanes[];
  queues: QueueLane[];
  workers_left_out: number;
  queues_left_out: number;
  items: PackedItem[];
  reasons: Record<number, { clause: string; setting: string } | undefined>;
  windows: Window[];
  harmed: Harm[];
  has_more_harmed: boolean;
  /** Between the windows there were too many signals to keep them all. */
  lacks_signals: boolean;
}

export interface Story {
  message: number;
  headline: string;
  /** `changes` says what an operator would see change with the step. */
  steps: [time: number, text: string, setting: string, changes?: string][];
  broker: string;
  /** Who keeps the task's state, and that state. Both may be empty. */
  framework: string;
  state: string;
  store: string;
  workflow: string[];
  disagreements: string[];
}

export interface Panel {
  name: string;
  caption: string;
  timeline: Timeline;
  stories: Record<number, Story | undefined>;
  /** The command that tells any other story, but for the message's number. May be empty. */
  explain: string;
}

export type Unit = "count" | "seconds" | "per_second" | "share";
type Tone = "plain" | "good" | "bad";

export type Estimate = [mean: number | null, low: number | null, high: number | null];

export interface TimelinesBlock {
  kind: "timelines";
  panels: Panel[];
  stacked: boolean;
  /** The message whose story is open at first, or 0. */
  message: number;
}

/** A value for each stretch of a run. */
export interface Line {
  name: string;
  values: (number | null)[];
}

export interface Dashboard {
  name: string;
  stretch: number;
  charts: { label: string; unit: Unit; lines: Line[]; names_peak: boolean }[];
  events: Line[];
  mean_wait: number | null;
  waits: { cause: string; share: number }[];
}

export interface DashboardsBlock {
  kind: "dashboards";
  runs: Dashboard[];
}

export interface TableBlock {
  kind: "table";
  columns: string[];
  rows: { cells: string[]; tones: Tone[] }[];
}

export interface NotesBlock {
  kind: "notes";
  tone: Tone;
  notes: { label: string; text: string }[];
}

interface CodeBlock {
  kind: "code";
  label: string;
  text: string;
}

export interface DistributionBlock {
  kind: "distribution";
  label: string;
  series: { name: string; points: [value: number, share: number][] }[];
}

export interface BarsBlock {
  kind: "bars";
  label: string;
  unit: Unit;
  series: { name: string; bars: { name: string; value: Estimate }[] }[];
}

export interface Quantity {
  name: string;
  unit: Unit;
}

/** Why the figures of a cell cannot be taken at face value. */
export type Trouble = "stuck" | "loops" | "cut short" | "overloaded" | "work undone";

export interface SweepBlock {
  kind: "sweep";
  /** `numbers` is empty where the values are not all numbers or times. */
  axes: (Quantity & { values: string[]; numbers: number[] })[];
  metrics: (Quantity & { better?: "lower" | "higher" })[];
  /** `at` indexes the values of each axis. */
  cells: { at: number[]; values: Estimate[]; trouble?: Trouble; loses?: boolean }[];
}

export interface FrontBlock {
  kind: "front";
  x: Quantity;
  y: Quantity;
  points: { name: string; x: number; y: number; feasible: boolean; chosen: boolean }[];
}

export interface RangesBlock {
  kind: "ranges";
  rows: (Quantity & { predicted: Estimate; measured: Estimate; agrees: boolean })[];
}

export type Block =
  | TimelinesBlock
  | DashboardsBlock
  | TableBlock
  | NotesBlock
  | CodeBlock
  | DistributionBlock
  | BarsBlock
  | SweepBlock
  | FrontBlock
  | RangesBlock;

export interface Section {
  title: string;
  lead: string;
  blocks: Block[];
}

export interface Page {
  command: string;
  title: string;
  about: string;
  /** What it was made with, such as "--set workers.w.count=2". */
  options: string[];
  verdict: { tone: Tone; text: string };
  sections: Section[];
  /** The timeline alone, for a notebook. */
  bare: boolean;
}
