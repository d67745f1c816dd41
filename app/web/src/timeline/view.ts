import { scaleLinear, scaleUtc } from "d3-scale";

import type { Timeline } from "../data";
import { clamp, formatTime } from "../format";

/** The stretch of time that is on show. */
export interface View {
  from: number;
  to: number;
}

/** A view laid across a panel's pixels. */
export interface Frame extends View {
  left: number;
  right: number;
  x: (time: number) => number;
  timeAt: (x: number) => number;
  /** The time that one pixel stands for. */
  grain: number;
}

export function frameOf(view: View, width: number): Frame {
  const left = width < 480 ? 54 : 68;
  const right = width - 14;
  const grain = (view.to - view.from) / (right - left);
  return {
    ...view,
    left,
    right,
    grain,
    // Far-off ends are pulled in, since paths lose precision with huge coordinates.
    x: (time) => Math.round(clamp(left + (time - view.from) / grain, -20, width + 20) * 10) / 10,
    timeAt: (x) => view.from + (x - left) * grain,
  };
}

/** The nearest view that lies within the run. */
export function confine({ from, to }: View, end: number): View {
  const length = clamp(to - from, Math.min(2e-5, end), end);
  const start = clamp(from, 0, end - length);
  return { from: start, to: start + length };
}

export function zoom(view: View, factor: number, around = (view.from + view.to) / 2): View {
  return { from: around - (around - view.from) / factor, to: around + (view.to - around) / factor };
}

export function pan(view: View, share: number): View {
  const shift = (view.to - view.from) * share;
  return { from: view.from + shift, to: view.to + shift };
}

/** Round times with their labels: decimal up to minutes, then as a clock has them. */
export function ticksOf({ from, to }: View, pixels: number): { time: number; label: string }[] {
  // With fewer than three, a clock's steps can leave only the one at zero.
  const count = Math.max(3, Math.floor(pixels / (to > 120 ? 110 : 80)));
  const step = (to - from) / count;
  const times =
    step < 10
      ? scaleLinear([from, to], [0, 1]).ticks(count)
      : step > 43200
        ? scaleLinear([from / 86400, to / 86400], [0, 1])
            .ticks(count)
            .map((days) => days * 86400)
        : scaleUtc([from * 1000, to * 1000], [0, 1])
            .ticks(count)
            .map((date) => date.getTime() / 1000);
  return times.map((time) => ({ time, label: formatTime(time, step / 10) }));
}

/** The stretches that are drawn item by item: all, or those windows that are wide enough to read. */
export function detailedParts(timeline: Timeline, frame: Frame): View[] {
  if (timeline.windows.length === 0) return [{ from: -Infinity, to: Infinity }];
  return timeline.windows.filter(({ from, to }) => to - from > (frame.to - frame.from) / 4);
}
