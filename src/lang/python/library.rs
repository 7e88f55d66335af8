//! The names that come with Python itself.

/// The top-level modules of the standard library.
const MODULES: &str = "\
    abc annotationlib argparse array ast asyncio atexit base64 bdb binascii bisect builtins bz2 \
    cProfile calendar cmath cmd code codecs codeop collections colorsys compileall compression \
    concurrent configparser contextlib contextvars copy copyreg csv ctypes curses dataclasses \
    datetime dbm decimal difflib dis doctest email encodings ensurepip enum errno faulthandler \
    fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass \
    gettext glob graphlib grp gzip hashlib heapq hmac html http imaplib importlib inspect io \
    ipaddress itertools json keyword linecache locale logging lzma mailbox marshal math \
    mimetypes mmap modulefinder multiprocessing netrc ntpath nturl2path numbers opcode operator \
    optparse os pathlib pdb pickle pickletools pkgutil platform plistlib poplib posix posixpath \
    pprint profile pstats pty pwd py_compile pyclbr pydoc pyexpat queue quopri random re \
    readline reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex \
    shutil signal site smtplib socket socketserver sqlite3 sre_compile sre_constants sre_parse \
    ssl stat statistics string stringprep struct subprocess symtable sys sysconfig syslog \
    tabnanny tarfile tempfile termios textwrap threading time timeit tkinter token tokenize \
    tomllib trace traceback tracemalloc tty turtle types typing unicodedata unittest urllib uuid \
    venv warnings wave weakref webbrowser wsgiref xml xmlrpc zipapp zipfile zipimport zlib \
    zoneinfo";
/// Without the exceptions and warnings, which their endings tell.
const BUILTINS: &str = "\
    BaseException BaseExceptionGroup Ellipsis Exception ExceptionGroup GeneratorExit \
    KeyboardInterrupt NotImplemented StopAsyncIteration StopIteration SystemExit abs aiter all \
    anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile complex \
    delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr \
    globals hasattr hash help hex id input int isinstance issubclass iter len list locals map \
    max memoryview min next object oct open ord pow print property quit range repr reversed \
    round set setattr slice sorted staticmethod str sum super tuple type vars zip _";

pub fn is_standard(module: &str) -> bool {
    MODULES.split(' ').any(|known| known == module)
}

/// Whether a name may have a meaning in a file that does not bind it.
pub fn may_be_builtin(name: &str) -> bool {
    ["Error", "Warning", "__"].iter().any(|ending| name.ends_with(ending))
        || BUILTINS.split(' ').any(|known| known == name)
}
