import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  keymap,
  lineNumbers,
  WidgetType,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import type { Problem } from "./protocol";

class ProblemNote extends WidgetType {
  constructor(private readonly problem: Problem) {
    super();
  }

  toDOM(): HTMLElement {
    const { cause, fix } = this.problem;
    const note = document.createElement("div");
    note.className = "note bad";
    note.textContent = fix ? `${cause}\nFix: ${fix}` : cause;
    return note;
  }
}

const showProblem = StateEffect.define<Problem | undefined>();

/** Marks the line of a problem, and says what is wrong under it. */
const problemField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, newDoc }) {
    const effect = effects.find((candidate) => candidate.is(showProblem));
    if (!effect) return marks.map(changes);
    const problem = effect.value;
    if (!problem?.line) return Decoration.none;
    const line = newDoc.line(Math.min(problem.line, newDoc.lines));
    return Decoration.set(
      [
        Decoration.line({ class: "at-fault" }).range(line.from),
        Decoration.widget({ widget: new ProblemNote(problem), block: true, side: 1 }).range(line.to),
      ],
      true,
    );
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
  onEdit: (text: string) => void;
}

export function Editor({ text, problem, onEdit }: Props): JSX.Element {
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
        EditorView.contentAttributes.of({ "aria-label": "Scenario" }),
        problemField,
        listener,
      ],
    });
    editor.current = view;
    return () => {
      view.destroy();
    };
  }, []);

  useEffect(() => editor.current?.dispatch({ effects: showProblem.of(problem) }), [problem]);

  return <div class="editor" ref={holder} />;
}
