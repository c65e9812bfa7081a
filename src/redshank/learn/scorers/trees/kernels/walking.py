"""Large trees: rows walk down side by side, so that the processor waits for several nodes at once."""

import numpy as np

from redshank.native.jit import Array, kernel

NODE = np.dtype([("input", np.uint32), ("threshold", np.float32), ("left", np.uint32), ("answer", np.uint32)])
TILE = 512


@kernel
def walk(rows: Array, nodes: Array, roots: Array, targets: Array, answers: Array, sums: Array, room: Array) -> None:
    """Add each tree's answer to `sums`. `room` holds the rows of a tile that still walk, and the node of each row."""
    walking, places = room[0], room[1]
    for first in range(0, len(rows), TILE):
        tile, tile_sums = rows[first : first + TILE], sums[first : first + TILE]
        for tree in range(len(roots)):
            for row in range(len(tile)):
                walking[row], places[row] = row, roots[tree]
            remaining = np.uint64(len(tile))
            while remaining:
                kept = np.uint64(0)
                for turn in range(remaining):
                    row = walking[turn]
                    place = places[row]
                    # A leaf leads to itself, so a step too many does no harm, and no step needs a branch.
                    for _ in range(3):
                        node = nodes[place]
                        place = np.uint32(node.left + (tile[row, node.input] > node.threshold))
                    places[row], walking[kept] = place, row
                    kept += np.uint64(nodes[place].left != place)
                remaining = kept
            for output in range(answers.shape[1]):
                target = np.uint64(targets[tree] + output)
                for row in range(len(tile)):
                    tile_sums[row, target] += answers[nodes[places[row]].answer, output]
