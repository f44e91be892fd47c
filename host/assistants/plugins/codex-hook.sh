# Tells Cordon's hook that Codex runs in a chat, and whether it has rules by which commands run unasked.

[ -n "$CORDON_CHAT" ] || hook
has_rules=false
if grep -qs allow "${CODEX_HOME:-$HOME/.codex}"/rules/*.rules "$CORDON_CHAT_FOLDER"/.codex/rules/*.rules; then
  has_rules=true
fi
{
  printf '{"cordon_chat":{"mode":"%s","has_rules":%s},' "$CORDON_CHAT" "$has_rules"
  tail -c +2
} | hook
