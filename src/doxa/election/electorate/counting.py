"""Exact vote counts. A voter with weights w picks the candidate whose estimated positions e maximize w . e.

Only the direction of w matters, so voters are sorted by direction into a k-d tree. A node whose bounding box
lies entirely on one candidate's side is counted at once, and only voters near a boundary are scored.
"""

from typing import NamedTuple

import numpy as np

from doxa.core.parallel import choose_batch_size, map_batches
from doxa.kernels.jit import jit
from doxa.kernels.simd import (
    Row,
    Rows,
    allocate_rows,
    get_row_dtype,
    lanes_below,
    load,
    maximum,
    store,
    zeros_like,
)

# The kernels allocate nothing, so reference counting is off. Without fused multiply-add, ties are exact.
_kernel = jit(error_model="numpy", _nrt=False, forceinline=True)

_LEAF_SIZE = 256
_LANES = 32  # the voters in a block, whose scores fit in any processor's vector registers
_ROW_DTYPE = get_row_dtype(1, _LANES)
_MARGIN = 1e-12  # far above the rounding error of a score, so that a box agrees with each of its voters
_MAX_RELATIVE_RADIUS = 2.0  # testing a wider box seldom decides anything


class Tally(NamedTuple):
    """Vote counts, each with shape (..., candidate).

    Attributes
    ----------
    votes : numpy.ndarray
        The voters who score the candidate strictly highest.
    split : numpy.ndarray
        The candidate's equal part of the voters who score it joint highest.
    """

    votes: np.ndarray
    split: np.ndarray


class _Polls(NamedTuple):
    """A batch of estimates, and their counts."""

    leads: np.ndarray  # the estimates minus the last candidate's, as (poll, candidate, issue)
    first_equal: np.ndarray  # for each candidate, the first one with identical estimates
    votes: np.ndarray
    split: np.ndarray


class _Workspace(NamedTuple):
    """Working memory for one block of voters, by candidate."""

    scores: Rows
    leader_masks: np.ndarray  # one bit for each voter who scores no other candidate higher


