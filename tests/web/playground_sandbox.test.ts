import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import type { Page } from "playwright-core";

import {
  button,
  cellsOf,
  figures,
  linesOf,
  messagesAt,
  nudge,
  open,
  retype,
  sandbox,
  saved,
  settled,
  stepTo,
  write,
} from "./playground_support";
import { acksim, scratch } from "./support";

const small = `[queues.jobs]
[tasks.job]
count = 4
duration = "1s"
[workers.w]
prefetch = 1
restart_after = "1s"
`;

const ofLength = (count: number, task = "job") => `[queues.jobs]
[tasks.${task}]
count = ${count}
arrivals = { every = "10ms" }
duration = "1ms"
[workers.w]
`;
const endless = ofLength(900_000_000);

const changes = (page: Page) => page.locator(".changed span").allInnerTexts();

async function openExample(page: Page, name: string): Promise<void> {
  await page.getByLabel("Open an example").selectOption(name);
  await page.locator(".lesson").waitFor({ state: "detached" });
  await settled(page);
}

async function drop(page: Page, files: Record<string, string>): Promise<void> {
  const dataTransfer = await page.evaluateHandle((texts) => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(texts)) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await page.locator(".cm-content").dispatchEvent("drop", { dataTransfer });
}

test("Save gives a file or says why not", async (context) => {
  const page = await sandbox(context, small.replace("prefetch", "prefech"));
  await button(page, "results.json").click();
  await page.getByText(/results.json was not saved. Line 6/).waitFor();
  assert.match(await saved(page, "scenario.toml"), /prefech/);

  await write(page, endless);
  await button(page, "Stop").click();
  await button(page, "results.json").click();
  await button(page, "Cancel").click();
  await page.getByText("results.json was not saved. The run was stopped.").waitFor();

  // Long names make a large table out of a short run.
  await write(page, ofLength(400_000, "j".repeat(200)));
  await button(page, "attempts.csv").click();
  await page.getByText(/attempts.csv was not saved. The table is larger/).waitFor();
});

test("Save is of the setup at the click, whatever changes meanwhile", async (context) => {
  const page = await sandbox(
    context,
    `replications = 1500\n${ofLength(2000).replace('"1ms"', '{ exponential = "1ms" }')}`,
  );
  const [cell] = cellsOf(
    await saved(page, "results.json", () => page.getByRole("radio", { name: "early" }).click()),
  );
  assert.deepEqual(cell?.parameters, {});
});

test("after a reload during a long run, Stop works and the examples are there", async (context) => {
  const page = await sandbox(context, small);
  const before = page.url();
  await write(page, endless);
  await page.getByText("Running…").waitFor();
  await page.waitForURL((url) => url.href !== before);
  await page.waitForTimeout(350);
  await page.reload();
  await page.getByRole("option", { name: "fleet" }).waitFor({ state: "attached" });
  await button(page, "Stop").click();
  await page.getByText("The run was stopped.").waitFor();
  await button(page, "Run again").click();
  await page.getByText("Running…").waitFor();
});

test("an edit during playback outlasts a reload", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  await page.getByLabel("Speed").selectOption("slow");
  await button(page, "Play").click();
  await retype(page, "count = 16", "count = 17");
  await page.waitForTimeout(600);
  await button(page, "Pause").waitFor();
  await page.reload();
  await settled(page);
  assert.ok((await linesOf(page)).includes("count = 17"));
});

test("a kill strikes at the step on show, and what is saved has it", async (context) => {
  const page = await sandbox(context, small);
  const duplicates = {
    "Message 2 commits its effect": "1",
    "Message 2 finishes": "1",
    "Message 2 is acked": "0",
  };
  for (const [step, count] of Object.entries(duplicates)) {
    await stepTo(page, step);
    await button(page, "Kill w").click();
    await page.locator(".worker.down").waitFor();
    assert.equal((await figures(page))[2], count, step);
    if (step.includes("commits")) {
      const results = cellsOf(await saved(page, "results.json"));
      assert.match(JSON.stringify(results[0]?.parameters), /after_commit/);
      const file = path.join(scratch, "scenario.toml");
      writeFileSync(file, await saved(page, "scenario.toml"));
      assert.deepEqual(cellsOf(acksim(["run", file, "--format", "json"]))[0]?.metrics, results[0]?.metrics);
    }
    await button(page, /^Undo KILL/).click();
    await settled(page);
  }
});

test("a kill keeps its replication on the stage", async (context) => {
  const random = small.replace("count = 4", 'count = 20\narrivals = { poisson = "0.5/s" }');
  const page = await sandbox(
    context,
    `replications = 10\n${random.replace("prefetch = 1", 'ack = "early"')}`,
  );
  const replication = async () =>
    /replication \d+/.exec(await page.locator(".panel figcaption").innerText())?.[0];
  const before = await replication();
  // The worker is idle here, so only other replications lose a message, which makes them the more eventful.
  while ((await page.locator(".slot .token").count()) > 0)
    await page.getByRole("slider", { name: "Time" }).press("ArrowRight");
  await button(page, "Kill w").click();
  await page.locator(".changed").waitFor();
  await settled(page);
  assert.ok(Number((await figures(page))[1]) > 0);
  assert.ok(before);
  assert.equal(await replication(), before);
});

