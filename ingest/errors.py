"""Why a record was refused, in words for its sender."""

import re

import msgspec

_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "object": "an object",
    "array": "an array",
    "null": "null",
}


class Invalid(Exception):
    """One record is refused. `field` is a dotted path, or empty for the record as a whole."""

    def __init__(self, field: str, problem: str) -> None:
        self.field = field
        self.message = f"{field or 'The record'} {problem}."
        super().__init__(self.message)


def explain(error: msgspec.ValidationError) -> Invalid:
    problem, _, path = str(error).partition(" - at `$")
    field = path.strip(".`")
    if found := re.fullmatch(r"Expected `str` of length <= (\d+)", problem):
        return Invalid(field, f"is over the limit of {int(found[1]):,} characters")
    if found := re.fullmatch(r"Expected `\w+` <= (\S+)", problem):
        return Invalid(field, f"is over the limit of {float(found[1]):,.0f}")
    if re.fullmatch(r"Expected `\w+` >= \S+", problem):
        return Invalid(field, "must be a number, 0 or more")
    if found := re.fullmatch(r"Expected `(.+)`, got `(.+)`", problem):
        wanted = " or ".join(_KINDS.get(kind, kind) for kind in found[1].split(" | ") if kind != "null")
        return Invalid(field, f"must be {wanted}, not {_KINDS.get(found[2], found[2])}")
    return Invalid(field, f"cannot be read: {problem}")
