import type { JSX } from "preact";
import { useId } from "preact/hooks";

import { formatTime } from "../format";
import type { Changes, Control, Group } from "./protocol";

interface FieldProps {
  control: Control;
  value: string;
  onSet: (value: string) => void;
}

function Field({ control, value, onSet }: FieldProps): JSX.Element {
  const id = useId();
  const label = control.label.charAt(0).toUpperCase() + control.label.slice(1);
  const options = [...new Set([...control.candidates, control.value, value])];
  if (control.kind === "slider") {
    const all = options.map(Number);
    // A window of 0 is no limit, so it stands last.
    all.sort((left, right) => (left || Infinity) - (right || Infinity));
    const text = value === "0" && control.candidates.includes("0") ? "no limit" : value;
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
      {control.label}
    </label>
  );
}

interface SegmentsProps {
  options: string[];
  chosen: string;
  onChoose: (option: string, index: number) => void;
}

export function Segments({ options, chosen, onChoose }: SegmentsProps): JSX.Element {
  const name = useId();
  return (
    <div class="segments">
      {options.map((option, index) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === chosen}
            onChange={() => {
              onChoose(option, index);
            }}
          />
          {option}
        </label>
      ))}
    </div>
  );
}

interface Props {
  groups: Group[];
  changes: Changes;
  onChange: (changes: Changes) => void;
}

/** Each change is listed as the option or fault that it stands for, and can be taken back. */
function Changed({ changes, onChange }: Omit<Props, "groups">): JSX.Element {
  const { set, kills } = changes;
  const entry = (text: string, without: Changes) => (
    <li key={text}>
      <code>{text}</code>
      <button
        class="small"
        aria-label={`Undo ${text}`}
        onClick={() => {
          onChange(without);
        }}
      >
        ×
      </button>
    </li>
  );
  return (
    <ul class="changed" aria-label="Your changes">
      {Object.entries(set).map(([path, value]) =>
        entry(`--set ${path}=${value}`, {
          kills,
          set: Object.fromEntries(Object.entries(set).filter(([other]) => other !== path)),
        }),
      )}
      {kills.map((kill) =>
        entry(
          `KILL ${kill.worker}${kill.message ? `'s child with message ${kill.message}` : ""} at ${formatTime(kill.time, 1e-3)}`,
          { set, kills: kills.filter((other) => other !== kill) },
        ),
      )}
    </ul>
  );
}

export function Controls({ groups, changes, onChange }: Props): JSX.Element {
  return (
    <>
      {groups.map(({ name, controls }) => (
        <fieldset key={name}>
          {groups.length > 1 && <legend>{name}</legend>}
          {controls.map((control) => (
            <Field
              key={control.path}
              control={control}
              value={changes.set[control.path] ?? control.value}
              onSet={(value) => {
                const set = Object.entries({ ...changes.set, [control.path]: value });
                const differing = set.filter(([path]) => path !== control.path || value !== control.value);
                onChange({ ...changes, set: Object.fromEntries(differing) });
              }}
            />
          ))}
        </fieldset>
      ))}
      <Changed changes={changes} onChange={onChange} />
    </>
  );
}
