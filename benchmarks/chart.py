"""Draws the CPU times of `throughput.compare_with_opa`."""

lazy from matplotlib import pyplot


def draw_chart(costs, path):
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "rankwire", "font.size": 10}
    figure, axes = pyplot.subplots(figsize=(8, 4.6), layout="constrained")
    for column, (name, color) in enumerate((("rankwire", "#1b6ac9"), ("OPA", "#b0b7c0"))):
        rows = [row + 0.4 * column - 0.2 for row in range(len(costs))]
        bars = axes.barh(rows, [times[column] for times in costs.values()], 0.4, label=name, color=color)
        axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.set_yticks(range(len(costs)), costs)
    axes.invert_yaxis()
    axes.set_xlabel("CPU time per review, µs (less is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
