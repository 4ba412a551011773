"""Carrying out a reset that the program asked for."""

from unconcealer.core.firmware import firmware
from unconcealer.core.history import Intervention
from unconcealer.replay.timeline import Timeline


async def warm_reset(timeline: Timeline) -> None:
    await timeline.change(
        Intervention(timeline.now, "the program reset the machine", register="pc", is_users=False),
        lambda target: firmware(target).warm_reset(),
    )


async def reset_if_wanted(timeline: Timeline) -> bool:
    if is_wanted := firmware(timeline.target).wants_reset:
        await warm_reset(timeline)
    return is_wanted
