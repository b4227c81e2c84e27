from itclab.study.results import Results


def summarise(rows, design, summary):
    results = Results()
    results.add("true_mean", design.mean)
    results.add("unknown", float("nan"))
    results.add("close", ((rows.estimate - design.mean).abs() < summary.tolerance).mean())
    spread = rows.groupby(["size", "estimator"]).estimate.agg(["std", "count"])
    for (size, estimator), (sd, count) in spread.iterrows():
        se = sd / (2 * (count - 1)) ** 0.5
        results.add("empirical_se", sd, se, size=size, estimator=estimator)
    results.tables["spread"] = spread
    return results
