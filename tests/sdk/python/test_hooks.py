import pytest
from cordon import hook
from cordon._functions import DefinitionError
from cordon._hooks import handle
from cordon.hooks import PromptSubmit, Read, Session, Shell, ToolBefore, ask, context, deny

SESSION = Session("claude", "1", "/project", "/project", "/home/ada", 10_000)
LISTING = ToolBefore(SESSION, "Bash", Shell("ls", "/project"))


@pytest.mark.parametrize(
    ("matcher", "matches"), [(None, True), ("shell|write", True), ("Bash", True), ("sh", False)]
)
def test_a_matcher_takes_the_whole_kind_or_name(matcher, matches):
    hook("tool.before", matcher=matcher)(lambda event: ask("sure?"))
    assert handle(LISTING) == (ask("sure?") if matches else None)
    assert handle(PromptSubmit(SESSION, "shell")) is None


def test_the_strictest_answer_wins():
    @hook("tool.before")
    async def first(event):
        return context("one")

    hook("tool.before")(lambda event: context("two"))
    hook("tool.before", matcher="shell")(lambda event: ask("sure?"))
    assert handle(ToolBefore(SESSION, "Read", Read("/a"))) == context("one\n\ntwo")
    assert handle(LISTING) == ask("sure?")
    hook("tool.before")(lambda event: deny("no"))
    assert handle(LISTING) == deny("no")


def test_a_value_that_is_no_answer_does_not_pass():
    hook("tool.before")(lambda event: "deny")
    with pytest.raises(DefinitionError, match="returned 'deny'"):
        handle(LISTING)


@pytest.mark.parametrize(
    ("event", "matcher", "function", "message"),
    [
        ("tool.during", None, lambda event: None, "one of session.start"),
        ("prompt.submit", "a", lambda event: None, "take a matcher"),
        ("tool.after", "(", lambda event: None, "not a regular expression"),
        ("tool.after", None, lambda session, event: None, "must take just `event: ToolAfter`"),
    ],
)
def test_mistakes(event, matcher, function, message):
    with pytest.raises((ValueError, DefinitionError), match=message):
        hook(event, matcher=matcher)(function)
