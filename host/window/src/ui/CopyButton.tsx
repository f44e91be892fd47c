import { Check, Copy } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { IconButton } from "./Icon.tsx";
import { attempt } from "./toasts.tsx";

const CONFIRMED_MS = 1500;

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  }
  return (
    <IconButton
      of={isCopied ? Check : Copy}
      label={isCopied ? "Copied" : label}
      onClick={() => attempt(copy)}
    />
  );
}
