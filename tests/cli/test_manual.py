"""The manual's commands run, and print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.client import COMMAND
from support.commodore import serving
from support.demos import DEMOS
from support.models import Turn, scripted_model

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def timeless(text):
    """Times differ between versions of the emulators."""
    return re.sub(r"(instruction|cycle) [\d,]+", r"\1", text)


@pytest.fixture
def bash(tmp_path):
    folder = shutil.copytree(DEMOS, tmp_path / "demos")
    path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"

    def run(script, **env):
        env = os.environ | {"PATH": path, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | env
        result = subprocess.run(
            ["bash", "-c", script], cwd=folder, env=env, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == (" analyze " in script), result.stdout + result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(pytest.param(f"docs/{p}.md", marks=pytest.mark.full) for p in ("commands", "shell")),
    ],
)
def test_commands_print_what_is_shown(page, bash):
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M)
    assert examples
    env = {}
    with ExitStack() as servers:
        for command, shown in examples:
            if command.endswith("&"):
                server = servers.enter_context(serving(*command.split()[1:-1]))
                env = {"DEBUGGER_URL": f"http://127.0.0.1:{server.port}/mcp"}
                continue
            assert env or " call " not in command
            printed = timeless(bash(command, **env))
            for passage in timeless(shown).split("...\n"):
                assert passage in printed, printed


@pytest.mark.full
def test_the_model_commands_run(bash):
    for command in re.findall(r"^\$ (.*)", blocks("docs/models.md", "console")[0], re.M):
        with scripted_model("openai" if "openai" in command else "claude", Turn("Hello.")) as model:
            local = re.sub(r" --base-url \S+", "", command) + f" --base-url {model.url}"
            assert "Hello." in bash(local, ANTHROPIC_API_KEY="test", OPENAI_API_KEY="test")


@pytest.mark.full
def test_the_python_runs(bash, tmp_path):
    script, test = blocks("docs/python.md", "python")
    (tmp_path / "script.py").write_text(script)
    (tmp_path / "test_it.py").write_text(test)
    assert "thermostat.c:22" in bash(f"{sys.executable} ../script.py")
    assert "1 passed" in bash(f"{sys.executable} -m pytest ../test_it.py")


@pytest.mark.full
def test_the_curl_examples_run(bash, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the server saves a picture
    script = blocks("docs/server.md", "sh")[0] + blocks("docs/commodore.md", "sh")[1]
    with serving("vice") as server:
        printed = bash(script.replace("unconcealer vice &", "").replace("6510", str(server.port)))
    assert '"error"' not in printed
    assert re.search(r'"reason": ?"checkpoint".*"A": ?2\b.*red\.png', printed)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    assert all(f"(docs/{page.name})" in (ROOT / "README.md").read_text() for page in pages)
    for page in (*pages, *ROOT.glob("*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
