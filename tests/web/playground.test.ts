import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";

import type { BrowserContextOptions, Page } from "playwright-core";

import {
  acksim,
  hasInjectedElement,
  markup,
  hidesAnythingSideways,
  scratch,
  servePlayground,
  visit,
} from "./support";

const home = await servePlayground();

async function open(context: TestContext, hash = "", options?: BrowserContextOptions): Promise<Page> {
  const page = await visit(context, home + hash, home, options);
  await settled(page);
  return page;
}

async function settled(page: Page): Promise<void> {
  await page.locator("main[aria-busy=false]").waitFor();
}

async function write(page: Page, scenario: string): Promise<void> {
  await page.getByRole("textbox", { name: "Scenario" }).focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(scenario);
}

const messagesAt = (page: Page, place: string) =>
  page.locator(`[data-place="${place}"] .token`).allInnerTexts();

async function saved(page: Page, name: string): Promise<string> {
  // Chromium silently drops downloads past ten in a second.
  await page.waitForTimeout(200);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name }).click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}

test("it is served on loopback", () => {
  assert.match(home, /^http:\/\/127\.0\.0\.1:\d+\/$/);
});

test("each lesson asks before it shows, and its figures hold", async (context) => {
  const page = await open(context);
  const buttons = await page.getByRole("navigation").getByRole("button").all();
  const files = readdirSync("app/web/lessons");
  assert.equal(buttons.length, files.length);
  for (const file of files) acksim(["run", path.join("app/web/lessons", file)]);
  for (const button of buttons) {
    await button.click();
    await page.getByText("What do you predict?").waitFor();
    await settled(page);
    assert.equal(await page.locator(".canvas, .answer").count(), 0);
    await page.getByRole("group", { name: "Your prediction" }).getByRole("button").nth(1).click();
    await page
      .locator(".answer")
      .getByText(/^(Right|Not quite)\./)
      .waitFor();
    await page.locator(".canvas .span").first().waitFor();
    assert.ok((await page.locator(".stage .token").count()) > 0);
  }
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
  const page = await open(context, "#lesson=prefetch&guess=2", {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await page.getByLabel("Kill w3", { exact: true }).click();
  await page.locator(".canvas .glyph.killed").waitFor();
  await page.getByText("KILL w3 at 3 s").waitFor();
  await page.getByLabel("Concurrency").fill("1");
  await write(page, `# Ünïcode & more\n${readFileSync("app/web/lessons/prefetch.toml", "utf8")}`);
  await settled(page);
  await page.getByLabel("Step forward").click();
  await page.getByRole("button", { name: "Copy link" }).click();
  await page.getByText("Copied").waitFor();

  const link = await page.evaluate(() => navigator.clipboard.readText());
  const other = await open(context, new URL(link).hash);
  for (const part of [".lesson", ".controls", ".cm-line", "[aria-label=Playback]", "table"]) {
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
  assert.match(await page.locator(".editor .note").innerText(), /prefetch/);
  await write(page, good);
  await page.locator(".at-fault").waitFor({ state: "detached" });
});

test("names stay text", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1");
  await write(page, markup);
  await page.getByLabel("Prefetch", { exact: true }).fill("0");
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
  const cellsOf = (json: string) => (JSON.parse(json) as { cells: unknown[] }).cells;
  for (const name of names) {
    await examples.selectOption(name);
    const results = acksim(["run", name, "--format", "json", "--attempts", attempts]);
    await settled(page);
    assert.deepEqual(cellsOf(await saved(page, "results.json")), cellsOf(results), name);
    assert.ok((await saved(page, "attempts.csv")) === readFileSync(attempts, "utf8"), name);
  }
});

test("it fits a phone", async (context) => {
  const page = await open(context, "#lesson=ack&guess=0", {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  await page.locator(".chart svg[class^=plot]").first().waitFor();
  assert.equal(await hidesAnythingSideways(page), false);
});
