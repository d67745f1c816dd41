import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { pathToFileURL } from "node:url";

import type { BrowserContextOptions, Page } from "playwright-core";

import { acksim, barOf, hasInjectedElement, markup, hidesAnythingSideways, scratch, visit } from "./support";

const file = path.join(scratch, "report.html");
const prefetch = "app/web/lessons/prefetch.toml";

async function report(
  context: TestContext,
  words: string[],
  status = 0,
  options?: BrowserContextOptions,
): Promise<Page> {
  acksim([...words, "--report", file], status);
  const url = pathToFileURL(file).href;
  const page = await visit(context, url, url, { offline: true, ...options });
  await page.locator(".card").first().waitFor();
  return page;
}

const ticks = (page: Page, panel: number) =>
  page.locator(".panel").nth(panel).locator(".tick").allTextContents();

test("cases stand side by side on one scale, and zoom together", async (context) => {
  const page = await report(context, ["run", prefetch]);
  const [left, right] = [page.locator(".panel").first(), page.locator(".panel").last()];
  await right.locator(".span.held").first().waitFor();
  assert.equal((await left.boundingBox())?.y, (await right.boundingBox())?.y);
  const whole = await ticks(page, 0);
  assert.deepEqual(await ticks(page, 1), whole);

  await page.mouse.move(...(await barOf(right, 6)));
  await page.getByRole("tooltip").getByText("Message 6 runs and succeeds").waitFor();
  await page.mouse.down();
  await page.mouse.move(...(await barOf(right, 9)), { steps: 3 });
  await page.mouse.up();
  await page.getByLabel("Move along the run").waitFor();
  assert.notDeepEqual(await ticks(page, 0), whole);
  assert.deepEqual(await ticks(page, 0), await ticks(page, 1));

  await page.getByText("Latency, from").waitFor();
  await page.locator(".chart svg[class^=plot]").nth(2).waitFor();
});

test("a click tells the story that explain tells", async (context) => {
  const page = await report(context, ["run", prefetch]);
  await page.mouse.click(...(await barOf(page.locator(".panel").last(), 30)));
  const told = acksim(["explain", prefetch, "--case", "prefetch 10", "--message", "30"]).replace(/\s+/g, " ");
  assert.ok(told.includes(await page.locator(".story h4").innerText()));
  assert.ok((await page.locator(".story li").count()) >= 4);
});

test("the timeline works from the keyboard", async (context) => {
  const page = await report(context, ["run", prefetch]);
  await page.getByLabel("Show the whole run").focus();
  for (const key of ["Tab", "ArrowDown", "ArrowDown"]) await page.keyboard.press(key, { delay: 30 });
  await page.getByLabel("The story of message 2").waitFor();
  await page.keyboard.press("+");
  await page.getByLabel("Move along the run").waitFor();
  await page.keyboard.press("0");
  await page.getByLabel("Move along the run").waitFor({ state: "hidden" });
});

test("each kind of event has a shape of its own", async (context) => {
  const page = await report(context, ["run", "app/web/lessons/retry.toml"]);
  const shapes = new Set<string | null>();
  for (const kind of ["commit", "ack", "retry", "redelivery", "killed"]) {
    await page.locator(`.canvas .glyph.${kind}`).waitFor();
    shapes.add(
      (await page.locator(`.legend .glyph.${kind}`).getAttribute("d"))?.replace(/^M[\d,]+/, "") ?? null,
    );
  }
  assert.equal(shapes.size, 5);
});

test("names stay text", async (context) => {
  const scenario = path.join(scratch, "markup.toml");
  writeFileSync(scenario, markup);
  const page = await report(context, ["run", scenario]);
  await page.mouse.click(...(await barOf(page.locator(".panel").first(), 3)));
  await page.locator(".story").getByText("<b>w1").first().waitFor();
  await page.locator(".chart svg[class^=plot]").nth(2).waitFor();
  assert.equal(await page.locator("h1").innerText(), "</script><b>title</b><!--");
  assert.equal(await page.locator("figcaption b").nth(1).innerText(), "<b>two</b> &amp; $&");
  assert.equal(await hasInjectedElement(page), false);
});

