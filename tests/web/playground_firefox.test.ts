// Firefox edits text in its own way. Playwright needs a patched build of it, so Puppeteer drives the ordinary one.

import assert from "node:assert/strict";
import { test } from "node:test";

import { launch } from "puppeteer-core";

import { home } from "./playground_support";

test("in Firefox, a lesson can be answered and its exercise typed", async (context) => {
  const defaultViewport = { width: 1360, height: 900 };
  const browser = await launch({ browser: "firefox", executablePath: process.env.FIREFOX, defaultViewport });
  context.after(() => browser.close());
  const page = await browser.newPage();
  const errors: unknown[] = [];
  page.on("pageerror", (error) => errors.push(error));
  const lines = () => page.$$eval(".cm-line", (all) => all.map((line) => line.textContent));

  await page.goto(`${home}#lesson=crash-loop`);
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
  assert.deepEqual(errors, []);
});
