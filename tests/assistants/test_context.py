"""What hooks say reaches the model, and what happens reaches hooks."""

from pathlib import Path

from support.world import eventually

SHIPPED = Path(__file__).parents[2] / "guests/content/system"
FRAMEWORK = (SHIPPED / "base-reasoning-framework.md").read_text().strip()
REMINDER = (SHIPPED / "format-reminder.md").read_text().strip()
ABOUT = "The user is called Ada Quillfeather."


def test_start_context_and_the_reminder_reach_the_model_in_new_and_resumed_sessions(world, assistant):
    world.write(world.home / "user/user.md", ABOUT)
    opening = world.turn().opening
    assert "OBSERVE" in opening
    assert [opening.count(text) for text in [FRAMEWORK, ABOUT, REMINDER]] == [1, 1, 1]

    world.write(world.home / "user/user.md", "The user has moved to Lisbon.")
    resumed = world.turn(prompt="Go on.", flags=assistant.resume).opening
    assert "The user has moved to Lisbon." in resumed
    assert resumed.count(REMINDER) == 2


def test_a_long_user_file_does_not_crowd_out_the_rest(world):
    world.write(world.home / "user/user.md", ABOUT)
    goals = "".join(f"Goal {number:04} is to ship something small, and soon 🦀\n" for number in range(1000))
    assert len(goals.encode()) >= 50_000
    world.write(world.home / "user/goals.md", goals)
    opening = world.turn().opening
    for text in [FRAMEWORK, ABOUT, REMINDER, "Goal 0000"]:
        assert text in opening
    # Claude Code and Codex move what is over their limit to a file, and say so.
    assert "Full output saved to" not in opening and "Full hook output saved to" not in opening


def test_all_five_events_reach_a_third_party_hook(world, assistant):
    events = ["session.start", "prompt.submit", "tool.before", "tool.after", "session.end"]
    world.install("hook", *(f"--grant=hook:{event}" for event in events))
    turn = world.turn(assistant.shell("echo $((6 * 7))-printed"))
    eventually(lambda: any("SessionEnd" in line for line in world.hook_log()))

    log = world.hook_log()
    expected = {
        "SessionStart": "startup",
        "PromptSubmit": "Do the task.",
        "ToolBefore": "6 * 7",
        "ToolAfter": "42-printed",
        "SessionEnd": "",
    }
    for event, detail in expected.items():
        [line] = [line for line in log if event in line]
        assert detail in line
    for event in ["SessionStart", "PromptSubmit", "ToolBefore", "ToolAfter"]:
        assert f"> {assistant.name} Event::{event}" in turn.everything
