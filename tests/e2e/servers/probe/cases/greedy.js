export const memory = () => Array.from({ length: 1000 }, () => new Uint8Array(1 << 20).fill(1)).length;
