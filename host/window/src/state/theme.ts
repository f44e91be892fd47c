import { computed, effect, signal } from "@preact/signals";
import { allWindows } from "./storage.ts";

export const THEMES = ["system", "light", "dark"] as const;

export const theme = allWindows.signal<(typeof THEMES)[number]>("theme", "system");
addEventListener("storage", () => (theme.value = allWindows.read("theme") ?? "system"));

const system = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(system.matches);
system.addEventListener("change", () => (systemIsDark.value = system.matches));

export const isDark = computed(() =>
  theme.value === "system" ? systemIsDark.value : theme.value === "dark",
);
effect(() => void (document.documentElement.style.colorScheme = isDark.value ? "dark" : "light"));
