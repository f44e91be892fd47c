/** What `node:net` has that needs no socket. */

import { native } from "../native.ts";

const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const IPV4 = new RegExp(`^${OCTET}(?:\\.${OCTET}){3}$`);

const isIPv4 = (text: string): boolean => IPV4.test(text);

function isIPv6(text: string): boolean {
  const address = /^([\da-f:.]+)(?:%[\da-z.:-]+)?$/i.exec(text)?.[1];
  return address !== undefined && native.parseUrl(`http://[${address}]/`, undefined) !== undefined;
}

export default {
  isIPv4,
  isIPv6,
  isIP: (text: string): number => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
  // How an address is picked is the host's affair.
  setDefaultAutoSelectFamily() {},
  setDefaultAutoSelectFamilyAttemptTimeout() {},
};
