"""Checking the shape of parsed input, with messages that quote none of it."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from medrel.errors import MedrelError

Model = TypeVar("Model", bound=BaseModel)


class Shape(BaseModel, defer_build=True):
    """What some input must look like. Its checks are built on first use, to keep start-up short."""


def _encodable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"character {error.start} is not valid UTF-8") from None
    return text


def _on_one_line(label: str) -> str:
    if not label.strip() or min(label) < " ":
        raise ValueError("it must be a name on one line")
    return label.strip()


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, AfterValidator(_encodable)]
Id = Annotated[Text, BeforeValidator(_number_as_text)]
Label = Annotated[Text, AfterValidator(_on_one_line)]
Offset = Annotated[int, Field(ge=0, lt=2**40)]
Score = Annotated[float, Field(allow_inf_nan=False)]


def validate(model: type[Model], value: Any, where: str) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = ".".join(map(str, first["loc"]))
        problem = "expected an object" if first["type"] == "model_type" else first["msg"]
        problem = problem.removeprefix("Value error, ")
        raise MedrelError(f"{where}: {field + ': ' if field else ''}{problem}.") from None


def parse_json(content: str | bytes, where: str, decoder: json.JSONDecoder | None = None) -> Any:
    try:
        return (
            decoder.decode(content) if decoder and isinstance(content, str) else json.loads(content)
        )
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if isinstance(content, bytes) else ""
        problem = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not UTF-8"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError:
        problem = "a number is too long"
    raise MedrelError(f"{where} is not valid JSON: {problem}.")


def plain_meta(meta: Mapping[str, Any], where: str) -> dict[str, Any]:
    """A note's `meta` as strict JSON holds it. pandas writes a missing value as NaN: it is null."""
    if not meta:
        return {}
    try:
        content = json.dumps(dict(meta), ensure_ascii=False).encode()
        return dict(json.loads(content, parse_constant=lambda _: None))
    except UnicodeEncodeError:
        problem = "is not valid UTF-8"
    except (TypeError, ValueError, RecursionError):
        problem = "cannot be written as JSON. Give dates as text"
    raise MedrelError(f"{where}: a value in the note's meta (its other keys) {problem}.")
