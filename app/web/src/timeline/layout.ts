import type { ItemKind, PackedItem, QueueLane, Timeline, WorkerLanes } from "../data";
import { clamp } from "../format";
import { looks } from "./kinds";

export interface Band {
  y: number;
  height: number;
}

/** An item with its place down the page, which zooming does not change. An instant has no height. */
export interface Item extends Band {
  kind: ItemKind;
  owner: number;
  message: number;
  execution: number;
  from: number;
  to: number;
  reason: number;
  /** The message that published it; 0 if none did. */
  parent: number;
  /** An execution that opens with the glyph of a redelivery. */
  redelivered: boolean;
  /** The longest part of a span that no wait for a lock covers. */
  clear: [from: number, to: number];
}

export interface WorkerBand extends Band {
  lanes: WorkerLanes;
  slots: Band;
  buffer: Band;
  /** How many messages fill the buffer's band. */
  rows: number;
}

export interface QueueBand extends Band {
  lane: QueueLane;
}

/** From the execution that published a message to that message's first. */
export interface Descent {
  parent: Item;
  child: Item;
}

export interface Layout {
  timeline: Timeline;
  workers: WorkerBand[];
  queues: QueueBand[];
  items: Item[];
  lineage: Descent[];
  /** Whether the names are too long for the margin, and stand above their lanes. */
  headed: Headed;
  slotHeight: number;
  mostInQueue: number;
  /** Where the time axis lies. */
  bottom: number;
}

type Headed = Record<"workers" | "queues", boolean>;

/** What the panels of one figure share, so that they can be compared. */
interface Proportions {
  slotHeight: number;
  rowHeight: number;
  mostInQueue: number;
  headed: Headed;
}

const top = 14;
const queueHeight = 44;
const headingHeight = 14;
const longestInMargin = 5;

interface Packing {
  rowOf: Map<PackedItem, number>;
  /** How many rows each worker's buffer needs. */
  rows: number[];
}

/** Gives each held span a row, the next to start nearest the slots. A mere instant in the buffer gets none. */
function pack(timeline: Timeline): Packing {
  const least = Math.min(0.02, (timeline.windows[0]?.to ?? timeline.focus) / 500);
  const held = timeline.items.filter(
    ([kind, worker, , , , from, to]) =>
      looks[kind].place === "buffer" && !timeline.workers[worker]?.crowded && to - from >= least,
  );
  const ends = timeline.workers.map((): number[] => []);
  const rowOf = new Map<PackedItem, number>();
  for (const item of held.sort((left, right) => left[6] - right[6])) {
    const [, worker, , , , from, to] = item;
    const rows = ends[worker] ?? [];
    const free = rows.findIndex((end) => end <= from);
    const row = free < 0 ? rows.length : free;
    rows[row] = to;
    rowOf.set(item, row);
  }
  const rows = timeline.workers.map(({ held }, worker) =>
    Math.max(ends[worker]?.length ?? 0, ...held.map((mean) => Math.ceil(mean - 0.05))),
  );
  return { rowOf, rows };
}

function most(values: number[]): number {
  return values.reduce((left, right) => Math.max(left, right), 1);
}

function peakOf(lane: QueueLane): number {
  const exact = lane.depths.map(([, ready, unacked]) => Math.max(ready, unacked));
  return most([...exact, ...lane.ready, ...lane.unacked]);
}

function lineageOf(items: Item[]): Descent[] {
  const latest = new Map<number, Item>();
  const lineage: Descent[] = [];
  for (const item of items) {
    if (looks[item.kind].place !== "slot" || item.kind === "blocked") continue;
    const parent = latest.get(item.parent);
    if (parent && item.execution === 1) lineage.push({ parent, child: item });
    latest.set(item.message, item);
  }
  return lineage;
}

