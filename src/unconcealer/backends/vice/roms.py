"""Finding a C64's ROMs."""

from pathlib import Path

from unconcealer.core.errors import Unsupported

_IMAGES = {
    "kernal": "kernal-901227-03.bin",
    "basic": "basic-901226-01.bin",
    "chargen": "chargen-901225-01.bin",
}
_VICE_DATA = ("~/.local/share/vice", "/usr/share/vice", "/opt/homebrew/share/vice")
_OPEN_ROMS = Path("/usr/share/open-roms")


def find_roms(rom_dir: Path | None) -> tuple[list[str], str]:
    """VICE's options for the first complete set, and a note that says which it is."""
    usual = [*(Path(folder).expanduser() for folder in _VICE_DATA), _OPEN_ROMS]
    for root in [rom_dir] if rom_dir else usual:
        for folder in (root / "C64", root):
            images = {role: _image(folder, role) for role in _IMAGES}
            if all(images.values()):
                options = [part for role in images for part in (f"-{role}", str(images[role]))]
                which = "the free open-roms, not Commodore's" if root == _OPEN_ROMS else folder
                return options, f"ROMs: {which}."
    raise Unsupported(
        f"The C64's ROMs are missing from {rom_dir or usual[0] / 'C64'}.",
        f"Put {', '.join(_IMAGES.values())} there, or install Debian's open-roms.",
    )


def _image(folder: Path, role: str) -> Path | None:
    candidates = (folder / name for name in (_IMAGES[role], role, f"{role}.bin"))
    return next((path for path in candidates if path.is_file()), None)
