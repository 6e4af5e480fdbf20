"""The decode loop: jobs in, tokens out. It knows nothing of HTTP.

A `sequence` holds all the state of one reply. The `decoder` gives sequences their lanes, and is stepped by its caller
or by an `engine`'s thread. In a step, `lanes` has `runner` compute logits on the `caches`, masks them, and draws by
`sampling`. With several `ranks`, each takes the same step on its own columns of the logits.
"""
