import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { hasChanges } from "./changes";
import { ask } from "./engine";
import { download } from "./files";
import { t } from "./language";
import { ProblemNote } from "./ProblemNote";
import type { Problem, Setup } from "./protocol";

const names = { scenario: "scenario.toml", attempts: "attempts.csv", results: "results.json" } as const;

/** A click ends in a file of the setup as it was at that click, or in a message. */
function SaveButton({ kind, setup }: { kind: keyof typeof names; setup: Setup }): JSX.Element {
  const name = names[kind];
  const [running, setRunning] = useState<AbortController>();
  const [failure, setFailure] = useState<Problem>();
  const save = async () => {
    setFailure(undefined);
    // The text as it stands keeps its comments, and can be saved with an error in it.
    if (kind === "scenario" && !hasChanges(setup)) {
      download(name, setup.scenario);
      return;
    }
    const controller = new AbortController();
    setRunning(controller);
    const { answer, problem } = await ask(kind, { setup }, controller.signal);
    setRunning(undefined);
    if (problem) setFailure(problem);
    else download(name, answer);
  };
  return (
    <>
      <button class="small" disabled={running !== undefined} onClick={() => void save()}>
        {name}
      </button>
      <div role="status">
        {running && (
          <p class="note">
            {t("Making {0}…", name)}{" "}
            <button
              class="small"
              onClick={() => {
                running.abort();
              }}
            >
              {t("Cancel")}
            </button>
          </p>
        )}
        {failure && <ProblemNote lead={t("{0} was not saved.", name)} problem={failure} />}
      </div>
    </>
  );
}

export function Save({ setup }: { setup: Setup }): JSX.Element {
  return (
    <div class="save">
      <span>{t("Save")}</span>
      <SaveButton kind="scenario" setup={setup} />
      <SaveButton kind="attempts" setup={setup} />
      <SaveButton kind="results" setup={setup} />
    </div>
  );
}
