"""Compiles a kernel for gfx950, and prints what came of it as JSON.

Usage: kernel.py [SATSEL [ARGUMENT...]]
"""

import json
import re
import sys

import satsel_triton
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def blend(pixels: tl.tensor, blended: tl.tensor) -> None:
    """The mean of two rows of pixels, which have four channels to a word."""
    at = tl.arange(0, 256)
    upper = tl.load(pixels + at)
    lower = tl.load(pixels + at + 256)
    tl.store(blended + at, (upper & lower) + (((upper ^ lower) >> 1) & 0x7F7F7F7F))


def main() -> None:
    if len(sys.argv) > 1:
        satsel_triton.install(*sys.argv[2:], program=sys.argv[1])
    source = ASTSource(triton.jit(blend), {"pixels": "*u32", "blended": "*u32"})
    kernel = triton.compile(source, target=GPUTarget("hip", "gfx950", 64))
    instructions = re.findall(r"(?m)^\t(?:[sv]|global|buffer)_", kernel.asm["amdgcn"])
    outcome = {
        "instructions": len(instructions),
        "summary": getattr(kernel.metadata, "satsel", None),
        "key": kernel.hash,
    }
    print(json.dumps(outcome))


if __name__ == "__main__":
    main()
