"""Completion, suggestions and colour."""

import os
import pty
import subprocess

import pytest

from rig import TUNEHOUND, run


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("pl", "playlist"), ("model a", "add"), ("dj --wh", "--where"), ("dj --model s", "stm")],
)
def test_bash_completes_from_the_parser(typed, offered):
    script = f"""
        eval "$(tunehound completion bash)"
        COMP_LINE="tunehound {typed}"; COMP_POINT=${{#COMP_LINE}}; COMP_TYPE=9
        $(complete -p tunehound | grep -o '_python\\w*') tunehound; echo $COMPREPLY
    """
    env = os.environ | {"PATH": f"{TUNEHOUND.parent}:{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert ran.stdout.split() == [offered]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("playlsit", "playlist"),
        ("model ad", "add"),
        ("playlist --model DOM", "dom"),
        ("history --formt csv", "--format"),
        ("identify --folow", "--follow"),
        ("ncd rebuild --neighbors=3", "--neighbours"),
        ("songs -json", "--json"),
        ("--verison", "--version"),
    ],
)
def test_a_misspelt_command_or_option_gets_a_suggestion(typed, meant):
    ran = run(*typed.split())
    assert ran.status == 2 and f"did you mean {meant}?" in ran.errors


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colour_is_only_for_a_terminal_that_wants_it(shared, no_colour):
    ours, theirs = pty.openpty()
    env = shared.env | {"TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run([TUNEHOUND, "playlist", "Oak"], env=os.environ | env, stdout=theirs, check=True)
    assert os.read(ours, 4096).startswith(b"Songs" if no_colour else b"\x1b[1mSongs")
    assert "\x1b" not in shared.run("playlist", "Oak", env=env).text
    os.close(ours)
    os.close(theirs)