test("changes stay with their case when one is added above", async (context) => {
  const cases = (...names: string[]) =>
    small + names.map((name) => `[[cases]]\nname = "${name}"\nset.workers.w.concurrency = 1\n`).join("");
  const page = await sandbox(context, cases("a", "b").replace("prefetch = 1", "prefetch = 4"));
  await page.getByRole("radio", { name: "b", exact: true }).click();
  await settled(page);
  await nudge(page, "Concurrency", 3);
  await write(page, cases("new", "a", "b").replace("prefetch = 1", "prefetch = 4"));
  await settled(page);
  assert.deepEqual(await page.locator(".panel figcaption b").allInnerTexts(), ["new", "a", "b (changed)"]);
  assert.ok(await page.getByRole("radio", { name: "b", exact: true }).isChecked());
  await write(page, cases("a"));
  await page.getByText("no effect: there is no case “b”").waitFor();
});

test("the number of workers breaks no fault, and disarms no kill unsaid", async (context) => {
  const faults =
    '[[faults]]\nworker = "w"\nat = "0.2s"\nsignal = "KILL"\n[[faults]]\nat = "5s"\nsignal = "CONT"\n';
  const page = await sandbox(context, small.replace("count = 4", "count = 9") + faults);
  await stepTo(page, "Message 2 starts");
  await button(page, "Kill w").click();
  await nudge(page, "Workers", 1);
  assert.equal(await page.locator(".note.bad").count(), 0);
  assert.equal(await page.locator(".canvas").getByText("KILL").count(), 2);
  await button(page, "Kill w2").click();
  await nudge(page, "Workers", -1);
  assert.match((await changes(page)).join(), /KILL w2 at .* no effect: there is no worker w2/);
  await retype(page, 'at = "0.2s"', 'at = "2s"');
  await page.getByText("no effect: in this run it finds nothing to kill").waitFor();
});

test("warnings follow the controls, and rules that were not measured are named", async (context) => {
  const page = await sandbox(
    context,
    `[broker]\nkind = "redis"\n${ofLength(1).replace('"1ms"', '"2h"')}kind = "celery"\nversion = "5.1"\n`,
  );
  await page.getByText(/not measured/).waitFor();
  const warning = page.locator(".note", { hasText: /Warning:.*visibility_timeout/ });
  assert.equal(await warning.count(), 0);
  await page.getByRole("checkbox", { name: "task_acks_late" }).click();
  await warning.waitFor();
});

test("a sweep's chart follows a second axis, and no control contradicts it", async (context) => {
  const sweep = `${small}[sweep]\nworkers.w.prefetch = [1, 2]\n`;
  const page = await sandbox(context, sweep);
  const dots = page.locator(".sweep .chart").first().locator("circle");
  await dots.nth(1).waitFor();
  await page.keyboard.type('tasks.job.duration = ["1s", "2s", "3s"]');
  await dots.nth(5).waitFor();
  await page.getByText("set by [sweep]").waitFor();
  assert.equal(await page.getByRole("slider", { name: "Prefetch" }).count(), 0);
  await nudge(page, "Concurrency", 1);
  const cells = cellsOf(await saved(page, "results.json"));
  assert.deepEqual(
    cells.map(({ parameters }) => parameters["workers.w.concurrency"]),
    [2, 2, 2, 2, 2, 2],
  );
  await write(page, `${sweep}workers.w.concurrency = [1, 3]`);
  await page.getByText("your change replaces [sweep]").waitFor();
});

test("a long run opens on its trouble, and plays anywhere", async (context) => {
  const page = await open(context);
  await openExample(page, "incidents/retry-storm");
  await page.locator("button.slot:enabled").first().waitFor();
  assert.match(await page.locator(".transport time").innerText(), /^[12] h/);
  const shown = await page.locator(".stage").innerText();
  assert.ok(Number(/Ready (\d+)/.exec(shown)?.[1]) > 1000);
  await button(page, "Play").click();
  await page.waitForFunction(
    (text) => document.querySelector<HTMLElement>(".stage")?.innerText !== text,
    shown,
  );
  await page.getByRole("slider", { name: "Time" }).press("End");
  await page.getByText("Ready 0 · Unacked 0").waitFor();
  await page.getByLabel("Back to the start").click();
  await page.getByText("Nothing has happened yet.").waitFor();
});

test("a scenario of one's own is kept when one leaves it", async (context) => {
  const page = await sandbox(context, `title = "Mine"\n${small}`);
  await button(page, /^Lesson 2/).click();
  await page.getByLabel("Open an example").selectOption({ label: "Your last scenario" });
  await page.getByRole("heading", { name: "Mine" }).waitFor();
});

test("a dropped scenario runs with its sample files, also after a reload", async (context) => {
  const page = await open(context, "#lesson=unacked");
  const scenario = small.replace('"1s"', '{ file = "samples/shop-1.csv", column = "runtime" }');
  await drop(page, { "shop.toml": `\uFEFF${scenario.replaceAll("\n", "\r\n")}` });
  await page.getByText("The scenario reads shop-1.csv, which this page has not been given.").waitFor();
  // Too large for a link.
  await drop(page, { "shop-1.csv": `runtime\n${"7\n".repeat(60_000)}` });
  for (const again of [false, true]) {
    if (again) await page.reload();
    await page.locator(".scoreboard").getByText("28 s").waitFor();
  }
  await page.getByLabel("Open files").setInputFiles([
    { name: "shop.toml", mimeType: "", buffer: Buffer.from(scenario) },
    { name: "shop-1.csv", mimeType: "", buffer: Buffer.from("runtime\n2\n") },
  ]);
  await page
    .locator(".scoreboard")
    .getByText(/^8(\.0\d)? s/)
    .waitFor();
  assert.deepEqual(await messagesAt(page, "slot 0 0"), ["1"]);
  await drop(page, { "picture.png": "\0" });
  await page.getByText("picture.png is not a text file.").waitFor();
});
