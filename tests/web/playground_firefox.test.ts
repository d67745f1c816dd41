// Firefox edits text in its own way. Playwright needs a patched build of it, so Puppeteer drives the ordinary one.

import assert from "node:assert/strict";
import { after, test, type TestContext } from "node:test";

import { launch, type Page } from "puppeteer-core";

import { home } from "./playground_support";

const defaultViewport = { width: 1360, height: 900 };
const browser = await launch({ browser: "firefox", executablePath: process.env.FIREFOX, defaultViewport });
after(() => browser.close());

async function open(context: TestContext, hash: string): Promise<Page> {
  const page = await browser.newPage();
  const errors: unknown[] = [];
  page.on("pageerror", (error) => errors.push(error));
  context.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(home + hash);
  return page;
}

test("in Firefox, a lesson can be answered and its exercise typed", async (context) => {
  const page = await open(context, "#lesson=crash-loop");
  const lines = () => page.$$eval(".cm-line", (all) => all.map((line) => line.textContent));
  await page.locator(".options ::-p-text(Without end)").click();
  await page.waitForSelector(".canvas .span");
  const before = await lines();
  const blank = before.indexOf("[queues.jobs]") + 1;
  await page.click(`.cm-line:nth-child(${blank + 1})`);
  for (const piece of ["ty", 'pe = "quo', 'rum"\nargu', "ments = { x-delivery-limit = 2"]) {
    await page.keyboard.type(piece);
    await page.waitForSelector("main[aria-busy=false] .at-fault");
  }
  await page.keyboard.type(" }");
  await page.waitForSelector(".exercise.good");
  const typed = ['type = "quorum"', "arguments = { x-delivery-limit = 2 }"];
  assert.deepEqual(await lines(), before.toSpliced(blank, 1, ...typed));
});

test("in Firefox, a kill at a commit repeats the effect, and outlasts a reload", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1&time=0.9");
  await page.locator("[aria-label='Step forward']").click();
  await page.waitForSelector(".caption ::-p-text(Message 1 commits its effect)");
  await page.locator("button.kill").click();
  await page.locator(".segments ::-p-text(1s)").click();
  await page.waitForSelector(".canvas .glyph.duplicate_commit");
  const address = page.url();
  await page.locator("[aria-label=Play]").click();
  await page.waitForFunction((before) => location.href !== before, {}, address);
  await page.reload();
  await page.waitForSelector(".canvas .glyph.duplicate_commit");
});
