import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { Sections } from "../Sections";
import { Patterns } from "../timeline/Legend";
import { Controls, Segments } from "./Controls";
import { Editor } from "./Editor";
import type { Engine } from "./engine";
import { Header } from "./Header";
import { LessonCard } from "./LessonCard";
import { lessons } from "./lessons";
import { Player } from "./Player";
import { type Changes, type Example, type Outcome, outcomeOf, type Problem, type Setup } from "./protocol";
import { fromLink, startOf, type State, toLink, unchanged } from "./state";

const damagedLink: Problem = {
  line: 0,
  cause: "This link is damaged or cut short.",
  fix: "copy the whole of it",
};

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Keeps the last good outcome on show while the next is on its way, or fails. */
function useOutcome(engine: Engine, setup: Setup) {
  const [result, setResult] = useState<{ setup?: Setup; outcome?: Outcome; problem?: Problem }>({});
  const [slow, setSlow] = useState(false);
  const busy = result.setup !== setup;
  useLayoutEffect(() => {
    void engine.ask("run", setup).then((reply) => {
      if (!reply) return;
      setResult(({ outcome }) =>
        reply.problem
          ? { setup, outcome, problem: reply.problem }
          : { setup, outcome: outcomeOf(reply.answer) },
      );
    });
  }, [setup]);
  useEffect(() => {
    setSlow(false);
    const timer = busy ? setTimeout(setSlow, 300, true) : undefined;
    return () => {
      clearTimeout(timer);
    };
  }, [busy, result]);
  return { ...result, busy, slow: slow && busy };
}

interface Props {
  engine: Engine;
  start: State;
  /** Always holds the present state, for the link. */
  present: { current: State };
  notice?: Problem;
}

/** One lesson or scenario, from when it is opened until the next one is. */
function Workbench({ engine, start, present, notice }: Props): JSX.Element {
  const [state, setState] = useState(start);
  present.current = state;
  const update = (part: Partial<State>) => {
    setState((before) => ({ ...before, ...part }));
  };
  useEffect(() => {
    if (state === start) return;
    const timer = setTimeout(() => {
      history.replaceState(null, "", toLink(state));
    }, 300);
    return () => {
      clearTimeout(timer);
    };
  }, [state]);

  const { scenario, changes, lesson, guess } = state;
  const setup = useMemo(() => ({ scenario, changes, panel: state.panel }), [scenario, changes, state.panel]);
  const { outcome, problem, busy, slow } = useOutcome(engine, setup);
  const names = outcome?.timelines.panels.map(({ name }) => name) ?? [];
  const panel = Math.min(state.panel, Math.max(names.length - 1, 0));
  const own = changes[panel] ?? unchanged;
  const change = (next: Changes) => {
    update({ changes: { ...changes, [panel]: next } });
  };
  const sections = useMemo(() => outcome && <Sections sections={outcome.sections} />, [outcome]);
  const hidden = lesson && guess === undefined;
  const trouble = problem ?? (state === start ? notice : undefined);

  const save = (kind: "attempts" | "results", name: string) => (
    <button
      class="small"
      onClick={() =>
        void engine.ask(kind, setup).then((reply) => {
          if (reply && !reply.problem) download(name, reply.answer);
        })
      }
    >
      {name}
    </button>
  );

  return (
    <main aria-busy={busy}>
      <div class="intro">
        {lesson ? (
          <LessonCard
            lesson={lesson}
            guess={guess}
            onGuess={(option) => {
              update({ guess: option });
            }}
          />
        ) : (
          <h1>{outcome?.page.title}</h1>
        )}
      </div>
      <div class="side">
        {outcome && !hidden && (
          <section class="card controls" aria-label="Controls">
            {names.length > 1 && (
              <div class="cases" role="radiogroup" aria-label="The case to change and play">
                <Segments
                  options={names}
                  chosen={names[panel] ?? ""}
                  onChoose={(_, index) => {
                    update({ panel: index });
                  }}
                />
              </div>
            )}
            <Controls groups={outcome.groups} changes={own} onChange={change} />
          </section>
        )}
        <section class="card scenario" aria-label="The scenario file">
          <Editor
            text={scenario}
            problem={problem}
            onEdit={(text) => {
              update({ scenario: text });
            }}
          />
        </section>
      </div>
      <div class={problem || slow ? "results stale" : "results"}>
        <div class="status" role="status">
          {slow && (
            <p class="note">
              Running…{" "}
              <button
                class="small"
                onClick={() => {
                  engine.stop();
                }}
              >
                Stop
              </button>
            </p>
          )}
          {trouble && !slow && (
            <p class="note bad">
              {trouble.line > 0 && <b>Line {trouble.line}: </b>}
              {trouble.cause} {trouble.fix && <i>Fix: {trouble.fix}</i>}
            </p>
          )}
        </div>
        {hidden && <p class="curtain">Make your prediction, and the run appears here.</p>}
        {outcome && !hidden && (
          <>
            <Player
              outcome={outcome}
              position={state.position}
              onMove={(position, wanted = state.panel) => {
                update({ position, panel: wanted });
              }}
              onKill={(kill) => {
                change({ ...own, kills: [...own.kills, kill] });
                update({ position: { time: kill.time } });
              }}
              tell={async (wanted, message) => {
                const reply = await engine.ask("story", { ...setup, panel: wanted, message });
                return reply && !reply.problem ? (reply.answer ?? undefined) : undefined;
              }}
            />
            {sections}
            <p class="hint">
              Save {save("attempts", "attempts.csv")}
              {save("results", "results.json")}
            </p>
          </>
        )}
      </div>
    </main>
  );
}

export function App({ engine }: { engine: Engine }): JSX.Element {
  const [examples, setExamples] = useState<Example[]>([]);
  const [opened, setOpened] = useState({ count: 0, state: fromLink(location.hash) });
  const start = useMemo(() => opened.state ?? startOf(lessons[0]), [opened]);
  const open = (state: State | undefined) => {
    setOpened(({ count }) => ({ count: count + 1, state }));
  };
  useEffect(() => {
    void engine.ask("examples", {}).then((reply) => {
      if (reply && !reply.problem) setExamples(reply.answer);
    });
    addEventListener("hashchange", () => {
      open(fromLink(location.hash));
    });
  }, []);
  const present = useRef(start);
  const remember = () => {
    history.replaceState(null, "", toLink(present.current));
  };
  return (
    <div class="playground">
      <Patterns />
      <Header
        opened={start}
        examples={examples}
        onShare={remember}
        onOpen={(state) => {
          // Back then returns to what was open, edits and all.
          remember();
          history.pushState(null, "", toLink(state));
          open(state);
        }}
      />
      <Workbench
        key={opened.count}
        engine={engine}
        start={start}
        present={present}
        notice={opened.state ? undefined : damagedLink}
      />
      <footer class="hint">
        <a href="licences.txt">Licences</a>
      </footer>
    </div>
  );
}
