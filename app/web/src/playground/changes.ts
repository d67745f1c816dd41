// What the controls and clicks do to a scenario. Changes are kept by the name of their case, never by its place.

import type { CaseChanges, Changes, Control, Kill, Settings } from "./protocol";

export const noChanges: Changes = { set: {}, cases: [] };

export function hasChanges({ set, cases }: Changes): boolean {
  return Object.keys(set).length > 0 || cases.length > 0;
}

export function changesOf({ cases }: Changes, name: string): CaseChanges {
  return cases.find((each) => each.name === name) ?? { name, set: {}, kills: [] };
}

function withCase(changes: Changes, own: CaseChanges): Changes {
  const all = changes.cases.some(({ name }) => name === own.name)
    ? changes.cases.map((each) => (each.name === own.name ? own : each))
    : [...changes.cases, own];
  const cases = all.filter(({ set, kills }) => Object.keys(set).length + kills.length > 0);
  return { set: changes.set, cases };
}

/** Sets a path in one case, or without a name in all. Without a value, it takes the change back. */
export function withSetting(
  changes: Changes,
  name: string | undefined,
  path: string,
  value?: string,
): Changes {
  const put = (set: Settings): Settings =>
    value === undefined
      ? Object.fromEntries(Object.entries(set).filter(([other]) => other !== path))
      : { ...set, [path]: value };
  if (name === undefined) return { set: put(changes.set), cases: changes.cases };
  const own = changesOf(changes, name);
  return withCase(changes, { ...own, set: put(own.set) });
}

export function withKills(changes: Changes, name: string, edit: (kills: Kill[]) => Kill[]): Changes {
  const own = changesOf(changes, name);
  return withCase(changes, { ...own, kills: edit(own.kills) });
}

export function valueOf(changes: Changes, name: string, { path, value }: Control): string {
  return changes.set[path] ?? changesOf(changes, name).set[path] ?? value;
}

/** A setting in which the cases differ changes in the chosen one. Any other changes in all, so they stay comparable. */
export function withControl(changes: Changes, name: string, control: Control, value: string): Changes {
  const { path, scope } = control;
  const own = !(path in changes.set) && (scope === "case" || changes.cases.some(({ set }) => path in set));
  return withSetting(changes, own ? name : undefined, path, value === control.value ? undefined : value);
}
