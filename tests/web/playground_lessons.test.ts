import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";

import type { Locator, Page } from "playwright-core";

import {
  button,
  copied,
  figures,
  linesOf,
  messagesAt,
  nudge,
  open,
  retype,
  settled,
  stepTo,
  typeQuorum,
  withClipboard,
} from "./playground_support";
import { acksim, hidesAnythingSideways } from "./support";

const phone = { viewport: { width: 360, height: 640 }, hasTouch: true };

const options = (page: Page) => page.locator(".options").getByRole("button");

async function isOnScreen(
  page: Page,
  part: Locator,
  above = page.viewportSize()?.height ?? 0,
): Promise<boolean> {
  const box = await part.boundingBox();
  return box !== null && box.y >= 0 && box.y + box.height <= above + 1;
}

/** For each lesson in its order: the right prediction, and what its exercise says to do. */
const course: Record<string, [right: string, exercise: (page: Page) => Promise<void>]> = {
  basics: [
    "The broker delivers it again",
    async (page) => {
      assert.doesNotMatch(await page.locator("main").innerText(), /prefetch|concurrency|latency|held/i);
      await stepTo(page, "Message 3 starts");
      await button(page, "Kill w1").click();
    },
  ],
  unacked: ["2", (page) => nudge(page, "Concurrency", 2)],
  scaling: ["About 6.5 s", (page) => retype(page, "uses", 'uses = { resource = "row", share = 0.2 }')],
  prefetch: [
    "p50 falls, p95 rises",
    async (page) => {
      await nudge(page, "Workers", 1);
      assert.deepEqual(await figures(page), ["2.6 s", "6.61 s", "2.6 s", "6.8 s"]);
    },
  ],
  ack: [
    "Only 2",
    async (page) => {
      await page.getByRole("radio", { name: "late ack" }).click();
      await settled(page);
      await button(page, "Kill the child of w1 that runs message 2").click();
      await settled(page);
      await page.getByText("Not done yet.").waitFor();
      await page.getByRole("checkbox", { name: "task_reject_on_worker_lost" }).click();
    },
  ],
  retry: ["1 for message 1, 0 for message 2", (page) => retype(page, "times", "times = 9")],
  "crash-loop": ["Without end", typeQuorum],
  idempotency: [
    "One charge, two emails",
    async (page) => {
      assert.deepEqual(await messagesAt(page, "store"), ["1", "2"]);
      assert.deepEqual(await messagesAt(page, "outside"), ["1", "2", "2"]);
      await retype(page, "external", 'external = { at = "300ms", idempotent = true }');
    },
  ],
  chain: [
    "Mail is never published",
    (page) => page.getByRole("checkbox", { name: "task_acks_late" }).click(),
  ],
  visibility: [
    "Twice",
    async (page) => {
      assert.deepEqual(
        [await messagesAt(page, "slot 0 0"), await messagesAt(page, "slot 1 0")],
        [["1"], ["1"]],
      );
      await retype(page, "visibility_timeout", 'visibility_timeout = "10m"');
    },
  ],
  pool: [
    "It grows many times over",
    async (page) => {
      assert.equal(await page.locator(".slot .token").count(), 0);
      await page.getByText(/Ready [1-9]\d* · Unacked 3/).waitFor();
      await nudge(page, "Prefetch multiplier", 3);
    },
  ],
};

test("the figures that the lessons state hold", () => {
  const files = readdirSync("app/web/lessons").filter((name) => name.endsWith(".toml"));
  assert.deepEqual(
    files.sort(),
    Object.keys(course)
      .map((id) => `${id}.toml`)
      .sort(),
  );
  for (const file of files) acksim(["run", `app/web/lessons/${file}`]);
});

test("a beginner is led through every lesson, and each exercise is checked", async (context) => {
  const page = await open(context);
  for (const term of ["message", "broker", "worker", "ack"]) {
    await page.locator(".tour b").getByText(term, { exact: true }).waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /prefetch|concurrency/i);
    await button(page, "Next →").click();
  }
  for (const [index, [id, [right, exercise]]] of Object.entries(course).entries()) {
    await page.getByText(`Lesson ${index + 1} of`).waitFor();
    await page.getByText("What do you predict?").waitFor();
    assert.equal(await page.locator(".canvas, .answer").count(), 0, id);
    await button(page, right).click();
    await page.getByText("Right.", { exact: true }).waitFor();
    await page.locator(".canvas .span").first().waitFor();
    await page.getByText("Not done yet.").waitFor();
    await exercise(page);
    await page.getByText("✓ Done.").waitFor();
    await page.getByText(`${index + 1} of 11 done`).waitFor();
    await button(page, /^Next/).click();
  }
  await page.getByRole("heading", { name: "My service" }).waitFor();
});

