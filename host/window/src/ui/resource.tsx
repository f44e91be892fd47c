import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { on } from "../daemon/events.ts";
import { get, isAway, type Query, withQuery } from "../daemon/http.ts";
import { Failure, Loading } from "./states.tsx";

const POLL_MS = 2000;

interface Resource<T> {
  data?: T;
  error?: unknown;
  reload(): void;
}

/** Calls at once, then every two seconds, while both the pane and the page can be seen. */
export function usePolling(isActive: boolean, poll: () => void): void {
  useLayoutEffect(() => {
    if (!isActive) return;
    const tick = () => document.hidden || poll();
    const timer = setInterval(tick, POLL_MS);
    document.addEventListener("visibilitychange", tick);
    tick();
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", tick);
    };
  }, [isActive, poll]);
}

/**
 * Loads when `inputs` change and when the daemon is back, one request at a time. The last answer stays until the
 * next one comes, so a component that must not show it for other inputs needs a key.
 */
export function useResource<T>(load: () => Promise<T>, inputs: unknown[], polls = false): Resource<T> {
  const [state, setState] = useState<Omit<Resource<T>, "reload">>({});
  const current = useRef<unknown>(undefined);

  const loader = useMemo(() => {
    let [isLoading, isStale] = [false, false];
    async function reload(): Promise<void> {
      isStale = true;
      if (isLoading) return;
      isLoading = true;
      while (isStale && current.current === self) {
        isStale = false;
        const next = await load().then(
          (data) => ({ data }),
          (error: unknown) => ({ error }),
        );
        if (current.current !== self) break;
        setState((last) => ("error" in next && isAway(next.error) && "data" in last ? last : next));
      }
      isLoading = false;
    }
    const self = { reload, poll: () => void (isLoading || reload()) };
    return self;
  }, inputs);

  useLayoutEffect(() => {
    current.current = loader;
    void loader.reload();
    const stop = on("ready", loader.reload);
    return () => {
      current.current = undefined;
      stop();
    };
  }, [loader]);
  usePolling(polls, loader.poll);

  return { ...state, reload: loader.reload };
}

/** A resource that is one GET request, which is made again when its address changes. */
export function useGet<T>(path: string, query: Query = {}, polls = false): Resource<T> {
  const address = withQuery(path, query);
  return useResource(() => get<T>(address), [address], polls);
}

interface AwaitProps<T> {
  resource: Resource<T>;
  children(data: T): ComponentChildren;
}

export function Await<T>({ resource, children }: AwaitProps<T>): VNode {
  if (resource.error) return <Failure error={resource.error} retry={resource.reload} />;
  return resource.data === undefined ? <Loading /> : <>{children(resource.data)}</>;
}
