import type { JSX } from "preact";
import { useEffect, useReducer, useRef, useState } from "preact/hooks";

import { Patterns } from "../timeline/Legend";
import { withFiles } from "./files";
import { Header } from "./Header";
import { chooseLanguage, language, t } from "./language";
import { lessons } from "./lessons";
import { ProblemNote } from "./ProblemNote";
import type { Problem } from "./protocol";
import { startOf, type State } from "./state";
import { fromAddress, keep, keepIfWorkedOn, putInAddress } from "./work";
import { Workbench } from "./Workbench";

interface Opened {
  /** Each opening has a workbench of its own. */
  count: number;
  start: State;
  notice?: Problem;
}

function opening(count: number, state: State | undefined): Opened {
  const damaged = { line: 0, cause: t("This link is damaged or cut short."), fix: t("copy the whole of it") };
  return state ? { count, start: state } : { count, start: startOf(lessons[0]), notice: damaged };
}

export function App(): JSX.Element {
  const [{ count, start, notice }, setOpened] = useState(() => opening(0, fromAddress()));
  const [, redraw] = useReducer((times: number) => times + 1, 0);
  const present = useRef(start);
  const began = useRef(start);
  began.current = start;
  const leave = () => {
    keepIfWorkedOn(present.current, began.current);
  };
  const show = (state: State | undefined) => {
    setOpened((before) => opening(before.count + 1, state));
  };
  const open = (state: State) => {
    leave();
    if (state.lesson) keep(state);
    // Back then returns to what was open, edits and all.
    putInAddress(present.current);
    putInAddress(state, "pushState");
    show(state);
    scrollTo(0, 0);
  };
  const take = async (files: File[]) => {
    const result = await withFiles(present.current, files);
    if ("cause" in result) setOpened((before) => ({ ...before, notice: result }));
    else open(result);
  };
  useEffect(() => {
    addEventListener("pagehide", leave);
    addEventListener("popstate", () => {
      leave();
      show(fromAddress());
    });
    // Before the editor, which would paste a file's text into the scenario.
    const catchFiles = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.type === "drop") void take([...event.dataTransfer.files]);
    };
    addEventListener("dragover", catchFiles, true);
    addEventListener("drop", catchFiles, true);
  }, []);
  return (
    <div class="playground">
      <Patterns />
      <Header
        opened={start}
        present={() => present.current}
        onOpen={open}
        onFiles={(files) => void take(files)}
        onLanguage={(wanted) => {
          putInAddress(present.current);
          leave();
          chooseLanguage(wanted);
          show(present.current);
        }}
      />
      {language === "ko" && (
        <p class="hint translation">
          한국어는 AI 모델이 번역했으며(model-translated), 사람이 검수하지 않았습니다. 시뮬레이터가 출력하는
          문장과 설정 이름은 영어로 표시됩니다.
        </p>
      )}
      {notice && (
        <div class="notice" role="alert">
          <ProblemNote problem={notice} />
        </div>
      )}
      <Workbench
        key={count}
        start={start}
        present={present}
        onOpen={open}
        onProgress={() => {
          redraw(undefined);
        }}
      />
      <footer class="hint">
        <a href="licences.txt">{t("Licences")}</a>
      </footer>
    </div>
  );
}
