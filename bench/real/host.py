"""Runs a workload on the host, where tcc builds a mutant in hundredths of a second."""

import json
import subprocess

from real.firmware import BuildError, run

_SECONDS = 0.25
_LINK = ("-lm", "-o", "program")
# Fixed addresses make a wild pointer do the same each time. The limit ends runaway allocation.
_CONTAINED = ("prlimit", "--core=0", f"--as={1 << 28}", "setarch", "-R")


class Host:
    def __init__(self, library, scratch):
        self._library, self._scratch = library, scratch
        self._include = f"-I{library.folder}"
        run("tcc", "-c", self._include, library.workload, "-o", scratch / "workload.o")
        for unit in library.units:
            self._compile(library.folder / unit, f"{unit}.o")

    def counts(self):
        """For each file that may be changed, how often each line with code is run."""
        library, scratch = self._library, self._scratch
        sources = [library.folder / unit for unit in library.units]
        compiler = ("gcc", "-w", "--coverage", self._include)
        run(*compiler, "-c", *library.flags, "-xc", *sources, folder=scratch)
        objects = [f"{source.stem}.o" for source in sources]
        run(*compiler, library.workload, *objects, *_LINK, folder=scratch)
        run("./program", folder=scratch)
        counts = {}
        for unit in library.mutated.split():
            report = run("gcov", "--json-format", "--stdout", unit, folder=scratch)
            (file,) = (f for f in json.loads(report)["files"] if f["file"].endswith(f"/{unit}"))
            counts[unit] = {line["line_number"]: line["count"] for line in file["lines"]}
        return counts

    def failure(self, changed):
        """None for a mutant that does not compile, or that passes."""
        others = [f"{unit}.o" for unit in self._library.units if unit != changed.name]
        try:
            self._compile(changed, "changed.o", "-Werror")
            run("tcc", "workload.o", "changed.o", *others, *_LINK, folder=self._scratch)
            result = subprocess.run(
                [*_CONTAINED, "./program"], cwd=self._scratch, capture_output=True, timeout=_SECONDS
            )
        except BuildError:
            return None
        except subprocess.TimeoutExpired:
            return "hang"
        if result.returncode >= 0:
            return None
        return "assertion" if b"Assertion" in result.stderr else "crash"

    def _compile(self, source, output, *flags):
        flags = (*flags, *self._library.flags, self._include)
        run("tcc", "-c", *flags, "-xc", source, "-o", self._scratch / output)
