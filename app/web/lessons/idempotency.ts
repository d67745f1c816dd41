import type { Lesson } from "../src/playground/lesson";
import scenario from "./idempotency.toml";

export const idempotency: Lesson = {
  id: "idempotency",
  scenario,
  stage: "unique key",
  time: 3.1,
  control: ".ack",
  line: "external",
  figures: [
    ["duplicate_effects", "extra charges", "count"],
    ["duplicate_external_effects", "extra emails", "count"],
    ["lost", "lost", "count"],
  ],
  trays: { store: "charges", outside: "emails" },
  correct: 1,
  judge: ({ arrivals }) => {
    const [charges, emails] = [arrivals("store", 2).length, arrivals("outside", 2).length];
    return charges === 0 ? 3 : ["1,1", "1,2", "2,2"].indexOf([charges, emails].join());
  },
  isSolved: ({ metric }) =>
    metric("redeliveries", "unique key") > 0 &&
    metric("duplicate_effects", "unique key") + metric("duplicate_external_effects", "unique key") === 0,
  words: {
    en: {
      label: "Idempotency",
      title: "Commit, crash and idempotency",
      terms: {
        "unique key": "A rule of a database that refuses a second row for the same thing.",
        "external effect": "Something that a job does outside its database, such as sending an email.",
        idempotent: "Doing it twice has the same result as doing it once.",
      },
      question:
        "Message 2's job emails a receipt and commits a charge, and its worker is killed before its " +
        "late ack. The table of charges has a unique key on the message. What does the customer get?",
      options: ["One charge, one email", "One charge, two emails", "Two charges, two emails", "No charge"],
      answer:
        "One charge and two emails: look for the 2s under Results. The commit and the ack are two " +
        "steps, so a crash between them makes the job run again. The unique key refuses the second " +
        "charge, but it protects nothing outside its database.",
      exercise:
        "Keep the late ack, and get rid of the second email. Change the scenario's line to `external = " +
        '{ at = "300ms", idempotent = true }`, as for a mail service that ignores repeats.',
      moral: "The job still runs twice, but each of its effects happens once.",
    },
    // Model-translated.
    ko: {
      label: "멱등성",
      title: "커밋, 크래시, 멱등성",
      terms: {
        "유니크 키": "같은 대상에 대한 두 번째 행을 거부하는 데이터베이스 규칙.",
        "외부 효과": "이메일 발송처럼 작업이 데이터베이스 밖에서 하는 일.",
        "멱등(idempotent)": "두 번 해도 한 번 한 것과 결과가 같음.",
      },
      question:
        "메시지 2의 작업이 영수증 이메일을 보내고 결제를 커밋한 뒤, 늦은 ack를 보내기 전에 워커가 강제 " +
        "종료됩니다. 결제 테이블에는 메시지에 대한 유니크 키가 있습니다. 고객은 무엇을 받을까요?",
      options: ["결제 1건, 이메일 1통", "결제 1건, 이메일 2통", "결제 2건, 이메일 2통", "결제 없음"],
      answer:
        "결제 1건과 이메일 2통입니다. 결과에서 2를 찾아보세요. 커밋과 ack는 별개의 단계여서, 그 사이에 " +
        "크래시가 나면 작업이 다시 실행됩니다. 유니크 키는 두 번째 결제를 거부하지만 데이터베이스 밖은 " +
        "지켜 주지 못합니다.",
      exercise:
        "늦은 ack는 그대로 두고 두 번째 이메일을 없애 보세요. 중복 요청을 무시하는 메일 서비스처럼, " +
        '시나리오의 그 줄을 `external = { at = "300ms", idempotent = true }`로 고치세요.',
      moral: "작업은 여전히 두 번 실행되지만 각 효과는 한 번만 일어납니다.",
    },
  },
};
