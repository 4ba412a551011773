"""The symptom of each kind of failure."""

from unconcealer.causes.dependences import Graph
from unconcealer.causes.findings import Event
from unconcealer.causes.hangs.judgement import judge
from unconcealer.causes.run import Run
from unconcealer.causes.symptoms import assertions, faults, outputs, resets, silences, values
from unconcealer.causes.symptoms.null_reads import add_first_null_read
from unconcealer.causes.symptoms.symptom import Failure, Symptom


def symptom_of(run: Run, graph: Graph, failure: Failure) -> Symptom:
    if failure.variable:
        return values.wrong_value(run, graph, failure.variable, failure)
    if failure.text:
        if failure.reason == "silence":
            return silences.never_printed(run, graph, failure.text, failure)
        return outputs.printed(run, graph, failure.text, failure)
    if failure.reason == "reset" and (step := resets.request(run)) is not None:
        return resets.requested_reset(run, graph, step)
    if failure.scene:
        hang = judge(run, graph, failure.scene).symptom
        if not hang and failure.reason == "reset":
            return resets.watchdog_reset(run, failure.scene)
        return hang or Symptom(Event("loop", run.execution.last), None)
    if failure.fault:
        symptom = faults.fault(run, graph, failure.fault)
    else:
        symptom = assertions.failed_assertion(run, graph, failure)
    if run.code.model.has_null and run.code.is_memory(0) and symptom.kind:
        add_first_null_read(run, graph, symptom)
    return symptom
