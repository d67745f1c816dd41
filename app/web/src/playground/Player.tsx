import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import { Choice } from "../Choice";
import type { Timeline } from "../data";
import { clamp, formatTime } from "../format";
import { Timelines } from "../timeline/Timelines";
import { ask } from "./engine";
import { type Phrase, t } from "./language";
import type { Kill, Outcome } from "./protocol";
import { Stage, type Trays } from "./Stage";
import type { Position } from "./state";
import { usePlace } from "./usePlace";

interface Props {
  outcome: Outcome;
  position: Position | undefined;
  trays: Trays;
  /** The timelines show at least this much, so that a run that has become shorter looks shorter. */
  span: number;
  onMove: (position: Position, stage?: string) => void;
  onKill: (kill: Kill) => void;
}

const speeds = [0.25, 1, 4];

/** Where a run opens: early in a short one, and in a long one where the queues hold most. */
function openingTime({ end, focus, queues, windows }: Timeline, executions: number): number {
  // Finding a moment takes longer than the run itself, so a huge one waits to be asked.
  if (executions > 1e6) return 0;
  if (windows.length === 0 || focus < end) return Math.min(end, focus) / 8;
  const depths = (queues[0]?.ready ?? []).map((_, bin) =>
    queues.reduce((sum, { ready, unacked }) => sum + (ready[bin] ?? 0) + (unacked[bin] ?? 0), 0),
  );
  return (end * Math.max(depths.indexOf(Math.max(...depths)), 0)) / Math.max(depths.length, 1);
}

/** The stage and the timelines, with one clock for both. */
export function Player({ outcome, position, trays, span, onMove, onKill }: Props): JSX.Element {
  const { setup, cell, cells, panel, timelines } = outcome;
  const timeline = timelines.panels[panel]?.timeline;
  const end = Math.max(timeline?.end ?? 0, 1e-6);
  const opening = useMemo(
    () => (timeline ? openingTime(timeline, cell.metrics.executions ?? 0) : 0),
    [outcome],
  );
  const time = clamp(position?.time ?? opening, 0, end);
  const { playback, step, exact, atEdge, problem } = usePlace(outcome, { time, step: position?.step });
  const { steps, skipped } = playback;
  const seeking = atEdge && !exact;

  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const latest = useRef({ time, onMove, onKill });
  latest.current = { time, onMove, onKill };

  // Steps that take an ordinary length of time play in real time, and others as if they had that length.
  const whole = playback.complete && skipped === 0;
  const length = Math.min(
    whole ? end : (steps.at(-1)?.time ?? 0) - (steps[0]?.time ?? 0),
    timeline?.focus ?? end,
  );
  const rate = ((speeds[speed] ?? 1) * Math.max(length, 1e-6)) / clamp(length, 6, 30);
  useEffect(() => {
    if (!playing || atEdge) return;
    let before = performance.now();
    let request = requestAnimationFrame(function advance() {
      const now = performance.now();
      const next = Math.min(latest.current.time + (Math.min(now - before, 100) / 1000) * rate, end);
      before = now;
      latest.current.onMove({ time: next });
      if (next < end) request = requestAnimationFrame(advance);
      else setPlaying(false);
    });
    return () => {
      cancelAnimationFrame(request);
    };
  }, [playing, atEdge, rate, end]);

  const stepTo = (wanted: number) => {
    const next = clamp(wanted, skipped > 0 ? 0 : -1, steps.length - 1);
    setPlaying(false);
    if (!seeking) onMove({ time: steps[next]?.time ?? 0, step: skipped + next });
  };

  const stage = useMemo(() => {
    // On a step, the kill comes before whatever follows it, also within one instant.
    const kill = (worker: string, message: number) => {
      const now = latest.current.time;
      const shown = steps[step];
      const when = shown?.time === now ? { time: shown.after, point: shown.pause } : { time: now };
      latest.current.onKill({ worker, message, replication: cell.replication, ...when });
    };
    return (
      timeline && (
        <Stage
          timeline={timeline}
          playback={playback}
          step={step}
          trays={trays}
          onKill={seeking ? undefined : kill}
        />
      )
    );
  }, [outcome, playback, step, seeking]);

  const button = (label: Phrase, icon: string, onClick: () => void) => (
    <button aria-label={t(label)} title={t(label)} onClick={onClick}>
      <svg width={14} height={14} aria-hidden="true">
        <path d={icon} fill="currentColor" />
      </svg>
    </button>
  );
  return (
    <>
      <section class="card" aria-label={t("Playback")}>
        <div class="transport">
          <div class="buttons">
            {button("Back to the start", "M2,2h2v10H2zM12,2v10L5,7z", () => {
              setPlaying(false);
              onMove({ time: 0, step: -1 });
            })}
            {button("Step back", "M9,2l1.5,1.5L7,7l3.5,3.5L9,12L4,7z", () => {
              stepTo(step - 1);
            })}
            <span class="play">
              {button(
                playing ? "Pause" : "Play",
                playing ? "M3,2h3v10H3zM8,2h3v10H8z" : "M3,1.5v11L12.5,7z",
                () => {
                  if (time >= end) onMove({ time: 0 });
                  setPlaying(!playing);
                },
              )}
            </span>
            {button("Step forward", "M5,2L3.5,3.5L7,7l-3.5,3.5L5,12l5,-5z", () => {
              stepTo(step + 1);
            })}
          </div>
          <input
            type="range"
            aria-label={t("Time")}
            aria-valuetext={formatTime(time, 1e-3)}
            max={200}
            value={Math.round((time / end) * 200)}
            onInput={(event) => {
              onMove({ time: (event.currentTarget.valueAsNumber / 200) * end });
            }}
          />
          <time>{formatTime(time, time < 0.01 ? 1e-5 : 1e-3)}</time>
          <Choice
            label={t("Speed")}
            options={[t("slow"), t("normal"), t("fast")]}
            chosen={speed}
            onChoose={setSpeed}
          />
        </div>
        <p class="caption" aria-live={playing ? "off" : "polite"}>
          {problem?.cause ??
            (seeking ? t("Finding this moment…") : (steps[step]?.text ?? t("Nothing has happened yet.")))}
        </p>
        <div class={seeking ? "seeking" : undefined}>{stage}</div>
        <p class="hint">{t("Click a worker, or a busy slot, to kill it at this moment.")}</p>
      </section>
      <section class="card" aria-label={t("Timeline")}>
        <Timelines
          block={timelines}
          span={span}
          tell={async (wanted, message) => {
            const { index, replication } = cells[wanted] ?? cell;
            return (await ask("story", { setup, cell: index, replication, message })).answer ?? undefined;
          }}
          playhead={{ panel, time }}
          onSeek={(wanted, moment) => {
            onMove({ time: moment }, cells[wanted]?.key);
          }}
        />
      </section>
    </>
  );
}
