// What a lesson is made of. Each has a scenario and a file of words and checks in app/web/lessons.

import { changesOf, valueOf } from "./changes";
import type { Language } from "./language";
import type { Kill, Outcome, Step } from "./protocol";
import type { Figure } from "./Scoreboard";
import type { Trays } from "./Stage";

/** Text between backticks is code, and text between two pairs of asterisks is bold. */
interface Words {
  label: string;
  title: string;
  /** What comes before the question, one thing at a time. */
  tour?: string[];
  /** Those that no earlier lesson has used, with their meanings. */
  terms: Record<string, string>;
  question: string;
  options: string[];
  /** The scenario's `expect` lines hold the figures that it states. */
  answer: string;
  exercise: string;
  /** What the exercise has shown, once it is done. */
  moral: string;
}

/** What the checks of a lesson read. All but `metric` are about the case on the stage. */
export interface Facts {
  /** NaN if there is no such case, or no sample. */
  metric: (name: string, caseName?: string) => number;
  /** The value of the control whose path ends so. */
  setting: (ending: string) => string | undefined;
  /** The steps that bring a message to a place whose name begins so. */
  arrivals: (place: string, message?: number) => Step[];
  kills: Kill[];
  outcome: Outcome;
}

export interface Lesson {
  id: string;
  scenario: string;
  /** The case and the moment that show the point best, and the moment for each part of the tour. */
  stage: string;
  time: number;
  tour?: number[];
  /** The end of the path of the control that matters most. Without one, the lesson shows no settings at all. */
  control?: string;
  /** How the line begins that the exercise asks to change, if it does. */
  line?: string;
  figures: Figure[];
  trays?: Trays;
  correct: number;
  /** The option that a run bears out, or -1. A link may put the question with changes. */
  judge: (facts: Facts) => number;
  isSolved: (facts: Facts) => boolean;
  words: Record<Language, Words>;
}

export function factsOf(outcome: Outcome): Facts {
  const { cell, cells, groups, playback, setup } = outcome;
  return {
    metric: (name, caseName = cell.case) =>
      cells.find((each) => each.case === caseName)?.metrics[name] ?? NaN,
    setting: (ending) => {
      const control = groups.flatMap(({ controls }) => controls).find(({ path }) => path.endsWith(ending));
      return control && valueOf(setup, cell.case, control);
    },
    arrivals: (place, message) =>
      playback.steps.filter(
        (step) => step.to.startsWith(place) && step.message === (message ?? step.message),
      ),
    kills: changesOf(setup, cell.case).kills,
    outcome,
  };
}
