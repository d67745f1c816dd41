import type { Lesson } from "../src/playground/lesson";
import scenario from "./chain.toml";

export const chain: Lesson = {
  id: "chain",
  scenario,
  stage: "",
  time: 1.4,
  control: "task_reject_on_worker_lost",
  figures: [
    ["published", "published", "count"],
    ["lost", "lost", "count"],
    ["workflows.checkout.completed", "chains completed", "count"],
  ],
  correct: 2,
  judge: ({ metric, arrivals }) =>
    metric("tasks.mail.published") === 0 ? 2 : arrivals("slot", 2).length > 1 ? 1 : -1,
  isSolved: ({ metric }) => metric("workflows.checkout.completed") === 1 && metric("redeliveries") > 0,
  words: {
    en: {
      label: "Chain",
      title: "A chain is only as safe as its running step",
      terms: {
        chain: "Tasks that Celery runs one after another, each when the one before has succeeded.",
      },
      question:
        "An order is a chain of three tasks: charge, invoice and mail. The worker has Celery's default " +
        "settings. It is killed during invoice, and restarts a second later. What happens next?",
      options: [
        "It goes on with mail",
        "Invoice runs again, then mail",
        "Mail is never published",
        "The chain starts again",
      ],
      answer:
        "Mail is never published. The rest of a chain travels inside the message of its present step, " +
        "and the worker publishes the next step only on success. Invoice (message 2) was acked as it " +
        "started, so the rest died with it. The customer is charged, and no task is marked as failed.",
      exercise: "Keep the kill, and find the switch that lets the chain complete.",
      moral:
        "With a late ack the broker still had invoice, and the rest of the chain inside it. Charge did " +
        "not run again.",
    },
    // Model-translated.
    ko: {
      label: "체인",
      title: "체인은 실행 중인 단계만큼만 안전하다",
      terms: {
        "체인(chain)": "앞의 것이 성공하면 다음 것을 실행하도록 Celery가 이어 놓은 태스크들.",
      },
      question:
        "주문 하나는 charge(결제), invoice(청구서), mail(메일) 세 태스크의 체인입니다. 워커는 Celery " +
        "기본 설정입니다. invoice 도중에 강제 종료되고 1초 뒤 다시 시작합니다. 그다음은 어떻게 될까요?",
      options: [
        "mail로 넘어간다",
        "invoice를 다시 실행한 뒤 mail",
        "mail은 발행되지 않는다",
        "체인이 처음부터 다시 시작한다",
      ],
      answer:
        "mail은 끝내 발행되지 않습니다. 체인의 나머지는 현재 단계의 메시지 안에 실려 다니고, 워커는 " +
        "성공했을 때만 다음 단계를 발행합니다. invoice(메시지 2)는 시작할 때 ack되었으므로 나머지도 " +
        "함께 사라졌습니다. 고객은 결제되었고, 실패로 표시된 태스크는 없습니다.",
      exercise: "강제 종료는 그대로 두고, 체인이 완료되게 하는 스위치를 찾아보세요.",
      moral:
        "늦은 ack 덕분에 브로커에 invoice와 그 안의 나머지 체인이 남아 있었습니다. charge는 다시 " +
        "실행되지 않았습니다.",
    },
  },
};
