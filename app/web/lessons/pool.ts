import type { Lesson } from "../src/playground/lesson";
import scenario from "./pool.toml";

export const pool: Lesson = {
  id: "pool",
  scenario,
  stage: "the usual advice",
  time: 1.5,
  control: "worker_prefetch_multiplier",
  line: "pool",
  figures: [
    ["latency_p50", "p50", "seconds"],
    ["elapsed", "run ends after", "seconds"],
  ],
  correct: 2,
  judge: ({ metric }) => {
    const ratio = metric("latency_p50", "the usual advice") / metric("latency_p50", "defaults");
    return [ratio < 0.8, ratio < 1.25, ratio > 3].indexOf(true);
  },
  isSolved: ({ metric, setting }) =>
    metric("latency_p50", "the usual advice") < 0.5 && setting("task_acks_late") === "true",
  words: {
    en: {
      label: "Pools",
      title: "The usual advice backfires on a pool of threads",
      terms: {
        pool:
          "What a Celery worker's slots are made of: child processes (`prefork`, the default), `threads`, " +
          "or `gevent`'s lightweight threads.",
      },
      question:
        "The usual advice for Celery is late acks and a prefetch multiplier of 1, in place of 4. A " +
        "worker with a pool of three threads easily keeps up with ten short jobs a second. You " +
        "follow the advice. What happens to p50?",
      options: ["It falls", "It hardly moves", "It grows many times over"],
      answer:
        "It grows many times over. On this pool only the worker's main loop sends acks, and it sleeps " +
        "until a message comes or a timer wakes it. The broker sends no message until it has an ack. So " +
        "the slots stand idle while finished jobs still count as Unacked.",
      exercise:
        "Keep the late ack, and bring p50 of “the usual advice” under 500 ms. There are two ways: the " +
        'Prefetch multiplier, or `pool = "prefork"` in the scenario.',
      moral:
        "The advice suits prefork. With threads or gevent, leave room to prefetch, so that new messages " +
        "keep the main loop awake.",
    },
    // Model-translated.
    ko: {
      label: "풀",
      title: "흔한 조언이 스레드 풀에서는 역효과를 낸다",
      terms: {
        "풀(pool)":
          "Celery 워커의 슬롯을 이루는 것. 자식 프로세스(`prefork`, 기본값), `threads`, 또는 `gevent`의 " +
          "경량 스레드입니다.",
      },
      question:
        "Celery에 대한 흔한 조언은 늦은 ack와 프리페치 배수 1(기본값은 4)입니다. 스레드 셋의 풀을 쓰는 " +
        "워커가 초당 짧은 작업 10개를 여유 있게 처리하고 있습니다. 조언을 따르면 p50은 어떻게 될까요?",
      options: ["내려간다", "거의 그대로다", "몇 배로 늘어난다"],
      answer:
        "몇 배로 늘어납니다. 이 풀에서는 워커의 메인 루프만 ack를 보내는데, 메인 루프는 메시지가 오거나 " +
        "타이머가 깨울 때까지 잠들어 있습니다. 브로커는 ack를 받기 전에는 메시지를 보내지 않습니다. " +
        "그래서 끝난 작업이 " +
        "Unacked로 남아 있는 동안 슬롯이 놉니다.",
      exercise:
        "늦은 ack는 그대로 두고 “the usual advice”의 p50을 500 ms 아래로 낮춰 보세요. 방법은 두 " +
        '가지입니다. 프리페치 배수를 바꾸거나, 시나리오에 `pool = "prefork"`라고 쓰세요.',
      moral:
        "이 조언은 prefork에 맞습니다. threads나 gevent에서는 새 메시지가 메인 루프를 계속 깨우도록 " +
        "프리페치에 여유를 두세요.",
    },
  },
};
