"""As much of maskwright.h as the compiler's tests need."""

from ctypes import (
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    create_string_buffer,
    sizeof,
)

GRAMMAR_ERROR, VOCABULARY_ERROR, NO_COMPILER, COMPILER_FAILED, TIMEOUT = 3, 4, 8, 9, 10


class Details(Structure):
    _fields_ = (
        ("status", c_int),
        ("message", c_char_p),
        ("pointer", c_char_p),
        ("line", c_uint32),
        ("column", c_uint32),
        ("limit", c_char_p),
        ("needed", c_uint64),
    )


class Options(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("python", c_char_p),
        ("children", c_uint32),
        ("timeout_ms", c_uint32),
        ("cache_bytes", c_size_t),
    )


class Failed(Exception):
    def __init__(self, details):
        super().__init__(details.message.decode())
        vars(self).update((name, getattr(details, name)) for name, _ in Details._fields_)


class Compiler:
    def __init__(self, library, **options):
        library.mw_last_error.restype = POINTER(Details)
        self.library, self.handle = library, c_void_p()
        self._check(library.mw_compiler_new(byref(Options(sizeof(Options), **options)), byref(self.handle)))

    def _check(self, status):
        if status:
            raise Failed(self.library.mw_last_error().contents)

    def compile(self, kind, spec, options=None):
        """The stored bytes."""
        grammar, size, data = c_void_p(), c_size_t(), spec.encode()
        self._check(
            self.library.mw_compile(self.handle, kind.encode(), data, c_size_t(len(data)), options, byref(grammar))
        )
        self._check(self.library.mw_grammar_to_bytes(grammar, None, c_size_t(0), byref(size)))
        stored = create_string_buffer(size.value)
        self._check(self.library.mw_grammar_to_bytes(grammar, stored, size, byref(size)))
        self.library.mw_grammar_free(grammar)
        return stored.raw

    def pending(self):
        return self.library.mw_compiler_pending(self.handle)

    def close(self):
        self.library.mw_compiler_free(self.handle)
