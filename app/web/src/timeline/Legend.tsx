import type { ComponentChildren, JSX } from "preact";

import type { Timeline } from "../data";
import { translated } from "../words";
import { isSpan, kinds, looks } from "./kinds";
import type { Layout } from "./layout";

/** The fills that the style sheet refers to; once on a page. */
export function Patterns(): JSX.Element {
  const pattern = (name: string, size: number, turn: number, path: string) => (
    <pattern
      id={`${name}-fill`}
      width={size}
      height={size}
      patternUnits="userSpaceOnUse"
      patternTransform={`rotate(${turn})`}
    >
      <rect width={size} height={size} />
      <path d={path} />
    </pattern>
  );
  return (
    <svg class="patterns" aria-hidden="true">
      {pattern("held", 4, 45, "M2,0v4")}
      {pattern("deferred", 4, 0, "M1.4,2h1.2")}
      {pattern("blocked", 4, 0, "M2,0v4")}
      {pattern("running", 6, -45, "M3,0v6")}
      {pattern("down", 7, 45, "M3.5,0v7M0,3.5h7")}
      {pattern("frozen", 5, 90, "M2.5,0v5")}
      {pattern("draining", 9, -45, "M4.5,0v9")}
      {pattern("disconnected", 6, 45, "M2.2,3h1.6")}
    </svg>
  );
}

export function Key({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    <li>
      <svg width={26} height={16} aria-hidden="true">
        {children}
      </svg>
      {label}
    </li>
  );
}

/** Explains the kinds that occur, and no others. */
export function Legend({ layouts }: { layouts: Layout[] }): JSX.Element {
  const present = new Set(layouts.flatMap(({ items }) => items.map((item) => item.kind)));
  if (layouts.some(({ workers }) => workers.some(({ lanes }) => lanes.held.some((mean) => mean > 0.05))))
    present.add("held");
  const some = (has: (timeline: Timeline) => unknown[]) =>
    layouts.some(({ timeline }) => has(timeline).length > 0);
  const order = kinds.filter((kind) => present.has(kind));
  const last = (kind: (typeof kinds)[number]) => Number(["worker", "signal"].includes(looks[kind].place));
  return (
    <ul class="legend" aria-label="Legend">
      {order
        .sort((left, right) => last(left) - last(right))
        .map((kind) => {
          const { label, glyph, place } = looks[kind];
          const anchor =
            place === "signal"
              ? "17,16V4"
              : isSpan(kind)
                ? "18,8"
                : place === "top"
                  ? "17,11"
                  : place === "middle"
                    ? "12,8"
                    : "17,8";
          return (
            <Key key={kind} label={translated(label)}>
              {isSpan(kind) && <path class={`span ${kind}`} d={`M1,2h${glyph ? 17 : 24}v12H1z`} />}
              {glyph && <path class={`glyph ${kind}`} d={`M${anchor}${glyph}`} />}
            </Key>
          );
        })}
      {layouts.some(({ lineage }) => lineage.length > 0) && (
        <Key label={translated("published")}>
          <path class="lineage" d="M2,3C14,3 10,12 24,12m-4,-3l4,3l-4,3" />
        </Key>
      )}
      {some((timeline) => timeline.windows) && (
        <Key label={translated("mean share of slots busy")}>
          <path class="mean-busy" d="M1,14V7h8V3h8v3h8v8z" />
        </Key>
      )}
      {some((timeline) => timeline.queues) && (
        <>
          <Key label="Ready">
            <path class="ready-area" d="M1,14V4h12v5h12v5z" />
            <path class="ready" d="M1,4h12v5h12" />
          </Key>
          <Key label="Unacked">
            <path class="unacked" d="M1,8h24" />
          </Key>
        </>
      )}
    </ul>
  );
}
