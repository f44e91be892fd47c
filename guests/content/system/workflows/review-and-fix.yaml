# yaml-language-server: $schema=../../system/schemas/workflow.json
description: Review the current changes, then fix the findings that hold up

steps:
  - name: review
    command: /code-review Save the report in no file. {input}

  - name: fix
    prompt: |
      Another reviewer wrote the report below about the changes on this branch. Reviewers make mistakes, so check each
      finding against the code before you act on it.

      Fix those that are real, with the smallest change that does it, and add a test where the project has tests for
      such code. Leave the rest of the code alone, and don't commit. Run the tests that your fixes touch.

      End with a list of the findings, saying for each whether you fixed it or why you didn't.

      <report>
      {steps.review.output}
      </report>
