import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError } from "../lib/api.ts";
import { IconButton } from "./icon.tsx";

interface Action {
  readonly isBusy: boolean;
  readonly error: ApiError | undefined;
  /** For a form's `onSubmit`. */
  readonly submit: (event: Event) => void;
}

/** Runs `act` once at a time, and keeps why it failed. */
export function useAction(act: () => Promise<void>): Action {
  const [{ isBusy, error }, setState] = useState<{ isBusy: boolean; error?: ApiError }>({ isBusy: false });
  const submit = (event: Event): void => {
    event.preventDefault();
    if (isBusy) return;
    setState({ isBusy: true });
    act().then(
      () => setState({ isBusy: false }),
      (thrown: unknown) => setState({ isBusy: false, error: asApiError(thrown) }),
    );
  };
  return { isBusy, error, submit };
}

interface FieldProps {
  label: string;
  value: string;
  onValue: (value: string) => void;
  hint?: string;
  type?: "text" | "password" | "number" | "datetime-local" | "lines";
  placeholder?: string;
  required?: boolean;
  disabled?: boolean;
  min?: number;
  max?: number;
  autocomplete?: string;
}

export function Field({ label, onValue, hint, type = "text", min, max, ...rest }: FieldProps): VNode {
  const id = useId();
  const shared = {
    id,
    autocomplete: "off",
    autocapitalize: "off" as const,
    spellcheck: false,
    "aria-describedby": hint === undefined ? undefined : `${id}-hint`,
    onInput: (event: { currentTarget: { value: string } }) => onValue(event.currentTarget.value),
    ...rest,
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {type === "lines" ? (
        <textarea rows={7} {...shared} />
      ) : (
        <input type={type as "text"} min={min} max={max} step={1} {...shared} />
      )}
      {hint !== undefined && (
        <p id={`${id}-hint`} class="note">
          {hint}
        </p>
      )}
    </div>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [value: Value, title: string])[];
  onValue: (value: Value) => void;
}

export function Choice<Value extends string>({ label, value, options, onValue }: ChoiceProps<Value>): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onValue(event.currentTarget.value as Value)}>
        {options.map(([option, title]) => (
          <option key={option} value={option}>
            {title}
          </option>
        ))}
      </select>
    </div>
  );
}

/** A choice whose few options are all in sight. */
export function Segments<Value extends string>({ label, value, options, onValue }: ChoiceProps<Value>): VNode {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, title]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onValue(option)}>
          {title}
        </button>
      ))}
    </div>
  );
}

export type Pair = readonly [name: string, value: string];

/** Names with values, as many as the user adds. */
export function Pairs(props: { noun: string; pairs: readonly Pair[]; onPairs: (pairs: Pair[]) => void }): VNode {
  const { noun, pairs, onPairs } = props;
  const box = useRef<HTMLDivElement>(null);
  const lastCount = useRef(pairs.length);
  useLayoutEffect(() => {
    const selector = pairs.length > lastCount.current ? ".fields:last-of-type input" : ".link";
    if (pairs.length !== lastCount.current) box.current!.querySelector<HTMLElement>(selector)!.focus();
    lastCount.current = pairs.length;
  }, [pairs.length]);
  return (
    <div ref={box} class="pairs">
      {pairs.map(([name, value], at) => (
        <div key={at} class="fields">
          <Field
            label={`Name of ${noun} ${at + 1}`}
            required
            value={name}
            onValue={(it) => onPairs(pairs.with(at, [it, value]))}
          />
          <Field
            label={`Value of ${noun} ${at + 1}`}
            value={value}
            onValue={(it) => onPairs(pairs.with(at, [name, it]))}
          />
          <IconButton icon="close" label={`Remove ${noun} ${at + 1}`} onClick={() => onPairs(pairs.toSpliced(at, 1))} />
        </div>
      ))}
      <button type="button" class="link" onClick={() => onPairs([...pairs, ["", ""]])}>
        Add a {noun}
      </button>
    </div>
  );
}

/** An empty field leaves the choice to the broker. */
export function numberIn(text: string): number | undefined {
  return text === "" ? undefined : Number(text);
}
