import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
  button,
  cellsOf,
  copied,
  figures,
  home,
  linesOf,
  messagesAt,
  nudge,
  open,
  saved,
  settled,
  typeQuorum,
  withClipboard,
  write,
} from "./playground_support";
import { acksim, hasInjectedElement, markup, scratch } from "./support";

test("it is served on loopback", () => {
  assert.match(home, /^http:\/\/127\.0\.0\.1:\d+\/$/);
});

test("typing past errors leaves the other lines as they were", async (context) => {
  const page = await open(context, "#lesson=crash-loop");
  const before = await linesOf(page);
  await typeQuorum(page);
  const typed = ['type = "quorum"', "arguments = { x-delivery-limit = 2 }"];
  assert.deepEqual(await linesOf(page), before.toSpliced(before.indexOf("[queues.jobs]") + 1, 1, ...typed));
  assert.equal(await page.locator(".note.bad").count(), 0);
});

test("the results follow prefetch, moved from the keyboard", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  await page.getByText("Ready 6 · Unacked 10").waitFor();
  assert.equal((await messagesAt(page, "buffer 0")).length, 8);
  await page.getByLabel("Prefetch", { exact: true }).focus();
  for (let press = 0; press < 7; press++) await page.keyboard.press("ArrowLeft");
  await page.getByText("Ready 13 · Unacked 3").waitFor();
  assert.deepEqual(await messagesAt(page, "buffer 0"), ["3"]);
  await page.getByLabel("Undo --set workers.w.prefetch=3").press("Enter");
  await page.getByText("Ready 6 · Unacked 10").waitFor();
});

test("steps move a message from queue to buffer to slot, and play runs on", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  await page.getByLabel("Back to the start").click();
  await page.getByText("Nothing has happened yet.").waitFor();
  const path = new Set<string | null>();
  for (let step = 0; step < 12; step++) {
    await page.getByLabel("Step forward").press("Enter");
    const place = page.locator("[data-place]", { has: page.locator('[data-token="message 1 0"]') });
    if ((await place.count()) > 0) path.add(await place.getAttribute("data-place"));
  }
  assert.deepEqual([...path], ["queue 0", "buffer 0", "slot 0 0"]);
  await page.getByLabel("Play", { exact: true }).click();
  await page.locator('[data-place="fate succeeded"] .token').first().waitFor();
  await page.getByLabel("Pause").click();
  await page.getByLabel("Play", { exact: true }).waitFor();
});

test("a click kills a worker at that moment, and a link restores it all", async (context) => {
  const page = await open(context, "#lesson=prefetch&guess=2", withClipboard);
  await page.getByLabel("Kill w3", { exact: true }).click();
  await page.locator(".canvas .glyph.killed").waitFor();
  await page.getByText("KILL w3 at 3 s").waitFor();
  await page.getByLabel("Concurrency").fill("1");
  await write(page, `# Ünïcode & more\n${readFileSync("app/web/lessons/prefetch.toml", "utf8")}`);
  await settled(page);
  await page.getByLabel("Step forward").click();

  const other = await open(context, await copied(page, "Copy link"));
  await other.locator(".scoreboard small").getByText("was").first().waitFor();
  for (const part of [
    ".lesson",
    ".scoreboard td b",
    ".changed",
    ".cm-line",
    "[aria-label=Playback]",
    ".details table",
  ]) {
    assert.deepEqual(
      await other.locator(part).first().innerText(),
      await page.locator(part).first().innerText(),
    );
  }
  await other.getByText("--set workers.w.concurrency=2").waitFor();
});

test("a click on a slot kills only that child", async (context) => {
  const page = await open(context, "#lesson=ack&guess=1&panel=1&time=0.25");
  await page.getByLabel("Kill the child of w1 that runs message 1").click();
  await page.getByText("KILL w1's child with message 1 at 250 ms").waitFor();
  await settled(page);
  await page.getByLabel("Timeline of late ack").press("ArrowDown");
  await page.locator(".story").getByText("task_reject_on_worker_lost").first().waitFor();
});

test("the site carries the licences of what is in it", async (context) => {
  const page = await open(context);
  await page.getByRole("link", { name: "Licences" }).waitFor();
  const licences = await (await page.request.get(`${home}licences.txt`)).text();
  for (const part of ["acksim", "preact", "toml++", "Boost", "Emscripten authors", "musl", "LLVM"])
    assert.ok(licences.includes(part), part);
});

test("a damaged link says so", async (context) => {
  const page = await open(context, "#scenario=C4S2BsFMAIF5oCIAq");
  await page.getByText("This link is damaged").waitFor();
});

