// A state as the part of an address after "#", which no server sees.

import lzString from "lz-string";

import { hasChanges, noChanges } from "./changes";
import { lessons } from "./lessons";
import type { CaseChanges, Changes, Kill, Setup } from "./protocol";
import type { Counted, State } from "./state";

/** Browsers refuse addresses of a few million characters, and packing that many would hold up the page. */
const mostFileText = 100_000;

export function holdsItsFiles({ files }: Setup): boolean {
  return Object.values(files).reduce((sum, text) => sum + text.length, 0) <= mostFileText;
}

const pack = (value: object) => lzString.compressToEncodedURIComponent(JSON.stringify(value));

export function toLink(state: State): string {
  const { lesson, scenario, files, set, cases, position, counted } = state;
  const parts = {
    lesson: lesson?.id,
    guess: state.guess,
    truth: state.truth,
    case: state.stage || undefined,
    time: position?.time,
    step: position?.step,
    edits: hasChanges(state) ? pack({ set, cases }) : undefined,
    panel: counted?.panel,
    changes: counted && pack(counted.changes),
    scenario: scenario === lesson?.scenario ? undefined : lzString.compressToEncodedURIComponent(scenario),
    files: Object.keys(files).length > 0 && holdsItsFiles(state) ? pack(files) : undefined,
  };
  const present = Object.entries(parts).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return `#${new URLSearchParams(present).toString()}`;
}

const allText = (table: object) => Object.values(table).every((value) => typeof value === "string");

function isKill({ worker, time, message }: Partial<Kill>): boolean {
  return typeof worker === "string" && Number.isFinite(time) && Number.isInteger(message);
}

const isChange = ({ set, kills }: Omit<CaseChanges, "name">) => allText(set) && kills.every(isKill);

const areChanges = ({ set, cases }: Changes) =>
  allText(set) && cases.every((each) => typeof each.name === "string" && isChange(each));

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
  const read = <Value>(key: string, isSound: (value: Value) => boolean, otherwise: Value) => {
    const json = unpack(key);
    const value = json === undefined ? otherwise : (JSON.parse(json) as Value);
    if (!isSound(value)) throw new TypeError();
    return value;
  };
  try {
    const lesson = lessons.find(({ id }) => id === parts.get("lesson"));
    const scenario = unpack("scenario") ?? lesson?.scenario;
    const time = number("time") ?? lesson?.time;
    if (scenario === undefined) return undefined;
    const { set, cases } = read("edits", areChanges, noChanges);
    const counted: Counted = {
      panel: Math.max(0, Math.floor(number("panel") ?? 0)),
      changes: read<Counted["changes"]>("changes", (all) => Object.values(all).every(isChange), {}),
    };
    return {
      lesson,
      scenario,
      files: read<Setup["files"]>("files", allText, {}),
      set,
      cases,
      stage: parts.get("case") ?? lesson?.stage ?? "",
      guess: number("guess"),
      truth: number("truth"),
      position: time === undefined ? undefined : { time, step: number("step") },
      counted: parts.has("panel") || parts.has("changes") ? counted : undefined,
    };
  } catch {
    return undefined;
  }
}
