"""Tells the source files that come with a compiler from those of the program."""

import re
from functools import lru_cache

_TOOLCHAIN_FILE = re.compile(
    r"(?:^|/)(?:newlib|libgloss|picolibc|libgcc|libstdc\+\+(?:-v3)?|compiler-rt|musl|rustc|include/c\+\+"
    r"|library/(?:core|alloc)/src|compiler_builtins-[\d.]+|library/compiler-builtins"
    r"|[\w.]+-(?:none-eabi|unknown-elf)/include"
    r"|lib/(?:gcc/[\w-]+|clang)/[\d.]+/include|build/gcc/include)/"
)


@lru_cache(maxsize=4096)
def is_toolchain_file(file: str) -> bool:
    return bool(_TOOLCHAIN_FILE.search(file.replace("\\", "/")))
