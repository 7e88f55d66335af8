"""Says whether each file in a folder compiles. None of them runs."""

import os
import sys
import warnings

warnings.simplefilter("ignore")
for name in os.listdir(sys.argv[1]):
    with open(os.path.join(sys.argv[1], name), "rb") as file:
        source = file.read()
    try:
        compile(source, name, "exec", dont_inherit=True)
    except SyntaxError as error:
        print("refused", name, error.lineno or 0, ascii(error.msg)[1:-1])
    except ValueError as error:
        print("refused", name, 0, error)
    except (RecursionError, MemoryError):
        continue
    else:
        print("parsed", name)
