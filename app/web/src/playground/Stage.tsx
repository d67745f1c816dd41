import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import type { Timeline } from "../data";
import { formatNumber } from "../format";
import type { Playback } from "./protocol";
import { sceneAfter } from "./scene";

interface Props {
  timeline: Timeline;
  playback: Playback;
  step: number;
  onKill: (worker: string, message: number) => void;
}

const fates = ["succeeded", "failed", "dropped", "lost"];

/** Lets each token glide from where its message was last seen. A new run starts with no memory. */
function useGlide(stage: RefObject<HTMLElement | null>, playback: Playback, step: number): void {
  const seen = useMemo(() => new Map<string, { x: number; y: number }>(), [playback]);
  useLayoutEffect(() => {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const tokens = [...(stage.current?.querySelectorAll<HTMLElement>("[data-token]") ?? [])];
    const places = tokens.map((token) => ({ token, x: token.offsetLeft, y: token.offsetTop }));
    for (const { token, x, y } of places) {
      const before = seen.get(token.dataset.token ?? "");
      seen.set(token.dataset.token ?? "", { x, y });
      if (!before || (before.x === x && before.y === y)) continue;
      token.animate(
        { translate: [`${before.x - x}px ${before.y - y}px`, "0 0"] },
        { duration: 280, easing: "ease-out" },
      );
    }
  }, [seen, step]);
}

/** The broker, the workers and the results at one step, with every message where it is. */
export function Stage({ timeline, playback, step, onKill }: Props): JSX.Element {
  const stage = useRef<HTMLDivElement>(null);
  useGlide(stage, playback, step);
  const { places, depths, states } = sceneAfter(playback.steps, step);
  const used = useMemo(() => new Set(playback.steps.map(({ to }) => to)), [playback]);
  const moved = playback.steps[step]?.message;

  const copies = new Map<string, number>();
  // A line shows its head, and a pile of results its top.
  const tokens = (place: string, most: number, latest = false) => {
    const messages = places.get(place) ?? [];
    const family = place === "store" ? "effect" : "message";
    const drawn = (latest ? messages.slice(-most) : messages.slice(0, most)).map((message) => {
      const copy = copies.get(`${family} ${message}`) ?? 0;
      copies.set(`${family} ${message}`, copy + 1);
      const name = `${family} ${message} ${copy}`;
      const again = messages.indexOf(message) < messages.lastIndexOf(message);
      const looks = [place.replace(/ \d.*/, ""), message === moved && "moved", again && "again"];
      return (
        <span key={name} data-token={name} class={["token", ...looks].filter(Boolean).join(" ")}>
          {message}
        </span>
      );
    });
    const more = messages.length > most && (
      <span key="more" class="more">
        +{formatNumber(messages.length - most)}
      </span>
    );
    return (
      <div class="tokens" data-place={place}>
        {latest ? [more, ...drawn] : [...drawn, more]}
      </div>
    );
  };
  const tray = (place: string, label: string) =>
    used.has(place) && (
      <div
        class={playback.steps.filter(({ to }) => to === place).length > 6 ? "box deep" : "box"}
        key={place}
      >
        <h4>
          {label} <span>{places.get(place)?.length ?? 0}</span>
        </h4>
        {tokens(place, 12, true)}
      </div>
    );

  return (
    <div class="stage" ref={stage}>
      <div class="column">
        <h3>Broker</h3>
        {timeline.queues.map(({ name }, queue) => {
          const [ready, unacked] = depths.get(queue) ?? [0, 0];
          return (
            <div class="box" key={queue}>
              <h4>
                {name}{" "}
                <span>
                  Ready {ready} · Unacked {unacked}
                </span>
              </h4>
              {tokens(`queue ${queue}`, 30)}
            </div>
          );
        })}
        {tray("delay", "delayed")}
      </div>
      <div class="column">
        <h3>Workers and their slots</h3>
        {timeline.workers.map(({ name, slots }, worker) => {
          const state = states.get(worker) ?? "down";
          return (
            <div class={`box worker ${state === "down" ? "down" : ""}`} key={worker}>
              <button
                class="kill"
                disabled={state === "down"}
                aria-label={`Kill ${name}`}
                title={`Kill ${name} at this moment`}
                onClick={() => {
                  onKill(name, 0);
                }}
              >
                <b>{name}</b> <span>{state || "✕ kill"}</span>
              </button>
              <div class="holding" title="Delivered, but waiting for a slot">
                <span class="more">held</span>
                {tokens(`buffer ${worker}`, 9)}
              </div>
              <div class="slots">
                {Array.from({ length: slots }, (_, slot) => {
                  const place = `slot ${worker} ${slot}`;
                  const message = places.get(place)?.[0];
                  const label = playback.has_children[worker]
                    ? `Kill the child of ${name} that runs message ${message ?? 0}`
                    : `Kill ${name}, which runs message ${message ?? 0}`;
                  return (
                    <button
                      class="slot"
                      disabled={message === undefined}
                      aria-label={message === undefined ? `An idle slot of ${name}` : label}
                      title={message === undefined ? "An idle slot" : label}
                      onClick={() => {
                        onKill(name, playback.has_children[worker] ? (message ?? 0) : 0);
                      }}
                    >
                      {tokens(place, 1)}
                    </button>
                  );
                })}
              </div>
            </div>
          );
        })}
      </div>
      <div class="column">
        <h3>Results</h3>
        {fates.map((fate) => tray(`fate ${fate}`, fate))}
        {tray("store", "effects in the store")}
      </div>
    </div>
  );
}
