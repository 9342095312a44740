import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_readmes_commands_run(kernfit):
    Path("build").symlink_to(kernfit.build)
    Path("examples").symlink_to(ROOT / "examples")
    commands = re.findall(r"^build/.*", (ROOT / "README.md").read_text().replace("\\\n", ""), re.MULTILINE)
    assert {"train", "tune", "predict", "fit", "matmul"} <= {shlex.split(command)[1] for command in commands}
    for command in commands:
        done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, (command, done.stderr)


def test_the_docs_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}, page