/** Lays timelines out on one scale. Side by side, their workers also stand level with one another. */
export function layOut(timelines: Timeline[], level: boolean): Layout[] {
  const packed = timelines.map((timeline) => ({ timeline, ...pack(timeline) }));
  const slots = most(timelines.map(({ workers }) => workers.reduce((sum, worker) => sum + worker.slots, 0)));
  const workers = most(timelines.map((timeline) => timeline.workers.length));
  const hasLongName = (lanes: keyof Headed) =>
    timelines.some((timeline) => timeline[lanes].some(({ name }) => name.length > longestInMargin));
  const proportions = {
    headed: { workers: hasLongName("workers"), queues: hasLongName("queues") },
    slotHeight: slots <= 10 ? 32 : slots <= 32 ? 18 : 8,
    rowHeight: Math.min(
      workers <= 8 ? 12 : 5,
      clamp(180 / workers, 14, 100) / most(packed.flatMap(({ rows }) => rows)),
    ),
    mostInQueue: most(timelines.flatMap((timeline) => timeline.queues.map(peakOf))),
  };
  return packed.map(({ timeline, rowOf, rows }, index) => {
    const neighbour = level ? packed[index ^ 1]?.rows : undefined;
    const room = rows.map((count, worker) => Math.max(count, neighbour?.[worker] ?? 0));
    return layOutOne(timeline, { rowOf, rows: room }, proportions);
  });
}

function layOutOne(timeline: Timeline, { rowOf, rows }: Packing, proportions: Proportions): Layout {
  const { slotHeight, rowHeight, mostInQueue, headed } = proportions;
  let y = top;
  const workers = timeline.workers.map((lanes, index): WorkerBand => {
    if (headed.workers) y += headingHeight;
    const slots = { y, height: Math.max(lanes.slots * slotHeight, 12) };
    const buffer = { y: y + slots.height, height: (rows[index] ?? 0) * rowHeight };
    const height = slots.height + buffer.height + (buffer.height > 0 ? 3 : 0);
    y += height + (slotHeight > 20 ? 6 : 3);
    return { lanes, slots, buffer, rows: rows[index] ?? 0, y: slots.y, height };
  });
  const queues = timeline.queues.map((lane): QueueBand => {
    y += 10 + (headed.queues ? headingHeight + 4 : 0) + queueHeight;
    return { lane, y: y - queueHeight, height: queueHeight };
  });

  const margin = slotHeight > 20 ? 7 : slotHeight > 10 ? 3 : 1;
  const bandOf = (kind: ItemKind, owner: number, row: number): Band | undefined => {
    const { place } = looks[kind];
    if (place === "queue") return queues[owner] && { y: queues[owner].y + 7, height: 0 };
    const worker = workers[owner];
    if (!worker) return undefined;
    const bar = { y: worker.y + row * slotHeight + margin, height: slotHeight - 2 * margin };
    switch (place) {
      case "worker":
        return worker;
      case "signal":
        return row < 0 ? worker : { y: bar.y - margin, height: slotHeight };
      case "buffer":
        return row >= 0 ? { y: worker.buffer.y + row * rowHeight, height: rowHeight } : undefined;
      case "slot":
        return kind === "blocked" ? { y: bar.y + 1.5, height: bar.height - 3 } : bar;
      case "top":
        return { y: row < 0 ? worker.buffer.y + 1 : bar.y, height: 0 };
      case "middle":
        return { y: bar.y + bar.height / 2, height: 0 };
      case "bottom":
        return { y: bar.y + bar.height + 1, height: 0 };
    }
  };

  const redeliveries = timeline.items.filter(([kind]) => kind === "redelivery");
  const again = new Set(redeliveries.map(([, , , message, execution]) => `${message} ${execution}`));
  const waits = new Map(
    timeline.items.filter(([kind]) => kind === "blocked").map((item) => [`${item[3]} ${item[4]}`, item]),
  );
  const items: Item[] = [];
  for (const item of timeline.items) {
    const [kind, owner, slot, message, execution, from, to, reason, parent = 0] = item;
    const band = bandOf(kind, owner, looks[kind].place === "buffer" ? (rowOf.get(item) ?? -1) : slot);
    if (!band) continue;
    const key = looks[kind].place === "slot" ? `${message} ${execution}` : "";
    const redelivered = again.has(key);
    const [, , , , , waitFrom = to, waitTo = to] = waits.get(key) ?? [];
    const clear: Item["clear"] = waitFrom - from >= to - waitTo ? [from, waitFrom] : [waitTo, to];
    items.push({
      kind,
      owner,
      message,
      execution,
      from,
      to,
      reason,
      parent,
      redelivered,
      clear,
      y: band.y,
      height: band.height,
    });
  }
  const lineage = lineageOf(items);
  return { timeline, workers, queues, items, lineage, headed, slotHeight, mostInQueue, bottom: y + 2 };
}
