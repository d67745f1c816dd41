import type { ComponentChildren, JSX } from "preact";

import { t } from "./language";
import type { Problem } from "./protocol";

interface Props {
  problem: Problem;
  lead?: string;
  children?: ComponentChildren;
}

export function ProblemNote({ problem: { line, cause, fix }, lead, children }: Props): JSX.Element {
  return (
    <p class="note bad">
      {lead && <b>{lead} </b>}
      {line > 0 && <b>{t("Line {0}:", line)} </b>}
      {cause} {fix && <i>{t("Fix: {0}", fix)}</i>} {children}
    </p>
  );
}
