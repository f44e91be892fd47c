export interface DiffLine {
  kind: "added" | "removed" | "same" | "hunk" | "note";
  text: string;
  old?: number;
  next?: number;
}

/** Git says these of every file, and the panel's heading says them better. */
const ROUTINE = /^(diff |index |--- |\+\+\+ |new file mode 100644|deleted file mode)/;

/** Numbers the lines of a unified diff, or of the combined one that a conflict gives. It may be cut short anywhere. */
export function numberLines(diff: string): DiffLine[] {
  let [old, next, columns] = [0, 0, 0];
  return diff.split("\n").flatMap((text): DiffLine[] => {
    const hunk = text.match(/^@(@+) -(\d+).*? \+(\d+)/);
    if (hunk) [columns, old, next] = [hunk[1]?.length ?? 1, Number(hunk[2]), Number(hunk[3])];
    if (hunk) return [{ kind: "hunk", text }];
    if (text.startsWith("diff ")) columns = 0;
    if (!text || (columns === 0 && ROUTINE.test(text))) return [];
    if (columns === 0 || text.startsWith("\\")) return [{ kind: "note", text }];
    const [signs, rest] = [text.slice(0, columns), text.slice(columns)];
    if (signs.includes("+")) return [{ kind: "added", text: rest, next: next++ }];
    if (signs.includes("-")) return [{ kind: "removed", text: rest, old: old++ }];
    return [{ kind: "same", text: rest, old: old++, next: next++ }];
  });
}
