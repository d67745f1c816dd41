import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import type { Timeline } from "../data";
import { formatNumber } from "../format";
import { translated } from "../words";
import { type Phrase, t } from "./language";
import type { Playback } from "./protocol";
import { sceneAfter } from "./scene";

/** What the two kinds of effect are called. One without a name is not shown. */
export type Trays = Partial<Record<"store" | "outside", Phrase>>;

interface Props {
  timeline: Timeline;
  playback: Playback;
  step: number;
  trays: Trays;
  /** Without it, the stage is only to be looked at. */
  onKill?: (worker: string, message: number) => void;
}

const fates = ["succeeded", "failed", "dropped", "lost"] as const;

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
export function Stage({ timeline, playback, step, trays, onKill }: Props): JSX.Element {
  const stage = useRef<HTMLDivElement>(null);
  useGlide(stage, playback, step);
  const { places, buried, depths, states } = sceneAfter(playback, step);
  const count = (place: string) => (places.get(place)?.length ?? 0) + (buried.get(place) ?? 0);
  const visits = useMemo(() => {
    const counts = new Map([["fate succeeded", 0]]);
    for (const [place, messages] of playback.opening.places) counts.set(place, messages.length);
    for (const { to } of playback.steps) counts.set(to, (counts.get(to) ?? 0) + 1);
    return counts;
  }, [playback]);
  const moved = playback.steps[step]?.message;

  const copies = new Map<string, number>();
  // A line shows its head, and a pile of results its top.
  const tokens = (place: string, most: number, latest = false) => {
    const messages = places.get(place) ?? [];
    const family = place === "store" || place === "outside" ? place : "message";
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
    const more = count(place) > most && (
      <span key="more" class="more">
        +{formatNumber(count(place) - most)}
      </span>
    );
    return (
      <div class="tokens" data-place={place}>
        {latest ? [more, ...drawn] : [...drawn, more]}
      </div>
    );
  };
  const tray = (place: string, label: Phrase | undefined) =>
    label &&
    visits.has(place) && (
      <div class={(visits.get(place) ?? 0) > 6 ? "box deep" : "box"} key={place}>
        <h4>
          {t(label)} <span>{formatNumber(count(place))}</span>
        </h4>
        {tokens(place, 12, true)}
      </div>
    );

  return (
    <div class="stage" ref={stage}>
      <div class="column">
        <h3>{t("Broker")}</h3>
        {timeline.queues.map(({ name }, queue) => {
          const [ready, unacked] = depths.get(queue) ?? [0, 0];
          return (
            <div class="box" key={queue}>
              <h4>
                {t("queue {0}", name)}{" "}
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
        <h3>{t("Workers and their slots")}</h3>
        {timeline.workers.map(({ name, slots }, worker) => {
          const state = states.get(worker) ?? "down";
          return (
            <div class={`box worker ${state === "down" ? "down" : ""}`} key={worker}>
              <button
                class="kill"
                disabled={state === "down" || !onKill}
                aria-label={t("Kill {0}", name)}
                title={t("Kill {0} at this moment", name)}
                onClick={() => {
                  onKill?.(name, 0);
                }}
              >
                <b>{name}</b> <span>{state ? translated(state) : onKill && `✕ ${t("kill")}`}</span>
              </button>
              <div class="holding" title={t("Delivered, but waiting for a slot")}>
                <span class="more">{t("held")}</span>
                {tokens(`buffer ${worker}`, 9)}
              </div>
              <div class="slots">
                {Array.from({ length: slots }, (_, slot) => {
                  const place = `slot ${worker} ${slot}`;
                  const message = places.get(place)?.[0];
                  const label = playback.has_children[worker]
                    ? t("Kill the child of {0} that runs message {1}", name, message ?? 0)
                    : t("Kill {0}, which runs message {1}", name, message ?? 0);
                  return (
                    <button
                      class="slot"
                      disabled={message === undefined || !onKill}
                      aria-label={message === undefined ? t("An idle slot of {0}", name) : label}
                      title={message === undefined ? t("An idle slot of {0}", name) : label}
                      onClick={() => {
                        onKill?.(name, playback.has_children[worker] ? (message ?? 0) : 0);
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
        <h3>{t("Results")}</h3>
        {fates.map((fate) => tray(`fate ${fate}`, fate))}
        {tray("store", trays.store)}
        {tray("outside", trays.outside)}
      </div>
    </div>
  );
}
