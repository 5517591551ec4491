"""Why each tag helps, and how to send it."""

from typing import NamedTuple


class Tag(NamedTuple):
    title: str
    why: str
    how: str
    example: str


TAGS = {
    "release": Tag(
        "Release or version",
        "Without it, a fall in hit rate cannot be pinned on the deploy that caused it.",
        "Send your commit as the release, or a prompt_version if prompts change apart from code. "
        "In OpenTelemetry, set service.version.",
        '"release": "9f2c1ab"',
    ),
    "prompt": Tag(
        "Prompt",
        "Without it, unlike prompts are judged as one, and a break in one hides among the rest.",
        "Give each kind of request a name that stays the same across edits.",
        '"prompt": "support-chat"',
    ),
    "conversation": Tag(
        "Conversation",
        "With it, each turn is held to what the turn before left cached, so a lost history shows. "
        "Calls that stand alone need none.",
        "Send one id with every turn of a chat or an agent's run. In OpenTelemetry, set gen_ai.conversation.id.",
        '"conversation": "chat-8841"',
    ),
    "task": Tag(
        "Task",
        "With it you get the cost per completed task, with retries and failures counted in.",
        "Send one id with every call of a job, and the outcome with its last call.",
        '"task": "ticket-5520", "task_outcome": "completed"',
    ),
    "fingerprint": Tag(
        "Fingerprint",
        "With it, a miss names what changed: the tools, the system prompt, the messages or the settings.",
        "The Python client sends it by itself. Otherwise send a hash of each part, never its text.",
        '"fingerprint": {"tools": "a41f09", "system": "7be2c3"}',
    ),
    "ttft_ms": Tag(
        "Time to first token",
        "With it you see how much sooner a hit answers than a miss.",
        "The Python client times streamed calls by itself. Otherwise send the milliseconds until the first token.",
        '"ttft_ms": 420',
    ),
}
