// What this takes as it loads must be each run's own, although the start of a server is saved.

export const early = {
  variable: process.env.PROBE_WORD,
  folder: process.cwd(),
  random: Math.random(),
  time: Date.now(),
};
