import json
import math
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODEL = ["--model", "y ~ a*exp(-b*x)"]
SMALL = ["fit", "decay.csv", *MODEL, "--param", "a=0:10:101", "--param", "b=0.01:10:90:log"]
TUNE = ["tune", "shop.csv", "--target", "price", "--drop", "sold", "--epochs", 9, "--folds", 3, "--threads", 1]
TUNE += ["--param", "rate=1e-4:1e-2:4:log", "--param", "hidden=8|16,8"]


@pytest.fixture(autouse=True)
def decay(kernfit):
    rows = [f"{x / 4},{3 * math.exp(-0.7 * x / 4) + 0.01 * (-1) ** x:.6f},0.01" for x in range(20)]
    Path("decay.csv").write_text("\n".join(["x,y,sigma", *rows]) + "\n")


@pytest.fixture
def mpirun(kernfit):
    if "Open MPI" not in subprocess.getoutput("mpirun --version"):
        pytest.skip("Open MPI is not installed")

    def run(*words, ranks=3, status=0):
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]
        # Open MPI does not free all that it allocates.
        environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        command = map(str, [*launcher, kernfit.program, *words])
        done = subprocess.run(list(command), capture_output=True, text=True, timeout=300, env=environment)
        assert done.returncode == status, done.stderr
        return done

    return run


def result_of(report):
    grid = report["grid"]
    assert grid["evaluated"] + grid["ruled_out"] == grid["points"]
    return grid["best"], grid["axes"], report["params"], report["cost"], report["status"]


def write_shards(kernfit, command, count):
    for number in range(1, count + 1):
        kernfit(*command, "--shard", f"{number}/{count}")
    return [f"shard-{number}-of-{count}.json" for number in range(1, count + 1)]


def stop_after_a_save(kernfit, command, signal_number):
    """Returns the exit status."""
    path = Path("sweep.json")
    words = [kernfit.program, *map(str, command), "--checkpoint", path]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (path.exists() and json.loads(path.read_text())["best"]):
            time.sleep(0.01)
        process.send_signal(signal_number)
    return process.returncode


def test_one_process_ranks_and_shards_agree(kernfit, mpirun, device):
    command = ["fit", "decay.csv", "--model", "y ~ a*exp(-b*x) + c", "--device", device, "--top", 25]
    command += ["--param", "a=0:10:2e4", "--param", "b=0.01:10:2e4:log", "--param", "c=-1:1:2e4"]
    alone = kernfit.json(*command)
    assert alone["grid"]["ruled_out"] > 0.99 * alone["grid"]["points"]
    assert result_of(json.loads(mpirun(*command, "--json", "-o", "ranks.json").stdout)) == result_of(alone)
    merged = kernfit.json("merge", *reversed(write_shards(kernfit, command, 5)), "-o", "merged.json")
    assert result_of(merged) == result_of(alone)
    assert Path("ranks.json").read_text() == Path("merged.json").read_text()


@pytest.mark.slow
def test_a_killed_sweep_resumes_alone_or_on_ranks(kernfit, mpirun, device):
    def command_for(count):
        command = ["fit", "decay.csv", "--model", "y ~ sin(a*x + b*x^2)", "--device", device, "--no-polish"]
        return [*command, "--param", "a=0:9e5:1e5", "--param", f"b=0:9e5:{count}"]

    # The grid grows until a sweep lasts beyond its first save.
    count = 250
    while stop_after_a_save(kernfit, command_for(count), signal.SIGKILL) == 0 or not left_in("sweep.json"):
        Path("sweep.json").unlink()
        count *= 2
    command = command_for(count)
    shutil.copy("sweep.json", "copy.json")
    unbroken = result_of(kernfit.json(*command))
    resumed = kernfit.json(*command, "--checkpoint", "sweep.json")
    assert result_of(resumed) == unbroken
    assert "resumed from sweep.json" in resumed["notes"][0]
    assert result_of(json.loads(mpirun(*command, "--checkpoint", "copy.json", "--json").stdout)) == unbroken
    assert not left_in("copy.json")


def left_in(path):
    return json.loads(Path(path).read_text())["remaining"]


