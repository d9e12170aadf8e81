import { useUrlState } from "./useUrlState";

/** One of `choices`, by its key in the URL. A key that is not among them counts as `fallback`. */
export function useUrlChoice<Key extends string>(
  name: string,
  choices: Record<Key, unknown>,
  fallback: NoInfer<Key>,
): [Key, (key: Key) => void] {
  const [key, choose] = useUrlState(name, fallback);
  return [Object.hasOwn(choices, key) ? (key as Key) : fallback, choose];
}

interface Props<Key extends string> {
  label: string;
  choices: Record<Key, { label: string }>;
  state: [Key, (key: Key) => void];
}

export function UrlChoice<Key extends string>({
  label,
  choices,
  state: [key, choose],
}: Props<Key>) {
  return (
    <label className="field">
      {label}
      <select value={key} onChange={(event) => choose(event.target.value as Key)}>
        {Object.entries<{ label: string }>(choices).map(([value, choice]) => (
          <option key={value} value={value}>
            {choice.label}
          </option>
        ))}
      </select>
    </label>
  );
}
