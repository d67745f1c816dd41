import type { Lesson } from "../src/playground/lesson";
import scenario from "./scaling.toml";

export const scaling: Lesson = {
  id: "scaling",
  scenario,
  stage: "three workers",
  time: 2.2,
  control: ".count",
  line: "uses",
  figures: [["elapsed", "run ends after", "seconds"]],
  correct: 1,
  judge: ({ metric }) =>
    [4, 6.5, 12].findIndex((seconds) => Math.abs(metric("elapsed", "three workers") / seconds - 1) < 0.1),
  isSolved: ({ metric, outcome: { cells } }) =>
    metric("elapsed", "three workers") < 5 &&
    metric("succeeded", "three workers") === 12 &&
    cells.every(({ workers }) => workers <= 3),
  words: {
    en: {
      label: "Scaling",
      title: "Three workers are not three times one",
      terms: {
        lock: "Lets only one job at a time use something, such as a row of a database. The others wait.",
        case: "One variant of a scenario. Cases are drawn together, so that you can compare them.",
      },
      question:
        "One worker needs 12 s for twelve jobs of 1 s. The second half of each job holds a lock on the " +
        "same database row. How long do three workers need?",
      options: ["4 s", "About 6.5 s", "Still 12 s"],
      answer:
        "About 6.5 s. The lock admits one job at a time, and twelve turns of half a second take 6 s " +
        "however many workers there are. They all look busy, but part of that time goes to waiting for " +
        "the lock.",
      exercise:
        "Drag Workers to 8, and back to 3. Then lower `share` in the scenario, the part of each job " +
        "that holds the lock, until three workers finish in under 5 s.",
      moral: "A shorter hold on the lock did what five more workers could not.",
    },
    // Model-translated.
    ko: {
      label: "확장",
      title: "워커 셋은 하나의 세 배가 아니다",
      terms: {
        "락(lock)": "데이터베이스의 행 같은 것을 한 번에 한 작업만 쓰게 합니다. 나머지는 기다립니다.",
        케이스: "시나리오의 한 변형. 비교할 수 있도록 함께 그려집니다.",
      },
      question:
        "워커 하나가 1초짜리 작업 12개를 처리하는 데 12초가 걸립니다. 각 작업은 후반 절반 동안 같은 " +
        "데이터베이스 행의 락을 잡습니다. 워커 셋이면 얼마나 걸릴까요?",
      options: ["4초", "약 6.5초", "여전히 12초"],
      answer:
        "약 6.5초입니다. 락은 한 번에 한 작업만 들여보내므로, 워커가 몇이든 0.5초씩 열두 차례면 6초가 " +
        "걸립니다. 모두 바빠 보이지만 그 시간의 일부는 락을 기다리는 데 쓰입니다.",
      exercise:
        "워커 수를 8로 늘렸다가 3으로 되돌려 보세요. 그런 다음 시나리오의 `share`(작업 중 락을 잡는 " +
        "비율)를 낮춰, 워커 셋이 5초 안에 끝내게 해 보세요.",
      moral: "워커 다섯을 더해도 안 되던 일이 락을 짧게 잡는 것으로 해결되었습니다.",
    },
  },
};
