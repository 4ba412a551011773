"""A second image that waits for its own handler, while the first image's is still in use."""

from unconcealer.causes.findings import Event, Facts
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.causes.run import Run
from unconcealer.causes.run.reach import reach
from unconcealer.causes.symptoms.settings import RecordedConfiguration


def bypassed_handler(run: Run, scene: Scene, cells: set[int], wait: Event) -> Verdict | None:
    for line in (line for line in scene.lines if line.is_enabled):
        if not (found := run.code.model.bypassed_handler(line, RecordedConfiguration(run))):
            continue
        handler, (kind, step, setting, consequence, _) = found
        if step is not None and reach(run.code, handler, run.fixed).writes(cells):
            facts: Facts = {"setting": setting, "consequence": consequence}
            return stuck(wait, kind, Event("setting", step, facts))
    return None
