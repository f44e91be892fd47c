import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { Complaint } from "../ui/states.tsx";

export const linkError = signal<unknown>(undefined);

export function SignedOut(): VNode {
  return (
    <main class="state signed-out">
      <img src="/window/icon.svg" alt="" />
      <h1>Sign in to Cordon</h1>
      {linkError.value ? (
        <Complaint error={linkError.value} />
      ) : (
        <p>
          Run <code>cordon open</code> in your project's folder.
        </p>
      )}
    </main>
  );
}
