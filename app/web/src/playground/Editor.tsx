import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import { t } from "./language";
import type { Problem } from "./protocol";

const markLine = StateEffect.define<number>();

/** Underlines the line of a problem. Its words stand above the results: among the lines, they would upset typing. */
const problemField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, newDoc }) {
    const line = effects.find((effect) => effect.is(markLine))?.value;
    if (line === undefined) return marks.map(changes);
    if (line === 0) return Decoration.none;
    const { from } = newDoc.line(Math.min(line, newDoc.lines));
    return Decoration.set(Decoration.line({ class: "at-fault" }).range(from));
  },
  provide: (field) => EditorView.decorations.from(field),
});

const colours = HighlightStyle.define([
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: tags.string, color: "var(--series-2)" },
  { tag: tags.number, color: "var(--series-3)" },
  { tag: tags.atom, color: "var(--accent)", fontWeight: "600" },
]);

interface Props {
  /** To begin with. From then on the editor holds the text. */
  text: string;
  problem: Problem | undefined;
  /** Each new object puts the cursor at the end of the first line that begins so. */
  wanted: { beginning: string } | undefined;
  onEdit: (text: string) => void;
}

export function Editor({ text, problem, wanted, onEdit }: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const latest = useRef(onEdit);
  latest.current = onEdit;

  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged) latest.current(state.doc.toString());
    });
    const view = new EditorView({
      parent: holder.current ?? undefined,
      doc: text,
      extensions: [
        lineNumbers(),
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        StreamLanguage.define(toml),
        syntaxHighlighting(colours),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": t("Scenario") }),
        problemField,
        listener,
      ],
    });
    editor.current = view;
    return () => {
      view.destroy();
    };
  }, []);

  useEffect(() => editor.current?.dispatch({ effects: markLine.of(problem?.line ?? 0) }), [problem]);

  useEffect(() => {
    const view = editor.current;
    if (!view || !wanted) return;
    const { doc } = view.state;
    const index = doc.toJSON().findIndex((line) => line.startsWith(wanted.beginning));
    const anchor = doc.line(Math.max(index, 0) + 1).to;
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { yMargin: 60 }) });
    holder.current?.scrollIntoView({ block: "nearest" });
    view.focus();
  }, [wanted]);

  return <div class="editor" ref={holder} />;
}
