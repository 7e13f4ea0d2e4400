import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from clearcrew.errors import SetupError
from clearcrew.routing import ExampleRouter

DESK = json.loads((Path(__file__).parents[2] / "examples/support_desk/examples.json").read_text("utf-8"))
SCREEN = "my screen stays black when I start the computer"
REFUND = "I want a refund for the order that I cancelled"


def real_model(test):
    """The embedding model is small, so its tests do not count as slow."""
    return pytest.mark.smoke(pytest.mark.real_model(test))


@pytest.fixture(scope="module")
def router():
    return ExampleRouter(on="ticket", examples=DESK)


def python(code, **env):
    setup = "from clearcrew.routing import ExampleRouter\nrouter = ExampleRouter('t', {'a': ['a refund']})\n"
    command = [sys.executable, "-c", setup + code]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("on", "examples", "message"),
    [
        ("", DESK, "must name an input"),
        ("ticket", {}, "must map task names"),
        ("ticket", ["text"], "must map task names"),
        ("ticket", {1: ["text"]}, "must be task names"),
        ("ticket", {"billing": "text"}, "must be a list of texts"),
        ("ticket", {"billing": []}, "no examples for 'billing'"),
        ("ticket", {"billing": ["text", None]}, "example 2 for 'billing'"),
        ("ticket", {"billing": [" ? "]}, "with words in it"),
        ("ticket", {"billing": ["word " * 500]}, "Shorten it"),
        ("ticket", {"billing": ["text"] * 5001}, "5,000 examples at most"),
    ],
)
def test_a_bad_definition_is_refused(on, examples, message):
    with pytest.raises(SetupError, match=message):
        ExampleRouter(on=on, examples=examples)


def test_a_missing_input_names_the_nearest(router):
    with pytest.raises(SetupError, match="Did you mean 'tickets'"):
        router({"tickets": SCREEN})


@pytest.mark.parametrize("text", ["", " \n", "?!"])
def test_text_without_words_is_unsure(router, text):
    match = router.match(text)
    assert (match.tasks, match.sure) == (["technical"], False)


def test_construction_imports_nothing_heavy():
    assert python("import sys; print({'numpy', 'onnxruntime'} & set(sys.modules))").stdout.strip() == "set()"


def test_a_missing_extra_says_what_to_install():
    done = python("import sys; sys.modules['onnxruntime'] = sys.modules['numpy'] = None; router.match('hi')")
    assert "SetupError" in done.stderr
    assert 'pip install ".[local]"' in done.stderr


def test_a_model_that_cannot_be_fetched_is_a_clear_error(tmp_path):
    pytest.importorskip("onnxruntime")
    done = python("router.match('hi')", CLEARCREW_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert "SetupError: the embedding model" in done.stderr
    assert str(tmp_path) in done.stderr


@real_model
def test_a_cached_model_needs_no_network(router):
    router.match(SCREEN)
    events = ("socket.connect", "socket.getaddrinfo")
    watch = f"import sys; sys.addaudithook(lambda event, _: event in {events} and print(event))"
    assert python(f"{watch}\nprint(router.match('a refund').tasks)").stdout.strip() == "['a']"


@real_model
def test_one_topic_reaches_one_team(router):
    assert router({"ticket": SCREEN}) == ["technical"]
    assert router({"ticket": REFUND}) == ["billing"]


@real_model
@pytest.mark.parametrize("join", [". ", ". Also, ", " and ", ", ", " ", "\n"])
def test_two_topics_reach_both_teams_in_declared_order(router, join):
    assert router.match(REFUND + join + SCREEN).tasks == ["technical", "billing"]


@real_model
def test_the_reason_is_one_line_that_quotes_each_topic(router):
    reason = router.match(f"{SCREEN}\n{REFUND}").reason
    assert f"{SCREEN!r} -> technical" in reason
    assert f"{REFUND!r} -> billing" in reason
    assert "\n" not in reason


@real_model
def test_greeting_and_signature_belong_to_no_team(router):
    ticket = f"Hi all,\n{SCREEN}. Any ideas?\n\nKind regards,\nA. Customer\nAccounts Payable, Example Ltd"
    assert router({"ticket": ticket}) == ["technical"]


@real_model
def test_a_postscript_is_still_read(router):
    assert router.match(f"{SCREEN}\nThanks,\nA. Customer\nPS {REFUND}").tasks == ["technical", "billing"]


@real_model
@pytest.mark.parametrize("text", ["How long should I boil an egg?", "Hello, thanks!", "qwfp zxcv"])
def test_off_topic_text_is_left_to_the_manager(router, text):
    assert router({"ticket": text}) is None


@real_model
def test_text_past_the_limit_is_guessed_from_its_start_and_unsure(router):
    match = router.match(f"{REFUND}. " * 100_000)
    assert (match.tasks, match.sure) == (["billing"], False)
    assert "first 2,000" in match.reason


@real_model
def test_three_examples_a_team_give_a_good_guess():
    router = ExampleRouter("ticket", {team: texts[:3] for team, texts in DESK.items()})
    assert [router.match(text).tasks for text in (SCREEN, REFUND)] == [["technical"], ["billing"]]


@real_model
def test_a_lone_team_gets_only_its_own_matter():
    router = ExampleRouter("ticket", {"billing": DESK["billing"]})
    assert [router({"ticket": text}) for text in (REFUND, SCREEN)] == [["billing"], None]


@real_model
def test_many_threads_get_what_one_would(router):
    tickets = [SCREEN, REFUND, f"{SCREEN} and {REFUND}"] * 10
    with ThreadPoolExecutor(15) as pool:
        matches = list(pool.map(ExampleRouter("ticket", DESK).match, tickets))
    assert matches == [router.match(ticket) for ticket in tickets]


@real_model
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from(" .,\n\ud800a"), max_size=80))
def test_any_text_gets_a_guess_and_a_printable_reason(router, text):
    match = router.match(text)
    assert match.tasks in (["technical"], ["billing"], ["technical", "billing"])
    assert match.reason.isprintable()


