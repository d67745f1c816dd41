import type { SweepBlock, Trouble } from "../data";

type Cell = SweepBlock["cells"][number];

export const troubles: Record<Trouble, { sign: string; meaning: string }> = {
  stuck: { sign: "✕", meaning: "some messages will never run, and the times leave them out." },
  loops: { sign: "↻", meaning: "a message runs again and again without end, and the times leave it out." },
  "cut short": { sign: "!", meaning: "the run grew too large or too long, and was stopped." },
  overloaded: {
    sign: "△",
    meaning: "the backlog grows all through the run, so a longer run would have longer times.",
  },
  "work undone": {
    sign: "○",
    meaning: "many messages are unfinished at the end, and the times leave them out.",
  },
};

/** The cells without trouble that do best by a metric. One that loses messages counts only if all do. */
export function bestCells({ cells, metrics }: SweepBlock, metric: number): Cell[] {
  const better = metrics[metric]?.better;
  if (!better) return [];
  const meanOf = (cell: Cell) => cell.values[metric]?.[0] ?? NaN;
  const sound = cells.filter((cell) => !cell.trouble && !Number.isNaN(meanOf(cell)));
  const rivals = sound.every(({ loses }) => loses) ? sound : sound.filter(({ loses }) => !loses);
  const best = (better === "lower" ? Math.min : Math.max)(...rivals.map(meanOf));
  return rivals.filter((cell) => meanOf(cell) === best);
}
