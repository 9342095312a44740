"""Runs each `$ command` of the gallery and the pages on fitting, and compares what it prints with the page.

A page may leave lines out. Those that it shows must come in the same order, with the same words and nearly the same
numbers. Lines that begin with "kernfit:" are looked for on standard error.
"""

import os
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["gallery", "fitting", "formulas", "dynamics", "global-fits", "judging", "sigmas", "sweeps", "clusters"]
PAGES += ["input-files", "many-curves", "plots"]

EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
# Times, devices and the work that a search or a sweep took depend on the machine.
VARIES = re.compile(r"[\d.e-]+ s\b|on cpu( \(.*?\))?|\d+ of \d+ starts|: evaluated .* the rest")


def is_close(shown, printed, is_training):
    if is_training:
        # Rounding differs between instruction sets, and training amplifies it.
        return float(printed) == pytest.approx(float(shown), rel=0.06, abs=0.02)
    if "." not in shown:
        return float(printed) == float(shown)
    last_digit = 10.0 ** Decimal(shown).as_tuple().exponent
    return float(printed) == pytest.approx(float(shown), rel=5e-4, abs=1.5 * last_digit)


def is_same_line(shown, printed, is_training=False):
    wanted, found = (NUMBER.split(" ".join(VARIES.sub("", line).split())) for line in (shown, printed))
    return wanted[::2] == found[::2] and all(
        is_close(*pair, is_training) for pair in zip(wanted[1::2], found[1::2], strict=True)
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_a_page_shows_what_its_commands_print(kernfit, page):
    Path("build").symlink_to(kernfit.build)
    Path("examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{kernfit.build}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    text = (ROOT / "docs" / f"{page}.md").read_text()
    examples = EXAMPLE.findall(text)
    assert any(output for _, output in examples)
    for command, output in examples:
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, (command, done.stderr)
        results, messages = iter(done.stdout.splitlines()), iter(done.stderr.splitlines())
        for shown in output.splitlines():
            if shown in ("", "..."):
                continue
            remaining = messages if shown.startswith("kernfit:") else results
            assert any(is_same_line(shown, line, command.startswith("kernfit train")) for line in remaining), (
                f"{command}\ndid not print\n{shown}\nbut\n{done.stdout}{done.stderr}"
            )
    for picture in re.findall(r'<img src="(.*?)"', text):
        assert (ROOT / "docs" / picture).exists()
        assert Path(Path(picture).name).exists(), f"no command draws {picture}"


def test_a_stale_line_is_noticed():
    assert is_same_line("  tau  0.8327549  ± 0.02755", "tau 0.8327551 ± 0.02756")
    assert is_same_line("400 curves in 0.07 s on cpu (f32)", "400 curves in 3 s on cpu (f64)")
    for stale in ("tau 0.8337549 ± 0.02755", "tau 0.8327549 ± 0.02855", "tau2 0.8327549 ± 0.02755", "tau 0.8327549"):
        assert not is_same_line(stale, "tau 0.8327549 ± 0.02755")
