import { ack } from "../../lessons/ack";
import { basics } from "../../lessons/basics";
import { chain } from "../../lessons/chain";
import { crashLoop } from "../../lessons/crash-loop";
import { idempotency } from "../../lessons/idempotency";
import { pool } from "../../lessons/pool";
import { prefetch } from "../../lessons/prefetch";
import { retry } from "../../lessons/retry";
import { scaling } from "../../lessons/scaling";
import { unacked } from "../../lessons/unacked";
import { visibility } from "../../lessons/visibility";
import type { Lesson } from "./lesson";

/** The title and the expectations would give the answer away. */
function withoutAnswers(lesson: Lesson): Lesson {
  const scenario = lesson.scenario.replace(/^(title|expect).*\n|^\[expect\][^]*/gm, "");
  return { ...lesson, scenario: `${scenario.trim()}\n` };
}

/** In the order of the course. Links rely on each one's id, on what its scenario means, and on its order of options. */
export const lessons: [Lesson, ...Lesson[]] = [
  withoutAnswers(basics),
  ...[unacked, scaling, prefetch, ack, retry, crashLoop, idempotency, chain, visibility, pool].map(
    withoutAnswers,
  ),
];
