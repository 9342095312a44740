import os
import pty
import subprocess
from pathlib import Path

import pytest

AXES = [
    *(f"--param={name}=0:0.99:100" for name in ("rough", "n", "alpha", "musp")),
    "--param=mua=0:0.00693:100",
    "--param=q=0:0.0243:10",
]
DATA = Path(__file__).parents[2] / "examples" / "data"


def test_the_last_of_a_hundred_billion_rows(kernfit):
    assert kernfit.json("grid", *AXES)["points"] == 10**11
    done = kernfit("grid", *AXES, "--from", 99_999_999_999)
    assert done.stdout == "rough,n,alpha,musp,mua,q\n0.99,0.99,0.99,0.99,0.00693,0.0243\n"
    assert "100,000,000,000 points" in done.stderr
    assert kernfit.json("grid", *AXES, "--from", 10**11 - 2, "--count", 5)["columns"]["q"] == [0.0216, 0.0243]
    assert "past the end" in kernfit("grid", *AXES, "--from", 10**11, status=2).stderr


def test_the_model_and_its_residual(kernfit):
    Path("measured.csv").write_text("q,mtf\n0,1\n0.1,1\n0.5,\n")
    fixed = [f"--param={text}" for text in ("mua=0.01", "musp=1", "n=1.4", "alpha=1", "rough=0")]
    header, *rows = kernfit.rows("grid", *fixed, "--model", f"@{DATA}/reflectance.formula", "--data", "measured.csv")
    assert header[5:] == ["q", "model", "residual"]
    assert [float(row[6]) for row in rows] == pytest.approx([0.61488770, 0.25081426, 0.03103944], abs=5e-9)
    assert [row[7] for row in rows] == [repr(1 - float(rows[0][6])), repr(1 - float(rows[1][6])), "NaN"]


def test_too_many_rows_are_refused_first(kernfit):
    huge = [*AXES, "--param=more=0:1:1e6"]
    assert "GB free" in kernfit("grid", *huge, "-o", "all.npy", status=1).stderr
    assert not Path("all.npy").exists()
    assert "2^63" in kernfit("grid", *huge, "--param=most=0:1:100", status=2).stderr
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [kernfit.program, "grid", *AXES], stdout=terminal, stderr=subprocess.PIPE, text=True, timeout=60
    )
    os.close(screen)
    os.close(terminal)
    assert done.returncode == 1
    assert "too many for a terminal" in done.stderr
