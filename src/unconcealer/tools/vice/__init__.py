"""The `vice.` tools, a module to a job."""

from unconcealer.tools.vice import (
    checkpoints,
    cia,
    code,
    configuration,
    disks,
    display,
    execution,
    keys,
    logs,
    memory,
    sid,
    snapshots,
    sprites,
    vicii,
)

MODULES = (
    *(execution, configuration, memory, checkpoints, code, logs, snapshots),
    *(sprites, vicii, sid, cia, disks, display, keys),
)
