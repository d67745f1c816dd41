import type { JSX } from "preact";

import type { Harm, Panel } from "../data";
import { formatNumber, formatTime } from "../format";

interface Props {
  panel: Panel;
  chosen: number;
  onVisit: (harm: Harm) => void;
}

const outcomes = { lost: "got lost", doubled: "took effect more than once" };

/** Every message that was lost or whose effect was applied again, each leading to its story. */
export function Harmed({ panel: { timeline, stories }, chosen, onVisit }: Props): JSX.Element {
  const counts = Object.entries(outcomes).flatMap(([wanted, outcome]) => {
    const count = timeline.harmed.filter(([, kind]) => kind === wanted).length;
    return count > 0 ? `${formatNumber(count)} ${count > 1 ? "messages" : "message"} ${outcome}` : [];
  });
  return (
    <div class="harmed">
      <p class="hint">
        <b>{counts.join(", and ")}.</b>{" "}
        {timeline.has_more_harmed &&
          `These are only the first ${formatNumber(timeline.harmed.length)}; run --attempts FILE.csv writes every execution.`}
      </p>
      <ul>
        {timeline.harmed.map((harm) => {
          const [message, kind, time] = harm;
          return (
            <li>
              <button
                aria-current={message === chosen}
                onClick={() => {
                  onVisit(harm);
                }}
              >
                <time>{formatTime(time, time < 120 ? 1e-3 : 1)}</time>
                {stories[message]?.headline ?? `Message ${message} ${outcomes[kind]}.`}
              </button>
            </li>
          );
        })}
      </ul>
    </div>
  );
}