test("each lesson's own run bears its answer out", async (context) => {
  const page = await open(context, "#lesson=unacked");
  for (const [id, [right]] of Object.entries(course)) {
    // A change that alters nothing, so that the page has to ask the run.
    await page.goto(
      `${page.url().replace(/#.*/, "")}#lesson=${id}&edits=N4IgzgpgLiBcqQgEziAjCAvgGhAYwENIw4BtAXUyA`,
    );
    await page.locator(".posed").waitFor();
    await button(page, "Just show me").click();
    await button(page, `✓ ${right}`).waitFor();
    await page.getByText("Not done yet.").waitFor();
  }
});

test("a lesson keeps its work until it is started over", async (context) => {
  const page = await open(context, "#lesson=unacked");
  await button(page, "10").click();
  await nudge(page, "Prefetch", -1);
  await retype(page, "count = 16", "count = 12");
  for (const leave of [() => button(page, /^Lesson 3/).click(), () => page.goto("about:blank")]) {
    const address = page.url().replace(/#.*/, "");
    await leave();
    if (page.url().startsWith(address)) await button(page, /^Lesson 2/).click();
    else await page.goto(`${address}#lesson=unacked`);
    await page.getByText("Ready 3 · Unacked 9").waitFor();
    await button(page, "✕ 10").waitFor();
  }
  await button(page, "Start over").click();
  await button(page, /^Lesson 3/).click();
  await button(page, /^Lesson 2/).click();
  await page.getByText("Sixteen jobs").waitFor();
  assert.ok((await linesOf(page)).includes("count = 16"));
});

test("a run that gets shorter looks shorter, on the screen of a laptop", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1", { viewport: { width: 1366, height: 768 } });
  const bars = page.locator(".canvas .span.ok");
  const before = (await bars.boundingBox())?.width ?? 0;
  assert.ok(await isOnScreen(page, bars));
  await nudge(page, "Concurrency", 2);
  await page.getByText(/^was 8/).waitFor();
  assert.ok(Math.abs(((await bars.boundingBox())?.width ?? 0) / before - 0.5) < 0.02);
  await button(page, "Kill w1").click();
  await page.locator(".scoreboard").getByText("16 unfinished").waitFor();
});

test("a teacher's link carries a change, leaves the question open, and is marked by its run", async (context) => {
  const teacher = await open(context, "#lesson=unacked&guess=1", withClipboard);
  await nudge(teacher, "Concurrency", -1);
  const student = await open(context, await copied(teacher, "Copy as a question"));
  await student.locator(".posed").getByText("--set workers.w.concurrency=1").waitFor();
  assert.equal(await student.locator(".stage, .answer, .scoreboard").count(), 0);
  await button(student, "1").click();
  await student.getByText("Right.", { exact: true }).waitFor();
  await nudge(student, "Concurrency", 2);
  await button(student, "✓ 1").waitFor();
});

test("on a phone, a control is seen with its figures and its timeline", async (context) => {
  const page = await open(context, "#lesson=prefetch&guess=0", { ...phone, colorScheme: "dark" });
  await page.locator(".chart svg[class^=plot]").first().waitFor();
  assert.equal(await hidesAnythingSideways(page), false);
  const timeline = page.locator(".canvas").last();
  await timeline.evaluate((element) => {
    element.scrollIntoView({ block: "end" });
  });
  const slider = page.getByRole("slider", { name: "Workers" });
  const dock = await page.locator(".controls").boundingBox();
  assert.ok(await isOnScreen(page, timeline, dock?.y));
  assert.ok(await isOnScreen(page, slider));
  await slider.tap();
  await page.getByText("was 18 s").waitFor();
  assert.ok(await isOnScreen(page, page.getByText("was 18 s")));
  await page.getByLabel("The setting to change").selectOption({ label: "Concurrency" });
  assert.ok(await isOnScreen(page, page.getByRole("slider", { name: "Concurrency" })));
});

test("on a phone, an exercise leads to the line that it asks to change", async (context) => {
  const page = await open(context, "#lesson=visibility&guess=1", phone);
  await button(page, "Go to the line").click();
  await page.locator(".cm-focused").waitFor();
  for (const key of ["ArrowLeft", "ArrowLeft", "0"]) await page.keyboard.press(key);
  await page.getByText("Exercise done").waitFor();
  const dock = await page.locator(".controls").boundingBox();
  assert.ok(await isOnScreen(page, page.locator(".cm-line", { hasText: '"20m"' }), dock?.y));
});

test("Korean says that a model translated it, keeps the work, and covers every lesson", async (context) => {
  const page = await open(context, "#lesson=unacked&guess=1", withClipboard);
  await nudge(page, "Prefetch", -1);
  await button(page, "한국어").click();
  await page.getByText("model-translated").waitFor();
  await page.getByText("Ready 7 · Unacked 9").waitFor();
  await page.getByRole("slider", { name: "프리페치" }).waitFor();
  await page.reload();
  for (const [index, id] of Object.keys(course).entries()) {
    await button(page, new RegExp(`^레슨 ${index + 1}:`)).click();
    await page.getByText(`레슨 ${index + 1} / 11`).waitFor();
    assert.doesNotMatch(await page.locator(".lesson").innerText(), /\b(is|and|of)\b/, id);
    assert.ok((await options(page).count()) > 1);
  }
});