def test_an_interrupted_shard_keeps_its_checkpoint_and_writes_no_result(kernfit):
    command = ["fit", "decay.csv", "--model", "y ~ sin(a*x + b*x^2)", "--param", "a=0:9e8:1e8", "--param"]
    command += ["b=0:9e8:1e8", "--shard", "2/3", "--device", "cpu"]
    assert stop_after_a_save(kernfit, command, signal.SIGINT) == 130
    assert left_in("sweep.json")
    assert not Path("shard-2-of-3.json").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda words: [word.replace("-b*x", "-b*x^2") for word in words], "another formula"),
        (lambda words: [word.replace(":101", ":102") for word in words], "another grid"),
        (lambda words: [*words, "--where", "x > 0"], "other data"),
        (lambda words: [*words, "--sigma", "sigma"], "other data"),
        (lambda words: [*words, "--loss", "huber"], "--loss "),
        (lambda words: [*words, "--top", "3"], "--top "),
    ],
)
def test_a_checkpoint_or_shard_of_another_job_is_refused(kernfit, change, cause):
    kernfit(*SMALL, "--checkpoint", "sweep.json")
    before = Path("sweep.json").read_bytes()
    assert f"it is for {cause}" in kernfit(*change(SMALL), "--checkpoint", "sweep.json", status=1).stderr
    assert Path("sweep.json").read_bytes() == before

    first, second = write_shards(kernfit, SMALL, 2)
    kernfit(*change(SMALL), "--shard", "2/2")
    assert (
        f"{second} does not belong with {first}: it is for {cause}" in kernfit("merge", first, second, status=1).stderr
    )


def test_a_doubtful_f32_sweep_is_not_taken_for_a_sound_one(kernfit):
    command = ["fit", "decay.csv", "--model", "y ~ a/(x - b)", "--param", "a=0:5:50", "--param", "b=-3:3:61"]
    command += ["--checkpoint", "sweep.json"]
    for _ in range(2):
        assert "could miss a grid point" in kernfit(*command, "--precision", "f32").stderr
    assert "swept with --precision f32" in kernfit(*command, status=1).stderr


def test_a_checkpoint_follows_the_numbers_and_not_their_spelling(kernfit):
    expected = result_of(kernfit.json(*SMALL, "--checkpoint", "sweep.json"))
    Path("decay.csv").write_text(Path("decay.csv").read_text().replace(",", ";").replace(".", ","))
    assert result_of(kernfit.json(*SMALL, "--checkpoint", "sweep.json", "--no-prune", "--threads", 1)) == expected


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("merge shard-1-of-3.json shard-3-of-3.json", 1, "of 3 shards, number 2 is missing"),
        ("merge shard-1-of-3.json shard-2-of-3.json copy.json", 1, "shard 2/3 is given twice"),
        ("merge shard-1-of-3.json shard-2-of-2.json", 1, "a split into 2"),
        ("merge shard-1-of-3.json cut.json", 1, "damaged or cut short"),
        ("merge shard-1-of-3.json edited.json", 1, "has been edited"),
        ("merge newer.json", 1, "needs a newer kernfit"),
        ("merge decay.csv", 1, "it is not a shard"),
        ("merge shard-1-of-2.json shard-2-of-2.json -o shard-1-of-2.json", 2, "shard-1-of-2.json"),
        ("FIT --checkpoint copy.json", 1, "it is not a checkpoint"),
        ("FIT --checkpoint decay.csv", 2, "decay.csv"),
        ("FIT --checkpoint absent/sweep.json", 1, "absent"),
        ("FIT --shard 4/3", 2, "no shard"),
        ("FIT --shard 3", 2, "as in 3/8"),
        ("FIT --shard 1/3 --plot fit.svg", 2, "kernfit merge"),
        ("FIT --shard 1/3 --by sigma", 2, "single curve"),
        ("FIT --checkpoint sweep.json --start a=1,b=1", 2, "--start"),
    ],
)
def test_mistakes_are_named_and_change_no_file(kernfit, words, status, message):
    write_shards(kernfit, SMALL, 2)
    text = Path(write_shards(kernfit, SMALL, 3)[1]).read_text()
    Path("copy.json").write_text(text)
    Path("cut.json").write_text(text[:200])
    Path("edited.json").write_text(text.replace('"shard":2', '"shard":3'))
    Path("newer.json").write_text(text.replace('"format_version":1', '"format_version":2'))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = kernfit(*(part for word in words.split() for part in (SMALL if word == "FIT" else [word])), status=status)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_merge_needs_no_data_file_and_writes_what_fit_does(kernfit):
    command = [*SMALL, "--sigma", "sigma", "--where", "x > 0.3", "--profile"]
    direct = kernfit.json(*command, "--residuals", "a.csv", "--plot", "a.svg")
    shards = write_shards(kernfit, command, 3)
    Path("decay.csv").unlink()
    merged = kernfit.json("merge", *shards, "--residuals", "b.csv", "--plot", "b.svg")
    assert (result_of(merged), merged["rows"], merged["sigma"]) == (result_of(direct), 18, "absolute")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert Path("a.svg").read_text() == Path("b.svg").read_text()


