// What a panel shows in place of its content.

import { CircleAlert, type IconNode, LoaderCircle } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { messageOf } from "../daemon/http.ts";
import { Icon } from "./Icon.tsx";

interface EmptyProps {
  icon: IconNode;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, children }: EmptyProps): VNode {
  return (
    <div class="state">
      <Icon of={icon} />
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Loading({ label = "Loading…" }: { label?: string }): VNode {
  return (
    <div class="state loading" role="status">
      <Icon of={LoaderCircle} spins />
      <p>{label}</p>
    </div>
  );
}

/** A sentence may begin with a path or a name, whose case must stay. */
const capitalize = (line: string): string =>
  line.replace(/^[a-z](?=[a-z']* )/, (letter) => letter.toUpperCase());

/** The first line says what failed, and the rest what to do. One that is past isn't announced. */
export function Complaint({ error, isPast }: { error: unknown; isPast?: boolean }): VNode {
  const [cause = "", ...remedies] = messageOf(error).trim().split(/\n\s*/);
  return (
    <div class="complaint" role={isPast ? undefined : "alert"}>
      <p>{capitalize(cause)}</p>
      {remedies.map((remedy) => {
        const [, words = remedy, command] = remedy.match(/^(.*?:) ((?:cordon|sudo|git|npm) .*)$/) ?? [];
        return (
          <p class="remedy">
            {capitalize(words)} {command && <code>{command}</code>}
          </p>
        );
      })}
    </div>
  );
}

interface FailureProps {
  error: unknown;
  action?: string;
  retry(): void;
}

export function Failure({ error, action = "Try again", retry }: FailureProps): VNode {
  return (
    <div class="state failure">
      <Icon of={CircleAlert} />
      <Complaint error={error} />
      <button onClick={() => retry()}>{action}</button>
    </div>
  );
}
