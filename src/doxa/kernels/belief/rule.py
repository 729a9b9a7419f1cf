"""The update rule, once, for every device and every reduction.

    Observe:  y_i = L x_i / sum(L x_i)
    Mix:      z_i = y_i + mu_i / d_i * sum_j A_ij (y_j - y_i)
    Clip:     x_i = max(z_i, 0) / sum(max(z_i, 0))

One pass mixes, clips and makes the *next* observation, whose division also normalizes. So a row is loaded
and stored once a step, and x itself is computed only when it is recorded.
"""

from typing import Any, NamedTuple

import numpy as np

from doxa.kernels.belief.arrays import (
    PREFETCH_DISTANCE,
    KernelOptions,
    ModelArrays,
    SummationGraph,
    Tile,
    Workspace,
)
from doxa.kernels.belief.columns import count_significant_bins, find_quiet_lanes
from doxa.kernels.belief.scaling import (
    CERTAINTY,
    MIN_EVIDENCE,
    ONE_COLUMN_LIMIT,
    SCALE,
    UNIT,
    carry_marks,
    compute_certainty,
    find_frame,
    read_row,
    rebase_frame,
    write_row,
)
from doxa.kernels.belief.threads import ThreadGroup, synchronize
from doxa.kernels.inlining import called, inlined
from doxa.kernels.simd import (
    Row,
    Rows,
    dot,
    fma,
    get_bin_count,
    get_lane_count,
    get_strip,
    get_strip_count,
    greater,
    increment_opaquely,
    lanes_below,
    load,
    max_bins,
    maximum,
    minimum,
    power_of_two,
    prefetch,
    store,
    sum_bins,
    zeros_like,
)

_ROUNDING_MARGIN = (
    64.0  # adding and subtracting this multiple of a sum's magnitude removes its rounding error
)


class PassFlags(NamedTuple):
    """What one pass over the agents does."""

    mixes: bool  # otherwise it starts from the stored state
    stores_state: bool
    observes: bool
    records: bool
    tests_quiet: bool
    skips_impossible: bool  # an agent ignores an observation that all of its biases rule out


class PassRows(NamedTuple):
    """The rows that one pass reads and writes. The exponents are None except in wide mode."""

    likelihood: Rows
    observed: Rows
    next_observed: Rows
    exponents: Rows | None
    next_exponents: Rows | None
    state_exponents: Rows | None


@inlined
def _sum_links(
    graph: SummationGraph,
    i: int,
    rows: Rows,
    exponents: Rows | None,
    frame: Row,
    subtrahend: Row | None,
    use_prefetch: bool | None,
) -> Row:
    """Return the weighted sum of the rows that row `i` reads, each minus `subtrahend` if there is one."""
    result, link, stop = zeros_like(rows), np.uint64(graph.start[i]), graph.start[i + 1]
    source, weight, magnitude = graph.source, graph.weight, zeros_like(rows)
    while link < stop:
        if use_prefetch is not None:
            prefetch(rows, source[link + np.uint64(PREFETCH_DISTANCE)])
        row = read_row(rows, exponents, source[link], frame)
        if subtrahend is not None:
            row = row - subtrahend
        if exponents is None or weight[link]:  # a row outside the frame reads as garbage
            result = fma(weight[link], row, result)
            if subtrahend is not None:
                magnitude = magnitude + abs(weight[link] * row)
        link = increment_opaquely(link)
    if subtrahend is not None:  # equal rows of allies and opponents must cancel in any order
        result = fma(-_ROUNDING_MARGIN, magnitude, fma(_ROUNDING_MARGIN, magnitude, result))
    return result


@called
def sum_first_level_by_fours(
    threads: ThreadGroup, graph: SummationGraph, rows: Rows, by_fours: bool | None
) -> int:
    """Fill the first level four rows at a time, with the bits of `sum_levels`. Return the levels filled."""
    if by_fours is None:
        return 0
    for row in range(graph.levels[1] + 4 * threads.rank, graph.levels[2], 4 * threads.size):
        first, length = np.uint64(graph.start[row]), np.uint64(graph.start[row + 1] - graph.start[row])
        source, weight = graph.source[first:], graph.weight[first:]
        for column in range(get_strip_count(rows)):  # four whole rows would not fit in the registers
            cells, link = get_strip(rows, column), np.uint64(0)
            a = b = c = d = zeros_like(cells)
            while link < length:
                shared = load(cells, source[link])
                a = fma(weight[link], shared, a)
                b = fma(weight[link + length], shared, b)
                c = fma(weight[link + length + length], shared, c)
                d = fma(weight[link + length + length + length], shared, d)
                link = increment_opaquely(link)
            for offset, result in enumerate((a, b, c, d)):
                store(cells, row + offset, result)
    synchronize(threads)
    return 1


