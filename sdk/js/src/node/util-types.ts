/** `node:util/types`. */

export { isProxy } from "#system";

type Test = (value: unknown) => boolean;

const typedArrayName = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Int8Array.prototype),
  Symbol.toStringTag,
)?.get as (this: unknown) => string | undefined;

function tagged(...names: string[]): Test {
  const tags = names.map((name) => `[object ${name}]`);
  return (value) => Object(value) === value && tags.includes(Object.prototype.toString.call(value));
}

function instanceOf(kind: abstract new (...args: never[]) => unknown): Test {
  return (value) => value instanceof kind;
}

function typed(name: string): Test {
  return (value) => typedArrayName.call(value) === name;
}

export const isAnyArrayBuffer = tagged("ArrayBuffer", "SharedArrayBuffer");
export const isArgumentsObject = tagged("Arguments");
export const isArrayBuffer = tagged("ArrayBuffer");
export const isArrayBufferView: Test = ArrayBuffer.isView;
export const isAsyncFunction = tagged("AsyncFunction", "AsyncGeneratorFunction");
export const isBigInt64Array = typed("BigInt64Array");
export const isBigIntObject = tagged("BigInt");
export const isBigUint64Array = typed("BigUint64Array");
export const isBooleanObject = tagged("Boolean");
export const isBoxedPrimitive = tagged("BigInt", "Boolean", "Number", "String", "Symbol");
export const isDataView = instanceOf(DataView);
export const isDate = instanceOf(Date);
export const isFloat32Array = typed("Float32Array");
export const isFloat64Array = typed("Float64Array");
export const isGeneratorFunction = tagged("GeneratorFunction", "AsyncGeneratorFunction");
export const isGeneratorObject = tagged("Generator", "AsyncGenerator");
export const isInt16Array = typed("Int16Array");
export const isInt32Array = typed("Int32Array");
export const isInt8Array = typed("Int8Array");
export const isMap = instanceOf(Map);
export const isMapIterator = tagged("Map Iterator");
export const isModuleNamespaceObject = tagged("Module");
export const isNativeError = tagged("Error");
export const isNumberObject = tagged("Number");
export const isPromise = instanceOf(Promise);
export const isRegExp = instanceOf(RegExp);
export const isSet = instanceOf(Set);
export const isSetIterator = tagged("Set Iterator");
export const isSharedArrayBuffer = tagged("SharedArrayBuffer");
export const isStringObject = tagged("String");
export const isSymbolObject = tagged("Symbol");
export const isTypedArray: Test = (value) => typedArrayName.call(value) !== undefined;
export const isUint16Array = typed("Uint16Array");
export const isUint32Array = typed("Uint32Array");
export const isUint8Array = typed("Uint8Array");
export const isUint8ClampedArray = typed("Uint8ClampedArray");
export const isWeakMap = instanceOf(WeakMap);
export const isWeakSet = instanceOf(WeakSet);

export * as default from "./util-types.ts";
