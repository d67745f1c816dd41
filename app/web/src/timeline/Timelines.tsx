import { Fragment, type JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import type { Harm, Story, Timeline, TimelinesBlock, Window } from "../data";
import { formatNumber } from "../format";
import { useWidth } from "../useWidth";
import { translated } from "../words";
import { Canvas } from "./Canvas";
import { Harmed } from "./Harmed";
import { layOut } from "./layout";
import { Legend } from "./Legend";
import { StoryCard } from "./StoryCard";
import { confine, type View, zoom } from "./view";

interface Props {
  block: TimelinesBlock;
  /** For stories that the block does not carry. */
  tell?: (panel: number, message: number) => Promise<Story | undefined>;
  /** The least that is shown at first, however short the runs are. */
  span?: number;
  playhead?: { panel: number; time: number };
  onSeek?: (panel: number, time: number) => void;
}

function Omissions({
  timeline,
  onVisit,
}: {
  timeline: Timeline;
  onVisit: (window: Window) => void;
}): JSX.Element {
  const { windows, workers_left_out: workers, queues_left_out: queues } = timeline;
  const slots = timeline.workers.reduce((sum, worker) => sum + worker.concurrency - worker.slots, 0);
  const counts = Object.entries({ worker: workers, queue: queues, slot: slots }).filter(
    ([, count]) => count > 0,
  );
  return (
    <>
      {windows.length > 0 && (
        <p class="hint">
          {translated(
            "This run is long, so workers are drawn as averages and queues as peaks. To see single messages, zoom to:",
          )}{" "}
          {windows.map((window) => (
            <button
              class="small"
              onClick={() => {
                onVisit(window);
              }}
            >
              {window.label}
            </button>
          ))}
        </p>
      )}
      {counts.length > 0 && (
        <p class="hint">
          Not drawn:{" "}
          {counts.map(([name, count]) => `${formatNumber(count)} ${name}${count > 1 ? "s" : ""}`).join(", ")}.
          {workers + queues > 0 && " The lanes are those in which most happened."}
        </p>
      )}
      {timeline.lacks_signals && <p class="hint">Where signals come close together, only some are drawn.</p>}
    </>
  );
}

/** Timelines on one scale, which zoom together, and the story of the message that is chosen in one. */
export function Timelines({ block, tell, span = 0, playhead, onSeek }: Props): JSX.Element {
  const { panels } = block;
  const holder = useRef<HTMLDivElement>(null);
  const roomForTwo = useWidth(holder) >= 880 && panels.length > 1;
  const [stacked, setStacked] = useState(block.stacked || panels.length === 3);
  const columns = roomForTwo && !stacked ? 2 : 1;
  const layouts = useMemo(
    () =>
      layOut(
        panels.map(({ timeline }) => timeline),
        columns === 2,
      ),
    [panels, columns],
  );
  const legend = useMemo(() => <Legend layouts={layouts} />, [layouts]);

  const reach = (key: "end" | "focus") =>
    Math.max(1e-3, span, ...panels.map(({ timeline }) => timeline[key])) * 1.015;
  const end = reach("end");
  const [zoomed, setZoomed] = useState<View>();
  const view = confine(zoomed ?? { from: 0, to: reach("focus") }, end);
  const length = view.to - view.from;
  const show = (wanted: View | undefined) => {
    setZoomed(wanted && confine(wanted, end));
  };

  const [hovered, setHovered] = useState(0);
  const [chosen, setChosen] = useState({ panel: 0, message: block.message, scroll: false });
  const [told, setTold] = useState<Story>();
  useEffect(() => {
    // Stories may arrive out of order.
    let wanted = true;
    if (chosen.message > 0) {
      void tell?.(chosen.panel, chosen.message).then((story) => {
        if (wanted) setTold(story);
      });
    }
    return () => {
      wanted = false;
    };
  }, [chosen, panels]);

  useEffect(() => {
    if (chosen.scroll) holder.current?.querySelector(".story h4")?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  const visit = (panel: number, { windows }: Timeline, [message, , time]: Harm) => {
    const window = windows.find(({ from, to }) => from <= time && time <= to);
    const around = windows.length > 0 ? end / 30 : length;
    if (window) show(window);
    else if (windows.length > 0 || time < view.from || time > view.to)
      show({ from: time - around / 2, to: time + around / 2 });
    setChosen({ panel, message, scroll: true });
  };
  // The playground tells stories as they are asked for, and a counterexample's is open already.
  const listsHarm = ({ harmed }: Timeline) => !tell && harmed.some(([message]) => message !== block.message);

  // Timelines that are stacked to be compared stay together.
  const rowEnd = block.stacked ? Infinity : chosen.panel - (chosen.panel % columns) + columns;
  const storyAfter = Math.min(rowEnd, panels.length) - 1;
  const teller = panels[chosen.panel];

  const button = (label: string, text: string, onClick: () => void) => (
    <button aria-label={translated(label)} title={translated(label)} onClick={onClick}>
      {translated(text)}
    </button>
  );
  return (
    <div class="timelines" ref={holder}>
      <div class="toolbar">
        {legend}
        <div class="buttons">
          <input
            class="scroller"
            type="range"
            disabled={length > end * 0.999}
            aria-label={translated("Move along the run")}
            min={0}
            max={end - length}
            step="any"
            value={view.from}
            onInput={(event) => {
              show({
                from: event.currentTarget.valueAsNumber,
                to: event.currentTarget.valueAsNumber + length,
              });
            }}
          />
          {roomForTwo &&
            button("Change the arrangement", stacked ? "Side by side" : "Stack", () => {
              setStacked(!stacked);
            })}
          {button("Zoom out", "−", () => {
            show(zoom(view, 0.5));
          })}
          {button("Zoom in", "+", () => {
            show(zoom(view, 2, view.from === 0 ? 0 : undefined));
          })}
          {button("Show the whole run", "All", () => {
            show(end === reach("focus") ? undefined : { from: 0, to: end });
          })}
        </div>
      </div>
      <div class="panels" style={{ gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))` }}>
        {layouts.map((layout, index) => (
          <Fragment key={index}>
            <figure class={playhead?.panel === index && panels.length > 1 ? "panel on-stage" : "panel"}>
              <figcaption>
                <b>{panels[index]?.name}</b> <span>{panels[index]?.caption}</span>
              </figcaption>
              <Canvas
                name={panels[index]?.name ?? ""}
                layout={layout}
                view={view}
                onView={show}
                hovered={hovered}
                onHover={setHovered}
                chosen={chosen.message}
                onChoose={(message) => {
                  setChosen({ panel: index, message, scroll: true });
                }}
                now={playhead?.panel === index ? playhead.time : undefined}
                onSeek={(time) => onSeek?.(index, time)}
              />
              <Omissions
                timeline={layout.timeline}
                onVisit={(window) => {
                  show(window);
                  setChosen({ panel: index, message: window.message, scroll: false });
                }}
              />
              {panels[index] && listsHarm(layout.timeline) && (
                <Harmed
                  panel={panels[index]}
                  chosen={chosen.panel === index ? chosen.message : 0}
                  onVisit={(harm) => {
                    visit(index, layout.timeline, harm);
                  }}
                />
              )}
            </figure>
            {index === storyAfter && teller && chosen.message > 0 && (
              <StoryCard
                message={chosen.message}
                story={
                  teller.stories[chosen.message] ?? (told?.message === chosen.message ? told : undefined)
                }
                explain={tell ? undefined : teller.explain}
                onClose={() => {
                  setChosen({ panel: 0, message: 0, scroll: false });
                }}
              />
            )}
          </Fragment>
        ))}
      </div>
      <p class="hint">
        {translated("Click a message for its story. To zoom, drag across the timeline.")}{" "}
        <span class="with-keyboard">{translated("Or hold Ctrl and scroll.")}</span>
      </p>
    </div>
  );
}
