import { early } from "../early.js";

export const variable = () => early.variable;
export const folder = () => early.folder;
export const random = () => early.random;
export const time = () => early.time;
