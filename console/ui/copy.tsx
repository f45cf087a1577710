import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { IconButton } from "./icon.tsx";

const CONFIRMATION_MS = 1500;

/** Browsers give the clipboard only to pages from loopback or HTTPS. */
export function CopyButton({ label, text }: { label: string; text: string }): VNode | null {
  const [outcome, setOutcome] = useState<"Copied" | "The browser refused to copy">();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), CONFIRMATION_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  if (!isSecureContext) return null;
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("The browser refused to copy"),
    );
  const icon = outcome === undefined ? "copy" : outcome === "Copied" ? "check" : "alert";
  return <IconButton icon={icon} label={outcome ?? label} onClick={copy} />;
}

export function Command({ text }: { text: string }): VNode {
  return (
    <div class="command">
      <code>{text}</code>
      <CopyButton label="Copy the command" text={text} />
    </div>
  );
}
