"""What the back ends for vLLM and SGLang share. Nothing here imports either of them.

`options` turns a request into a `Spec`, `grammars` compiles and keeps it, and `replies` follows it token by token.
`seams` checks that a host is still as its back end expects."""
