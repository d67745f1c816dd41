import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";

import { translated } from "../words";
import { valueOf, withControl } from "./changes";
import { t } from "./language";
import type { Changes, Control, Outcome } from "./protocol";

function labelOf({ kind, label }: Control): string {
  return kind === "switch" ? label : translated(label.charAt(0).toUpperCase() + label.slice(1));
}

interface FieldProps {
  control: Control;
  value: string;
  /** In every case, as `--set` would have it. */
  overridden: boolean;
  onSet: (value: string) => void;
}

function Field({ control, value, overridden, onSet }: FieldProps): JSX.Element {
  const id = useId();
  const label = labelOf(control);
  if (control.scope === "sweep") {
    return (
      <div class="field">
        <span>{label}</span>
        <i>{t(overridden ? "your change replaces [sweep]" : "set by [sweep]")}</i>
      </div>
    );
  }
  const options = [...new Set([...control.candidates, control.value, value])];
  if (control.kind === "slider") {
    const all = options.map(Number);
    // A window of 0 is no limit, so it stands last.
    all.sort((left, right) => (left || Infinity) - (right || Infinity));
    const text = value === "0" && control.candidates.includes("0") ? t("no limit") : value;
    return (
      <div class="field">
        <label for={id}>{label}</label>
        <input
          id={id}
          type="range"
          max={all.length - 1}
          value={all.indexOf(Number(value))}
          aria-valuetext={text}
          onInput={(event) => {
            onSet(String(all[event.currentTarget.valueAsNumber]));
          }}
        />
        <b>{text}</b>
      </div>
    );
  }
  if (control.kind === "choice") {
    return (
      <div class="field" role="radiogroup" aria-label={label}>
        <span>{label}</span>
        <Segments options={options} chosen={value} onChoose={onSet} />
      </div>
    );
  }
  return (
    <label class="switch">
      <input
        type="checkbox"
        checked={value === "true"}
        onChange={(event) => {
          onSet(String(event.currentTarget.checked));
        }}
      />
      <span>{label}</span>
    </label>
  );
}

interface SegmentsProps {
  options: string[];
  chosen: string;
  onChoose: (option: string) => void;
}

function Segments({ options, chosen, onChoose }: SegmentsProps): JSX.Element {
  const name = useId();
  return (
    <div class="segments">
      {options.map((option) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === chosen}
            onChange={() => {
              onChoose(option);
            }}
          />
          {option}
        </label>
      ))}
    </div>
  );
}

interface Props {
  outcome: Outcome;
  changes: Changes;
  /** The end of the path of the control that a phone shows first. */
  first: string | undefined;
  onChange: (changes: Changes) => void;
}

/** A phone has room for one at a time, which a list picks. */
export function Controls({ outcome: { groups, cell }, changes, first = "", onChange }: Props): JSX.Element {
  const all = groups.flatMap(({ name, controls }) => controls.map((control) => ({ group: name, control })));
  const [wanted, setWanted] = useState(first);
  const picked = (all.find(({ control }) => control.path.endsWith(wanted)) ?? all[0])?.control.path;
  return (
    <div class="fields">
      <select
        aria-label={t("The setting to change")}
        value={picked}
        onChange={(event) => {
          setWanted(event.currentTarget.value);
        }}
      >
        {all.map(({ group, control }) => (
          <option value={control.path}>
            {groups.length > 1 && `${group}: `}
            {labelOf(control)}
          </option>
        ))}
      </select>
      {groups.map(({ name, controls }) => (
        <fieldset key={name}>
          {groups.length > 1 && <legend>{name}</legend>}
          {controls.map((control) => (
            <div key={control.path} class={control.path === picked ? "setting picked" : "setting"}>
              <Field
                control={control}
                value={valueOf(changes, cell.case, control)}
                overridden={control.path in changes.set}
                onSet={(value) => {
                  onChange(withControl(changes, cell.case, control, value));
                }}
              />
            </div>
          ))}
        </fieldset>
      ))}
    </div>
  );
}
