import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { spelled } from "../lib/format.ts";
import { Field, useAction } from "./form.tsx";
import { Icon, IconButton, type IconName } from "./icon.tsx";
import type { Parent } from "./layout.tsx";
import { Failed } from "./notice.tsx";

export interface Closable {
  onClose: () => void;
}

interface DialogProps extends Parent, Closable {
  title: string;
  shape?: "wide" | "drawer";
}

/** The browser keeps the focus within it, closes it on Escape, and gives the focus back. */
export function Dialog({ title, shape, onClose, children }: DialogProps): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>("input, select, textarea")?.focus();
    return () => dialog.close();
  }, []);
  // A click on the backdrop closes only a drawer, in which nothing typed can be lost.
  const onMouseDown = (event: Event): void => {
    if (shape === "drawer" && event.target === ref.current) onClose();
  };
  return (
    <dialog ref={ref} class={shape} aria-labelledby={id} onCancel={onClose} onMouseDown={onMouseDown}>
      <div class="dialog-body">
        <header>
          <h2 id={id}>{title}</h2>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

interface FormDialogProps extends DialogProps {
  verb: string;
  act: () => Promise<void>;
  isDangerous?: boolean;
  isBlocked?: boolean;
  /** In place of "Cancel". */
  leaveVerb?: string;
}

export function FormDialog({
  verb,
  act,
  isDangerous,
  isBlocked,
  leaveVerb = "Cancel",
  children,
  ...dialog
}: FormDialogProps): VNode {
  const { isBusy, error, submit } = useAction(act);
  return (
    <Dialog {...dialog}>
      <form class="stack" onSubmit={submit}>
        {children}
        {error && <Failed error={error} />}
        <footer class="row">
          <button type="button" onClick={dialog.onClose}>
            {leaveVerb}
          </button>
          <button class={isDangerous ? "danger" : "primary"} disabled={isBlocked} aria-busy={isBusy}>
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

interface OpenerProps {
  label: string;
  icon?: IconName;
  class?: string;
  children: (close: () => void) => ComponentChildren;
}

/** A button, and the dialog that it opens. */
export function Opener({ label, icon, class: look, children }: OpenerProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {icon && <Icon name={icon} />}
        {label}
      </button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}

interface DeletionProps extends Parent, Closable {
  noun: string;
  name: string;
  act: () => Promise<void>;
}

/** Its children say what will be lost. */
export function Deletion({ noun, name, children, ...dialog }: DeletionProps): VNode {
  const [typed, setTyped] = useState("");
  // A group's name can hold what no field takes or shows.
  const word = /^[!-~]{1,249}$/.test(name) ? name : "delete";
  return (
    <FormDialog
      title={`Delete ${spelled(name)}?`}
      verb={`Delete ${noun}`}
      isDangerous
      isBlocked={typed !== word}
      {...dialog}
    >
      <p>{children} This cannot be undone.</p>
      <Field label={`Type ${word} to confirm`} value={typed} onValue={setTyped} />
    </FormDialog>
  );
}
