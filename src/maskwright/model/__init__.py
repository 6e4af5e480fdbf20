"""A local model for a Python program: a prompt and a type go in, and an instance comes out.

`forms` turns a spec into a grammar and a reader, `prompts` makes the sequences for the decode loop, and `replies`
gathers what comes back. `model` is the public face of these, and `maskwright generate` uses them too. Importing this
package imports neither torch nor transformers.
"""

from maskwright.model.model import Model
from maskwright.model.stream import Stream

__all__ = ["Model", "Stream"]
