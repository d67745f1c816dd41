import type { Lesson } from "../src/playground/lesson";
import scenario from "./crash-loop.toml";

export const crashLoop: Lesson = {
  id: "crash-loop",
  scenario,
  stage: "max_retries = 3",
  time: 3,
  control: "task_reject_on_worker_lost",
  line: "[queues.jobs]",
  figures: [
    ["succeeded", "succeeded", "count"],
    ["redeliveries", "redeliveries", "count"],
  ],
  correct: 3,
  judge: ({ arrivals }) =>
    arrivals("fate", 1).length === 0 && arrivals("slot", 1).length > 4
      ? 3
      : [1, 3, 4].indexOf(arrivals("slot", 1).length),
  isSolved: ({ metric }) =>
    metric("dropped", "max_retries = 3") === 1 && metric("succeeded", "max_retries = 3") === 3,
  words: {
    en: {
      label: "Crash loop",
      title: "Why max_retries does not stop a crash loop",
      terms: {
        requeue: "To give an unacked message back to its queue.",
        quarantine: "The task counts its own starts in a database, and gives a message up after too many.",
        "quorum queue":
          "A kind of RabbitMQ queue that counts deliveries, and drops a message that comes back too " +
          "often.",
      },
      question:
        "Message 1 kills its child every time, say by running out of memory. The worker acks late and " +
        "requeues the task of a dead child. The task has `max_retries = 3`. How often does it run?",
      options: ["Once", "3 times", "4 times", "Without end"],
      answer:
        "Without end, and nothing behind it ever starts. `max_retries` counts calls of `self.retry`, " +
        "which a dead process never makes. Something that outlives the process has to count, as the " +
        "quarantine does in the second case.",
      exercise:
        'Let the broker count. In the scenario, write `type = "quorum"` and `arguments = { ' +
        "x-delivery-limit = 2 }` on two lines under `[queues.jobs]`.",
      moral: "The broker dropped message 1, and the three behind it got their turn.",
    },
    // Model-translated.
    ko: {
      label: "크래시 루프",
      title: "max_retries가 크래시 루프를 막지 못하는 이유",
      terms: {
        "큐에 되돌리기(requeue)": "ack되지 않은 메시지를 큐에 돌려주는 것.",
        "격리(quarantine)":
          "태스크가 자신의 시작 횟수를 데이터베이스에 세어 두고, 너무 많으면 메시지를 포기하는 것.",
        "쿼럼 큐": "전달 횟수를 세어, 너무 자주 돌아오는 메시지를 폐기하는 RabbitMQ 큐.",
      },
      question:
        "메시지 1은 메모리 부족 등으로 매번 자식 프로세스를 죽입니다. 워커는 늦은 ack를 쓰고, 죽은 " +
        "자식의 태스크를 큐에 되돌립니다. 태스크에는 `max_retries = 3`이 있습니다. 몇 번 실행될까요?",
      options: ["한 번", "3번", "4번", "끝없이"],
      answer:
        "끝없이 실행되고, 그 뒤의 메시지는 시작하지도 못합니다. `max_retries`는 `self.retry` 호출을 " +
        "세는데, 죽은 프로세스는 호출하지 못합니다. 두 번째 케이스의 격리처럼 프로세스보다 오래 남는 " +
        "무언가가 세어야 합니다.",
      exercise:
        '브로커가 세게 해 보세요. 시나리오의 `[queues.jobs]` 아래에 `type = "quorum"`과 `arguments = { ' +
        "x-delivery-limit = 2 }`를 두 줄로 쓰세요.",
      moral: "브로커가 메시지 1을 폐기했고, 뒤의 세 메시지가 차례를 얻었습니다.",
    },
  },
};
