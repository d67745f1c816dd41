import type { JSX } from "preact";
import { useState } from "preact/hooks";

import starter from "../../starter.toml";
import { ChangeList } from "./ChangeList";
import { CopyButton } from "./CopyButton";
import { language, t } from "./language";
import { factsOf, type Lesson } from "./lesson";
import { lessons } from "./lessons";
import type { Outcome } from "./protocol";
import { Stage } from "./Stage";
import { differsFromLesson, startOf, type State, stateOf } from "./state";
import { progressIn, resumed } from "./work";

function Prose({ text }: { text: string }): JSX.Element {
  const parts = text.split(/(`[^`]*`|\*\*[^*]*\*\*)/);
  const marked = (part: string) =>
    part.startsWith("`") ? <code>{part.slice(1, -1)}</code> : <b>{part.slice(2, -2)}</b>;
  return <>{parts.map((part, index) => (index % 2 ? marked(part) : part))}</>;
}

function Terms({ of }: { of: Lesson[] }): JSX.Element {
  const terms = of.flatMap(({ words }) => Object.entries(words[language].terms));
  return (
    <dl class="terms">
      {terms.map(([term, meaning]) => (
        <div>
          <dt>{term}</dt>{" "}
          <dd>
            <Prose text={meaning} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface Props {
  lesson: Lesson;
  state: State;
  /** Only while it is that of the present state. */
  outcome: Outcome | undefined;
  onGuess: (guess: number, truth: number | undefined) => void;
  onOpen: (state: State) => void;
  onFindLine: (beginning: string) => void;
}

function NextLesson({ lesson, onOpen }: Props): JSX.Element {
  const isDone = (one: Lesson) => progressIn(one) === "done";
  const following = lessons[lessons.indexOf(lesson) + 1];
  const next = following ?? lessons.find((other) => other !== lesson && !isDone(other));
  const phrase = following ? "Next lesson: {0}" : "Still to do: {0}";
  return (
    <button
      class={isDone(lesson) ? "next primary" : "next"}
      onClick={() => {
        onOpen(next ? resumed(next) : stateOf(starter));
      }}
    >
      {next ? t(phrase, next.words[language].label) : t("Next: a scenario of your own")} →
    </button>
  );
}

function Options({ lesson, state, outcome, onGuess }: Props): JSX.Element {
  const { guess, truth = lesson.correct } = state;
  const answered = guess !== undefined;
  // With changes, only the run knows the answer.
  const changed = differsFromLesson(state);
  const option = (index: number, text: string, tone: string) => (
    <button
      class={tone}
      disabled={!answered && changed && !outcome}
      aria-pressed={index === guess}
      aria-disabled={answered}
      onClick={() => {
        if (!answered) onGuess(index, changed && outcome ? lesson.judge(factsOf(outcome)) : undefined);
      }}
    >
      {tone === "good" ? "✓ " : tone === "bad" ? "✕ " : ""}
      {text}
    </button>
  );
  return (
    <div class="options" role="group" aria-label={t("Your prediction")}>
      {lesson.words[language].options.map((text, index) =>
        option(index, text, !answered ? "" : index === truth ? "good" : index === guess ? "bad" : "passed"),
      )}
      {!answered && option(-1, t("Just show me"), "skip")}
    </div>
  );
}

function Answer({ lesson, state, onFindLine }: Props): JSX.Element {
  const { answer, exercise, moral, options } = lesson.words[language];
  const { guess = -1, truth = lesson.correct } = state;
  const { line } = lesson;
  const right = guess >= 0 && guess === truth;
  const done = progressIn(lesson) === "done";
  return (
    <div class="answer">
      <p class={right ? "note good" : "note"}>
        <b>
          {truth < 0
            ? t("None of these fits the changed run.")
            : right
              ? t("Right.")
              : guess >= 0 && t("Not quite.")}{" "}
        </b>
        {state.truth !== undefined && (
          <i>{t("Without the changes, the answer is “{0}”:", options[lesson.correct] ?? "")} </i>
        )}
        <Prose text={answer} />
      </p>
      <div class={done ? "note exercise good" : "note exercise"}>
        <p>
          <b>{t("Try this.")} </b>
          <Prose text={exercise} />{" "}
          {line && (
            <button
              class="small"
              onClick={() => {
                onFindLine(line);
              }}
            >
              {t("Go to the line")}
            </button>
          )}
        </p>
        <p class="check">
          <b>{done ? `✓ ${t("Done.")}` : `○ ${t("Not done yet.")}`} </b>
          {done ? <Prose text={moral} /> : t("The page checks each run.")}
        </p>
      </div>
    </div>
  );
}

/** The stage at one moment of the tour. */
function Still({ outcome, time }: { outcome: Outcome | undefined; time: number }): JSX.Element | undefined {
  const timeline = outcome?.timelines.panels[outcome.panel]?.timeline;
  if (!outcome || !timeline) return undefined;
  const step = outcome.playback.steps.findLastIndex((each) => each.time <= time);
  return <Stage timeline={timeline} playback={outcome.playback} step={step} trays={{}} />;
}

export function LessonCard(props: Props): JSX.Element {
  const { lesson, state, outcome, onOpen } = props;
  const { title, question, tour = [] } = lesson.words[language];
  const number = lessons.indexOf(lesson) + 1;
  const answered = state.guess !== undefined;
  const changed = differsFromLesson(state);
  // The tour describes the lesson's own run.
  const [seen, setSeen] = useState(changed ? tour.length : 0);
  const touring = !answered && seen < tour.length;
  const move = (by: number) => () => {
    setSeen(seen + by);
  };
  return (
    <section class={answered ? "card lesson" : "card lesson open"} data-step={touring ? seen + 1 : undefined}>
      <header>
        {/* Most titles give the answer away. */}
        <h1>{answered || touring ? title : t("What do you predict?")}</h1>
        <p class="hint">
          {t("Lesson {0} of {1}", number, lessons.length)}
          {touring && ` · ${t("step {0} of {1}", seen + 1, tour.length)}`}
        </p>
        {(answered || changed) && (
          <div>
            <CopyButton
              label="Copy as a question"
              state={() => ({ ...state, guess: undefined, truth: undefined })}
            />
            <button
              onClick={() => {
                onOpen(startOf(lesson));
              }}
            >
              {t("Start over")}
            </button>
          </div>
        )}
      </header>
      {!answered && tour.length === 0 && <Terms of={[lesson]} />}
      {!answered && (
        <p class={touring ? "tour" : "question"} aria-live="polite">
          <Prose text={tour[seen] ?? question} />
        </p>
      )}
      {!answered && changed && (
        <div class="note posed">
          <b>{t("But this run is changed. Predict it as it now is.")}</b>
          {state.scenario !== lesson.scenario && ` ${t("The scenario's text has been edited.")}`}
          <ChangeList changes={state} outcome={outcome} />
        </div>
      )}
      {touring ? (
        <div class="options">
          <button disabled={seen === 0} class="passed" onClick={move(-1)}>
            ← {t("Back")}
          </button>
          <button class="primary" onClick={move(1)}>
            {t("Next")} →
          </button>
        </div>
      ) : (
        <Options {...props} />
      )}
      {!answered && !changed && lesson.tour && (
        <Still outcome={outcome} time={lesson.tour[Math.min(seen, tour.length - 1)] ?? 0} />
      )}
      <div aria-live="polite">{answered && <Answer {...props} />}</div>
      {!touring && (
        <div class="closing">
          <details>
            <summary>
              {answered ? t("The question, and all the words so far") : t("All the words so far")}
            </summary>
            {answered && (
              <p class="question">
                <Prose text={question} />
              </p>
            )}
            <Terms of={lessons.slice(0, number)} />
          </details>
          {answered && <NextLesson {...props} />}
        </div>
      )}
    </section>
  );
}
