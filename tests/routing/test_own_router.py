import pytest
from crews import BOTH, HOT, TWICE, asked_of, desk, desk_model, teams_for

from clearcrew import Budget
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.routing import Match, Router
from clearcrew.testing import replay


class Keywords:
    on = "ticket"

    def __init__(self, sure=True):
        self.sure, self.texts = sure, []

    def match(self, text):
        self.texts.append(text)
        return Match(teams_for(text), self.sure, "by its keywords")


class AsyncKeywords(Keywords):
    async def match(self, text):
        return super().match(text)


def decisions_of(model):
    return [asked for asked in model.requests if asked.is_decision]


@pytest.mark.parametrize("kind", [Keywords, AsyncKeywords])
def test_a_sure_match_chooses_the_tasks_and_its_reason_is_recorded(kind, cli):
    model, router = desk_model(), kind()
    result = desk(model, router=router).kickoff({"ticket": TWICE})
    assert (result.answered_by, router.texts, len(model.requests)) == (["billing"], [TWICE], 1)
    assert "by its keywords" in cli("show", result.run_id).stdout


def test_an_unsure_match_leaves_the_choice_to_the_manager():
    model = desk_model()
    result = desk(model, router=Keywords(sure=False)).kickoff({"ticket": HOT})
    assert (result.answered_by, len(decisions_of(model))) == (["technical"], 1)


def test_a_class_that_extends_the_protocol_can_set_its_input():
    class Fixed(Router):
        def __init__(self, on):
            self.on = on

        def match(self, text):
            return Match(["billing"], True, "always")

    assert desk(desk_model(), router=Fixed("ticket")).kickoff({"ticket": HOT}).answered_by == ["billing"]


def test_resume_and_replay_do_not_ask_the_router_again():
    model, router = desk_model(), Keywords()
    with pytest.raises(BudgetExceeded):
        desk(model, router=router, budget=Budget(calls=2)).kickoff({"ticket": BOTH}, "r")
    router.sure = False  # Asked again, it would leave the choice to the manager.
    crew = desk(model, router=router)
    assert crew.kickoff(run_id="r").answered_by == replay(crew, "r").answered_by == ["technical", "billing"]
    assert (router.texts, decisions_of(model), len(asked_of(model, "BILLING"))) == ([BOTH], [], 1)


@pytest.mark.parametrize("returned", [None, ["billing"], Match("billing", True, "")])
def test_a_match_of_the_wrong_shape_is_named_and_no_model_is_called(returned):
    class Wrong:
        on = "ticket"

        def match(self, text):
            return returned

    model = desk_model()
    with pytest.raises(RunFailed, match=r"Wrong\.match returned .* Return a clearcrew\.routing\.Match"):
        desk(model, router=Wrong()).kickoff({"ticket": HOT})
    assert model.requests == []


def test_an_input_that_is_missing_is_refused_before_the_router_is_asked():
    router = Keywords()
    router.on = "tickets"
    with pytest.raises(SetupError, match="the router reads 'tickets'"):
        desk(desk_model(), router=router).kickoff({"ticket": HOT})
    assert router.texts == []