@called
def sum_levels(
    threads: ThreadGroup, graph: SummationGraph, rows: Rows, exponents: Rows | None, levels_done: int
) -> None:
    """Fill the rows that hold partial sums."""
    for level in range(1 + levels_done, len(graph.levels) - 1):
        for row in range(graph.levels[level] + threads.rank, graph.levels[level + 1], threads.size):
            i: Any = np.uint32(row)
            frame = find_frame(graph, i, rows, exponents)
            write_row(rows, exponents, i, _sum_links(graph, i, rows, exponents, frame, None, None), frame)
        synchronize(threads)


@inlined
def _add_rows(graph: SummationGraph, i: int, rows: Rows, use_prefetch: bool | None) -> Row:
    """`_sum_links` for weights of 1: the same bits, but additions leave the multipliers free."""
    result, link, stop = zeros_like(rows), np.uint64(graph.start[i]), graph.start[i + 1]
    source = graph.source
    while link < stop:
        if use_prefetch is not None:
            prefetch(rows, source[link + np.uint64(PREFETCH_DISTANCE)])
        result = result + load(rows, source[link])
        link = increment_opaquely(link)
    return result


@inlined
def _mix_and_clip(
    model: ModelArrays,
    i: int,
    y: Rows,
    exponents: Rows | None,
    frame: Row,
    options: KernelOptions,
    by_differences: bool | None,
) -> Row:
    graph, use_prefetch = model.graph, options.use_prefetch
    if by_differences is not None:
        own = read_row(y, exponents, i, frame)
        return maximum(
            fma(model.gain[i], _sum_links(graph, i, y, exponents, frame, own, use_prefetch), own), 0.0
        )
    if exponents is None and get_bin_count(y) <= 2 and options.signed is None and options.unit_weights:
        pull = _add_rows(graph, i, y, use_prefetch)
    else:
        pull = _sum_links(graph, i, y, exponents, frame, None, use_prefetch)
    if options.signed is not None:  # the gain is folded into the weights
        return maximum(fma(model.self_weight[i], read_row(y, exponents, i, frame), pull), 0.0)
    return fma(model.gain[i], pull, model.self_weight[i] * read_row(y, exponents, i, frame))


@inlined
def normalize_belief(z: Row, frame: Row, scale: Row, signed: bool, exponents: Rows | None) -> Row:
    """Return the belief itself. Mixing preserves its sum, so only clipping requires a division."""
    if exponents is not None:
        scale, signed = power_of_two(rebase_frame(z, frame)), True
    weights = z * scale
    if signed:
        return weights * (1.0 / sum_bins(weights))
    return weights * (1.0 / UNIT)


@inlined
def _observe(
    z: Row, frame: Row, likelihood: Row, scaling: Rows, y: Rows, exponents: Rows | None, i: int, signed: bool
) -> int:
    """Write the belief after Bayes' rule, and return a bit for each lane whose normalizer is valid."""
    weighted, scale, certainty = z * likelihood, load(scaling, SCALE), load(scaling, CERTAINTY)
    if exponents is not None:
        frame = rebase_frame(weighted, frame)
        scale, certainty = power_of_two(frame), compute_certainty(frame)
    evidence = dot(weighted, scale)
    if signed:  # x * (1 / x) can be 1 - 2^-53, and certainty must be exactly 1 for opposite pulls to cancel
        posterior = minimum(weighted * (UNIT * (1 + 2.0**-52) / evidence), certainty)
    else:
        posterior = weighted * (UNIT / evidence)
    write_row(y, exponents, i, posterior, frame)
    return lanes_below(MIN_EVIDENCE, evidence)