def test_files_of_version_1_open_and_mix_with_new_ones(kernfit):
    expected = result_of(kernfit.json(*SMALL))
    shutil.copy(FIXTURES / "sweep-v1.json", "sweep.json")
    assert result_of(kernfit.json(*SMALL, "--checkpoint", "sweep.json")) == expected
    new = write_shards(kernfit, SMALL, 3)
    assert result_of(kernfit.json("merge", FIXTURES / "shard-v1.json", *new[1:])) == expected
    # Each new shard must cover the points that it did in version 1.
    assert [kernfit.json(*SMALL, "--shard", f"{n}/3")["grid"]["points"] for n in (1, 2, 3)] == [2990, 3111, 2989]


def test_tune_on_ranks_gives_the_same_scores_and_model(kernfit, mpirun, device):
    alone = kernfit.json(*TUNE, "--device", device, "-o", "alone.safetensors")
    options = ["--device", device, "-o", "ranks.safetensors", "--checkpoint", "tune.json", "--json"]
    ranks = json.loads(mpirun(*TUNE, *options).stdout)
    assert (ranks["best"], ranks["nets"]) == (alone["best"], alone["nets"])
    if device == "cpu":
        assert ranks["trials"] == alone["trials"]
    assert Path("ranks.safetensors").read_bytes() == Path("alone.safetensors").read_bytes()
    assert json.loads(mpirun(*TUNE, *options, ranks=2).stdout)["nets"] == 0


def test_ranks_report_a_mistake_once(mpirun):
    assert mpirun(*SMALL, "--sigma", "sigam", status=1).stderr.count('Did you mean "sigma"?') == 1
    assert mpirun("fit", "-", *SMALL[2:], status=2).stderr.count("name a file") == 1
    assert mpirun(*SMALL, "-o", "decay.csv", status=2).stderr.count("kernfit: ") == 1


def test_mpi_is_loaded_only_under_a_launcher(kernfit):
    absent = os.environ | {"KERNFIT_MPI": "./absent.so"}
    expected = result_of(kernfit.json(*SMALL, env=absent))
    launched = absent | {"OMPI_COMM_WORLD_SIZE": "2"}
    assert "KERNFIT_MPI" in kernfit(*SMALL, env=launched, status=1).stderr
    assert result_of(kernfit.json(*SMALL, env=launched | {"KERNFIT_MPI": "off"})) == expected


def test_srun_without_mpi_is_refused(kernfit):
    tasks = os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    for command in (SMALL, TUNE):
        message = kernfit(*command, "-o", "result", env=tasks, status=1).stderr
        assert "--mpi" in message
        assert "KERNFIT_MPI=off" in message
    assert not Path("result").exists()
    for alone in ({"KERNFIT_MPI": "off"}, {"SLURM_STEP_NUM_TASKS": "1"}, {"OMPI_COMM_WORLD_SIZE": "1"}):
        kernfit(*SMALL, env=tasks | alone)


def test_an_mpi_of_another_interface_is_not_called(kernfit):
    source = "int MPI_Initialized(int* flag) { __builtin_trap(); }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", "other.so"], input=source, text=True, check=True)
    launched = os.environ | {"PMI_SIZE": "2", "KERNFIT_MPI": "./other.so"}
    assert "other.so has the binary interface of neither" in kernfit(*SMALL, env=launched, status=1).stderr


@pytest.mark.slow
@pytest.mark.usefixtures("mpirun")
def test_a_rank_says_that_it_is_waiting_for_others(kernfit):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
    words = [*launcher, "-n", "1", kernfit.program, *SMALL, "-q", ":", "-n", "1", "sleep", "60"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        message = next((line for line in process.stderr if line.startswith("kernfit: ")), "")
        process.terminate()
    assert "still waiting for the other MPI ranks" in message
