import type { Lesson } from "../src/playground/lesson";
import scenario from "./unacked.toml";

export const unacked: Lesson = {
  id: "unacked",
  scenario,
  stage: "",
  time: 0.5,
  control: ".prefetch",
  figures: [
    ["elapsed", "run ends after", "seconds"],
    ["queues.jobs.peak_unacked", "most Unacked", "count"],
  ],
  correct: 1,
  judge: ({ outcome: { playback } }) => {
    const steps = playback.steps.filter(({ time }) => time <= 0.5);
    const started = steps.filter(({ to }) => to.startsWith("slot"));
    const ended = steps.filter(({ from }) => from.some((place) => place.startsWith("slot")));
    return [1, 2, 10, 16].indexOf(started.length - ended.length);
  },
  isSolved: ({ metric, outcome }) =>
    metric("elapsed") < 5 && metric("succeeded") === 16 && outcome.cell.workers === 1,
  words: {
    en: {
      label: "Unacked",
      title: "Unacked is not concurrency",
      terms: {
        concurrency: "How many slots a worker has, and so how many jobs it can run at once.",
        prefetch:
          "How many unacked messages the broker lets a worker have. Those without a slot are held in the " +
          "worker.",
        scenario:
          "The text that describes the system on this page. You can edit it, and it runs as you type.",
      },
      question:
        "Sixteen jobs of 1 s are published at once. One worker takes them, with `concurrency = 2` and " +
        "`prefetch = 10`. Half a second later the broker shows Unacked 10. How many jobs are running?",
      options: ["1", "2", "10", "16"],
      answer:
        "Two run, and eight are held in the worker's memory. Unacked counts what the broker has handed " +
        "over and not heard back about. Prefetch sets that number, and concurrency sets how much work " +
        "gets done.",
      exercise:
        "Keep the one worker, and make the run end in under 5 s. Try Prefetch first, and then " +
        "Concurrency.",
      moral: "More prefetch only moved the waiting into the worker. More slots got the work done.",
    },
    // Model-translated.
    ko: {
      label: "Unacked",
      title: "Unacked는 동시성이 아니다",
      terms: {
        "동시성(concurrency)": "워커의 슬롯 수, 곧 한 번에 실행할 수 있는 작업 수.",
        "프리페치(prefetch)":
          "브로커가 워커 하나에 허용하는 ack되지 않은 메시지 수. 슬롯을 얻지 못한 메시지는 워커 안에서 " +
          "대기합니다.",
        시나리오: "이 페이지의 시스템을 기술한 텍스트. 고치면 입력하는 대로 실행됩니다.",
      },
      question:
        "1초짜리 작업 16개가 한꺼번에 발행됩니다. `concurrency = 2`, `prefetch = 10`인 워커 하나가 이를 " +
        "받습니다. 0.5초 뒤 브로커에는 Unacked 10이 표시됩니다. 실행 중인 작업은 몇 개일까요?",
      options: ["1", "2", "10", "16"],
      answer:
        "2개가 실행 중이고, 8개는 워커의 메모리에서 대기합니다. Unacked는 브로커가 넘겨준 뒤 아직 " +
        "응답을 받지 못한 메시지 수입니다. 그 수는 프리페치가 정하고, 처리되는 일의 양은 동시성이 " +
        "정합니다.",
      exercise:
        "워커는 하나로 둔 채 실행이 5초 안에 끝나게 해 보세요. 먼저 프리페치를, 그다음 동시성을 바꿔 " +
        "보세요.",
      moral: "프리페치를 늘리면 기다리는 곳이 워커 안으로 옮겨질 뿐입니다. 일을 끝낸 것은 늘어난 슬롯입니다.",
    },
  },
};
