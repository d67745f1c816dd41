import type { ItemKind } from "../data";

/** Where an item lies. `top` and `bottom` are the edges of a slot's bar. */
type Place = "slot" | "buffer" | "worker" | "top" | "middle" | "bottom" | "signal" | "queue";

interface Look {
  place: Place;
  /** In the legend. */
  label: string;
  /** In a tooltip, after "Message 3" or a worker's name. */
  phrase: string;
  /** A path of relative commands around its place; of a span, around its end. */
  glyph?: string;
  /** Left out where there are too many to tell apart. */
  routine?: boolean;
}

const disc = "m-6.5,0a6.5,6.5 0 1 0 13,0a6.5,6.5 0 1 0 -13,0m6.5,0";
const diamond = "m0,-4.4l4.4,4.4l-4.4,4.4l-4.4,-4.4zm0,4.4";
const square = "m-3,-3h6v6h-6zm3,3";
const twice = (glyph: string) => `m-4,0${glyph}m8,0${glyph}`;
const wedge = "m-4.5,-6.5h9l-4.5,6.5z";
const pin = "m-3,-3h6l-3,4z";

// Shapes and patterns tell the kinds apart; colour only helps. The order is that of drawing and the legend.
export const looks: Record<ItemKind, Look> = {
  down: { place: "worker", label: "worker down", phrase: "is not running" },
  frozen: { place: "worker", label: "frozen", phrase: "is frozen" },
  draining: { place: "worker", label: "shutting down", phrase: "is shutting down" },
  disconnected: { place: "worker", label: "disconnected", phrase: "has no connection" },
  held: {
    place: "buffer",
    label: "held in the worker",
    phrase: "is held: delivered, but waiting for a slot",
  },
  deferred: { place: "buffer", label: "held until due", phrase: "is held, and may not run yet" },
  ok: { place: "slot", label: "running", phrase: "runs and succeeds" },
  running: { place: "slot", label: "still running at the end", phrase: "is still running at the end" },
  redelivery: {
    place: "middle",
    label: "redelivery",
    phrase: "starts as a redelivery",
    glyph: "m0,-7h8l4,7l-4,7h-8zm2,4l2.2,3l-2.2,3m3.6,-6l2.2,3l-2.2,3",
  },
  retry: {
    place: "slot",
    label: "retry",
    phrase: "runs and is retried",
    glyph: `${disc}m2.9,1.2a3.1,3.1 0 1 1 -0.5,-3.2m0.4,-2v2.4h-2.4`,
  },
  failed: { place: "slot", label: "failed", phrase: "runs and fails", glyph: `${disc}m0,-3.4v3.8m0,2.7v0.3` },
  timeout: {
    place: "slot",
    label: "time limit",
    phrase: "runs into its time limit",
    glyph: `${disc}m0,-3.6v3.6m0,0l2.6,1.6`,
  },
  killed: {
    place: "slot",
    label: "crash",
    phrase: "runs and is killed",
    glyph: `${disc}m-2.6,-2.6l5.2,5.2m0,-5.2l-5.2,5.2`,
  },
  blocked: { place: "slot", label: "waiting for a lock", phrase: "waits for a lock" },
  commit: { place: "bottom", label: "commit", phrase: "commits its effect", glyph: diamond, routine: true },
  duplicate_commit: {
    place: "bottom",
    label: "duplicate commit",
    phrase: "commits its effect again",
    glyph: twice(diamond),
  },
  refused_commit: {
    place: "bottom",
    label: "commit refused",
    phrase: "is refused a second effect by the unique key",
    glyph: `${diamond}m-5,4l10,-8`,
  },
  external: {
    place: "bottom",
    label: "external effect",
    phrase: "has its external effect",
    glyph: square,
    routine: true,
  },
  duplicate_external: {
    place: "bottom",
    label: "duplicate external effect",
    phrase: "has its external effect again",
    glyph: twice(square),
  },
  ack: { place: "top", label: "ack", phrase: "is acked", glyph: wedge, routine: true },
  reject: { place: "top", label: "reject", phrase: "is rejected", glyph: "m-3.6,-0.5h7.2l-3.6,-5.5z" },
  ack_lost: { place: "top", label: "ack lost", phrase: "has its ack lost", glyph: `${wedge}m-1.5,5l10,-6` },
  term: { place: "signal", label: "TERM", phrase: "gets TERM", glyph: pin },
  quit: { place: "signal", label: "QUIT", phrase: "gets QUIT", glyph: pin },
  stop: { place: "signal", label: "STOP", phrase: "gets STOP", glyph: pin },
  cont: { place: "signal", label: "CONT", phrase: "gets CONT", glyph: pin },
  kill: { place: "signal", label: "KILL", phrase: "gets KILL", glyph: "m-3.5,-3.5l7,7m0,-7l-7,7" },
  requeued: {
    place: "queue",
    label: "requeued",
    phrase: "is requeued",
    glyph: "m-1,-3.5l-3.5,3l3.5,3m-3.5,-3h6a2.6,2.6 0 0 1 0,5.2",
  },
  dropped: {
    place: "queue",
    label: "dropped",
    phrase: "is dropped from the queue",
    glyph: "m0,-4v6m-3,-2.5l3,3l3,-3m-7,5h8",
  },
};

export const kinds = Object.keys(looks) as ItemKind[];

export function isSpan(kind: ItemKind): boolean {
  const { place } = looks[kind];
  return place === "slot" || place === "buffer" || place === "worker";
}