@real_model
def test_three_topics_reach_three_teams():
    delivery = ["Where is my parcel?", "The courier never came", "My package is late", "Track my shipment"]
    router = ExampleRouter("ticket", {team: texts[:10] for team, texts in DESK.items()} | {"post": delivery})
    ticket = f"{SCREEN}. {REFUND}. The courier has still not brought my parcel."
    assert router.match(ticket).tasks == ["technical", "billing", "post"]


@real_model
@pytest.mark.parametrize(
    "ticket",
    [
        "I bought this laptop last month for my daughter. She uses it for school. Now the screen flickers.",
        "My laptop overheats and shuts down",
    ],
)
def test_background_and_clauses_of_one_topic_add_no_team(router, ticket):
    match = router.match(ticket)
    assert (match.tasks, match.parts) == (["technical"], {})


@real_model
@pytest.mark.parametrize(
    ("technical", "billing"),
    [
        ("My laptop overheats and shuts down.", "Also, I was charged twice for my order."),
        (SCREEN, f"and {REFUND}"),
        (f"{SCREEN},", REFUND),
        (f"Hello,\n{SCREEN}. Any ideas?", f"{REFUND}.\nThanks,\nA. Customer"),
    ],
)
def test_each_task_gets_its_own_words_and_none_are_lost(router, technical, billing):
    assert router.match(f"{technical} {billing}").parts == {"technical": technical, "billing": billing}


@real_model
def test_a_topic_that_is_taken_up_again_is_one_part(router):
    parts = router.match(f"My laptop overheats. {REFUND}. The laptop's fan is very loud.").parts
    assert parts == {
        "technical": "My laptop overheats. The laptop's fan is very loud.",
        "billing": f"{REFUND}.",
    }


@real_model
@pytest.mark.parametrize("ticket", [f"{SCREEN} {REFUND}", f"{SCREEN}. {REFUND}.{' ' * 2_000}Please hurry."])
def test_there_are_no_parts_if_nothing_marks_the_cut_or_some_text_is_unread(router, ticket):
    match = router.match(ticket)
    assert (match.tasks, match.parts) == (["technical", "billing"], {})


@real_model
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([*DESK["technical"][:5], *DESK["billing"][:5], "Thanks,", "Sam", "--"]),
            st.sampled_from([" ", "\n", "\r\n", " and ", ", ", " Also, ", " - "]),
        ),
        max_size=5,
    )
)
def test_parts_hold_every_word_once(router, pieces):
    ticket = "".join(text + join for text, join in pieces)
    match = router.match(ticket)
    if match.parts:
        assert list(match.parts) == match.tasks
        assert sorted(" ".join(match.parts.values()).split()) == sorted(ticket.split())


@real_model
@pytest.mark.parametrize("other", ["How long should I boil an egg?", "Also, tell me who won the football."])
def test_a_second_request_that_fits_no_task_is_left_to_the_manager(router, other):
    assert router({"ticket": f"{SCREEN}. {other}"}) is None
