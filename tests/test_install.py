import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from crews import EXAMPLES, desk_model

from clearcrew.testing import ScriptedModel, decide

ROOT = EXAMPLES.parent


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not shutil.which("git") or not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_wheel_built_from_a_git_url_runs_a_crew_outside_the_checkout(use_model):
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "wheels", f"git+{ROOT.as_uri()}")
    run(*pip, "install", "--no-deps", "--target", "site", *Path("wheels").glob("*.whl"))
    shutil.copy(ROOT / "tests/crews.py", ".")
    Path("desk.py").write_text("from crews import *\ncrew = desk(None)\n")
    use_model(desk_model())
    # -S leaves out the .pth file that leads to the checkout; the dependencies still come from this environment.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(["site", sysconfig.get_path("purelib")])}
    assert (
        run(sys.executable, "-S", "-m", "clearcrew", "run", "desk.py", "ticket=It overheats.", env=env)
        == "Clean the fan.\n"
    )


@pytest.mark.real_model
@pytest.mark.smoke
def test_desk_example_uses_the_model_that_the_environment_names(cli, use_model):
    both = decide("technical", "billing")
    script = {
        "Technical": "Clean the fan.",
        "Billing": "We refund you.",
        "": lambda a: both if a.is_decision else a.last,
    }
    use_model(ScriptedModel(script))
    reply = cli("run", EXAMPLES / "support_desk").stdout
    assert "Clean the fan." in reply
    assert "We refund you." in reply
