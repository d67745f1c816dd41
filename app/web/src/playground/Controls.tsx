import type { JSX } from "preact";
import { useId } from "preact/hooks";

import { formatTime } from "../format";
import type { Changes, Group } from "./protocol";

/** A slider if it has `stops`, a row of choices if it has `options`, and otherwise a switch. */
interface Control {
  key: string;
  label: string;
  stops?: number[];
  options?: string[];
}

const upTo = (most: number) => Array.from({ length: most }, (_, index) => index + 1);

// A group gets those whose keys it has. A prefetch of 0 is no limit, so it stands last.
const controls: Control[] = [
  { key: "count", label: "Workers", stops: upTo(8) },
  { key: "concurrency", label: "Concurrency", stops: upTo(8) },
  { key: "prefetch", label: "Prefetch", stops: [...upTo(16), 20, 30, 50, 100, 0] },
  {
    key: "settings.worker_prefetch_multiplier",
    label: "Prefetch multiplier",
    stops: [...upTo(10), 16, 32, 0],
  },
  { key: "ack", label: "Ack", options: ["late", "early", "auto"] },
  { key: "settings.task_acks_late", label: "task_acks_late" },
  { key: "settings.task_reject_on_worker_lost", label: "task_reject_on_worker_lost" },
  { key: "settings.task_acks_on_failure_or_timeout", label: "task_acks_on_failure_or_timeout" },
  { key: "restart_after", label: "Restart after", options: ["never", "1s", "5s"] },
];

interface FieldProps {
  control: Control;
  /** As the scenario has it, which may be none of the control's own values. */
  original: string;
  value: string;
  onSet: (value: string) => void;
}

function Field({ control: { label, stops, options }, original, value, onSet }: FieldProps): JSX.Element {
  const id = useId();
  if (stops) {
    const all = [...new Set([...stops, Number(original), Number(value)])];
    all.sort((left, right) => (left || Infinity) - (right || Infinity));
    const text = value === "0" && stops.includes(0) ? "no limit" : value;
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
  if (options) {
    return (
      <div class="field" role="radiogroup" aria-label={label}>
        <span>{label}</span>
        <Segments options={[...new Set([...options, original, value])]} chosen={value} onChoose={onSet} />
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
      {label}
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
      {groups.map(({ name, path, values }) => (
        <fieldset key={path}>
          {groups.length > 1 && <legend>{name}</legend>}
          {controls.map((control) => {
            const [original, key] = [values[control.key], `${path}.${control.key}`];
            return (
              original !== undefined && (
                <Field
                  key={key}
                  control={control}
                  original={original}
                  value={changes.set[key] ?? original}
                  onSet={(value) => {
                    const set = Object.entries({ ...changes.set, [key]: value });
                    const differing = set.filter(([other]) => other !== key || value !== original);
                    onChange({ ...changes, set: Object.fromEntries(differing) });
                  }}
                />
              )
            );
          })}
        </fieldset>
      ))}
      <Changed changes={changes} onChange={onChange} />
    </>
  );
}
