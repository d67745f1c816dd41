import { t } from "./language";
import type { Problem, Setup } from "./protocol";
import { type State, stateOf } from "./state";

/** Firefox keeps no more than 16 MiB with an entry of its history. */
const mostMegabytes = 15;

/** A scenario among the files is opened with the others. Without one, they join what is open. */
export async function withFiles(present: State, dropped: File[]): Promise<State | Problem> {
  const refusal = (cause: string, fix: string): Problem => ({ line: 0, cause, fix });
  if (dropped.reduce((sum, { size }) => sum + size, 0) > mostMegabytes * 1e6) {
    return refusal(
      t("These files are larger than the {0} MB that the page takes.", mostMegabytes),
      t("run this scenario with the acksim command"),
    );
  }
  const files: Setup["files"] = {};
  for (const file of dropped) {
    const text = await file.text().catch(() => undefined);
    if (text === undefined || text.includes("\0"))
      return refusal(t("{0} is not a text file.", file.name), t("drop the files themselves, saved as UTF-8"));
    files[file.name] = text;
  }
  // One that another names is a part of that other.
  const isPart = (name: string, among: string[]) => among.some((text) => text.includes(`${name}"`));
  const scenarios = Object.entries(files).filter(([name]) => /\.toml$/i.test(name));
  const texts = [present.scenario, ...scenarios.map(([, text]) => text)];
  const mains = scenarios.filter(([name]) => !isPart(name, texts));
  const [main, second] = mains;
  if (second)
    return refusal(t("There is more than one scenario among these files."), t("drop one at a time"));
  if (!main) return { ...present, files: { ...present.files, ...files } };
  return stateOf(main[1], Object.fromEntries(Object.entries(files).filter(([name]) => name !== main[0])));
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
