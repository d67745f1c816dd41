import "../style.css";

import { type JSX, render } from "preact";

import type { Page } from "../data";
import { breakable, Sections } from "../Sections";
import { Patterns } from "../timeline/Legend";

function Report({ page }: { page: Page }): JSX.Element {
  return (
    <main class={page.bare ? "report bare" : "report"}>
      <Patterns />
      {!page.bare && (
        <header>
          <p class="brand">
            <b>acksim</b> {page.command}
          </p>
          <h1>{page.title}</h1>
          {page.options.length > 0 && (
            <p class="options">
              <b>Made with</b>
              {page.options.map((option) => (
                <code>{breakable(option)}</code>
              ))}
            </p>
          )}
          <p class="lead">{page.about}</p>
          {page.verdict.text && (
            <p class={`note verdict ${page.verdict.tone}`}>
              {breakable(page.verdict.text)}
              {page.verdict.tone === "good" && page.options.some((option) => option.startsWith("--set ")) && (
                <small>This is the scenario as --set has changed it, and not as its file has it.</small>
              )}
            </p>
          )}
        </header>
      )}
      <Sections sections={page.sections} />
    </main>
  );
}

const page = JSON.parse(document.getElementById("page")?.textContent ?? "") as Page;
document.title = `${page.title} · acksim ${page.command}`;
render(<Report page={page} />, document.body.appendChild(document.createElement("div")));

// A notebook shows the page in a frame, which cannot know how tall it should be.
const frame = window.frameElement as HTMLElement | null;
if (page.bare && frame) {
  new ResizeObserver(() => {
    frame.style.height = `${document.body.offsetHeight + 2}px`;
  }).observe(document.body);
}
