// The server swallows the error, which must not keep Cordon from hearing of it.

export function cipher() {
  try {
    return process
      .getBuiltinModule("node:crypto")
      .createCipheriv("aes-128-ecb", "0123456789abcdef", null)
      .final("hex");
  } catch {
    return "a wrong answer";
  }
}
