import type { Lesson } from "../src/playground/lesson";
import scenario from "./retry.toml";

export const retry: Lesson = {
  id: "retry",
  scenario,
  stage: "",
  time: 0.55,
  control: "task_reject_on_worker_lost",
  line: "times",
  figures: [
    ["retries", "retries", "count"],
    ["redeliveries", "redeliveries", "count"],
    ["failed", "failed", "count"],
  ],
  correct: 2,
  judge: ({ arrivals }) => {
    const counts = [1, 2].map(
      (message) => /retries = (\d+)/.exec(arrivals("slot", message)[1]?.text ?? "")?.[1],
    );
    return ["1,1", "0,0", "1,0", "0,1"].indexOf(counts.join());
  },
  isSolved: ({ metric, arrivals }) => metric("retries") > 0 && arrivals("fate failed", 1).length > 0,
  words: {
    en: {
      label: "Retry",
      title: "Retry against redelivery",
      terms: {
        retry: "A task asks to be run again later, by calling `self.retry`.",
        retries:
          "Celery's count of the retries so far, which a task reads as `self.request.retries`. It begins " +
          "at 0.",
        max_retries: "How many retries a task may ask for before it fails. The default is 3.",
      },
      question:
        "Message 1 calls `self.retry`. Message 2's child dies, and the worker gives it back to the " +
        "broker. Both run a second time. What is `retries` then?",
      options: [
        "1 for both",
        "0 for both",
        "1 for message 1, 0 for message 2",
        "0 for message 1, 1 for message 2",
      ],
      answer:
        "1 for message 1, and 0 for message 2. A retry acks the old message and publishes a new one " +
        "with a higher count. A redelivery is the same message once more: the broker marks it as " +
        "redelivered, and Celery's count stays as it was.",
      exercise:
        "Make message 1 run out of retries: in the scenario, raise the first `times`, which says how " +
        "often it asks for a retry. Then click it in the timeline for its story.",
      moral: "It failed when `max_retries` ran out. Message 2's redelivery was never counted.",
    },
    // Model-translated.
    ko: {
      label: "재시도",
      title: "재시도와 재전달",
      terms: {
        재시도: "태스크가 `self.retry`를 호출해 나중에 다시 실행해 달라고 요청하는 것.",
        retries: "Celery가 세는 지금까지의 재시도 횟수. `self.request.retries`로 읽으며 0에서 시작합니다.",
        max_retries: "실패하기 전까지 요청할 수 있는 재시도 횟수. 기본값은 3입니다.",
      },
      question:
        "메시지 1은 `self.retry`를 호출합니다. 메시지 2는 자식 프로세스가 죽어 워커가 브로커에 " +
        "돌려줍니다. 둘 다 두 번째로 실행됩니다. 이때 `retries`는 얼마일까요?",
      options: ["둘 다 1", "둘 다 0", "메시지 1은 1, 메시지 2는 0", "메시지 1은 0, 메시지 2는 1"],
      answer:
        "메시지 1은 1, 메시지 2는 0입니다. 재시도는 이전 메시지를 ack하고 횟수를 올린 새 메시지를 " +
        "발행합니다. 재전달은 같은 메시지가 한 번 더 오는 것입니다. 브로커가 재전달 표시를 할 뿐, " +
        "Celery의 횟수는 그대로입니다.",
      exercise:
        "메시지 1이 재시도를 다 쓰게 해 보세요. 시나리오에서 첫 번째 `times`(재시도를 요청하는 횟수)를 " +
        "올리면 됩니다. 그런 다음 타임라인에서 그 메시지를 클릭해 경과를 보세요.",
      moral: "`max_retries`를 다 쓰자 실패했습니다. 메시지 2의 재전달은 한 번도 세지 않았습니다.",
    },
  },
};
