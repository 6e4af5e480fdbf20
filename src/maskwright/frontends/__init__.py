"""Front ends: each reads one kind of spec into the intermediate form."""
