# yaml-language-server: $schema=../../system/schemas/workflow.json
description: Plan a feature in PLAN.md, and improve the plan in up to three rounds of critique

steps:
  - name: request
    run: |
      [ -n {input} ] || { echo "name the feature, as in: cordon run plan-feature 'export to CSV'" >&2; exit 2; }

  - name: draft
    prompt: |
      Plan this feature: {input}

      Read the code that it touches first. Then write PLAN.md, and change no other file. Say what the user will be able
      to do, what is left out, and which files change and how. Put the work in small steps, each with the test that
      shows it is done. End with the risks, and with the questions that only the user can answer.

  - name: refine
    loop: 3
    until:
      prompt: |
        Read PLAN.md. Could an engineer who is new to this code build the feature from it, without meeting a wrong
        claim or a missing step? Questions that are marked for the user don't count against it.
    steps:
      - name: critique
        prompt: |
          PLAN.md is a plan for this feature: {input}

          Check it against the code, and change nothing. List what is wrong, missing, or more complex than it needs to
          be, the most serious first, each with the file or case that shows it. If the plan is sound, say so.

      - name: revise
        prompt: |
          Below is a critique of PLAN.md. Check each point, and rewrite the plan where the point is right. Change no
          other file. The plan should read as one whole, with no account of its revisions.

          <critique>
          {steps.critique.output}
          </critique>

  - name: show
    run: cat PLAN.md
