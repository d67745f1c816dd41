import type { Questions, Reply } from "./protocol";

interface Job {
  kind: keyof Questions;
  question: string;
  settle: (reply: Reply<unknown> | undefined) => void;
}

/** How long an outdated run may take to finish before it is cheaper to start a new worker. */
const patience = 250;

/** The simulator in its Web Worker. It answers one question at a time. */
export class Engine {
  private worker: Worker | undefined;
  private warm = false;
  private current: Job | undefined;
  private waiting: Job[] = [];
  private timer: ReturnType<typeof setTimeout> | undefined;

  /** A newer question of the same kind takes this one's place, and then there is no reply. */
  ask<Kind extends keyof Questions>(
    kind: Kind,
    details: Questions[Kind][0],
  ): Promise<Reply<Questions[Kind][1]> | undefined> {
    return new Promise((resolve) => {
      for (const job of this.waiting) if (job.kind === kind) job.settle(undefined);
      this.waiting = this.waiting.filter((job) => job.kind !== kind);
      this.waiting.push({
        kind,
        question: JSON.stringify({ kind, ...details }),
        settle: resolve as Job["settle"],
      });
      if (this.current && kind === "run" && this.warm) {
        this.timer ??= setTimeout(() => {
          this.abandon(undefined);
        }, patience);
      }
      this.proceed();
    });
  }

  stop(): void {
    for (const job of this.waiting.splice(0)) job.settle(undefined);
    this.abandon({
      problem: { line: 0, cause: "The run was stopped.", fix: "change anything to run again" },
    });
  }

  private abandon(reply: Reply<never> | undefined): void {
    this.worker?.terminate();
    this.worker = undefined;
    this.finish(reply);
  }

  private finish(reply: Reply<unknown> | undefined): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.current?.settle(reply);
    this.current = undefined;
    this.proceed();
  }

  private proceed(): void {
    if (this.current) return;
    this.current = this.waiting.shift();
    if (this.current) (this.worker ??= this.start()).postMessage(this.current.question);
  }

  private start(): Worker {
    const worker = new Worker("worker.js", { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<string>) => {
      this.warm = true;
      this.finish(JSON.parse(data) as Reply<unknown>);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      const problem = this.warm
        ? {
            cause: `The simulator stopped: ${event.message}`,
            fix: "run this scenario with the acksim command",
          }
        : {
            cause: "The simulator did not load.",
            fix: "serve this page over HTTP, to a browser with WebAssembly",
          };
      this.abandon({ problem: { line: 0, ...problem } });
    };
    return worker;
  }
}
