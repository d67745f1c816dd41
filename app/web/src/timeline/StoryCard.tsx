import type { JSX } from "preact";

import type { Story } from "../data";
import { formatTime } from "../format";
import { translated } from "../words";

interface Props {
  message: number;
  story: Story | undefined;
  /** The command for a story that the page does not carry, if any; unset while the story is on its way. */
  explain: string | undefined;
  onClose: () => void;
}

function Telling({ story }: { story: Story }): JSX.Element {
  const views = Object.entries({ Broker: story.broker, [story.framework]: story.state, Store: story.store });
  return (
    <>
      <h4>{story.headline}</h4>
      <ol>
        {story.steps.map(([time, text, setting, changes]) => (
          <li>
            <time>{formatTime(time, time < 1 ? 1e-4 : 1e-3)}</time>
            <span>
              {text} {setting && <code>{setting}</code>}
              {changes && <small>{changes}</small>}
            </span>
          </li>
        ))}
      </ol>
      <dl>
        {views.map(
          ([name, text]) =>
            text && (
              <div>
                <dt>{translated(name)}</dt>
                <dd>{text}</dd>
              </div>
            ),
        )}
      </dl>
      {story.workflow.map((text) => (
        <p>{text}</p>
      ))}
      {story.disagreements.map((text) => (
        <p class="note bad">{text}</p>
      ))}
    </>
  );
}

export function StoryCard({ message, story, explain, onClose }: Props): JSX.Element {
  return (
    <aside class="story" aria-live="polite" aria-label={`The story of message ${message}`}>
      <button class="close" aria-label={translated("Close the story")} onClick={onClose}>
        ×
      </button>
      {story ? <Telling story={story} /> : <h4>Message {message}</h4>}
      {!story && explain === "" && <p>This timeline carries no story for it.</p>}
      {!story && explain && (
        <p>
          This page has no room for its story. For that, run{" "}
          <code>
            {explain} {message}
          </code>
        </p>
      )}
    </aside>
  );
}
