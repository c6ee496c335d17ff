"""Puts satsel between Triton's LLVM IR and its back end for AMD GPUs.

import satsel_triton
satsel_triton.install()
"""

import hashlib
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from triton import knobs

Stage = Callable[[Any, dict[str, Any]], str]


def install(*arguments: str, program: str = "satsel") -> None:
    """Rewrites each kernel that is compiled from now on. `arguments` go to `satsel opt`."""
    path = shutil.which(program)
    if path is None:
        raise FileNotFoundError(f"{program} is not on PATH")
    key = _cache_key(path, arguments)
    earlier = knobs.runtime.add_stages_inspection_hook

    def hook(*call: Any) -> tuple[str, str] | None:
        # Triton calls this without arguments for its cache keys, on disk and in memory.
        if not call:
            other_key, other_hash = earlier() if earlier else ("", "")
            return other_key + key, other_hash + key
        if earlier:
            earlier(*call)
        _backend, stages, options, *_ = call
        if "amdgcn" in stages:
            command = [path, "opt", "-", "--emit", "llvm", "--target", options.arch]
            stages["llir"] = _followed_by(stages["llir"], [*command, *arguments])
        return None

    knobs.runtime.add_stages_inspection_hook = hook


def _followed_by(stage: Stage, command: list[str]) -> Stage:
    def both(source: Any, metadata: dict[str, Any]) -> str:
        ir = stage(source, metadata)
        ran = subprocess.run(
            command, input=ir, capture_output=True, encoding="utf-8", check=False
        )
        if ran.returncode != 0:
            raise RuntimeError(f"satsel failed: {ran.stderr.strip()}")
        metadata["satsel"] = ran.stderr.strip()
        return ran.stdout

    return both


def _cache_key(program: str, arguments: tuple[str, ...]) -> str:
    """Changes with satsel, this file, the arguments, and the rule files that they name."""
    digest = hashlib.sha256(repr(arguments).encode())
    rules = [
        word.removeprefix("--rules=")
        for before, word in zip(("", *arguments), arguments, strict=False)
        if before == "--rules" or word.startswith("--rules=")
    ]
    for file in (program, __file__, *rules):
        digest.update(hashlib.sha256(Path(file).read_bytes()).digest())
    return digest.hexdigest()
