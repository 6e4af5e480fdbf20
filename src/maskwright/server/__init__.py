"""`maskwright serve`.

A request's path: `app` reads the body, and a module of `protocols` translates it to a `request.Request`. `service`
has `preparing` turn that into a prompt and a grammar, and hands it to `decoding`. `replies` reads the tokens that come
back into `events`, which the protocol spells for its client. `launch` puts these together.
"""
