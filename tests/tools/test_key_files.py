"""The file tools keep away from keys and journals, unless the user names the file."""

from pathlib import Path

import pytest
from crews import solo

from clearcrew import Crew, Step
from clearcrew.compat import tools as compat
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import ListFiles, ReadFile, SearchFiles, WriteFile

NAMES = """.env .ENV.local .env-prod prod.env prod.env.bak env.production .envrc .netrc _netrc .npmrc .pypirc .pgpass
.git-credentials .git/config .aws/credentials a/.SSH/config .gnupg/x .kube/config .docker/config.json
.config/gcloud/x.json application_default_credentials.json my-service-account.json client_secret_1.json token.json
id_rsa id_ed25519_work tls.key server.pem Secrets.toml .streamlit/secrets.toml secrets.prod.yaml secrets/db.txt
terraform.tfstate.backup prod.tfvars kubeconfig credentials.json .bash_history runs.db-wal #.env#"""
CONTENTS = [
    "-----BEGIN OPENSSH PRIVATE KEY-----\nbWFkZSB1cCBmb3IgYSB0ZXN0\n-----END OPENSSH PRIVATE KEY-----\notter",
    '{\n  "type": "service_account",\n  "project_id": "otter"\n}',
    '{"version": 4, "terraform_version": "1.9.0", "outputs": "otter"}',
    "# otter\nDEBUG=1\nexport SHOP_API_KEY='made-up-4417'\n",
]


def put(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding=encoding)


def used(tool, **arguments):
    model = ScriptedModel([call_tool(tool._spec().name, **arguments), "Done."])
    solo(model, [tool]).kickoff()
    return model.requests[-1].last


def assert_off_limits(name):
    for call in (
        ReadFile(".").run,
        compat.FileReadTool().run,
        lambda path: compat.TXTSearchTool().run("otter", path),
        lambda path: WriteFile(".", overwrite=True).run(path, "x"),
        lambda path: compat.FileWriterTool(overwrite=True).run(path, "x", overwrite=True),
    ):
        with pytest.raises(PermissionError, match="off limits"):
            call(name)
    assert SearchFiles(".").run("otter") == ""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_usual_key_file_is_not_read_listed_or_written(name):
    put(name, "otter")
    Path("notes.txt").symlink_to(name)
    assert_off_limits(name)
    assert_off_limits("notes.txt")
    assert name not in ListFiles(".").run() + compat.DirectoryReadTool(".").run()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("content", CONTENTS)
def test_a_key_file_is_known_by_its_content(content, encoding):
    put("notes.txt", content, encoding)
    put("other.txt", "Beavers build.")
    assert_off_limits("notes.txt")
    assert "notes.txt" not in compat.DirectorySearchTool(".").run("otter")


def test_a_journal_is_off_limits_under_any_name():
    crew = solo(ScriptedModel("otter"))
    crew.journal = "history.txt"
    crew.kickoff()
    for file in filter(Path.is_file, Path().glob("history.txt*")):
        assert_off_limits(file.name)


@pytest.mark.parametrize(
    "name",
    ["env.py", "environment.yml", "secrets.md", "tokens.csv", "id_rsa.pub", "keys.md", "a/history.txt"],
)
def test_an_ordinary_file_is_read(name):
    put(name, text := "Set API_KEY=made-up-4417. A key begins -----BEGIN PRIVATE KEY----- and goes on.")
    assert ReadFile(".").run(name) == text


def test_a_file_that_the_user_named_is_read():
    put("prod.env", "otter")
    put("test.env", "beaver")
    assert used(ReadFile(".", "prod.env")) == used(compat.FileReadTool("prod.env")) == "otter"
    assert "off limits" in used(compat.FileReadTool("prod.env"), file_path="test.env")


def test_a_model_cannot_give_itself_leave_to_overwrite():
    put("README.md", "Mine.")
    call = {"filename": "README.md", "content": "The model's.", "overwrite": True}
    assert "FileWriterTool(overwrite=True)" in used(compat.FileWriterTool(), **call)
    assert Path("README.md").read_text() == "Mine."
    used(compat.FileWriterTool(overwrite=True), **call)
    assert Path("README.md").read_text() == "The model's."


def test_only_the_tools_that_read_are_read_only(monkeypatch):
    readers = [ReadFile("."), ListFiles("."), SearchFiles(".")]
    readers += [getattr(compat, name)() for name in compat.__all__ if "Read" in name or "Search" in name]
    assert all(tool.read_only for tool in [*readers, compat.SerperDevTool(), compat.ScrapeWebsiteTool()])
    assert not any(tool.read_only for tool in (WriteFile("."), compat.FileWriterTool()))
    monkeypatch.setattr("clearcrew.tools._python.why_no_sandbox", lambda: "this machine has none")
    assert not compat.CodeInterpreterTool(unsafe_mode=True).read_only


def test_crewais_harmless_keywords_warn_and_any_other_is_refused():
    with pytest.warns(ClearCrewWarning, match="'config'"):
        compat.PDFSearchTool(config={})
    with pytest.raises(SetupError, match="Did you mean 'base_dir'"):
        compat.FileWriterTool(basedir="out")


def test_searching_a_folder_leaves_a_running_journal_its_locks(cli):
    def look():
        SearchFiles(".").run("otter")
        return cli("runs", "--journal", "runs.db").stdout

    assert "running" in Crew(tasks=[Step(look)], journal="runs.db").kickoff().raw
