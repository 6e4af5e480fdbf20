"""The decode loop: prompts and matchers in, tokens out. It knows neither text nor HTTP.

`engine` is the thread and the queue. Each of its steps is a plan for `lanes`, which has `runner` compute logits, masks
them, and draws by `sampling`. With several `ranks`, each carries out the same plan on its own columns of the logits.
"""
