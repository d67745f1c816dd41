import { readFileSync } from "node:fs";
import type { TestContext } from "node:test";

import type { BrowserContextOptions, Locator, Page } from "playwright-core";

import { servePlayground, visit } from "./support";

export const home = await servePlayground();

export const withClipboard = { permissions: ["clipboard-read", "clipboard-write"] };

export async function settled(page: Page): Promise<void> {
  await page.locator("main[aria-busy=false]").waitFor();
}

export async function open(context: TestContext, hash = "", options?: BrowserContextOptions): Promise<Page> {
  const page = await visit(context, home + hash, home, options);
  await settled(page);
  return page;
}

export const button = (page: Page, name: string | RegExp): Locator =>
  page.getByRole("button", { name, exact: true });

const editor = (page: Page) => page.getByRole("textbox", { name: "Scenario" });

/** Pastes a scenario over the one that is there. */
export async function write(page: Page, scenario: string): Promise<void> {
  await editor(page).focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(scenario);
}

export async function sandbox(context: TestContext, scenario: string): Promise<Page> {
  const page = await open(context);
  await button(page, "New scenario").click();
  await page.getByText("My service").first().waitFor();
  await write(page, scenario);
  await settled(page);
  return page;
}

export async function linesOf(page: Page): Promise<string[]> {
  return page.locator(".cm-line").allTextContents();
}

/** Types over the first line that begins so. */
export async function retype(page: Page, beginning: string, line: string): Promise<void> {
  const index = (await linesOf(page)).findIndex((text) => text.startsWith(beginning));
  await page
    .locator(".cm-line")
    .nth(index)
    .click({ position: { x: 2, y: 5 } });
  await page.keyboard.press("Alt+l");
  await page.keyboard.type(`${line}\n`);
}

/** Types the two lines of the crash loop's exercise, slowly enough for the errors on the way to show. */
export async function typeQuorum(page: Page): Promise<void> {
  const blank = (await linesOf(page)).indexOf("[queues.jobs]") + 1;
  await page.locator(".cm-line").nth(blank).click();
  for (const piece of ["ty", 'pe = "quo', 'rum"\nargu', "ments = { x-delivery-limit = 2"]) {
    await page.keyboard.type(piece);
    await settled(page);
    await page.locator(".at-fault").waitFor();
  }
  await page.keyboard.type(" }");
  await settled(page);
}

/** Moves a slider by the arrow keys. */
export async function nudge(page: Page, label: string, by: number): Promise<void> {
  const slider = page.getByRole("slider", { name: label, exact: true });
  for (let press = 0; press < Math.abs(by); press++) await slider.press(by > 0 ? "ArrowRight" : "ArrowLeft");
  await settled(page);
}

export async function stepTo(page: Page, caption: string): Promise<void> {
  await page.getByLabel("Back to the start").click();
  for (let step = 0; step < 60; step++) {
    await page.getByLabel("Step forward").press("Enter");
    if ((await page.locator(".caption").innerText()).startsWith(caption)) return;
  }
  throw new Error(`no step says ${caption}`);
}

export const messagesAt = (page: Page, place: string) =>
  page.locator(`[data-place="${place}"] .token`).allInnerTexts();

/** The main figures, row by row. */
export const figures = (page: Page) => page.locator(".scoreboard td b").allInnerTexts();

export async function saved(page: Page, name: string, meanwhile?: () => Promise<void>): Promise<string> {
  // Chromium silently drops downloads past ten in a second.
  await page.waitForTimeout(120);
  const download = page.waitForEvent("download");
  await button(page, name).click();
  await meanwhile?.();
  return readFileSync(await (await download).path(), "utf8");
}

export interface SavedCell {
  parameters: Record<string, unknown>;
  metrics: Record<string, unknown>;
}

export const cellsOf = (json: string) => (JSON.parse(json) as { cells: SavedCell[] }).cells;

export async function copied(page: Page, name: string): Promise<string> {
  await button(page, name).click();
  await page.getByText("Copied").waitFor();
  return new URL(await page.evaluate(() => navigator.clipboard.readText())).hash;
}
