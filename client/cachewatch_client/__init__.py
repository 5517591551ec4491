"""Records the token usage of LLM calls in Cachewatch, with no prompt text."""

from cachewatch_client.context import Task, conversation, labels, task
from cachewatch_client.outbox import flush
from cachewatch_client.recording import record, record_stream
from cachewatch_client.settings import configure
from cachewatch_client.watching import watch

__all__ = ["Task", "configure", "conversation", "flush", "labels", "record", "record_stream", "task", "watch"]
