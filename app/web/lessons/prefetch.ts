import type { Lesson } from "../src/playground/lesson";
import scenario from "./prefetch.toml";

export const prefetch: Lesson = {
  id: "prefetch",
  scenario,
  stage: "prefetch 10",
  time: 3,
  control: ".count",
  figures: [
    ["latency_p50", "p50", "seconds"],
    ["latency_p95", "p95", "seconds"],
  ],
  correct: 2,
  judge: ({ metric }) => {
    const moves = ["latency_p50", "latency_p95"].map((name) => {
      const ratio = metric(name, "prefetch 10") / metric(name, "prefetch 1");
      return Math.abs(ratio - 1) < 0.1 ? 0 : Math.sign(ratio - 1);
    });
    return ["-1,-1", "1,1", "-1,1", "0,0"].indexOf(moves.join());
  },
  isSolved: ({ metric, outcome: { cells } }) =>
    metric("latency_p95", "prefetch 10") < 1.25 * metric("latency_p95", "prefetch 1") &&
    cells.every(({ workers }) => workers > 3),
  words: {
    en: {
      label: "Prefetch",
      title: "Prefetch can lower p50 and raise p95",
      terms: {
        latency: "The time from publishing a message until its job is done, waiting included.",
        p50: "The median latency: half of the messages are done sooner.",
        p95: "The latency that 95 in 100 messages stay under. It shows how the unlucky ones fare.",
      },
      question:
        "Three workers share thirty jobs: two of 200 ms, then one of 2 s, and so on. You raise prefetch " +
        "from 1 to 10. What happens to p50 and p95?",
      options: ["Both fall", "Both rise", "p50 falls, p95 rises", "Neither moves"],
      answer:
        "p50 falls to 1.6 s and p95 rises to 18 s. The broker deals all thirty out in turn, so w3 gets " +
        "every long job. The short ones no longer wait behind long ones, but w3 has all the slow work " +
        "to itself while the other two have nothing to do.",
      exercise:
        "Raise Workers, which changes both cases, until p95 is about the same in both. How few does it " +
        "take?",
      moral:
        "With four workers the long jobs are dealt evenly. A high prefetch hurts when slow jobs happen " +
        "to gather on one worker.",
    },
    // Model-translated.
    ko: {
      label: "프리페치",
      title: "프리페치는 p50을 낮추고 p95를 높일 수 있다",
      terms: {
        "지연 시간": "메시지를 발행한 때부터 작업이 끝날 때까지의 시간. 기다린 시간도 포함합니다.",
        p50: "지연 시간의 중앙값. 메시지의 절반은 이보다 빨리 끝납니다.",
        p95: "메시지 100개 중 95개가 넘지 않는 지연 시간. 운 나쁜 메시지의 사정을 보여 줍니다.",
      },
      question:
        "워커 셋이 작업 30개를 나눠 처리합니다. 200 ms짜리 둘, 2초짜리 하나가 되풀이됩니다. 프리페치를 " +
        "1에서 10으로 올리면 p50과 p95는 어떻게 될까요?",
      options: ["둘 다 내려간다", "둘 다 올라간다", "p50은 내려가고 p95는 올라간다", "둘 다 그대로다"],
      answer:
        "p50은 1.6초로 내려가고 p95는 18초로 올라갑니다. 브로커가 30개를 모두 차례로 나눠 주므로 긴 " +
        "작업은 전부 w3에 갑니다. 짧은 작업은 더 이상 긴 작업 뒤에서 기다리지 않지만, 다른 둘이 노는 " +
        "동안 w3 혼자 느린 일을 떠안습니다.",
      exercise:
        "두 케이스의 p95가 비슷해질 때까지 워커 수를 늘려 보세요. 이 설정은 두 케이스에 함께 " +
        "적용됩니다. 최소 몇이면 될까요?",
      moral:
        "워커가 넷이면 긴 작업이 고르게 나뉩니다. 높은 프리페치는 느린 작업이 한 워커에 몰릴 때 해가 " +
        "됩니다.",
    },
  },
};
