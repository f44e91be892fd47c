// Files of packages that have no types.

declare module "@ungap/structured-clone";
declare module "undici/lib/*";
