import { Blocks, ChevronRight } from "lucide";
import type { VNode } from "preact";
import { get, request } from "../daemon/http.ts";
import type { Extension } from "../daemon/types.ts";
import { confirm } from "../ui/dialog.tsx";
import { literal } from "../ui/format.ts";
import { GrantField } from "../ui/GrantField.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Await, useGet, useResource } from "../ui/resource.tsx";
import { Empty } from "../ui/states.tsx";
import { attempt, complain } from "../ui/toasts.tsx";
import type { PanelProps } from "./props.ts";

type Change = (change: { enabled: boolean } | { grant: string[] } | { revoke: string[] }) => Promise<void>;

interface Props {
  extension: Extension;
  /** None for a built-in. */
  change?: Change;
}

function Capabilities({ extension, change }: Props): VNode {
  function grant(capability: string): void {
    const consequence = `${extension.name} can use it from its next call on, until you revoke it.`;
    confirm(`Grant ${literal(capability)}?`, consequence, "Grant", () => change?.({ grant: [capability] }));
  }

  return (
    <>
      <h4 class="group-title">Capabilities</h4>
      {extension.capabilities.length === 0 && <p class="muted">It has none, and asks for none.</p>}
      <ul aria-label="Capabilities">
        {extension.capabilities.map(({ capability, reason, granted }) => (
          <li key={capability} class="capability">
            <span>
              <code>{literal(capability)}</code>
              <small>{reason === null ? "It didn't ask for this." : literal(reason)}</small>
            </span>
            <span class={granted ? "badge done" : "badge"}>{granted ? "granted" : "not granted"}</span>
            {change && (
              <button
                aria-label={`${granted ? "Revoke" : "Grant"} ${capability}`}
                onClick={() =>
                  granted ? attempt(() => change({ revoke: [capability] })) : grant(capability)
                }
              >
                {granted ? "Revoke" : "Grant"}
              </button>
            )}
          </li>
        ))}
      </ul>
      {change && (
        <GrantField
          example="Another, such as read:project"
          grant={(capability) => change({ grant: [capability] })}
        />
      )}
    </>
  );
}

function Listed({ title, items }: { title: string; items: [string, string | null][] }): VNode | null {
  if (items.length === 0) return null;
  return (
    <>
      <h4 class="group-title">{title}</h4>
      <ul aria-label={title}>
        {items.map(([name, about]) => (
          <li class="clipped" title={about ?? undefined}>
            <code>{name}</code> <small>{about}</small>
          </li>
        ))}
      </ul>
    </>
  );
}

function ExtensionCard({ extension, change }: Props): VNode {
  const { name, version, description, state, source, signer, capabilities, notes } = extension;
  const missing = capabilities.filter(({ granted }) => !granted).length;
  return (
    <details class="extension" aria-label={name}>
      <summary>
        <span class="chevron">
          <Icon of={ChevronRight} />
        </span>
        <span class="clipped">
          <strong>{name}</strong> <small>{version}</small>
        </span>
        {state !== "enabled" && <span class="badge">{state.replace("-", " ")}</span>}
        {state === "enabled" && missing > 0 && <span class="badge waiting">{missing} not granted</span>}
        <span class="excerpt">{literal(description)}</span>
      </summary>
      <div class="extension-body">
        {notes.map((note) => (
          <p class="notice verbatim">{note}</p>
        ))}
        <Capabilities extension={extension} change={state === "needs-consent" ? undefined : change} />
        <Listed title="Tools" items={extension.tools.map((tool) => [tool.name, tool.description])} />
        <Listed title="Hooks" items={extension.hooks.map((hook) => [hook.event, hook.matcher])} />
        <Listed title="Withheld tools" items={extension.withheld.map((tool) => [tool.name, tool.reason])} />
        {change && (
          <footer>
            <small>
              {source} · {signer ? `signed by ${signer}` : "not signed"}
            </small>
            {state !== "needs-consent" && (
              <button onClick={() => attempt(() => change({ enabled: state !== "enabled" }))}>
                {state === "enabled" ? "Disable" : "Enable"}
              </button>
            )}
          </footer>
        )}
      </div>
    </details>
  );
}

export function ExtensionsPanel({ isVisible }: PanelProps): VNode {
  const installed = useGet<Extension[]>("/api/extensions", {}, isVisible);
  const builtIn = useResource(() => get<Extension[]>("/api/built-ins"), [installed.data?.length]);

  const changeOf =
    ({ name }: Extension): Change =>
    async (change) => {
      const route = `/api/extensions/${encodeURIComponent(name)}`;
      const changed = await request<Extension>("PATCH", route, change);
      installed.reload();
      // Only this reply says that the assistants could not follow, or that an edit was set aside.
      const { notes: lasting } = await get<Extension>(route);
      changed.notes.filter((note) => !lasting.includes(note)).forEach(complain);
    };

  return (
    <Await resource={installed}>
      {(all) => (
        <div class="scrolls extensions">
          {all.length === 0 ? (
            <Empty icon={Blocks} title="No extension is installed">
              <p>
                Install one with <code>cordon ext install SOURCE</code>
              </p>
            </Empty>
          ) : (
            <h3 class="group-title">
              Installed <span>{all.length}</span>
            </h3>
          )}
          {all.map((extension) => (
            <ExtensionCard key={extension.name} extension={extension} change={changeOf(extension)} />
          ))}
          <h3 class="group-title">Built in</h3>
          <Await resource={builtIn}>
            {(own) => own.map((extension) => <ExtensionCard key={extension.name} extension={extension} />)}
          </Await>
        </div>
      )}
    </Await>
  );
}
