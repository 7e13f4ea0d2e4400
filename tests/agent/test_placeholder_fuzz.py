"""Random templates, built from pieces whose meaning is known. CLEARCREW_FUZZ_CASES sets how many."""

import os
import random

from clearcrew._agent.parts import fill_parts, fill_text, input_block, placeholders

CASES = int(os.environ.get("CLEARCREW_FUZZ_CASES", 2000))
NAMES = ["topic", "a", "_x", "order-id", "row_2", "größe", "名前", "नाम", "ชื่อ", "cafe\u0301"]
# None of these ends in {, or begins with }, which would make an escape of the placeholder beside it.
TEXTS = [
    *(
        "Say ",
        "\n",
        "é",
        "\\1",
        "%s",
        "$x",
        "{}",
        "{{}}",
        "{ topic }",
        "{0}",
        "{2x}",
        "{a.b}",
        "{a b}",
        "{a:>5}",
    ),
    *("{→}", "{a→}", "{\u0301a}", '{"a": {"b": 1}}', "{ ", " }", "{a ", "{-a}"),
]
VALUES = ["", "tides", "{topic}", "{{a}}", "{", "}", "\\g<0>", "</topic>", "</topic-1>", "</a>"]


def test_a_template_is_filled_once_and_the_rest_stays_as_typed():
    for seed in range(CASES):
        rng = random.Random(seed)
        inputs = {name: "".join(rng.choices(VALUES, k=2)) for name in NAMES}
        template, right, used = "", "", []
        for kind in rng.choices(["text", "placeholder", "escape"], k=rng.randrange(12)):
            name, text = rng.choice(NAMES), rng.choice(TEXTS)
            template += {"text": text, "placeholder": "{" + name + "}", "escape": "{{" + name + "}}"}[kind]
            right += {"text": text, "placeholder": inputs[name], "escape": "{" + name + "}"}[kind]
            used += [name] if kind == "placeholder" else []
        parts = fill_parts(template, inputs, "instructions", "task")
        assert fill_text(template, inputs) == right == "".join(part.text for part in parts), seed
        assert placeholders(template) == list(dict.fromkeys(used)), seed
        assert [part.text for part in parts if part.kind == "input"] == [inputs[name] for name in used], seed


def test_any_braces_survive_filling_each_placeholder_with_itself():
    for seed in range(CASES):
        rng = random.Random(seed)
        template = "".join(rng.choices("{{{}}}aab- 1न\u093e\ud800", k=rng.randrange(20)))
        filled = fill_text(template, {name: "{" + name + "}" for name in placeholders(template)})
        if "{{" not in template:
            assert filled == template, seed
        assert [sign for sign in filled if sign not in "{}"] == [s for s in template if s not in "{}"], seed


def test_no_value_ends_its_own_block():
    for seed in range(CASES):
        value = "".join(random.Random(seed).choices(VALUES, k=4))
        _, part, closing = input_block("topic", value)
        assert part.text == value and closing.text.strip() not in value, seed
