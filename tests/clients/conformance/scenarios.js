// Every server scenario of the suite: either it is run, or it needs a feature that Cordon doesn't declare.

const run = (excused = {}) => ({ excused });
// A component has only tools, so these run only against a server.
const ofServer = (excused = {}) => ({ excused, needsServer: true });
const notDeclared = (feature) => ({ notDeclared: feature });

// An excused check must have exactly this status, so that an excuse can't outlive its reason.
const fails = (reason) => ({ status: "FAILURE", reason });
const warns = (reason) => ({ status: "WARNING", reason });
const skipped = (reason) => ({ status: "SKIPPED", reason });

const flattened = "real assistants break on allOf, anyOf and oneOf at a schema's root, so they are flattened";
const needsSampling = "needs a tool that demands sampling of the client, and Cordon's own model answers for a client that has none";
const pinned = "needs a tool that adds to the list, and what a server adds is withheld; the clients' tests install an extension instead";
const ownRoots = "a server's roots are its granted folders, so the client is never asked";

export const scenarios = {
  "server-initialize": run(),
  "server-session-lifecycle": run(),
  ping: run(),
  "tools-list": run(),
  "tools-call-simple-text": run(),
  "tools-call-image": run(),
  "tools-call-audio": run(),
  "tools-call-embedded-resource": run(),
  "tools-call-mixed-content": run(),
  "tools-call-error": run(),
  "tools-call-with-progress": run(),
  "resources-list": run(),
  "sep-2164-resource-not-found": run(),
  "sep-2640-skills-directory": notDeclared("directoryRead"),
  "sep-2640-skills-enumeration": run(),
  "sep-2640-skills-manifest": run(),
  "server-sse-polling": run(),
  "server-sse-multiple-streams": run(),
  "dns-rebinding-protection": run(),
  "http-header-validation": run(),
  "http-custom-header-server-validation": run(),
  "input-required-result-unsupported-methods": run(),
  "json-schema-2020-12": run({
    "2025-11-25": { "sep-2106-composition-keywords-preserved": skipped(flattened) },
    "2026-07-28": { "sep-2106-composition-keywords-preserved": fails(flattened) },
  }),
  caching: run(),
  "server-stateless": run({
    "2026-07-28": {
      "sep-2575-server-rejects-undeclared-capability": fails(needsSampling),
      "sep-2575-missing-capability-http-400": fails(needsSampling),
      "sep-2575-server-sends-prompts-list-changed-on-subscription": warns(pinned),
      "sep-2575-server-sends-tools-list-changed-on-subscription": warns(pinned),
    },
  }),

  "completion-complete": ofServer(),
  "tools-call-elicitation": ofServer(),
  "elicitation-sep1034-defaults": ofServer(),
  "elicitation-sep1330-enums": ofServer(),
  "input-required-result-basic-elicitation": ofServer(),
  "input-required-result-basic-sampling": ofServer(),
  "input-required-result-basic-list-roots": ofServer({
    "2026-07-28": { "sep-2322-list-roots-incomplete": fails(ownRoots) },
  }),
  "input-required-result-request-state": ofServer(),
  "input-required-result-multiple-input-requests": ofServer({
    "2026-07-28": { "sep-2322-multiple-inputs-incomplete": fails(ownRoots) },
  }),
  "input-required-result-multi-round": ofServer(),
  "input-required-result-missing-input-response": ofServer(),
  "input-required-result-non-tool-request": ofServer(),
  "input-required-result-result-type": ofServer(),
  "input-required-result-tampered-state": ofServer(),
  "input-required-result-capability-check": ofServer(),
  "input-required-result-ignore-extra-params": ofServer(),
  "input-required-result-validate-input": ofServer(),
  "logging-set-level": ofServer(),
  "tools-call-with-logging": ofServer(),
  "prompts-list": ofServer(),
  "prompts-get-simple": ofServer(),
  "prompts-get-with-args": ofServer(),
  "prompts-get-embedded-resource": ofServer(),
  "prompts-get-with-image": ofServer(),
  "resources-read-text": ofServer(),
  "resources-read-binary": ofServer(),
  "resources-templates-read": ofServer(),
  "resources-subscribe": ofServer(),
  "resources-unsubscribe": ofServer(),
  "tools-call-sampling": ofServer(),
  "tasks-lifecycle": notDeclared("tasks"),
  "tasks-capability-negotiation": notDeclared("tasks"),
  "tasks-wire-fields": notDeclared("tasks"),
  "tasks-request-state-removal": notDeclared("tasks"),
  "tasks-mrtr-input": notDeclared("tasks"),
  "tasks-request-headers": notDeclared("tasks"),
  "tasks-dispatch-and-envelope": notDeclared("tasks"),
  "tasks-status-notifications": notDeclared("tasks"),
  "tasks-required-task-error": notDeclared("tasks"),
  "tasks-mrtr-composition": notDeclared("tasks"),
};
