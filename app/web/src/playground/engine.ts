// The simulator in Web Workers. Each question has one to itself, so none waits for another or is lost with it.

import { t } from "./language";
import type { Questions, Reply } from "./protocol";

const idle: Worker[] = [];

const failure = (cause: string, fix = ""): Reply<never> => ({ problem: { line: 0, cause, fix } });

function start(): Promise<Worker | undefined> {
  const worker = new Worker("worker.js", { type: "module" });
  return new Promise((resolve) => {
    worker.onmessage = () => {
      resolve(worker);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      worker.terminate();
      resolve(undefined);
    };
  });
}

/** There is always a reply. If `signal` ends the work first, it is a problem that says so. */
export async function ask<Kind extends keyof Questions>(
  kind: Kind,
  { setup, ...details }: Questions[Kind][0],
  signal = new AbortController().signal,
): Promise<Reply<Questions[Kind][1]>> {
  const stopped = failure(t("The run was stopped."));
  const worker = idle.pop() ?? (await start());
  if (!worker)
    return failure(
      t("The simulator did not load."),
      t("serve this page over HTTP, to a browser with WebAssembly"),
    );
  if (signal.aborted) {
    idle.push(worker);
    return stopped;
  }
  return new Promise((resolve) => {
    const finish = (reply: Reply<Questions[Kind][1]>, reusable: boolean) => {
      signal.removeEventListener("abort", abort);
      if (reusable) idle.push(worker);
      else worker.terminate();
      resolve(reply);
    };
    const abort = () => {
      finish(stopped, false);
    };
    signal.addEventListener("abort", abort);
    worker.onmessage = ({ data }: MessageEvent<string>) => {
      finish(JSON.parse(data) as Reply<Questions[Kind][1]>, true);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      const cause = t("The simulator stopped: {0}", event.message);
      finish(failure(cause, t("run this scenario with the acksim command")), false);
    };
    worker.postMessage(JSON.stringify({ kind, ...setup, ...details }));
  });
}
