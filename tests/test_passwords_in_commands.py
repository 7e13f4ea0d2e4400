"""Passwords in a failed command are hidden, and words that only stand where one could are not."""

import pytest

from clearcrew._keys import hide_passwords


@pytest.mark.parametrize(
    "text",
    ["['mysql', '-uroot', '-pZx9hunter']", "mysqldump -h db -pZx9hunter shop", "sshpass -p Zx9hunter ssh"],
)
def test_a_commands_password_is_hidden(text):
    assert hide_passwords(text) == text.replace("Zx9hunter", "[hidden]")


@pytest.mark.parametrize(
    "text",
    [
        "mysql -P3306 -p shop",
        "SyntaxError: unexpected token: 'getElementById'",
        "Parse error near token: customer_id2",
        "Authorization: Bearer token is missing",
        "--password must be given",
        "stop_token='<|endoftext|>'",
    ],
)
def test_an_ordinary_message_is_left_alone(text):
    assert hide_passwords(text) == text
