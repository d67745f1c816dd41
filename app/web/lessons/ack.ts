import type { Lesson } from "../src/playground/lesson";
import scenario from "./ack.toml";

export const ack: Lesson = {
  id: "ack",
  scenario,
  stage: "early ack",
  time: 1.2,
  control: "task_acks_late",
  figures: [
    ["succeeded", "succeeded", "count"],
    ["lost", "lost", "count"],
    ["failed", "failed", "count"],
  ],
  correct: 1,
  judge: ({ arrivals }) =>
    ["", "2", "3,4,5", "2,3,4,5"].indexOf(
      arrivals("fate lost")
        .map(({ message }) => message)
        .sort()
        .join(),
    ),
  isSolved: ({ metric, kills }) =>
    kills.some(({ message }) => message > 0) && metric("executions") >= 7 && metric("succeeded") === 5,
  words: {
    en: {
      label: "Ack",
      title: "Early against late ack",
      terms: {
        Celery: "A popular Python library for writing workers. It calls a job a task.",
        "early and late ack": "An early ack is sent as a job starts, and a late one when it is done.",
        child: "Each slot of a Celery worker is usually a process of its own, which can die alone.",
        "prefetch multiplier": "Celery's prefetch is this number times the concurrency. The default is 4.",
      },
      question:
        "A Celery worker with default settings acks early. It is killed while it runs message 2. It " +
        "holds messages 3, 4 and 5, and it restarts a second later. Which messages are lost?",
      options: ["None", "Only 2", "3, 4 and 5", "2, 3, 4 and 5"],
      answer:
        "Only message 2. It was acked as it started, so the broker had already forgotten it. The held " +
        "ones were unacked and came back. With `task_acks_late`, message 2 comes back too, and starts " +
        "again from the top.",
      exercise:
        "Choose the case “late ack”, and click the blue slot to kill only that child. Late ack does " +
        "not save its message. Find the switch that makes all five succeed.",
      moral:
        "A worker that outlives its child acks the task as failed, unless `task_reject_on_worker_lost` " +
        "gives it back to the broker.",
    },
    // Model-translated.
    ko: {
      label: "Ack",
      title: "이른 ack와 늦은 ack",
      terms: {
        Celery: "워커를 만드는 데 널리 쓰이는 Python 라이브러리. 작업을 태스크라고 부릅니다.",
        "이른 ack, 늦은 ack": "이른 ack는 작업을 시작할 때, 늦은 ack는 끝냈을 때 보냅니다.",
        "자식 프로세스": "Celery 워커의 슬롯은 보통 저마다 별도의 프로세스여서 혼자 죽을 수 있습니다.",
        "프리페치 배수": "Celery의 프리페치는 이 수에 동시성을 곱한 값입니다. 기본값은 4입니다.",
      },
      question:
        "기본 설정의 Celery 워커는 이른 ack를 씁니다. 이 워커가 메시지 2를 실행하다가 강제 종료됩니다. " +
        "메시지 3, 4, 5는 워커 안에서 대기 중이고, 워커는 1초 뒤 다시 시작합니다. 어느 메시지가 " +
        "유실될까요?",
      options: ["없다", "2만", "3, 4, 5", "2, 3, 4, 5"],
      answer:
        "메시지 2뿐입니다. 시작할 때 ack되어 브로커가 이미 잊었기 때문입니다. 대기 중이던 메시지는 " +
        "ack되지 않았으므로 돌아왔습니다. `task_acks_late`를 켜면 메시지 2도 돌아와 처음부터 다시 " +
        "시작합니다.",
      exercise:
        "“late ack” 케이스를 고르고 파란 슬롯을 클릭해 그 자식 프로세스만 종료하세요. 늦은 ack로도 그 " +
        "메시지는 살지 못합니다. 다섯 개가 모두 성공하게 하는 스위치를 찾아보세요.",
      moral:
        "자식만 죽으면 워커는 그 태스크를 실패로 ack합니다. `task_reject_on_worker_lost`를 켜야 " +
        "브로커에 돌려줍니다.",
    },
  },
};
