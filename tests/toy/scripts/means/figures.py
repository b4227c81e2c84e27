from matplotlib.figure import Figure


def figures(reader):
    figure = Figure(figsize=(4, 2))
    figure.subplots().plot("size", "value", "o", data=reader.frame("empirical_se"))
    return {"spread": figure}
