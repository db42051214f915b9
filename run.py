"""Set backbead up in .venv beside this file, then run it. Needs only Python 3.11 or newer.

python run.py demo        any backbead command, with its options
python run.py test        the tests, with any of pytest's options; --all adds the long ones
python run.py lint        ruff, mypy, import-linter and biome
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PIP = (SCRIPTS / "python", "-m", "pip")
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
EXTRAS = "train,plc,ni,cluster,weldx"
PARALLEL = ("-n", "auto", "--maxprocesses", "4", "--dist", "worksteal")
TEST_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",  # there is a process for each core already
    # Else glibc hands each large array back to the system, which costs a tenth of the time.
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def install_cpu_torch() -> None:
    """Take PyTorch's CPU build, since PyPI's build for Linux brings gigabytes of CUDA libraries."""
    [version] = re.findall(r"(?m)^torch==(\S+)", (ROOT / "constraints.txt").read_text("utf-8"))
    ask = [*PIP, "index", "versions", "torch"]
    known = subprocess.run(ask, capture_output=True, text=True).stdout
    if f"{version}+cpu" in known or f"INSTALLED: {version}" in known:
        return
    pip = [*PIP, "install", "--no-deps", "--retries", "1", "--index-url", CPU_TORCH_INDEX]
    if subprocess.call([*pip, f"torch=={version}+cpu"], stdout=sys.stderr):
        print("PyTorch's CPU build is out of reach, so pip takes the larger one.", file=sys.stderr)


def install(extras: str) -> None:
    """Install once for each state of the requirements."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = VENV / f"installed-{extras}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    if sys.platform == "linux":
        install_cpu_torch()
    pip = [*PIP, "install", "-c", "constraints.txt", "-e", f".[{extras}]"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The install failed; pip says why above. To start afresh, delete .venv.")
    done.touch()


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("backbead needs Python 3.11 or newer.")
    command = words[0] if words else None
    install(f"{EXTRAS},genicam,dev" if command in ("test", "lint") else EXTRAS)
    if command == "test":
        pytest = [SCRIPTS / "python", "-m", "pytest", *PARALLEL, *words[1:]]
        return subprocess.call(pytest, cwd=ROOT, env=TEST_ENVIRONMENT | dict(os.environ))
    if command == "lint":
        linters = [[SCRIPTS / tool, *rest] for tool, *rest in LINTERS]
        if biome := shutil.which("biome"):
            linters.append([biome, "ci", "--error-on-warnings"])
        else:
            print("The JavaScript is not checked: there is no biome on the PATH.", file=sys.stderr)
        return max(subprocess.call(linter, cwd=ROOT) for linter in linters)
    return subprocess.call([SCRIPTS / "python", "-m", "backbead", *words])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
