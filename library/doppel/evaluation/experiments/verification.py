"""Schroff et al., Tables 1 and 2: every method on every protocol."""

from doppel.evaluation.trial import Result, Trial, heading, label, score_pairs, summarise


def verification(trial: Trial) -> Result:
    protocols = [trial.widest, *trial.protocols[1:]]
    results: list[Result] = [heading(protocol) | {"methods": []} for protocol in protocols]
    for method in trial.setup.source.progress(trial.setup.methods, "Verification"):
        values = trial.values(method.feature, *(side for protocol in protocols for side in (protocol.a, protocol.b)))
        for protocol, result in zip(protocols, results, strict=True):
            result["methods"].append(label(method) | summarise(score_pairs(values, method.compare, protocol), protocol))
    return {"protocols": results}
