"""Types that providers' schemas cannot say as they stand: roots that are no object, and fields with defaults."""

import enum
import json
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator
from models.servers import KEY, chat
from pydantic import BaseModel, Field, RootModel

from clearcrew import LLM


class Tree(BaseModel):
    name: str
    children: list["Tree"]


class Cat(BaseModel):
    lives: int


class Speed(enum.Enum):
    POST = "post"
    COURIER = "courier"


class Line(BaseModel):
    id: str = Field(default_factory=lambda: "made")
    tags: list[str] = Field(default_factory=lambda: ["new"])
    note: str | None = Field(default_factory=lambda: "none given")


class Order(BaseModel):
    lines: list[Line | Cat]
    currency: str = Field("EUR", description="A code.")
    speed: Speed = Speed.POST


def schema_in(body):
    described = (
        body.get("response_format", {}).get("json_schema")
        or body.get("text", {}).get("format")
        or body.get("output_config", {}).get("format")
    )
    return described["schema"] if described else body.get("format")


def holds_to_schema(value):
    """A model that writes `value`, inside whatever object its schema demands."""

    def answer(request):
        schema, written = schema_in(request.body), value
        if schema and not Draft202012Validator(schema).is_valid(value):
            (field,) = schema["required"]
            written = {field: value}
            Draft202012Validator(schema).validate(written)
        text = json.dumps(written)
        item = {"type": "message", "content": [{"type": "output_text", "text": text}]}
        blocks = [{"type": "text", "text": text}]
        request.answer(chat(text) | {"output": [item], "content": blocks, "message": {"content": text}})

    return answer


def ask(server, model, name="m", **settings):
    return LLM(name, base_url=server.url, api_key=KEY, max_retries=0, **settings).call(
        "Go.", response_model=model
    )


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "ollama"])
@pytest.mark.parametrize(
    ("model", "value"),
    [
        (RootModel[list[str]], ["a", "b"]),
        (RootModel[list[Cat]], [{"lives": 9}]),
        (RootModel[str], "a"),
        (RootModel[int | None], None),
        (RootModel[Cat | Tree], {"lives": 9}),
        (RootModel[Cat], {"lives": 9}),
        (RootModel[dict[str, int]], {"typed_answer": 1}),
        (Tree, {"name": "a", "children": [{"name": "b", "children": []}]}),
    ],
)
def test_any_root_is_sent_as_an_object_and_comes_back_as_itself(serve, api, model, value):
    server = serve(holds_to_schema(value))
    assert ask(server, model, api=api) == model.model_validate(value)
    (request,) = server.requests
    if api != "ollama" and (schema := schema_in(request.body)):  # Ollama takes any root
        assert schema["type"] == "object" and not schema.keys() & {"$ref", "anyOf"}


def test_a_list_is_not_asked_for_in_json_mode_which_gives_only_objects(serve):
    server = serve(holds_to_schema(["a"]))
    assert ask(server, RootModel[list[str]], "deepseek/m").root == ["a"]
    assert "response_format" not in server.requests[0].body


def test_a_wrapped_number_keeps_its_digits(serve):
    server = serve(lambda request: request.answer(chat('{"typed_answer": [0.12345678901234567890123]}')))
    assert ask(server, RootModel[list[Decimal]]).root == [Decimal("0.12345678901234567890123")]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_strict_mode_shows_a_default_or_lets_it_apply(serve, api):
    line = {"id": None, "tags": None, "note": None}
    server = serve(holds_to_schema({"lines": [line], "currency": "EUR", "speed": "post"}))
    assert ask(server, Order, api=api).lines == [Line(id="made", tags=["new"], note=None)]
    schema = schema_in(server.requests[0].body)
    assert schema["required"] == ["lines", "currency", "speed"]
    assert schema["properties"]["currency"] == {"type": "string", "description": 'A code. (Default: "EUR")'}
    assert schema["properties"]["speed"] == {
        "anyOf": [{"$ref": "#/$defs/Speed"}],
        "description": 'Default: "post"',
    }


def test_the_prompt_shows_a_default_where_no_schema_is_sent(serve):
    server = serve(holds_to_schema({"lines": []}))
    assert ask(server, Order, "deepseek/m").currency == "EUR"
    assert '"currency": string (A code.) (default "EUR")' in server.requests[0].body["messages"][0]["content"]


def test_null_for_a_required_field_is_still_a_mistake(serve):
    server = serve(lambda r: r.answer(chat('{"lives": null}')), lambda r: r.answer(chat('{"lives": 9}')))
    assert ask(server, Cat) == Cat(lives=9)
    assert "lives" in server.requests[1].body["messages"][-1]["content"]
