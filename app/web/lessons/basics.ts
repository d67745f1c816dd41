import type { Lesson } from "../src/playground/lesson";
import scenario from "./basics.toml";

export const basics: Lesson = {
  id: "basics",
  scenario,
  stage: "",
  time: 3.9,
  tour: [0.1, 0.9, 2, 3.5],
  figures: [
    ["succeeded", "succeeded", "count"],
    ["lost", "lost", "count"],
    ["redeliveries", "redeliveries", "count"],
  ],
  correct: 1,
  judge: ({ arrivals }) =>
    arrivals("fate lost", 2).length > 0 ? 0 : arrivals("buffer", 2).length > 1 ? 1 : -1,
  isSolved: ({ metric, kills }) => kills.length > 0 && metric("redeliveries") >= 2 && metric("lost") === 0,
  words: {
    en: {
      label: "Basics",
      title: "Queues, workers and acks",
      tour: [
        "A web shop has slow jobs to do, such as sending a receipt, and it should not keep its customer " +
          "waiting. So it writes each job down as a **message**, and sends that off to be done later. " +
          "This is called **publishing**. The small numbered box below is message 1.",
        "Messages wait in a line, called a **queue**. The program that keeps the queue is the " +
          "**broker**; RabbitMQ is a common one. It does none of the work itself. Three messages are now " +
          "waiting, and the broker counts them as **Ready**.",
        "A **worker** is a program that does the jobs. Worker w1 has started, and the broker has " +
          "**delivered** message 1 to it. The job runs in the worker's **slot**, the blue box. The broker " +
          "keeps a copy meanwhile, and counts it as **Unacked**: handed over, but not yet confirmed.",
        "When the job is done, the worker sends the broker an **ack**, short for acknowledgement. It " +
          "means “you can forget this one”. Message 1 has been acked and has succeeded, and the broker " +
          "has delivered message 2.",
      ],
      terms: {
        message:
          "One job, written down so that it can be done later. To send one to the broker is to publish " +
          "it.",
        queue: "A line of waiting messages.",
        broker: "The program that keeps the queues, such as RabbitMQ.",
        worker: "A program that takes messages from a queue and does their jobs.",
        slot: "Room in a worker for one running job.",
        ack: "The worker's word to the broker that it can forget a message.",
        Ready: "How many messages wait in the queue.",
        Unacked: "How many have been delivered to workers, and not yet acked.",
        kill: "To end a program at once, as a crash does. It gets no time to tidy up.",
        redelivery: "The broker hands the same message out again.",
        commit: "A job saves its result, which is also called its effect.",
      },
      question:
        "Now the worker is **killed** in the middle of message 2: it stops dead, as in a crash, before " +
        "it has sent an ack. A second later it starts again. What happens to message 2?",
      options: ["It is lost", "The broker delivers it again", "It counts as done"],
      answer:
        "The broker delivers it again, which is called a **redelivery**. It had no ack, so it still had " +
        "its copy, and it put that back when the worker's connection closed. The job starts again from " +
        "the beginning. Press ▶ to watch; the timeline below shows the whole run from left to right. " +
        "Its ◆ marks a **commit**, where a job saves its result.",
      exercise: "Crash it yourself. Press ▶, and while message 3 runs, click **w1 ✕ kill**.",
      moral: "Nothing was lost: a message is safe for as long as it has not been acked.",
    },
    // Model-translated.
    ko: {
      label: "기초",
      title: "큐, 워커, ack",
      tour: [
        "쇼핑몰에는 영수증 발송처럼 오래 걸리는 작업이 있지만, 그 때문에 고객을 기다리게 해서는 안 " +
          "됩니다. 그래서 작업을 하나씩 **메시지**로 적어, 나중에 처리되도록 보냅니다. 이것을 " +
          "**발행(publish)**이라고 합니다. 아래의 번호가 적힌 작은 상자가 메시지 1입니다.",
        "메시지는 **큐(queue)**라는 줄에서 기다립니다. 큐를 보관하는 프로그램이 **브로커**이며, " +
          "RabbitMQ가 대표적입니다. 브로커는 작업을 직접 하지 않습니다. 지금 메시지 세 개가 기다리고 " +
          "있고, 브로커는 이들을 **Ready**로 셉니다.",
        "**워커**는 작업을 수행하는 프로그램입니다. 워커 w1이 시작되었고, 브로커가 메시지 1을 " +
          "**전달**했습니다. 작업은 워커의 **슬롯**(파란 상자)에서 실행됩니다. 그동안 브로커는 사본을 " +
          "보관하고 **Unacked**로 셉니다. 넘겨주었지만 아직 확인받지 못했다는 뜻입니다.",
        "작업이 끝나면 워커는 브로커에 **ack**(acknowledgement, 확인 응답)를 보냅니다. “이 메시지는 " +
          "잊어도 됩니다”라는 뜻입니다. 메시지 1은 ack되어 성공했고, 브로커는 메시지 2를 전달했습니다.",
      ],
      terms: {
        메시지: "나중에 처리할 수 있도록 적어 둔 작업 하나. 브로커에 보내는 것을 발행이라고 합니다.",
        큐: "메시지가 기다리는 줄.",
        브로커: "RabbitMQ처럼 큐를 보관하는 프로그램.",
        워커: "큐에서 메시지를 받아 작업을 수행하는 프로그램.",
        슬롯: "워커 안에서 작업 하나가 실행되는 자리.",
        ack: "메시지를 잊어도 된다고 워커가 브로커에 알리는 응답.",
        Ready: "큐에서 기다리는 메시지 수.",
        Unacked: "워커에 전달되었지만 아직 ack되지 않은 메시지 수.",
        "강제 종료": "크래시처럼 프로그램을 즉시 끝내는 것. 정리할 시간이 없습니다.",
        재전달: "브로커가 같은 메시지를 다시 내주는 것.",
        커밋: "작업이 결과(효과)를 저장하는 것.",
      },
      question:
        "이제 메시지 2를 처리하던 중에 워커가 **강제 종료**됩니다. ack를 보내기 전에 크래시처럼 그대로 " +
        "멈추고, 1초 뒤에 다시 시작합니다. 메시지 2는 어떻게 될까요?",
      options: ["유실된다", "브로커가 다시 전달한다", "완료된 것으로 처리된다"],
      answer:
        "브로커가 다시 전달합니다. 이를 **재전달**이라고 합니다. ack를 받지 못했으므로 브로커에는 " +
        "사본이 남아 있었고, 워커의 연결이 끊기자 그것을 큐에 되돌렸습니다. 작업은 처음부터 다시 " +
        "시작합니다. ▶를 눌러 보세요. 아래 타임라인은 실행 전체를 왼쪽에서 오른쪽으로 보여 줍니다. " +
        "◆는 작업이 결과를 저장하는 **커밋**입니다.",
      exercise: "직접 크래시를 내 보세요. ▶를 누르고, 메시지 3이 실행되는 동안 **w1 ✕ 종료**를 클릭하세요.",
      moral: "아무것도 유실되지 않았습니다. ack되기 전까지 메시지는 안전합니다.",
    },
  },
};