@inlined
def _discount_contradiction(
    likelihood: Row,
    z: Row,
    frame: Row,
    scaling: Rows,
    exponents: Rows | None,
    hostility: np.ndarray | None,
    i: int,
) -> Row:
    """Return (1 - w) L + w with w = h max(0, 1 - 2 p), where p is the probability that the agent gave L."""
    if hostility is None:
        return likelihood
    predicted = dot(normalize_belief(z, frame, load(scaling, SCALE), True, exponents), likelihood)
    contradiction = 1.0 - 2.0 * predicted
    return fma(0.5 * hostility[i] * (contradiction + abs(contradiction)), 1.0 - likelihood, likelihood)


@inlined
def _observe_one_column(z: Row, coefficients: Rows, group: int, scaling: Rows, y: Rows, i: int) -> int:
    """Bayes' rule for two states, of which one is stored. A lane is valid while the other is not tiny."""
    posterior = z / fma(load(coefficients, 2 * group + 1), z, load(coefficients, 2 * group))
    store(y, i, posterior)
    return lanes_below(posterior, load(scaling, ONE_COLUMN_LIMIT))


@inlined
def _load_frame(exponents: Rows | None, i: int, rows: Rows) -> Row:
    if exponents is not None:
        return load(exponents, i)
    return zeros_like(rows)


@inlined
def update_agents(
    threads: ThreadGroup,
    tile: Tile,
    flags: PassFlags,
    options: KernelOptions,
    model: ModelArrays,
    work: Workspace,
    rows: PassRows,
    skipped: np.ndarray,
) -> tuple[int, int]:
    """Make one pass over this thread's agents. Return the lanes in which all are quiet, and all are valid."""
    quiet_mask = valid_mask = (1 << get_lane_count(work.state)) - 1
    signed = options.signed is not None
    significant_count = count_significant_bins(work.merged) if flags.tests_quiet else 0
    row = threads.first
    while row < threads.last:
        i: Any = np.uint32(row)  # avoids the check for a negative index in each lookup
        row += threads.stride
        if flags.mixes:
            frame = find_frame(model.graph, i, rows.observed, rows.exponents)
            z = _mix_and_clip(model, i, rows.observed, rows.exponents, frame, options, options.by_differences)
        else:
            z, frame = abs(load(work.state, i)), _load_frame(rows.state_exponents, i, work.state)
        if flags.stores_state:
            write_row(work.state, rows.state_exponents, i, carry_marks(z, load(work.state, i)), frame)
        if flags.observes and get_bin_count(work.state) == 1:
            group = model.observation_group[i]
            mask = _observe_one_column(z, rows.likelihood, group, work.scaling, rows.next_observed, i)
            if flags.skips_impossible:  # only the repeated pass needs to know which lanes, which costs more
                valid_mask &= mask
            elif mask != (1 << get_lane_count(work.state)) - 1:
                valid_mask = 0
        elif flags.observes:
            likelihood = load(rows.likelihood, model.observation_group[i])
            likelihood = _discount_contradiction(
                likelihood, z, frame, work.scaling, rows.exponents, model.hostility, i
            )
            if flags.skips_impossible:
                is_possible = max_bins(greater(z, 0.0) * greater(likelihood, 0.0))
                _count_skipped(tile, lanes_below(is_possible, 0.5), model, i, skipped)
                likelihood = likelihood * is_possible + (1.0 - is_possible)
            valid_mask &= _observe(
                z, frame, likelihood, work.scaling, rows.next_observed, rows.next_exponents, i, signed
            )
        if flags.records:
            x = normalize_belief(z, frame, load(work.scaling, SCALE), signed, rows.exponents)
            if flags.tests_quiet and (len(work.quiet) or quiet_mask):
                is_quiet = find_quiet_lanes(
                    x, load(work.belief, i), work.belief, work.merged, significant_count
                )
                quiet_mask &= is_quiet
                if len(work.quiet):
                    work.quiet[i] = is_quiet
            store(work.belief, i, x)
    return quiet_mask, valid_mask


@inlined
def list_members(model: ModelArrays, i: int) -> range:
    """Return the indices into `model.agent` of the agents whom row `i` stands for."""
    return range(i * model.members_per_row[0], (i + 1) * model.members_per_row[0])


@called
def _count_skipped(tile: Tile, skipping_mask: int, model: ModelArrays, i: int, skipped: np.ndarray) -> None:
    for lane in range(tile.lane_count if len(skipped) else 0):
        for member in list_members(model, i):
            skipped[tile.indices[tile.offset + lane], model.agent[member]] += skipping_mask >> lane & 1
