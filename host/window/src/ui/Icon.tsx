import type { IconNode } from "lucide";
import { h, type VNode } from "preact";

export function Icon({ of, spins }: { of: IconNode; spins?: boolean }): VNode {
  return (
    <svg class={spins ? "icon spins" : "icon"} viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag as string, attributes))}
    </svg>
  );
}

interface ButtonProps {
  of: IconNode;
  label: string;
  keys?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(event: MouseEvent): void;
}

export function IconButton({ of, label, keys, pressed, disabled, onClick }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      aria-pressed={pressed}
      title={keys ? `${label} (${keys})` : label}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon of={of} />
    </button>
  );
}
