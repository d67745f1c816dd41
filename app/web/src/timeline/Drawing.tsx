import type { JSX } from "preact";
import { useId } from "preact/hooks";

import type { Depth, ItemKind } from "../data";
import { formatNumber } from "../format";
import { isSpan, kinds, looks } from "./kinds";
import type { Band, Item, Layout, QueueBand, WorkerBand } from "./layout";
import { detailedParts, type Frame, ticksOf } from "./view";

interface Props {
  layout: Layout;
  frame: Frame;
}

/** A span's rectangle, with a hairline to its neighbours where there is room for one. */
export function boxOf(item: Item, frame: Frame): string {
  const x = frame.x(item.from);
  const width = frame.x(item.to) - x;
  const gap = looks[item.kind].place === "buffer" && item.height > 3 ? 1.5 : 0;
  const drawn =
    width > 3 ? width - (gap > 0 ? 2 : 1) : Math.max(width, looks[item.kind].place === "slot" ? 0.6 : 0);
  return `M${x},${item.y.toFixed(1)}h${drawn.toFixed(1)}v${(item.height - gap).toFixed(1)}H${x}z`;
}

function glyphOf(item: Item, frame: Frame): string {
  const { place, glyph = "" } = looks[item.kind];
  const x = frame.x(item.to);
  if (place === "signal") return `M${x},${item.y}v${item.height}M${x},${item.y}${glyph}`;
  return `M${x},${item.y + item.height / 2}${glyph}`;
}

/** Leaves out the items that come too close to an earlier one in their lane. */
function spaced(items: Item[], frame: Frame, pixels: number): Item[] {
  const last = new Map<number, number>();
  return items.filter((item) => {
    if (Math.abs(item.to - (last.get(item.y) ?? -Infinity)) < pixels * frame.grain) return false;
    last.set(item.y, item.to);
    return true;
  });
}

function labelOf(item: Item, frame: Frame): JSX.Element | undefined {
  const { place, label, glyph } = looks[item.kind];
  if (place === "signal") {
    const side = frame.x(item.to) > frame.right - 36 ? -1 : 1;
    return (
      <text
        class={`signal-name ${item.kind}`}
        x={frame.x(item.to) + 6 * side}
        y={item.y + 2}
        text-anchor={side > 0 ? "start" : "end"}
      >
        {label}
      </text>
    );
  }
  if ((place !== "slot" && place !== "buffer") || item.kind === "blocked" || item.height < 10)
    return undefined;
  const from = Math.max(frame.x(item.clear[0]) + (item.redelivered ? 11 : 0), frame.left);
  const to = Math.min(frame.x(item.clear[1]), frame.right) - (glyph ? 6 : 0);
  const text = String(item.message);
  if (to - from < text.length * 6 + 2) return undefined;
  return (
    <text
      class={`number in-${place}`}
      x={(from + to - 1) / 2}
      y={item.y + item.height / 2 + (place === "slot" ? 3.5 : 2.4)}
    >
      {text}
    </text>
  );
}

/** All items of one kind are one path, so that thousands cost no more elements than ten. */
function Items({ items, frame, roomy }: { items: Item[]; frame: Frame; roomy: boolean }): JSX.Element {
  const byKind = new Map<ItemKind, Item[]>(kinds.map((kind) => [kind, []]));
  for (const item of items) byKind.get(item.kind)?.push(item);
  const spans: JSX.Element[] = [];
  const glyphs: JSX.Element[] = [];
  // A kind of signal is named where it is rare enough, and a KILL before any other.
  const signals = items.filter(
    ({ kind }) => looks[kind].place === "signal" && (byKind.get(kind)?.length ?? 0) <= 30,
  );
  const kills = signals.filter(({ kind }) => kind === "kill");
  const isClear = (item: Item) =>
    item.kind === "kill" ||
    kills.every(({ y, to }) => y !== item.y || Math.abs(to - item.to) > 40 * frame.grain);
  const labelled = spaced(signals.filter(isClear), frame, 40);
  for (const [kind, all] of byKind) {
    if (all.length === 0) continue;
    const { glyph, routine } = looks[kind];
    if (isSpan(kind)) {
      spans.push(
        <path key={kind} class={`span ${kind}`} d={all.map((item) => boxOf(item, frame)).join("")} />,
      );
      labelled.push(...all.filter((item) => item.to - item.from > 8 * frame.grain));
    }
    if (!glyph) continue;
    const isSignal = looks[kind].place === "signal";
    let apart = spaced(all, frame, isSignal ? 3 : routine ? 7 : 12);
    const dense = !isSignal && apart.length < all.length * 0.6;
    if (routine && (dense || !roomy)) continue;
    // A wall of glyphs would hide the bars.
    if (dense) apart = spaced(all, frame, 44);
    glyphs.push(
      <path key={kind} class={`glyph ${kind}`} d={apart.map((item) => glyphOf(item, frame)).join("")} />,
    );
  }
  return (
    <>
      <g>{spans}</g>
      <g>{labelled.map((item) => labelOf(item, frame))}</g>
      <g>{glyphs}</g>
    </>
  );
}