class VoterTree(NamedTuple):
    """A k-d tree of voters. The root is node 1, and node n has the children 2n and 2n + 1.

    Attributes
    ----------
    leaves : Rows
        The weights by leaf, block and issue, padded with zeros.
    sizes : numpy.ndarray
        Each node's number of voters.
    centres, radii : numpy.ndarray
        Each node's bounding box.
    should_test : numpy.ndarray
        Whether each box is narrow enough to test.
    """

    leaves: Rows
    sizes: np.ndarray
    centres: np.ndarray
    radii: np.ndarray
    should_test: np.ndarray

    @classmethod
    def from_weights(cls, weights: np.ndarray) -> "VoterTree":
        """Build the tree of `weights`, which has shape (voter, issue)."""
        count, issue_count = weights.shape
        directions = np.divide(weights.T, np.maximum(abs(weights) @ np.ones(issue_count), 1e-300), order="C")
        leaf_count = 1 << ((count - 1) // _LEAF_SIZE).bit_length()
        padded, sizes = np.zeros((leaf_count, _LEAF_SIZE, issue_count)), np.zeros(2 * leaf_count, int)
        low, high = np.zeros((2, 2 * leaf_count, issue_count))
        stack = [(1, directions, np.arange(count))]
        while stack:
            node, points, voters = stack.pop()
            low[node], high[node], sizes[node] = points.min(axis=1), points.max(axis=1), voters.size
            if node >= leaf_count:
                padded[node - leaf_count, : voters.size] = weights.take(voters, axis=0)
                continue
            middle = (voters.size + _LANES - 1) // (2 * _LANES) * _LANES  # so that blocks are full
            order = points[(high[node] - low[node]).argmax()].argpartition(middle)
            for child, half in enumerate((order[:middle], order[middle:]), 2 * node):
                stack.append((child, points.take(half, axis=1), voters.take(half)))
        leaves = allocate_rows((leaf_count, _LEAF_SIZE // _LANES, issue_count), _ROW_DTYPE)
        leaves["cells"][..., 0, :] = padded.reshape(leaf_count, -1, _LANES, issue_count).swapaxes(2, 3)
        centres, radii = (low + high) / 2, (high - low) / 2 + _MARGIN
        should_test = radii.sum(axis=1) < _MAX_RELATIVE_RADIUS * np.linalg.norm(centres, axis=1)
        should_test[1] = True  # the root decides polls in which all candidates have identical estimates
        return cls(leaves, sizes, centres, radii, should_test)

    def count_votes(self, estimates: np.ndarray, threads: int | None = None) -> Tally:
        """Count the vote for each set of `estimates`, which has shape (..., candidate, issue)."""
        flat = estimates.reshape(-1, *estimates.shape[-2:])
        votes, split = np.zeros(flat.shape[:2], int), np.zeros(flat.shape[:2])

        def count_batch(batch: slice) -> None:
            leads = np.ascontiguousarray(flat[batch] - flat[batch, -1:])  # two candidates need one score
            polls = _Polls(leads, np.empty(leads.shape[:2], int), votes[batch], split[batch])
            pending = np.tile(np.arange(len(leads)), (len(self.sizes).bit_length(), 1))
            work = _Workspace(allocate_rows(leads.shape[1:2], _ROW_DTYPE), np.empty(leads.shape[1], int))
            _traverse_tree(self, polls, pending, np.full(len(pending), len(leads)), work)

        batch_size = choose_batch_size(len(flat), max(100, flat[:1].size), threads)
        map_batches(count_batch, len(flat), batch_size, threads)
        return Tally(votes.reshape(estimates.shape[:-1]), split.reshape(estimates.shape[:-1]))


@_kernel
def _traverse_tree(
    tree: VoterTree, polls: _Polls, pending: np.ndarray, pending_counts: np.ndarray, work: _Workspace
) -> None:
    """Traverse the tree once for all polls, so that each leaf is read from memory once.

    The first ``pending_counts[depth]`` entries of ``pending[depth]`` are the polls that reach the node.
    """
    _find_equal_candidates(polls)
    node, depth, leaf_count = 1, 0, len(tree.leaves)
    while node:
        undecided = 0
        for poll in pending[depth, : pending_counts[depth]]:
            winner = _find_box_winner(tree, node, polls, poll) if tree.should_test[node] else -1
            if winner >= 0:
                _add_votes(polls, poll, winner, tree.sizes[node])
            elif node >= leaf_count:
                _count_leaf(tree.leaves[node - leaf_count], tree.sizes[node], polls, poll, work)
            else:
                pending[depth + 1, undecided] = poll
                undecided += 1
        if undecided:
            node, depth = 2 * node, depth + 1
            pending_counts[depth] = undecided
            continue
        while node % 2:
            node, depth = node // 2, depth - 1
        node += node > 0


@_kernel
def _find_equal_candidates(polls: _Polls) -> None:
    for poll, leads in enumerate(polls.leads):
        for candidate in range(len(leads)):
            other, issue = 0, 0
            while issue < leads.shape[1]:
                is_equal = leads[other, issue] == leads[candidate, issue]
                other, issue = (other, issue + 1) if is_equal else (other + 1, 0)
            polls.first_equal[poll, candidate] = other


@_kernel
def _find_box_winner(tree: VoterTree, node: int, polls: _Polls, poll: int) -> int:
    """Return the candidate who, with any identical ones, beats all others throughout a box, or else -1."""
    leads, centre, radius = polls.leads[poll], tree.centres[node], tree.radii[node]
    candidate_count, issue_count = leads.shape
    best, best_score = candidate_count - 1, 0.0
    for candidate in range(candidate_count - 1):
        score, bound = 0.0, 0.0
        for issue in range(issue_count):
            score += leads[candidate, issue] * centre[issue]
            bound += abs(leads[candidate, issue]) * radius[issue]
        if candidate_count == 2:
            return 0 if score > bound or bound == 0 else 1 if score < -bound else -1
        if score > best_score:
            best, best_score = candidate, score
    for rival in range(candidate_count):
        if polls.first_equal[poll, rival] != polls.first_equal[poll, best]:
            min_lead = 0.0
            for k in range(issue_count):
                lead = leads[best, k] - leads[rival, k]
                min_lead += lead * centre[k] - abs(lead) * radius[k] - _MARGIN * abs(leads[rival, k])
            if min_lead <= 0:
                return -1
    return best


@_kernel
def _add_votes(polls: _Polls, poll: int, winner: int, voter_count: int) -> None:
    first_equal, equal_count = polls.first_equal[poll], 0
    for other in first_equal:
        equal_count += other == first_equal[winner]
    if equal_count == 1:
        polls.votes[poll, winner] += voter_count
        return
    for candidate, other in enumerate(first_equal):
        if other == first_equal[winner]:
            polls.split[poll, candidate] += voter_count / equal_count


@_kernel
def _count_leaf(blocks: Rows, size: int, polls: _Polls, poll: int, work: _Workspace) -> None:
    leads, votes, split = polls.leads[poll], polls.votes[poll], polls.split[poll]
    if len(leads) > 2:
        for first in range(0, size, _LANES):
            _count_block(blocks[first // _LANES], min(size - first, _LANES), leads, votes, split, work)
        return
    positive = negative = 0
    for block in range((size + _LANES - 1) // _LANES):
        score = _score_block(blocks[block], leads[0])
        positive += _count_bits(lanes_below(0.0, score))
        negative += _count_bits(lanes_below(score, 0.0))
    for candidate, voter_count in enumerate((positive, negative)):
        votes[candidate] += voter_count
        split[candidate] += (size - positive - negative) / 2


@_kernel
def _count_block(
    weights: Rows, size: int, leads: np.ndarray, votes: np.ndarray, split: np.ndarray, work: _Workspace
) -> None:
    """Count a block of voters with vector instructions. The last candidate's scores stay 0."""
    scores, masks = work
    for candidate in range(len(leads) - 1):
        store(scores, candidate, _score_block(weights, leads[candidate]))
    best = zeros_like(scores)
    for candidate in range(len(leads) - 1):
        best = maximum(best, load(scores, candidate))
    seen = tied = 0
    for candidate in range(len(leads)):
        masks[candidate] = ~lanes_below(load(scores, candidate), best) & (1 << size) - 1
        seen, tied = seen | masks[candidate], tied | seen & masks[candidate]
    for candidate in range(len(leads)):
        votes[candidate] += _count_bits(masks[candidate] & ~tied)
    while tied:
        voter_bit, leader_count = tied & -tied, 0
        for mask in masks:
            leader_count += mask & voter_bit != 0
        for candidate, mask in enumerate(masks):
            split[candidate] += (mask & voter_bit != 0) / leader_count
        tied -= voter_bit


@_kernel
def _score_block(weights: Rows, lead: np.ndarray) -> Row:
    """Return w . `lead` for each voter. Products are rounded before the sum, so opposite terms cancel."""
    score = lead[0] * load(weights, 0)
    for issue in range(np.uint64(1), np.uint64(len(lead))):
        score = score + lead[issue] * load(weights, issue)
    return score


@_kernel
def _count_bits(bits: int) -> int:
    """Return the population count. LLVM compiles this loop to one instruction."""
    count = 0
    while bits:
        bits, count = bits & bits - 1, count + 1
    return count
