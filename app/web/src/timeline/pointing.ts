import { formatNumber, formatTime } from "../format";
import { isSpan, looks } from "./kinds";
import type { Item, Layout } from "./layout";
import { detailedParts, type Frame } from "./view";

/** What lies under the pointer, and the lines of its tooltip. */
interface Pointed {
  message: number;
  lines: string[];
}

function isDetailed(layout: Layout, frame: Frame, time: number): boolean {
  return detailedParts(layout.timeline, frame).some(({ from, to }) => from <= time && time <= to);
}

/** Instants win over spans, and those over the state of a worker. */
function itemAt(layout: Layout, frame: Frame, time: number, y: number): Item | undefined {
  const detailed = isDetailed(layout, frame, time);
  let best: Item | undefined;
  let bestScore = Infinity;
  for (const item of layout.items) {
    const { place } = looks[item.kind];
    if (!detailed && place !== "worker" && place !== "signal") continue;
    const across = Math.max(item.from - time, time - item.to, 0) / frame.grain;
    const shift = place === "top" ? 3 : 0;
    const down = Math.max(item.y - shift - y, y - item.y + shift - item.height, 0);
    const span = isSpan(item.kind);
    if (across > (span ? 1 : 4) || down > (span ? 0 : 4)) continue;
    const score = across + down + (place === "worker" ? 30 : item.kind === "blocked" ? 10 : span ? 20 : 0);
    if (score < bestScore) [best, bestScore] = [item, score];
  }
  return best;
}

function describe(item: Item, { timeline }: Layout, frame: Frame): string[] {
  const { place, phrase } = looks[item.kind];
  const owner = (place === "queue" ? timeline.queues : timeline.workers)[item.owner]?.name ?? "";
  const aboutWorker = place === "worker" || place === "signal";
  const moment = (time: number) => formatTime(time, Math.min(frame.grain, 1e-3));
  const when = isSpan(item.kind)
    ? `${moment(item.from)} to ${moment(item.to)} (${formatTime(item.to - item.from)})`
    : `at ${moment(item.from)}`;
  const lines = aboutWorker
    ? [`${owner} ${phrase}`, when]
    : [
        `Message ${item.message} ${phrase}`,
        `${owner}, ${item.execution > 1 ? `execution ${item.execution}, ` : ""}${when}`,
      ];
  if (item.parent > 0) lines.push(`published by message ${item.parent}`);
  const children = aboutWorker ? [] : timeline.items.filter((other) => other[8] === item.message);
  const numbers = [...new Set(children.map(([, , , message]) => message))];
  if (numbers.length > 0)
    lines.push(`it published ${numbers.slice(0, 6).join(", ")}${numbers.length > 6 ? " and more" : ""}`);
  const reason = timeline.reasons[item.reason];
  if (reason) lines.push(`because ${reason.clause}${reason.setting && ` (${reason.setting})`}`);
  return lines;
}

function levelsAt(layout: Layout, frame: Frame, time: number, y: number): string[] {
  const within = (band: { y: number; height: number }) => band.y <= y && y <= band.y + band.height;
  const mean = (means: number[]) =>
    formatNumber(means[Math.floor((time / layout.timeline.end) * means.length)] ?? 0);
  const detailed = isDetailed(layout, frame, time);
  const when = formatTime(time, frame.grain);
  const queue = layout.queues.find(within)?.lane;
  if (queue && detailed) {
    const [, ready, unacked] = queue.depths.findLast(([since]) => since <= time) ?? [0, 0, 0];
    return [`Ready ${formatNumber(ready)}, Unacked ${formatNumber(unacked)}`, `${queue.name}, at ${when}`];
  }
  if (queue)
    return [
      `Ready ${mean(queue.ready)}, Unacked ${mean(queue.unacked)}`,
      `${queue.name}, peak around ${when}`,
    ];
  const worker = layout.workers.find(within)?.lanes;
  if (!worker || (detailed && !worker.crowded)) return [];
  return [
    `${mean(worker.busy)} of ${worker.concurrency} slots busy, ${mean(worker.held)} held`,
    `${worker.name}, mean around ${when}`,
  ];
}

export function pointAt(layout: Layout, frame: Frame, x: number, y: number): Pointed {
  const time = frame.timeAt(x);
  if (x < frame.left - 4 || x > frame.right + 4) return { message: 0, lines: [] };
  const item = itemAt(layout, frame, time, y);
  if (item) return { message: item.message, lines: describe(item, layout, frame) };
  return {
    message: 0,
    lines: time < 0 || time > layout.timeline.end ? [] : levelsAt(layout, frame, time, y),
  };
}
