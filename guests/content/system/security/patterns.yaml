# yaml-language-server: $schema=../../system/schemas/patterns.json
# Your own guard rules. Copy this file to customizations/security/patterns.yaml
# in Cordon's home and edit the copy. It adds to the built-in rules, which stay on.
#
# See the verdict on a command without running it:
#   cordon guard check 'make deploy'
# Switch off a rule, by the name in its verdict:
#   cordon guard disable force-push
#
# To use an example, remove the "# " on each of its lines and keep the indentation.

version: "1.0"

# A pattern is a regular expression, and letter case doesn't count. Single quotes
# keep its backslashes intact. The reason also names the rule, unless you add an `id`.
bash:
  # Denied.
  blocked:
    # - pattern: '\bmake deploy\b'
    #   reason: "Deploys go through CI"

  # Held until you approve.
  confirm:
    # - pattern: '\b(npm|cargo) publish\b'
    #   reason: "A published version is permanent"
    #   id: publish

  # Let through and logged, and the model is told the reason.
  alert:
    # - pattern: '\bpip3? install\b'
    #   reason: "Record new dependencies in pyproject.toml"

# `**` crosses folders and `*` doesn't. A folder covers everything in it, and a
# relative path matches in any folder.
paths:
  # Reading, writing and deleting are denied.
  zeroAccess:
    # - "~/private"

  # Writing and deleting are denied.
  readOnly:
    # - "**/vendor/**"

  # Writing and deleting are held until you approve.
  confirmWrite:
    # - ".github/workflows"

  # Deleting is denied.
  noDelete:
    # - "~/code/app/data/*.db"
