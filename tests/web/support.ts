import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, type TestContext } from "node:test";

import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";

/** A folder that goes when the tests end. */
export const scratch = mkdtempSync(path.join(tmpdir(), "acksim-web-"));

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Runs the command from the checkout's root, and returns what it prints. */
export function acksim(words: string[], status = 0): string {
  const result = spawnSync("build/acksim", words, { encoding: "utf8", maxBuffer: 1 << 30 });
  assert.equal(result.status, status, result.stderr);
  return result.stdout;
}

/** Serves the built site as `./dev playground` does, and returns its address. */
export async function servePlayground(): Promise<string> {
  const server = spawn(process.execPath, ["app/web/build.js", "serve", "build/playground/site", "0"]);
  after(() => server.kill());
  return /http:\S+/.exec(String(await once(server.stdout, "data")))?.[0] ?? "";
}

/** Opens a page. The test fails on any console error, and on any request that does not begin with `home`. */
export async function visit(
  test: TestContext,
  url: string,
  home: string,
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
  const complaints: string[] = [];
  await context.route(
    (wanted) => !wanted.href.startsWith(home),
    (route) => {
      complaints.push(`a request for ${route.request().url()}`);
      return route.abort();
    },
  );
  context.on("weberror", (error) => complaints.push(String(error.error())));
  context.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) complaints.push(message.text());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(complaints, []);
  });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** The middle of a message's bar in a panel, in the page's pixels. */
export async function barOf(panel: Locator, message: number): Promise<[x: number, y: number]> {
  const label = panel.locator(".in-slot", { hasText: new RegExp(`^${message}$`) }).first();
  await label.scrollIntoViewIfNeeded();
  const box = await label.boundingBox();
  assert.ok(box);
  return [box.x + box.width / 2, box.y + box.height / 2];
}

/** Whether the page, a table or some code is wider than the room that it has. */
export async function hidesAnythingSideways(page: Page): Promise<boolean> {
  return page
    .locator("html, .table, pre")
    .evaluateAll((parts) => parts.some((part) => part.scrollWidth > part.clientWidth));
}

/** A scenario whose every name would be markup if it were not kept as text. */
export const markup = `
title = "</script><b>title</b><!--"
[queues."<b>q"]
[tasks."</script><b>job"]
count = 4
duration = "1s"
[workers."<b>w"]
count = 2
prefetch = 2
[[cases]]
name = "<b>one</b>"
[[cases]]
name = "<b>two</b> &amp; $&"
set.workers."<b>w".prefetch = 1
`;

/** Whether any of `markup` became an element. */
export async function hasInjectedElement(page: Page): Promise<boolean> {
  return (await page.locator("b", { hasText: /^(title|q|job|w\d|one|two)/ }).count()) > 0;
}