type Steps = [time: number, value: number][];

/** A step line; as an area, closed along the foot of its band. */
function stepPath(
  steps: Steps,
  until: number,
  band: Band,
  most: number,
  frame: Frame,
  area: boolean,
): string {
  const foot = band.y + band.height;
  let path = `M${frame.x(0)},${foot}`;
  for (const [time, value] of steps) {
    path += `H${frame.x(time)}V${(foot - Math.min(value / most, 1) * band.height).toFixed(1)}`;
  }
  return `${path}H${frame.x(until)}${area ? `V${foot}z` : ""}`;
}

function binned(means: number[], end: number): Steps {
  return means.map((mean, bin) => [(bin * end) / means.length, mean]);
}

/** The depths in view, with at most one in each half of a pixel. */
function visibleDepths(depths: Depth[], frame: Frame): Depth[] {
  let drawn = -Infinity;
  return depths.filter(([time], index) => {
    const next = depths[index + 1]?.[0] ?? Infinity;
    if (next < frame.from || time > frame.to || next === time) return false;
    const brief = frame.grain / 2;
    const isSpike = (depths[index + 2]?.[0] ?? Infinity) - next >= brief;
    if (next - time < brief && (isSpike || time - drawn < brief)) return false;
    drawn = time;
    return true;
  });
}

function Levels(props: Props & { band: QueueBand; ready: Steps; unacked: Steps }): JSX.Element {
  const { layout, frame, band, ready, unacked } = props;
  const path = (steps: Steps, area: boolean) =>
    stepPath(steps, layout.timeline.end, band, layout.mostInQueue, frame, area);
  return (
    <>
      <path class="ready-area" d={path(ready, true)} />
      <path class="ready" d={path(ready, false)} />
      <path class="unacked" d={path(unacked, false)} />
    </>
  );
}

/** The mean number that a worker holds, hanging from its slots as the rows of held messages do. */
function MeanHeld({ layout, frame, band }: Props & { band: WorkerBand }): JSX.Element {
  const { end } = layout.timeline;
  const hanging = { y: band.buffer.y + band.buffer.height, height: -band.buffer.height };
  return (
    <path
      class="span held"
      d={stepPath(binned(band.lanes.held, end), end, hanging, band.rows || 1, frame, true)}
    />
  );
}

/** A long run outside its windows: how full the slots and buffers were on average, and the queues at most. */
function Overview(props: Props): JSX.Element {
  const { layout, frame } = props;
  const { end } = layout.timeline;
  return (
    <>
      {layout.workers.map((band) => (
        <>
          <path
            class="mean-busy"
            d={stepPath(binned(band.lanes.busy, end), end, band.slots, band.lanes.concurrency, frame, true)}
          />
          {!band.lanes.crowded && <MeanHeld {...props} band={band} />}
        </>
      ))}
      {layout.queues.map((band) => (
        <Levels
          {...props}
          band={band}
          ready={binned(band.lane.ready, end)}
          unacked={binned(band.lane.unacked, end)}
        />
      ))}
    </>
  );
}

function Lineage({ layout, frame }: Props): JSX.Element {
  const inView = layout.lineage.filter(
    ({ parent, child }) => child.from >= frame.from && parent.to <= frame.to,
  );
  const arrows = inView.map(({ parent, child }) => {
    const from = Math.max(frame.x(Math.min(parent.to, child.from)) - 14, frame.x(parent.from));
    const to = frame.x(child.from);
    // Within one lane it arches over the gap, where a straight one would be lost in the bars.
    if (parent.y === child.y) {
      const onto = Math.min(to + 14, frame.x(child.to));
      return `M${from},${child.y}C${from},${child.y - 11} ${onto},${child.y - 11} ${onto},${child.y}m-3.5,-3l3.5,3l2,-4`;
    }
    const [top, y] = [parent.y + parent.height / 2, child.y + child.height / 2];
    return `M${from + 10},${top}C${from + 22},${top} ${to - 14},${y} ${to},${y}m-4,-3l4,3l-4,3`;
  });
  // More would hide the bars.
  return <path class="lineage" d={arrows.length <= 150 ? arrows.join("") : ""} />;
}

