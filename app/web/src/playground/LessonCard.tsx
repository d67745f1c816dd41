import type { JSX } from "preact";

import { type Lesson, lessons } from "./lessons";

function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

interface Props {
  lesson: Lesson;
  guess: number | undefined;
  onGuess: (guess: number) => void;
}

export function LessonCard({ lesson, guess, onGuess }: Props): JSX.Element {
  const { title, question, options, correct, answer, exercise } = lesson;
  const answered = guess !== undefined;
  const guessOnce = (option: number) => () => {
    if (!answered) onGuess(option);
  };
  return (
    <section class="card lesson">
      <p class="hint">
        Lesson {lessons.indexOf(lesson) + 1} of {lessons.length}
      </p>
      {/* Most titles give the answer away. */}
      <h1>{answered ? title : "What do you predict?"}</h1>
      <p>
        <Prose text={question} />
      </p>
      <div class="options" role="group" aria-label="Your prediction">
        {options.map((option, index) => {
          const tone = !answered ? "" : index === correct ? "good" : index === guess ? "bad" : "passed";
          return (
            <button
              class={tone}
              aria-pressed={index === guess}
              aria-disabled={answered}
              onClick={guessOnce(index)}
            >
              {tone === "good" ? "✓ " : tone === "bad" ? "✕ " : ""}
              {option}
            </button>
          );
        })}
        {!answered && (
          <button class="skip" onClick={guessOnce(-1)}>
            Just show me
          </button>
        )}
      </div>
      <div aria-live="polite">
        {answered && (
          <div class="answer">
            <p class={`note ${guess === correct ? "good" : ""}`}>
              <b>{guess === correct ? "Right. " : guess < 0 ? "" : "Not quite. "}</b>
              <Prose text={answer} />
            </p>
            <p class="note">
              <b>Try this. </b>
              <Prose text={exercise} />
            </p>
          </div>
        )}
      </div>
    </section>
  );
}
