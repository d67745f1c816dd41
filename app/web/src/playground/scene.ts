import type { Step } from "./protocol";

/** Where everything is after some steps. */
interface Scene {
  places: Map<string, number[]>;
  depths: Map<number, [ready: number, unacked: number]>;
  states: Map<number, string>;
}

export function sceneAfter(steps: Step[], last: number): Scene {
  const scene: Scene = { places: new Map(), depths: new Map(), states: new Map() };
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
