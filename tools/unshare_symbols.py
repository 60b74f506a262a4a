"""Turns the GNU_UNIQUE symbols of 64-bit libraries into weak ones, in place.

The loader keeps one unique symbol for the whole process, whatever its library is called. So the wheel's
libstdc++ would share the numbers of its locale facets with the one that pyarrow uses, and both would crash.
"""

import mmap
import struct
import sys

SHT_DYNSYM, STB_WEAK, STB_GNU_UNIQUE = 11, 2, 10


def weaken(image: mmap.mmap) -> None:
    start, size, count = struct.unpack_from("=40xQ10xHH", image)
    for header in range(start, start + size * count, size):
        kind, first, length, step = struct.unpack_from("=4xI16xQQ16xQ", image, header)
        if kind != SHT_DYNSYM:
            continue
        for info in range(first + 4, first + length, step):
            if image[info] >> 4 == STB_GNU_UNIQUE:
                image[info] = STB_WEAK << 4 | image[info] & 15


for name in sys.argv[1:]:
    with open(name, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        weaken(mapped)
