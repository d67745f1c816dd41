import ack from "../../lessons/ack.toml";
import crashLoop from "../../lessons/crash-loop.toml";
import idempotency from "../../lessons/idempotency.toml";
import prefetch from "../../lessons/prefetch.toml";
import retry from "../../lessons/retry.toml";
import scaling from "../../lessons/scaling.toml";
import unacked from "../../lessons/unacked.toml";

/** Text between backticks is code. Each scenario's `expect` lines hold the figures that its answer states. */
export interface Lesson {
  id: string;
  label: string;
  title: string;
  scenario: string;
  question: string;
  options: string[];
  correct: number;
  answer: string;
  exercise: string;
  /** The case and the moment that show the point best. */
  panel: number;
  time: number;
}

/** The title and the expectations would give the answer away. */
function withoutAnswers(scenario: string): string {
  return `${scenario.replace(/^(title|expect).*\n|^\[expect\][^]*/gm, "").trim()}\n`;
}

export const lessons: [Lesson, ...Lesson[]] = [
  {
    id: "unacked",
    label: "Unacked",
    title: "Unacked is not concurrency",
    scenario: withoutAnswers(unacked),
    question:
      "Sixteen jobs of 1 s are published at once. One worker takes them, with `concurrency = 2` and " +
      "`prefetch = 10`. Half a second later RabbitMQ shows Unacked 10. How many jobs are running?",
    options: ["1", "2", "10", "16"],
    correct: 1,
    answer:
      "Two run, and eight wait in the worker's memory. Unacked counts what the broker has handed over and " +
      "not heard back about. Prefetch sets that number, and concurrency sets how much work gets done.",
    exercise:
      "Drag Prefetch between 2 and 16, then drag Concurrency. Which of them moves the end of the run?",
    panel: 0,
    time: 0.5,
  },
  {
    id: "scaling",
    label: "Scaling",
    title: "Three workers are not three times one",
    scenario: withoutAnswers(scaling),
    question:
      "One worker needs 12 s for twelve jobs of 1 s. The second half of each job holds a lock on the same " +
      "database row. How long do three workers need?",
    options: ["4 s", "About 6.5 s", "Still 12 s"],
    correct: 1,
    answer:
      "About 6.5 s. The lock admits one job at a time, and twelve turns of half a second take 6 s however " +
      "many workers there are. They all look busy, but part of that time goes to waiting for the lock.",
    exercise:
      "Drag Workers to 2, then to 8. Then lower `share` in the scenario until the third worker pays off.",
    panel: 1,
    time: 2.2,
  },
  {
    id: "prefetch",
    label: "Prefetch",
    title: "Prefetch can lower p50 and raise p95",
    scenario: withoutAnswers(prefetch),
    question:
      "Three workers share thirty jobs: two of 200 ms, then one of 2 s, and so on. You raise prefetch from " +
      "1 to 10. What happens to the median latency (p50) and to the tail (p95)?",
    options: ["Both fall", "Both rise", "p50 falls, p95 rises", "Neither moves"],
    correct: 2,
    answer:
      "p50 falls to 1.6 s and p95 rises to 18 s. The broker deals all thirty out in turn, so w3 gets every " +
      "long job. The short ones no longer wait behind long ones, but w3 holds eighteen seconds of work " +
      "while the other two have nothing to do.",
    exercise: "Drag Workers to 4, so that the long jobs are dealt evenly. How much of the effect is left?",
    panel: 1,
    time: 3,
  },
  {
    id: "ack",
    label: "Ack",
    title: "Early against late ack",
    scenario: withoutAnswers(ack),
    question:
      "A Celery worker with default settings is killed while it runs message 2. It has prefetched messages " +
      "3, 4 and 5, and it restarts a second later. Which messages are lost?",
    options: ["None", "Only 2", "3, 4 and 5", "2, 3, 4 and 5"],
    correct: 1,
    answer:
      "Only message 2. Celery acks a task as it starts, so the broker had already forgotten that one. The " +
      "prefetched ones were unacked and came back. With `task_acks_late`, message 2 comes back too, and " +
      "starts again from the top.",
    exercise:
      "Choose the late ack case, pause while message 4 runs, and click its slot to kill only that child. " +
      "Does late ack save it? Which other setting does?",
    panel: 0,
    time: 1.2,
  },
  {
    id: "retry",
    label: "Retry",
    title: "Retry against redelivery",
    scenario: withoutAnswers(retry),
    question:
      "Message 1 calls `self.retry`. Message 2's process dies, and the worker gives it back to the broker. " +
      "Both run a second time. What is `self.request.retries` then?",
    options: [
      "1 for both",
      "0 for both",
      "1 for message 1, 0 for message 2",
      "0 for message 1, 1 for message 2",
    ],
    correct: 2,
    answer:
      "1 for message 1, and 0 for message 2. A retry acks the old message and publishes a new one with a " +
      "higher count. A redelivery is the same message once more: the broker sets its `redelivered` flag, " +
      "and Celery's count stays as it was.",
    exercise: "Step through the failures at 600 ms, then click each message in the timeline for its story.",
    panel: 0,
    time: 0.55,
  },
  {
    id: "crash-loop",
    label: "Crash loop",
    title: "Why max_retries does not stop a crash loop",
    scenario: withoutAnswers(crashLoop),
    question:
      "Message 1 kills its process every time, say by running out of memory. The worker acks late and " +
      "requeues the task of a dead child. The task has `max_retries = 3`. How often does it run?",
    options: ["Once", "3 times", "4 times", "Without end"],
    correct: 3,
    answer:
      "Without end, and nothing behind it ever starts. `max_retries` counts calls of `self.retry`, which a " +
      "dead process never makes. Something that outlives the process has to count: here a quarantine, " +
      "which the task checks in a store as it starts.",
    exercise: 'Write `type = "quorum"` and `arguments = { x-delivery-limit = 2 }` under `[queues.jobs]`.',
    panel: 0,
    time: 3,
  },
  {
    id: "idempotency",
    label: "Idempotency",
    title: "Commit, crash and idempotency",
    scenario: withoutAnswers(idempotency),
    question:
      "A job emails a receipt and commits a charge, and its worker is killed before the ack. The charges " +
      "table has a unique key on the message. What does the customer get?",
    options: ["One charge, one email", "One charge, two emails", "Two charges, two emails", "No charge"],
    correct: 1,
    answer:
      "One charge and two emails. The commit and the ack are two steps, so a crash between them makes the " +
      "job run again. The unique key refuses the second charge, but it protects nothing outside its store.",
    exercise: "Add `idempotent = true` to `external`. Then set Ack to early: what can go wrong now?",
    panel: 1,
    time: 3.1,
  },
];
