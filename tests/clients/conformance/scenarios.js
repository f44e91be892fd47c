// Every server scenario of the suite: either it is run, or it needs a feature that Cordon doesn't declare.

const run = (excused = {}) => ({ excused });
const notDeclared = (feature) => ({ notDeclared: feature });

// An excused check must have exactly this status, so that an excuse can't outlive its reason.
const fails = (reason) => ({ status: "FAILURE", reason });
const warns = (reason) => ({ status: "WARNING", reason });
const skipped = (reason) => ({ status: "SKIPPED", reason });

const flattened = "real assistants break on allOf, anyOf and oneOf at a schema's root, so they are flattened";
const needsSampling = "needs a tool that demands sampling of the client, which no guest can";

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
  caching: run({
    "2026-07-28": {
      "sep-2549-prompts-list-caching-hints": fails("needs prompts"),
    },
  }),
  "server-stateless": run({
    "2026-07-28": {
      "sep-2575-server-rejects-undeclared-capability": fails(needsSampling),
      "sep-2575-missing-capability-http-400": fails(needsSampling),
      "sep-2575-server-sends-prompts-list-changed-on-subscription": skipped("needs prompts"),
      "sep-2575-server-sends-tools-list-changed-on-subscription": warns(
        "needs a tool that changes the tool list, which no guest can; the clients' tests install one instead",
      ),
    },
  }),

  "completion-complete": notDeclared("completions"),
  "tools-call-elicitation": notDeclared("elicitation"),
  "elicitation-sep1034-defaults": notDeclared("elicitation"),
  "elicitation-sep1330-enums": notDeclared("elicitation"),
  "input-required-result-basic-elicitation": notDeclared("input requests"),
  "input-required-result-basic-sampling": notDeclared("input requests"),
  "input-required-result-basic-list-roots": notDeclared("input requests"),
  "input-required-result-request-state": notDeclared("input requests"),
  "input-required-result-multiple-input-requests": notDeclared("input requests"),
  "input-required-result-multi-round": notDeclared("input requests"),
  "input-required-result-missing-input-response": notDeclared("input requests"),
  "input-required-result-non-tool-request": notDeclared("input requests"),
  "input-required-result-result-type": notDeclared("input requests"),
  "input-required-result-tampered-state": notDeclared("input requests"),
  "input-required-result-capability-check": notDeclared("input requests"),
  "input-required-result-ignore-extra-params": notDeclared("input requests"),
  "input-required-result-validate-input": notDeclared("input requests"),
  "logging-set-level": notDeclared("logging"),
  "tools-call-with-logging": notDeclared("logging"),
  "prompts-list": notDeclared("prompts"),
  "prompts-get-simple": notDeclared("prompts"),
  "prompts-get-with-args": notDeclared("prompts"),
  "prompts-get-embedded-resource": notDeclared("prompts"),
  "prompts-get-with-image": notDeclared("prompts"),
  "resources-read-text": notDeclared("resources other than skills"),
  "resources-read-binary": notDeclared("resources other than skills"),
  "resources-templates-read": notDeclared("resource templates"),
  "resources-subscribe": notDeclared("subscriptions to resources"),
  "resources-unsubscribe": notDeclared("subscriptions to resources"),
  "tools-call-sampling": notDeclared("sampling"),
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
