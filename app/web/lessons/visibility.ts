import type { Lesson } from "../src/playground/lesson";
import scenario from "./visibility.toml";

export const visibility: Lesson = {
  id: "visibility",
  scenario,
  stage: "",
  time: 230,
  control: "task_acks_late",
  line: "visibility_timeout",
  figures: [
    ["executions", "times run", "count"],
    ["duplicate_effects", "duplicates", "count"],
  ],
  trays: { store: "reports sent" },
  correct: 1,
  judge: ({ metric }) =>
    metric("unfinished") > 0 && metric("executions") > 2 ? 2 : [1, 2].indexOf(metric("executions")),
  isSolved: ({ metric, setting, outcome }) =>
    metric("executions") === 1 &&
    metric("succeeded") === 1 &&
    setting("task_acks_late") === "true" &&
    outcome.cell.workers > 1,
  words: {
    en: {
      label: "Redis",
      title: "Redis takes a slow task for a dead one",
      terms: {
        Redis:
          "A data store that Celery can use as its broker. Unlike RabbitMQ, it does not give a dead " +
          "worker's messages back.",
        "visibility timeout":
          "Now and then, workers on Redis put back every message that has been unacked for longer than " +
          "this, in case its worker has died. The default is an hour.",
      },
      question:
        "A report takes 4 minutes. Two workers on Redis ack late, with a visibility timeout of 2 " +
        "minutes. One report is published, and nothing crashes. How often does it run?",
      options: ["Once", "Twice", "Without end"],
      answer:
        "Twice, and for a while on both workers at once. A slow task looks just like one whose worker " +
        "has died. The first check after the timeout puts the message back, and the idle worker takes " +
        "it. Nothing stops the first run, whose ack then ends the repeats.",
      exercise:
        "Keep the late ack and both workers, and make it run once: change `visibility_timeout` in the " +
        "scenario.",
      moral:
        "The timeout has to be longer than any message stays unacked. The price is that after a real " +
        "crash, messages stay away as long.",
    },
    // Model-translated.
    ko: {
      label: "Redis",
      title: "Redis는 느린 태스크를 죽은 것으로 여긴다",
      terms: {
        Redis:
          "Celery가 브로커로 쓸 수 있는 데이터 저장소. RabbitMQ와 달리 죽은 워커의 메시지를 되돌려 주지 " +
          "않습니다.",
        "가시성 타임아웃":
          "Redis를 쓰는 워커는 이 시간보다 오래 ack되지 않은 메시지를, 그 워커가 죽었을 경우에 대비해 " +
          "가끔씩 모두 큐에 되돌립니다. 기본값은 한 시간입니다.",
      },
      question:
        "보고서 하나에 4분이 걸립니다. Redis를 쓰는 워커 둘은 늦은 ack를 쓰고, 가시성 타임아웃은 " +
        "2분입니다. 보고서 하나가 발행되고 크래시는 없습니다. 몇 번 실행될까요?",
      options: ["한 번", "두 번", "끝없이"],
      answer:
        "두 번이며, 한동안은 두 워커에서 동시에 실행됩니다. 느린 태스크는 워커가 죽은 태스크와 구별되지 " +
        "않습니다. 타임아웃 뒤의 첫 점검이 메시지를 되돌리고, 놀고 있던 워커가 이를 가져갑니다. 첫 " +
        "실행은 멈추지 않으며, 그 ack가 반복을 끝냅니다.",
      exercise:
        "늦은 ack와 워커 둘은 그대로 두고 한 번만 실행되게 해 보세요. 시나리오의 `visibility_timeout`을 " +
        "바꾸면 됩니다.",
      moral:
        "타임아웃은 메시지가 ack되지 않은 채 머무는 가장 긴 시간보다 길어야 합니다. 대신 실제 크래시 " +
        "뒤에는 메시지가 그만큼 늦게 돌아옵니다.",
    },
  },
};
