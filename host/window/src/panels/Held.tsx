import { Hand } from "lucide";
import type { VNode } from "preact";
import { Empty } from "../ui/states.tsx";

export function Held({ start }: { start(): void }): VNode {
  return (
    <Empty icon={Hand} title="Waiting for you">
      <p>An extension arranged this view, and only you can start what is in it.</p>
      <button class="primary" onClick={start}>
        Start
      </button>
    </Empty>
  );
}
