import type { JSX } from "preact";
import { useId } from "preact/hooks";

interface Props {
  label: string;
  options: string[];
  chosen: number;
  onChoose: (index: number) => void;
}

export function Choice({ label, options, chosen, onChoose }: Props): JSX.Element {
  const id = useId();
  return (
    <div class="choice">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={chosen}
        onChange={(event) => {
          onChoose(event.currentTarget.selectedIndex);
        }}
      >
        {options.map((option, index) => (
          <option value={index}>{option}</option>
        ))}
      </select>
    </div>
  );
}
