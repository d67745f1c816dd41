import type { JSX } from "preact";
import { useState } from "preact/hooks";

import starter from "../../starter.toml";
import { CopyButton } from "./CopyButton";
import { language, type Language, t } from "./language";
import { lessons } from "./lessons";
import { type State, stateOf } from "./state";
import { useAnswer } from "./useAnswer";
import { keptWork, progressIn, resumed } from "./work";

interface Props {
  opened: State;
  present: () => State;
  onOpen: (state: State) => void;
  onFiles: (files: File[]) => void;
  onLanguage: (language: Language) => void;
}

const noDetails = {};

function Course({ opened, present, onOpen }: Props): JSX.Element {
  const done = lessons.filter((lesson) => progressIn(lesson) === "done").length;
  return (
    <nav aria-label={t("Lessons")}>
      {lessons.map((lesson, index) => {
        const { label } = lesson.words[language];
        const progress = progressIn(lesson);
        const name = t("Lesson {0}: {1}", index + 1, label) + (progress ? ` (${t(progress)})` : "");
        return (
          <button
            class={progress}
            aria-current={lesson === opened.lesson}
            aria-label={name}
            title={name}
            onClick={() => {
              if (lesson !== present().lesson) onOpen(resumed(lesson));
            }}
          >
            <b>{index + 1}</b> <span>{label}</span>
          </button>
        );
      })}
      <small>{t("{0} of {1} done", done, lessons.length)}</small>
    </nav>
  );
}

export function Header(props: Props): JSX.Element {
  const { opened, present, onOpen, onFiles, onLanguage } = props;
  const examples = useAnswer("examples", noDetails).last?.answer ?? [];
  const [menu, setMenu] = useState(false);
  const open = (state: State | undefined) => {
    setMenu(false);
    if (state) onOpen(state);
  };
  const other = language === "en" ? "ko" : "en";
  return (
    <header class="top">
      <p class="brand">
        <b>acksim</b> {t("playground")}
      </p>
      <Course {...props} />
      <button
        lang={other}
        onClick={() => {
          onLanguage(other);
        }}
      >
        {other === "ko" ? "한국어" : "English"}
      </button>
      <button
        class="menu"
        aria-expanded={menu}
        onClick={() => {
          setMenu(!menu);
        }}
      >
        {t("More")}
      </button>
      <div class={menu ? "tools shown" : "tools"}>
        <button
          onClick={() => {
            open(stateOf(starter));
          }}
        >
          {t("New scenario")}
        </button>
        <select
          aria-label={t("Open an example")}
          value={examples.find(({ text }) => text === opened.scenario)?.name ?? ""}
          onChange={(event) => {
            const { value } = event.currentTarget;
            const example = examples.find(({ name }) => name === value);
            if (value) open(example ? stateOf(example.text) : keptWork());
          }}
        >
          <option value="">{t("Examples")}</option>
          {keptWork() && <option value="/">{t("Your last scenario")}</option>}
          {examples.map(({ name }) => (
            <option value={name}>{name}</option>
          ))}
        </select>
        <label class="picker">
          {t("Open files")}
          <input
            type="file"
            multiple
            onChange={({ currentTarget }) => {
              setMenu(false);
              onFiles([...(currentTarget.files ?? [])]);
              currentTarget.value = "";
            }}
          />
        </label>
        <CopyButton label="Copy link" state={present} />
      </div>
    </header>
  );
}