test("an error shows at its line, and goes when it is mended", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  const good = readFileSync("app/web/lessons/unacked.toml", "utf8");
  await write(page, good.replace("prefetch", "prefech"));
  assert.equal(await page.locator(".at-fault").innerText(), "prefech = 10");
  assert.match(await page.locator(".status .note").innerText(), /prefetch/);
  await write(page, good);
  await page.locator(".at-fault").waitFor({ state: "detached" });
});

test("names stay text", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  await write(page, markup);
  await settled(page);
  await page.getByLabel("Prefetch", { exact: true }).fill("0");
  await settled(page);
  await page.getByLabel("Kill <b>w2", { exact: true }).click();
  await page.locator(".canvas .glyph.killed").waitFor();
  assert.equal(await hasInjectedElement(page), false);
});

test("a heavy scenario can be stopped, or replaced while it runs", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  const light = readFileSync("app/web/lessons/unacked.toml", "utf8");
  const heavy = light
    .replace("count = 16", 'count = 900000000\narrivals = { every = "1s" }')
    .replace('"1s"\n\n', '"1ms"\n\n')
    .replace('every = "1s"', 'every = "10ms"');
  await write(page, heavy);
  await page.getByText("Running…").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("The run was stopped.").waitFor();
  await write(page, `${heavy}\n`);
  await page.getByText("Running…").waitFor();
  await write(page, light.replace("prefetch = 10", "prefetch = 5"));
  await page.getByText("Ready 11 · Unacked 5").waitFor();
});

test("WebAssembly gives the command's results and attempts for every bundled scenario", async (context) => {
  const page = await open(context);
  const examples = page.getByLabel("Open an example");
  await examples.locator("option").nth(1).waitFor({ state: "attached" });
  const names = (await examples.locator("option").allTextContents()).slice(1);
  const files = readdirSync("scenarios", { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(".toml"),
  );
  assert.deepEqual(names.map((name) => `${name}.toml`).sort(), files.sort());

  const attempts = path.join(scratch, "attempts.csv");
  // The shop's day has millions of attempts, which is too long a table for a test.
  for (const name of names.filter((name) => name !== "shop")) {
    await examples.selectOption(name);
    const results = acksim(["run", name, "--format", "json", "--attempts", attempts]);
    await settled(page);
    assert.deepEqual(cellsOf(await saved(page, "results.json")), cellsOf(results), name);
    assert.ok((await saved(page, "attempts.csv")) === readFileSync(attempts, "utf8"), name);
  }
});

test("a link of 0.1 opens whole", async (context) => {
  // Its second panel has four workers and a kill, and its first has a concurrency of 2.
  const changes =
    "N4IgDCBcoM4KYBcqgO4HsBOBrOGYDoV8BjNAO2IFcMM4KBPKEAJhAF8AaELASwBs%2BMKAG0AupxABGZCHhJoIdNlwEipSmXkgALOy68BQyMNSYcGJigDMILgFs4MGAEMA5nChguCHg6hX8MCCgyTZxNiA";
  const page = await open(context, `#lesson=prefetch&guess=1&panel=1&time=3.5&changes=${changes}`);
  assert.deepEqual((await page.locator(".changed span").allInnerTexts()).sort(), [
    "--set workers.w.concurrency=2 in “prefetch 1”",
    "--set workers.w.count=4 in “prefetch 10”",
    "KILL w3 at 3 s in “prefetch 10”",
  ]);
  assert.ok(await page.getByRole("radio", { name: "prefetch 10" }).isChecked());
  await button(page, "✕ Both rise").waitFor();
  assert.equal(await page.locator(".transport time").innerText(), "3.5 s");
  assert.equal(await page.locator(".worker").count(), 4);
  assert.match(await page.locator(".worker.down").innerText(), /^w3/);

  // A control does not spread a change that the link made in one case.
  await nudge(page, "Workers", 1);
  await page.getByText("--set workers.w.count=5 in “prefetch 10”").waitFor();

  // Its own scenario, with a sweep whose second cell has a concurrency of 2.
  const swept = await open(
    context,
    "#panel=1&time=0.5&changes=N4IgjCBcoM4KYBcqgO4HsBOBrOGYDoV8BjNAO2IFcMM4KBPKEAJhAF8AaELASwBs%2BMKAG0AumzZA&scenario=NoRwrgppDOB0IF0BQwAuBDaBrOrkGMB7MAO1QAIBecgFiQBMwAndVAS0JKvICIBGaDxQB3QkywQmcYcmDRhECAAdko8ZOmwlTCADMIqfAAtuwPgBpyAZmRA",
  );
  await swept.getByText("Ready 1 · Unacked 3").waitFor();
  assert.deepEqual(await messagesAt(swept, "slot 0 1"), ["2"]);
  assert.equal((await figures(swept)).length, 6);
});
