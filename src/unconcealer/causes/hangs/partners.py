"""Who could end a task's wait: a mutex's holder, or those whose code serves its object."""

from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.users import Users
from unconcealer.runtimes.rtos.kernel import Task


def circle(scene: Scene, users: Users) -> list[Task]:
    """Tasks that wait for ever, each for the next, and that no other code can help."""
    waits = {
        t.handle: t.waiting_on for t in scene.tasks if t.waiting_on and t.waiting_on.is_endless
    }
    if not any(w.is_sending or w.holder or w.kind == "semaphore" for w in waits.values()):
        return []
    tasks = {task.handle: task for task in scene.tasks}
    partners = {h: {w.holder} if w.holder else users.helpers(tasks[h]) for h, w in waits.items()}
    while helped := [h for h, own in partners.items() if not own or not own <= partners.keys()]:
        partners = {handle: own for handle, own in partners.items() if handle not in helped}
    for first in partners:
        path = [first]
        while (following := min(partners[path[-1]] - {path[-1]} or {path[-1]})) not in path:
            path.append(following)
        path = path[path.index(following) :]
        # Tasks that only listen to each other may have said all that there was to say.
        locks = (h for h in path if waits[h].kind == "semaphore" and h in partners[h])
        if any(locks) or any(waits[h].is_sending or waits[h].holder for h in path):
            return [tasks[handle] for handle in path]
    return []


def is_still(scene: Scene) -> bool:
    """Whether no task will run again. An interrupt could wake one, but only with input."""
    return not has_input(scene) and have_all_stopped(scene)


def has_input(scene: Scene) -> bool:
    return any(line.is_enabled and not line.is_timer for line in scene.lines)


def have_all_stopped(scene: Scene) -> bool:
    tasks = (task for task in scene.tasks if scene.kernel and not scene.kernel.is_idler(task))
    return not scene.may_wake and all(
        t.state in ("suspended", "deleted") or (t.waiting_on and t.waiting_on.is_endless)
        for t in tasks
    )
