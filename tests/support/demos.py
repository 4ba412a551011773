"""The programs that ship in the package."""

from pathlib import Path

import unconcealer

DEMOS = Path(unconcealer.__file__).parent / "demos"
THERMOSTAT, LOGGER, SCORES = DEMOS / "thermostat.elf", DEMOS / "logger.elf", DEMOS / "scores.prg"
