import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Complaint } from "./states.tsx";

interface Props {
  example: string;
  grant(capability: string): Promise<void>;
}

/** A field for one more capability. */
export function GrantField({ example, grant }: Props): VNode {
  const [text, setText] = useState("");
  const [error, setError] = useState<unknown>(undefined);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    setError(undefined);
    await grant(text.trim()).then(() => setText(""), setError);
  }

  return (
    <>
      <form class="grant-field" onSubmit={submit}>
        <input
          aria-label="Capability to grant"
          placeholder={example}
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button disabled={!text.trim()}>Grant</button>
      </form>
      {error !== undefined && <Complaint error={error} />}
    </>
  );
}
