"""OTLP batches of model calls, made quickly enough that the sender is not what is measured."""

import time
from random import Random

import numpy as np
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

SPANS = 512
_PER_TRACE = 8
_TEMPLATES = 16
_NANO = 10**9
_VALUE_FIELDS = {str: "string_value", int: "int_value", float: "double_value"}


def _put(target, attributes):
    for key, value in attributes.items():
        setattr(target.attributes.add(key=key).value, _VALUE_FIELDS[type(value)], value)


class _Template:
    """A serialised batch, and where its ids and times lie in it."""

    def __init__(self, rng):
        export = TracesData()
        resource = export.resource_spans.add()
        _put(resource.resource, {"service.name": "shop", "service.version": "9f2c1ab"})
        scope, marks = resource.scope_spans.add(), []
        for number in range(SPANS):
            mark = {
                "trace": rng.randbytes(16),
                "span": rng.randbytes(8),
                "start": rng.randbytes(8),
                "end": rng.randbytes(8),
            }
            mark |= {name: rng.randbytes(8).hex().encode() for name in ("id", "conversation")}
            marks.append(mark)
            span = scope.spans.add(
                trace_id=mark["trace"], span_id=mark["span"], parent_span_id=b"\1" * 8, name="chat", kind=3
            )
            span.start_time_unix_nano, span.end_time_unix_nano = (
                int.from_bytes(mark[name], "little") for name in ("start", "end")
            )
            _put(span, self._attributes(rng, number, mark))
        body = export.SerializeToString()
        self.body = np.frombuffer(body, np.uint8)
        self.places = {
            name: np.array([body.index(mark[name]) for mark in marks])[:, None] + np.arange(len(marks[0][name]))
            for name in marks[0]
        }

    @staticmethod
    def _attributes(rng, number, mark):
        turn, prompt = number % _PER_TRACE, number // _PER_TRACE % 50
        read = 4000 + 100 * prompt + 600 * turn
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "anthropic",
            "gen_ai.request.model": "claude-sonnet-4-6",
            "gen_ai.response.model": "claude-sonnet-4-6",
            "gen_ai.response.id": f"msg_{mark['id'].decode()}",
            "gen_ai.request.max_tokens": 1024,
            "gen_ai.usage.input_tokens": read + 600 + rng.randrange(5, 200),
            "gen_ai.usage.output_tokens": rng.randrange(20, 900),
            "gen_ai.usage.cache_read.input_tokens": read,
            "gen_ai.usage.cache_creation.input_tokens": 600,
            "gen_ai.conversation.id": mark["conversation"].decode(),
            "cachewatch.prompt": f"prompt-{prompt}",
            "cachewatch.prompt_version": "v1",
        }


class Batches:
    """Batch `number` is the same for every server. Each trace is a conversation of eight calls."""

    def __init__(self, days):
        """Conversations start at random over this many days up to now. With 0, every call is current."""
        rng = Random(0)
        self._templates = [_Template(rng) for _ in range(_TEMPLATES)]
        self._days, self._now = days, time.time_ns()

    def __call__(self, number):
        template, rng = self._templates[number % _TEMPLATES], np.random.default_rng(number)
        traces, turn = SPANS // _PER_TRACE, np.arange(SPANS) % _PER_TRACE
        if self._days:
            began = self._now - rng.integers(600 * _NANO, self._days * 86_400 * _NANO, traces)
            start = began.repeat(_PER_TRACE) + turn * 20 * _NANO
        else:
            start = time.time_ns() - (_PER_TRACE - turn) * _NANO // 4 + rng.integers(0, _NANO // 10, SPANS)

        def random_bytes(rows, width, low=0, high=256):
            return rng.integers(low, high, (rows, width), np.uint8).repeat(SPANS // rows, axis=0)

        values = {
            "trace": random_bytes(traces, 16),
            "span": random_bytes(SPANS, 8),
            "id": random_bytes(SPANS, 16, ord("a"), ord("z")),
            "conversation": random_bytes(traces, 16, ord("a"), ord("z")),
            "start": start.astype("<u8").view(np.uint8).reshape(SPANS, 8),
            "end": (start + 3 * _NANO).astype("<u8").view(np.uint8).reshape(SPANS, 8),
        }
        body = template.body.copy()
        for name, places in template.places.items():
            body[places] = values[name]
        return body.tobytes()
