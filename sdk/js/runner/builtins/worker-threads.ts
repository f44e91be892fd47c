/** What `node:worker_threads` says on the main thread, which is the only one. */

export default {
  isMainThread: true,
  isInternalThread: false,
  parentPort: null,
  threadId: 0,
  workerData: null,
  markAsUncloneable() {},
};