function Name({ name, y }: { name: string; y: number }): JSX.Element {
  return (
    <text class="name" x={4} y={y}>
      {name}
    </text>
  );
}

/** The lanes with their names, and the time axis. */
export function Backdrop({ layout, frame }: Props): JSX.Element {
  const { left, right } = frame;
  const { slotHeight, bottom, mostInQueue, headed } = layout;
  const side = (text: string, y: number) => (
    <text class="side" x={left - 5} y={y}>
      {text}
    </text>
  );
  return (
    <>
      {layout.workers.map(({ lanes, y, height, buffer, rows }) => (
        <>
          <rect class="lane" x={0} y={y} width={right} height={height} rx={4} />
          {lanes.slots > 1 &&
            slotHeight > 10 &&
            Array.from({ length: lanes.slots }, (_, slot) =>
              side(String(slot + 1), y + (slot + 0.5) * slotHeight + 3.5),
            )}
          {buffer.height >= 9 && side("held", buffer.y + 8.5)}
          {buffer.height >= 24 && rows > 12 && side(formatNumber(rows), buffer.y + buffer.height)}
        </>
      ))}
      {layout.queues.map(({ y, height }) => (
        <>
          {side(formatNumber(Math.ceil(mostInQueue)), y + 4)}
          {side("0", y + height + 2)}
          <path class="grid" d={`M${left},${y}H${right}M${left},${y + height}H${right}`} />
        </>
      ))}
      {ticksOf(frame, right - left).map(({ time, label }) => (
        <>
          <path class="grid" d={`M${frame.x(time)},10V${bottom + 3}`} />
          <text class="tick" x={Math.min(frame.x(time), right + 14 - label.length * 3.1)} y={bottom + 16}>
            {label}
          </text>
        </>
      ))}
      {layout.workers.map(({ lanes, y }) => (
        <Name name={lanes.name} y={headed.workers ? y - 3 : y + Math.max(slotHeight, 12) / 2 + 4} />
      ))}
      {layout.queues.map(({ lane, y, height }) => (
        <Name name={lane.name} y={headed.queues ? y - 7 : y + height / 2 + 4} />
      ))}
    </>
  );
}

/** What happened in the run. */
export function Drawing(props: Props): JSX.Element {
  const { layout, frame } = props;
  const { timeline } = layout;
  const id = useId();
  const height = layout.bottom + 4;
  const strip = (from: number, to: number, slack = 0) =>
    `M${Math.max(frame.x(from), frame.left - slack)},0H${Math.min(frame.x(to), frame.right + slack)}v${height}H${Math.max(frame.x(from), frame.left - slack)}z`;
  const inView = ({ from, to }: { from: number; to: number }) => to >= frame.from && from <= frame.to;
  const parts = detailedParts(timeline, frame).filter(inView);
  const visible = layout.items.filter(inView);
  const isLandmark = (item: Item) => ["worker", "signal"].includes(looks[item.kind].place);
  const slack = frame.from === 0 ? 5 : 0;
  return (
    <>
      <clipPath id={`${id}all`}>
        <path d={strip(-Infinity, Infinity)} />
      </clipPath>
      <clipPath id={`${id}parts`}>
        <path d={parts.map(({ from, to }) => strip(from, to, slack)).join("")} />
      </clipPath>
      <clipPath id={`${id}rest`}>
        <path clip-rule="evenodd" d={[frame, ...parts].map(({ from, to }) => strip(from, to)).join("")} />
      </clipPath>
      {timeline.windows.length > 0 && (
        <g clip-path={`url(#${id}rest)`}>
          <Overview {...props} />
        </g>
      )}
      <g clip-path={`url(#${id}all)`}>
        {layout.workers.map((band) => band.lanes.crowded && <MeanHeld {...props} band={band} />)}
        <Items items={visible.filter(isLandmark)} frame={frame} roomy />
        {timeline.windows.map(({ from, to }) => (
          <path class="window" d={`M${frame.x(from)},5H${Math.max(frame.x(to), frame.x(from) + 4)}`} />
        ))}
      </g>
      {parts.length > 0 && (
        <g clip-path={`url(#${id}parts)`}>
          {layout.queues.map((band) => {
            const depths = visibleDepths(band.lane.depths, frame);
            const column = (index: 1 | 2): Steps => depths.map((depth) => [depth[0], depth[index]]);
            return <Levels {...props} band={band} ready={column(1)} unacked={column(2)} />;
          })}
          <Items
            items={visible.filter((item) => !isLandmark(item))}
            frame={frame}
            roomy={layout.slotHeight > 10}
          />
          <Lineage {...props} />
        </g>
      )}
    </>
  );
}
