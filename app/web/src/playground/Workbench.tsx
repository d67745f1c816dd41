import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

import { Sections } from "../Sections";
import { ChangeList } from "./ChangeList";
import { hasChanges, withKills } from "./changes";
import { Controls } from "./Controls";
import { Editor } from "./Editor";
import { t } from "./language";
import { factsOf } from "./lesson";
import { LessonCard } from "./LessonCard";
import { Player } from "./Player";
import { ProblemNote } from "./ProblemNote";
import { outcomeOf } from "./protocol";
import { Save } from "./Save";
import { type Figure, Scoreboard } from "./Scoreboard";
import type { Trays } from "./Stage";
import { differsFromLesson, startOf, type State, withNames } from "./state";
import { useAnswer } from "./useAnswer";
import { noteProgress, progressIn, useKeeping } from "./work";

interface Props {
  start: State;
  /** Always holds the present state, for links. */
  present: { current: State };
  onOpen: (state: State) => void;
  onProgress: () => void;
}

const usualFigures: Figure[] = [
  ["latency_p95", "p95", "seconds"],
  ["lost", "lost", "count"],
  ["duplicate_effects", "duplicates", "count"],
];
const usualTrays: Trays = { store: "effects in the store", outside: "external effects" };

/** The run of a state. A link of 0.1 first has its panels named. */
function useRun(state: State, setState: (change: (before: State) => State) => void) {
  const { scenario, files, set, cases, stage, counted } = state;
  const setup = useMemo(() => ({ scenario, files, set, cases, stage }), [scenario, files, set, cases, stage]);
  const [tries, setTries] = useState(0);
  const details = useMemo(() => ({ setup }), [setup, tries]);
  const outline = useAnswer("outline", counted && details);
  useEffect(() => {
    const { last } = outline;
    if (last) setState((before) => withNames(before, last.answer));
  }, [outline.last]);
  const run = useAnswer("run", counted ? undefined : details);
  const outcome = useMemo(() => run.last && outcomeOf(run.last.answer, run.last.details.setup), [run.last]);
  const again = () => {
    setTries(tries + 1);
  };
  const { problem, busy, slow, stop } = counted ? outline : run;
  return { setup, outcome, problem, busy: busy || (counted !== undefined && !problem), slow, stop, again };
}

/** One lesson or scenario, from when it is opened until the next one is. */
export function Workbench({ start, present, onOpen, onProgress }: Props): JSX.Element {
  const [state, setState] = useState(start);
  present.current = state;
  const update = (part: Partial<State>) => {
    setState((before) => ({ ...before, ...part }));
  };
  useKeeping(state, start);
  const { lesson, guess } = state;
  const { setup, outcome, problem, busy, slow, stop, again } = useRun(state, setState);
  const fresh = outcome?.setup === setup ? outcome : undefined;
  const hidden = lesson !== undefined && guess === undefined;

  // A lesson's own run is what changes are measured against.
  const own = useMemo(() => lesson && { setup: { ...startOf(lesson), lesson: undefined } }, []);
  const before = useAnswer("run", outcome && own).last?.answer;
  const span = useMemo(() => {
    const panels = before && own && outcomeOf(before, own.setup).timelines.panels;
    return Math.max(0, ...(panels ?? []).map(({ timeline }) => timeline.focus));
  }, [before]);

  useEffect(() => {
    if (!lesson || hidden || progressIn(lesson) === "done") return;
    const solved = fresh && differsFromLesson(state) && lesson.isSolved(factsOf(fresh));
    noteProgress(lesson, solved ? "done" : "begun");
    onProgress();
  }, [fresh, hidden]);

  const [wantedLine, setWantedLine] = useState<{ beginning: string }>();
  const sections = useMemo(() => outcome && <Sections sections={outcome.sections} />, [outcome]);
  const touring = hidden && lesson.tour !== undefined && !differsFromLesson(state);
  // The first lesson shows nothing that it has not explained.
  const plain = lesson !== undefined && lesson.control === undefined && state.scenario === lesson.scenario;
  const solved = lesson && progressIn(lesson) === "done";
  return (
    <main aria-busy={busy} class={touring ? "touring" : plain ? "plain" : undefined}>
      <div class="intro">
        {lesson ? (
          <LessonCard
            lesson={lesson}
            state={state}
            outcome={fresh}
            onGuess={(option, truth) => {
              update({ guess: option, truth });
            }}
            onOpen={onOpen}
            onFindLine={(beginning) => {
              setWantedLine({ beginning });
            }}
          />
        ) : (
          <>
            <h1>{outcome?.page.title}</h1>
            <p class="lead">{outcome?.page.about}</p>
          </>
        )}
      </div>
      <div class="side">
        {outcome && !hidden && (
          <section class="card controls" aria-label={t("Controls")}>
            {solved && <p class="solved">✓ {t("Exercise done")}</p>}
            <div class={problem || slow ? "stale" : undefined}>
              <Scoreboard
                outcome={outcome}
                stage={state.stage}
                figures={lesson?.figures ?? usualFigures}
                before={before?.cells ?? []}
                onChoose={(stage) => {
                  update({ stage });
                }}
              />
            </div>
            {!plain && (
              <Controls outcome={outcome} changes={state} first={lesson?.control} onChange={update} />
            )}
          </section>
        )}
        {hasChanges(state) && !hidden && (
          <section class="card changes">
            <ChangeList changes={state} outcome={outcome} onChange={update} />
          </section>
        )}
        {!plain && (
          <section class="card scenario" aria-label={t("The scenario file")}>
            <h2>{t("Scenario: edit it, and it runs")}</h2>
            <Editor
              text={state.scenario}
              problem={problem}
              wanted={wantedLine}
              onEdit={(scenario) => {
                update({ scenario });
              }}
            />
            {Object.keys(state.files).length > 0 && (
              <p class="hint">{t("With the files {0}", Object.keys(state.files).join(", "))}</p>
            )}
          </section>
        )}
      </div>
      <div class={problem || slow ? "results stale" : "results"}>
        <div class="status" role="status">
          {slow && (
            <p class="note">
              {t("Running…")}{" "}
              <button class="small" onClick={stop}>
                {t("Stop")}
              </button>
            </p>
          )}
          {problem && !slow && (
            <ProblemNote problem={problem}>
              {!problem.fix && (
                <button class="small" onClick={again}>
                  {t("Run again")}
                </button>
              )}
            </ProblemNote>
          )}
        </div>
        {hidden && !touring && <p class="curtain">{t("Make your prediction, and the run appears here.")}</p>}
        {outcome && !hidden && (
          <Player
            outcome={outcome}
            position={state.position}
            trays={lesson ? (lesson.trays ?? {}) : usualTrays}
            span={span}
            onMove={(position, stage = state.stage) => {
              update({ position, stage });
            }}
            onKill={(kill) => {
              const changes = withKills(state, outcome.cell.case, (kills) => [...kills, kill]);
              // A microsecond later, so that what it did is on show.
              update({ ...changes, position: { time: kill.time + 1e-6 } });
            }}
          />
        )}
        {!hidden && !plain && <Save setup={setup} />}
        {outcome && !hidden && !plain && (
          <div class="details">
            {sections}
            {lesson && <p class="hint">{outcome.page.about}</p>}
          </div>
        )}
      </div>
    </main>
  );
}
