// The input is an empty folder. The cases run in the order of their names.

import fs from "node:fs";
import promises from "node:fs/promises";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

function failure(folder, act) {
  try {
    return act();
  } catch (error) {
    return [error.code, error.errno, error.syscall, error.message.replaceAll(folder, "")];
  }
}

export const a_content = (folder) => {
  process.chdir(folder);
  fs.writeFileSync("a.txt", "één\n");
  fs.appendFileSync("a.txt", Buffer.from("two\n"));
  fs.copyFileSync("a.txt", "b.txt");
  fs.truncateSync("b.txt", 3);
  return [fs.readFileSync("a.txt", "utf8"), fs.readFileSync(`${folder}/b.txt`), process.cwd() === folder];
};
export const b_folders = (folder) => [
  fs.mkdirSync(`${folder}/x/y/z`, { recursive: true }).replace(folder, ""),
  fs.mkdirSync("x/y", { recursive: true }),
  fs.renameSync("b.txt", "x/y/b.txt"),
  fs.readdirSync(".", { recursive: true }).sort(),
  fs.readdirSync(".", { withFileTypes: true }).map((entry) => [entry.name, entry.isDirectory()]),
];
export const c_status = (folder) => {
  fs.writeFileSync("x/secret", "1", { mode: 0o600 });
  fs.utimesSync("x/secret", 1000, new Date(2_000_500));
  fs.symlinkSync("../secret", "x/y/link");
  const { mode, size, mtime, birthtimeMs } = fs.statSync("x/y/link");
  const link = [fs.lstatSync("x/y/link").isSymbolicLink(), fs.realpathSync("x/y/link").replace(folder, "")];
  return [mode.toString(8), size, mtime, typeof birthtimeMs, link, fs.existsSync("nothing")];
};
export const d_errors = (folder) =>
  [
    () => fs.readFileSync("nothing"),
    () => fs.readFileSync("x"),
    () => fs.writeFileSync("a.txt", "", { flag: "wx" }),
    () => fs.mkdirSync("x"),
    () => fs.rmdirSync("x"),
    () => fs.readdirSync("a.txt"),
    () => fs.renameSync("nothing", "other"),
    () => fs.copyFileSync("nothing", "other"),
    () => fs.statSync("a.txt/below"),
    () => fs.accessSync("a.txt", fs.constants.X_OK),
  ].map((act) => failure(folder, act));
export const e_handles = async () => {
  const file = await promises.open("a.txt", "r+");
  await file.write("E", 0);
  const { bytesRead, buffer } = await file.read(Buffer.alloc(4), 1, 3, 6);
  const { size } = await file.stat();
  await file.close();
  return [bytesRead, buffer, size];
};
export const f_streams = async () => {
  await promises.writeFile("big", "0123456789".repeat(300_000));
  await pipeline(fs.createReadStream("big"), fs.createWriteStream("copy"));
  return [
    fs.statSync("copy").size,
    await text(fs.createReadStream("copy", { start: 2_999_995, end: 2_999_997 })),
  ];
};
export const g_callbacks = () =>
  new Promise((resolve) => fs.readFile("nothing", (error) => resolve(error.code)));
export const h_removing = async () => {
  await Promise.all(fs.readdirSync(".").map((name) => promises.rm(name, { recursive: true })));
  return promises.readdir(".");
};
