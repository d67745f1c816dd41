import type { Playback } from "./protocol";
import type { Position } from "./state";

/** Where everything is after some steps. */
interface Scene {
  places: Map<string, number[]>;
  /** How many messages lie in a place under those that are listed. */
  buried: Map<string, number>;
  depths: Map<number, [ready: number, unacked: number]>;
  states: Map<number, string>;
}

export function sceneAfter({ opening, steps }: Playback, last: number): Scene {
  const scene: Scene = {
    places: new Map(opening.places.map(([place, messages]) => [place, [...messages]])),
    buried: new Map(opening.places.map(([place, , buried]) => [place, buried])),
    depths: new Map(opening.depths.map(([queue, ...depth]) => [queue, depth])),
    states: new Map(opening.states),
  };
  for (const { message, from, to, depths, worker } of steps.slice(0, last + 1)) {
    for (const place of from) {
      const messages = scene.places.get(place) ?? [];
      if (messages.includes(message)) messages.splice(messages.indexOf(message), 1);
    }
    if (to)
      scene.places
        .set(to, scene.places.get(to) ?? [])
        .get(to)
        ?.push(message);
    for (const [queue, ready, unacked] of depths) scene.depths.set(queue, [ready, unacked]);
    if (worker) scene.states.set(...worker);
  }
  return scene;
}

/** A position among the steps of one playback. */
export interface Place {
  playback: Playback;
  /** The last of its steps that has happened; -1 before the first. */
  step: number;
  /** The position names that very step. */
  exact: boolean;
  /** The run goes on beyond it, but these steps do not. */
  atEdge: boolean;
}

export function placeIn(playback: Playback, { time, step: stated = NaN }: Position): Place {
  const { steps, skipped, complete } = playback;
  const exact = stated === -1 ? time === 0 && skipped === 0 : steps[stated - skipped]?.time === time;
  const step = exact ? stated - skipped : steps.findLastIndex((candidate) => candidate.time <= time);
  const atEdge = (step <= 0 && skipped > 0) || (step === steps.length - 1 && !complete);
  return { playback, step, exact, atEdge };
}
