import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import { Choice } from "../Choice";
import type { Story } from "../data";
import { clamp, formatTime } from "../format";
import { Timelines } from "../timeline/Timelines";
import type { Kill, Outcome } from "./protocol";
import { Stage } from "./Stage";
import type { Position } from "./state";

interface Props {
  outcome: Outcome;
  position: Position | undefined;
  onMove: (position: Position, panel?: number) => void;
  onKill: (kill: Kill) => void;
  tell: (panel: number, message: number) => Promise<Story | undefined>;
}

const speeds = [0.25, 1, 4];

/** The stage and the timelines, with one clock for both. */
export function Player({ outcome, position, onMove, onKill, tell }: Props): JSX.Element {
  const { playback, panel, timelines } = outcome;
  const { steps } = playback;
  const timeline = timelines.panels[panel]?.timeline;
  const end = Math.max((playback.complete ? timeline?.end : steps.at(-1)?.time) ?? 0, 1e-6);
  const time = clamp(position?.time ?? Math.min(end, timeline?.focus ?? 0) / 8, 0, end);
  const stated = position?.step;
  const step =
    stated !== undefined && (steps[stated]?.time ?? 0) === time && stated < steps.length
      ? stated
      : steps.findLastIndex((candidate) => candidate.time <= time);

  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const latest = useRef({ time, onMove, onKill });
  latest.current = { time, onMove, onKill };

  // Runs of ordinary length play in real time, and others as if they had that length.
  const length = Math.min(end, timeline?.focus ?? end);
  const rate = ((speeds[speed] ?? 1) * length) / clamp(length, 6, 30);
  useEffect(() => {
    if (!playing) return;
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
  }, [playing, rate, end]);

  const stepTo = (wanted: number) => {
    const next = clamp(wanted, -1, steps.length - 1);
    setPlaying(false);
    onMove({ time: steps[next]?.time ?? 0, step: next });
  };

  const stage = useMemo(() => {
    const kill = (worker: string, message: number) => {
      // A microsecond later, so that what is on show has happened.
      latest.current.onKill({ worker, message, time: Math.round(latest.current.time * 1e6 + 1) / 1e6 });
    };
    return timeline && <Stage timeline={timeline} playback={playback} step={step} onKill={kill} />;
  }, [outcome, step]);

  const button = (label: string, icon: string, onClick: () => void) => (
    <button aria-label={label} title={label} onClick={onClick}>
      <svg width={14} height={14} aria-hidden="true">
        <path d={icon} fill="currentColor" />
      </svg>
    </button>
  );
  return (
    <>
      <section class="card" aria-label="Playback">
        <div class="transport">
          <div class="buttons">
            {button("Back to the start", "M2,2h2v10H2zM12,2v10L5,7z", () => {
              stepTo(-1);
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
            aria-label="Time"
            aria-valuetext={formatTime(time, 1e-3)}
            max={200}
            value={Math.round((time / end) * 200)}
            onInput={(event) => {
              onMove({ time: (event.currentTarget.valueAsNumber / 200) * end });
            }}
          />
          <time>{formatTime(time, time < 0.01 ? 1e-5 : 1e-3)}</time>
          <Choice label="Speed" options={["slow", "normal", "fast"]} chosen={speed} onChoose={setSpeed} />
        </div>
        <p class="caption" aria-live={playing ? "off" : "polite"}>
          {steps[step]?.text ?? "Nothing has happened yet."}
        </p>
        {stage}
        <p class="hint">
          Click a worker, or a busy slot, to kill it at this moment.
          {!playback.complete && ` Only the first ${formatTime(end)} of this long run can be played.`}
        </p>
      </section>
      <section class="card" aria-label="Timeline">
        <Timelines
          block={timelines}
          tell={tell}
          playhead={{ panel, time }}
          onSeek={(wanted, moment) => {
            onMove({ time: moment }, wanted);
          }}
        />
      </section>
    </>
  );
}
