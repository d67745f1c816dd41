// How long a lesson takes to follow a control: from the input event until the new timeline has been painted.

import { test } from "node:test";

import { servePlayground, visit } from "./support";

const home = await servePlayground();

async function timeChanges(): Promise<number[]> {
  const slider = document.querySelector<HTMLInputElement>(".controls input[type=range]");
  const figures = document.querySelector(".timelines");
  if (!slider || !figures) throw new Error("the lesson is not open");
  const times: number[] = [];
  for (let change = 0; change < 40; change++) {
    const redrawn = new Promise((resolve) => {
      new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(resolve));
      }).observe(figures, { attributes: true, childList: true, subtree: true });
    });
    const start = performance.now();
    slider.valueAsNumber = (slider.valueAsNumber + 1) % 8;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    await redrawn;
    times.push(performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
  return times.sort((left, right) => left - right);
}

for (const lesson of [
  "unacked",
  "scaling",
  "prefetch",
  "ack",
  "retry",
  "crash-loop",
  "idempotency",
  "chain",
  "visibility",
  "pool",
]) {
  test(lesson, async (context) => {
    const page = await visit(context, `${home}#lesson=${lesson}&guess=0`, home);
    await page.locator(".chart svg[class^=plot]").first().waitFor();
    const times = await page.evaluate(timeChanges);
    const rank = (share: number) => `${times[Math.ceil(share * times.length) - 1]?.toFixed(0) ?? ""} ms`;
    context.diagnostic(`median ${rank(0.5)}, p95 ${rank(0.95)}, worst ${rank(1)}`);
  });
}
