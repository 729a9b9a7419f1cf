"""Time one operation at three input sizes."""

from benchmarks.harness import Row, format_duration, measure_seconds

ONE_CORE = {"seed": 1, "threads": 1}


def measure_scaling(label, size, prepare, prepare_baseline=None):
    """Time the function `prepare(n)`, and likewise the baseline, for n = `size` / 10, `size` and 10 `size`.

    `label` has a ``{}`` for the size.
    """
    small, seconds, large = times = _measure_three_sizes(size, prepare)
    label = label.format(f"{size:,}")
    note = f"a tenth: {format_duration(small)}; ten times: {large / seconds:.1f}x as long"
    if prepare_baseline is None:
        return Row(label, seconds, note=note)
    baseline_times = _measure_three_sizes(size, prepare_baseline)
    ratios = ", ".join(f"{baseline / own:.3g}x" for baseline, own in zip(baseline_times, times, strict=True))
    return Row(label, seconds, "NumPy", baseline_times[1], f"{note}; ratios: {ratios}")


def _measure_three_sizes(size, prepare):
    small = measure_seconds(prepare(size // 10), 2)
    return small, measure_seconds(prepare(size), 2, False), measure_seconds(prepare(10 * size), 1, False)
