import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { lessons } from "./lessons";
import type { Example } from "./protocol";
import { startOf, type State } from "./state";

interface Props {
  opened: State;
  /** Puts the link into the address bar. */
  onShare: () => void;
  examples: Example[];
  onOpen: (state: State) => void;
}

export function Header({ opened, examples, onShare, onOpen }: Props): JSX.Element {
  const [copied, setCopied] = useState("");
  useEffect(() => {
    const timer = setTimeout(setCopied, 2500, "");
    return () => {
      clearTimeout(timer);
    };
  }, [copied]);

  const copy = async () => {
    onShare();
    try {
      await navigator.clipboard.writeText(location.href);
      setCopied("Copied");
    } catch {
      // Only a secure page has a clipboard, and a class may well be served without TLS.
      setCopied("It is in the address bar");
    }
  };

  return (
    <header class="top">
      <p class="brand">
        <b>acksim</b> playground
      </p>
      <nav aria-label="Lessons">
        {lessons.map((lesson, index) => (
          <button
            aria-current={lesson === opened.lesson}
            aria-label={`Lesson ${index + 1}: ${lesson.label}`}
            onClick={() => {
              onOpen(startOf(lesson));
            }}
          >
            <b>{index + 1}</b> <span>{lesson.label}</span>
          </button>
        ))}
      </nav>
      <select
        aria-label="Open an example"
        value={examples.find(({ text }) => text === opened.scenario)?.name ?? ""}
        onChange={(event) => {
          const example = examples[event.currentTarget.selectedIndex - 1];
          if (example) onOpen({ scenario: example.text, changes: {}, panel: 0 });
        }}
      >
        <option value="">Examples</option>
        {examples.map(({ name }) => (
          <option value={name}>{name}</option>
        ))}
      </select>
      <button aria-live="polite" onClick={() => void copy()}>
        {copied || "Copy link"}
      </button>
    </header>
  );
}
