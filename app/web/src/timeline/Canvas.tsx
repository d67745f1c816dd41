import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";

import { clamp } from "../format";
import { useWidth } from "../useWidth";
import { Backdrop, boxOf, Drawing } from "./Drawing";
import { isSpan, looks } from "./kinds";
import type { Layout } from "./layout";
import { pointAt } from "./pointing";
import { type Frame, frameOf, pan, type View, zoom } from "./view";

interface Props {
  name: string;
  layout: Layout;
  view: View;
  onView: (view: View | undefined) => void;
  hovered: number;
  onHover: (message: number) => void;
  chosen: number;
  onChoose: (message: number) => void;
  now?: number;
  onSeek?: (time: number) => void;
}

/** Outlines every span of a message, and joins them where it moves between lanes. */
function Trail({ message, layout, frame }: { message: number; layout: Layout; frame: Frame }): JSX.Element {
  const spans = layout.items.filter(
    (item) => item.message === message && isSpan(item.kind) && looks[item.kind].place !== "worker",
  );
  const cut = { ...frame, x: (time: number) => clamp(frame.x(time), frame.left, frame.right) };
  const inView = (from: number, to: number) => to >= frame.from && from <= frame.to;
  const links = spans.map((span, index) => {
    const next = spans[index + 1];
    if (!next || next.from < span.to || !inView(span.to, next.from)) return "";
    return `M${cut.x(span.to)},${span.y + span.height / 2}L${cut.x(next.from)},${next.y + next.height / 2}`;
  });
  const boxes = spans.filter((span) => inView(span.from, span.to)).map((span) => boxOf(span, cut));
  return (
    <>
      <path class="link" d={links.join("")} />
      <path class="outline" d={boxes.join("")} />
    </>
  );
}

/** One timeline, with its answers to the pointer and the keyboard. */
export function Canvas(props: Props): JSX.Element {
  const { layout, view, onView, hovered, onHover, chosen, onChoose, now } = props;
  const holder = useRef<HTMLDivElement>(null);
  const width = useWidth(holder);
  const frame = useMemo(() => frameOf(view, width), [view.from, view.to, width]);
  const backdrop = useMemo(() => <Backdrop layout={layout} frame={frame} />, [layout, frame]);
  const drawing = useMemo(() => <Drawing layout={layout} frame={frame} />, [layout, frame]);
  const [pointer, setPointer] = useState<{ x: number; y: number; lines: string[] }>();
  const [pressedAt, setPressedAt] = useState<number>();
  const dragged = pointer && pressedAt !== undefined && Math.abs(pointer.x - pressedAt) > 5;

  const locate = (event: MouseEvent) => {
    const box = holder.current?.getBoundingClientRect();
    return { x: event.clientX - (box?.left ?? 0), y: event.clientY - (box?.top ?? 0) };
  };

  const move = (event: PointerEvent) => {
    const { x, y } = locate(event);
    const { message, lines } = pointAt(layout, frame, x, y);
    setPointer({ x, y, lines });
    onHover(message);
  };

  const leave = () => {
    setPointer(undefined);
    setPressedAt(undefined);
    onHover(0);
  };

  const release = (event: PointerEvent) => {
    if (pressedAt === undefined) return;
    const { x, y } = locate(event);
    setPressedAt(undefined);
    if (dragged) {
      onView({ from: frame.timeAt(Math.min(x, pressedAt)), to: frame.timeAt(Math.max(x, pressedAt)) });
      return;
    }
    const { message } = pointAt(layout, frame, x, y);
    if (message !== 0) onChoose(message);
    else if (x >= frame.left) props.onSeek?.(frame.timeAt(x));
  };

  // A plain turn of the wheel is left to scroll the page. Browsers report a pinch as Ctrl and the wheel.
  const wheel = (event: WheelEvent) => {
    if (event.ctrlKey || event.metaKey) {
      onView(zoom(view, Math.exp(-clamp(event.deltaY, -40, 40) / 100), frame.timeAt(locate(event).x)));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      onView(pan(view, event.deltaX / width));
    } else {
      return;
    }
    event.preventDefault();
  };

  const press = (event: KeyboardEvent) => {
    const neighbour = (direction: number) => {
      const ahead = layout.items.filter(({ message }) => message > 0 && (message - chosen) * direction > 0);
      return (
        ahead.map(({ message }) => message).sort((left, right) => (left - right) * direction)[0] ?? chosen
      );
    };
    const views: Record<string, View | undefined> = {
      "+": zoom(view, 2),
      "=": zoom(view, 2),
      "-": zoom(view, 0.5),
      "0": undefined,
      ArrowLeft: pan(view, -0.2),
      ArrowRight: pan(view, 0.2),
    };
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in views) onView(views[event.key]);
    else if (event.key === "ArrowDown") onChoose(neighbour(1));
    else if (event.key === "ArrowUp") onChoose(neighbour(-1));
    else if (event.key === "Escape") onChoose(0);
    else return;
    event.preventDefault();
  };

  return (
    <div class="canvas" ref={holder} style={{ height: `${layout.bottom + 22}px` }}>
      {width > 0 && (
        <svg
          width={width}
          height={layout.bottom + 22}
          class={hovered ? "pointing" : ""}
          tabindex={0}
          role="application"
          aria-label={`Timeline${props.name && ` of ${props.name}`}. Plus and minus zoom, left and right move, up and down pick a message.`}
          onPointerMove={move}
          onPointerLeave={leave}
          onPointerCancel={leave}
          onPointerDown={(event) => {
            if (event.button !== 0) return;
            event.currentTarget.setPointerCapture(event.pointerId);
            setPressedAt(locate(event).x);
          }}
          onPointerUp={release}
          onWheel={wheel}
          onKeyDown={press}
        >
          {backdrop}
          {[...new Set([chosen, hovered])].map(
            (message) =>
              message > 0 && <Trail key={message} message={message} layout={layout} frame={frame} />,
          )}
          {drawing}
          {now !== undefined && now >= view.from && now <= view.to && (
            <path class="now" d={`M${frame.x(now)},${layout.bottom + 2}V8l-4,-6h8l-4,6`} />
          )}
          {dragged && (
            <rect
              class="brush"
              x={Math.min(pointer.x, pressedAt)}
              width={Math.abs(pointer.x - pressedAt)}
              height={layout.bottom}
            />
          )}
        </svg>
      )}
      {pointer && !dragged && pointer.lines.length > 0 && (
        <div
          class="tooltip"
          role="tooltip"
          style={{
            top: `${pointer.y + 18}px`,
            left: `${pointer.x}px`,
            translate: `${(-100 * pointer.x) / width}%`,
          }}
        >
          {pointer.lines.map((line) => (
            <div>{line}</div>
          ))}
        </div>
      )}
    </div>
  );
}