test("a million messages make a file under 5 MB, with the slowest in detail", async (context) => {
  const scenario = path.join(scratch, "million.toml");
  writeFileSync(
    scenario,
    `[queues.jobs]
     [tasks.job]
     count = 1000000
     arrivals = { poisson = "1200/s" }
     duration = { exponential = "10ms" }
     [workers.w]
     count = 16
     prefetch = 10`,
  );
  const page = await report(context, ["run", scenario]);
  assert.ok(statSync(file).size < 5e6);
  await page.locator(".canvas .mean-busy").first().waitFor();
  const button = page.getByRole("button", { name: /slowest/ });
  const slowest = /\d+/.exec(await button.innerText())?.[0] ?? "";
  await button.click();
  await page.locator(".canvas .span.ok").waitFor();
  await page.getByLabel(`The story of message ${slowest}`).locator("li").first().waitFor();
});

test("a sweep has curves with intervals, and a heat map", async (context) => {
  const random = ["--set", 'tasks.job.duration={exponential="1s"}', "--replications", "5"];
  const axes = ["--sweep", "workers.w.count=1..4", "--sweep", "workers.w.concurrency=1,2,3"];
  const page = await report(context, ["run", "app/web/lessons/unacked.toml", ...random, ...axes]);
  await page.locator(".sweep [aria-label=cell]").waitFor();
  assert.equal(await page.locator(".sweep [aria-label=cell] rect").count(), 12);
  assert.equal(await page.locator(".sweep [aria-label=area] path").count(), 3);
  await page.getByLabel("Metric").selectOption({ label: "throughput" });
  await page
    .locator(".sweep [aria-label=text]")
    .getByText(/\/s.*±/)
    .first()
    .waitFor();
});

/** Writes a scenario, and returns its path. */
function scenarioOf(text: string): string {
  const scenario = path.join(scratch, "scenario.toml");
  writeFileSync(scenario, text);
  return scenario;
}

test("a sweep marks its stuck cells, and the best of the others", async (context) => {
  const scenario = scenarioOf(
    `[queues.jobs]
     [tasks.job]
     count = 60
     duration = ["200ms", "200ms", "2s"]
     [workers.w]
     count = 3`,
  );
  const axes = ["--sweep", "workers.w.prefetch=1,2,5,10,20", "--sweep", "workers.w.ack_batch=1,2,5,10"];
  const page = await report(context, ["run", scenario, ...axes]);
  await page.getByText("stuck (6 of 20 cells)").waitFor();
  await page.locator(".sweep .troubled rect").nth(5).waitFor();
  const [prefetch, batch] =
    /prefetch=(\d+), \S+ack_batch=(\d+)/.exec(await page.locator(".best").innerText())?.slice(1) ?? [];
  assert.ok(Number(batch) <= Number(prefetch));
  assert.match((await ticks(page, 0)).join(), /^[\d s,]+$/, "the stuck cell's half hour sets no scale");
  await page.getByLabel("Metric").selectOption({ label: "workers.w2.utilization" });
  await page.locator(".best").waitFor({ state: "detached" });
});

test("an overloaded cell does not set the scale of a sweep", async (context) => {
  const scenario = scenarioOf(
    `[queues.jobs]
     [tasks.job]
     arrivals = { every = "400ms", for = "10m" }
     duration = "1s"
     [workers.w]
     prefetch = 1`,
  );
  const page = await report(context, ["run", scenario, "--sweep", "workers.w.count=1,3,4"]);
  await page.getByText("overloaded (1 of 3 cells)").waitFor();
  const labels = page.locator(".sweep [aria-label='y-axis tick label'] text");
  await labels.first().waitFor();
  assert.equal(await labels.last().textContent(), "1 s");
});

test("a long run opens on its dashboard, and a lost message leads to its crash", async (context) => {
  const scenario = scenarioOf(
    `[queues.thumbnails_of_uploads]
     [tasks.job]
     arrivals = { every = "500ms", for = "1h" }
     duration = "900ms"
     [workers.thumbnail_worker]
     kind = "celery"
     count = 2
     restart_after = "1s"
     [[faults]]
     worker = "thumbnail_worker2"
     every = "19m"
     signal = "KILL"`,
  );
  const page = await report(context, ["run", scenario], 0, { viewport: { width: 360, height: 700 } });
  assert.equal(await page.locator("h2").first().innerText(), "Over time");
  await page.locator(".dashboard").getByText("worker crashes: 3").waitFor();
  await page.locator(".canvas .name").getByText("thumbnail_worker2", { exact: true }).waitFor();
  assert.equal(await hidesAnythingSideways(page), false);
  const last = page.locator(".harmed button").nth(2);
  await last.click();
  assert.ok((await last.innerText()).endsWith(await page.locator(".story h4").innerText()));
  await page.locator(".canvas .glyph.killed").waitFor();
});

