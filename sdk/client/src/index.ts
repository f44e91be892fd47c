export { createCordonAutomationSdk, type AutomationSdk, type CallOptions } from "./automation/client.js";
export type { AutomationOptions } from "./automation/connection.js";
export { AutomationInvocationError, type AutomationErrorCode } from "./automation/error.js";
export type * from "./automation/events.js";
export type { SubscribeOptions, Subscription } from "./automation/subscribe.js";
export type * from "./automation/types.js";
