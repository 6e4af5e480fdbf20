"""`maskwright serve`.

A request's path: `app` routes it to an `exchange`, which reads the body. In a worker that `preparing` chooses, `intake`
has a module of `protocols` translate it, and makes the prompt and the grammar. `service` hands those to the decode
loop. `replies` turns what comes back into `events`, which the protocol spells for its client. `launch` puts
these together.
"""