test("one slow task does not flatten the latency of the others", async (context) => {
  const scenario = scenarioOf(
    `window = "1m"
     until = "1h"
     [queues.jobs]
     [tasks]
     quick = { arrivals = { every = "10s" }, duration = "200ms" }
     slow = { arrivals = { every = "20m" }, duration = "15m" }
     [workers.w]
     concurrency = 2`,
  );
  const page = await report(context, ["run", scenario]);
  const chart = page.locator(".dashboard .chart", { hasText: "Latency" });
  const labels = chart.locator("[aria-label='y-axis tick label'] text");
  await labels.first().waitFor();
  assert.deepEqual(await labels.allTextContents(), ["100 ms", "1 s", "10 s", "60 s"]);
  assert.equal(await chart.locator("[aria-label=dot] circle").count(), 3);
});

test("a timeline joins a message to the one that published it", async (context) => {
  const page = await report(context, ["run", "app/web/lessons/chain.toml"]);
  await page.locator(".canvas .lineage[d^=M]").first().waitFor({ state: "attached" });
});

test("a check that passes under --set says so", async (context) => {
  const quick = ["--faults", "0", "--set", "faults=[]"];
  const page = await report(context, ["check", "profile-a", ...quick]);
  assert.match(await page.locator(".options").innerText(), /--set 'faults=\[\]'/);
  assert.match(await page.locator(".verdict").innerText(), /^Passed.*as --set has changed it/s);
});

test("check shows each counterexample with its story", async (context) => {
  const page = await report(context, ["check", "profile-a", "--faults", "1"], 1);
  await page.locator(".canvas .glyph.killed").first().waitFor();
  assert.match(await page.locator(".story h4").first().innerText(), /lost/);
  await page.locator("pre", { hasText: "task_acks_late" }).first().waitFor();
});

test("tune shows its front and its answer", async (context) => {
  const goal = [
    "--minimize",
    "workers.w.count",
    "--require",
    "latency_p95<3.5s",
    "--vary",
    "workers.w.count=1..6",
  ];
  const page = await report(context, [
    "tune",
    "app/web/lessons/unacked.toml",
    ...goal,
    "--vary",
    "workers.w.prefetch=2,10",
  ]);
  assert.match(await page.locator(".verdict").innerText(), /workers.w.count=3/);
  await page.locator(".chart [aria-label=dot] circle").first().waitFor();
});

test("validate draws the prediction over the measurement", async (context) => {
  const attempts = path.join(scratch, "attempts.csv");
  const scenario = "app/web/lessons/unacked.toml";
  acksim(["run", scenario, "--set", "tasks.job.duration=1.3s", "--attempts", attempts]);
  const page = await report(context, ["validate", scenario, attempts], 1);
  await page.locator(".panel").nth(1).locator(".span.ok").waitFor();
  assert.deepEqual(await page.locator(".panel figcaption b").allInnerTexts(), ["Predicted", "Measured"]);
  assert.match(await page.locator(".verdict").innerText(), /disagree/i);
  const [measured, story] = [page.locator(".panel").last(), page.locator(".story")];
  const above = (await measured.boundingBox())?.y ?? NaN;
  assert.ok(above < ((await story.boundingBox())?.y ?? NaN), "the first difference is told under both");
});

for (const [line, status] of [
  ["run prefetch-matrix", 0],
  ["run fleet", 0],
  ["check profile-b --faults 1", 1],
] as const) {
  test(`the report of ${line} fits a phone`, async (context) => {
    const page = await report(context, line.split(" "), status, {
      viewport: { width: 360, height: 700 },
      colorScheme: "dark",
    });
    await page.locator(".canvas .span, .canvas .mean-busy").first().waitFor({ state: "attached" });
    if (status === 0) await page.locator(".chart svg[class^=plot]").nth(2).waitFor();
    assert.equal(await hidesAnythingSideways(page), false);
    assert.ok((await ticks(page, 0)).length > 1);
  });
}
